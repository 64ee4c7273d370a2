"""`course-rl solve`"""

from typing import Annotated, Any

import typer

from rl_agents.cli.common import WORLD_HELP, AsJson, Gamma, WorldOptions, make_world, print_json, print_states


def solve(
    world: Annotated[str, typer.Argument(help=WORLD_HELP)] = "Course/IcySpider-v0",
    gamma: Gamma = None,
    option: WorldOptions = None,
    method: Annotated[
        str, typer.Option(help="A planner, such as value-iteration or policy-iteration.")
    ] = "auto",
    tolerance: Annotated[float | None, typer.Option(help="The largest error allowed in any value.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Count only this many steps.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find a world's exact optimal values and policy."""
    from rl_agents import planning

    env = make_world(world, option)
    solution = planning.solve(env, gamma, method=method, tolerance=tolerance, horizon=horizon)
    mdp = solution.mdp
    actions = [
        None if mdp.terminal[s] else mdp.action_name(s, a) for s, a in enumerate(solution.policy.tolist())
    ]
    if as_json:
        facts: dict[str, Any] = {
            "world": world,
            "states": mdp.state_names,
            "actions": mdp.action_names,
            "policy": actions,
        }
        names = ("gamma", "horizon", "method", "sweeps", "error_bound", "start_value", "values", "q_values")
        return print_json(facts | {name: getattr(solution, name) for name in names})
    print(
        f"V*(start) = {solution.start_value:z.6f} at γ = {solution.gamma:g}"
        + (f", over {horizon} steps" if horizon else "")
    )
    print(f"By {solution.method}, within {solution.error_bound:.1e}.")
    print_states(mdp.state_names, solution.values, actions, "V*", env)

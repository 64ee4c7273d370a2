"""`course-rl solve`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer

import rl_envs
from rl_agents.cli.common import (
    DEFAULT_WORLD,
    MOST_STATES_SHOWN,
    WORLD_HELP,
    AsJson,
    Gamma,
    WorldOptions,
    make_world,
    print_json,
    print_states_left_out,
    print_table,
)

if TYPE_CHECKING:
    from rl_agents.planning import Solution

_COMPARED_METHODS = ("value-iteration", "policy-iteration", "modified-policy-iteration")


def solve(
    world: Annotated[str, typer.Argument(help=WORLD_HELP)] = DEFAULT_WORLD,
    gamma: Gamma = None,
    option: WorldOptions = None,
    method: Annotated[
        str, typer.Option(help="A planner, such as value-iteration or policy-iteration.")
    ] = "auto",
    tolerance: Annotated[float | None, typer.Option(help="The largest error allowed in any value.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Count only this many steps.")] = None,
    criterion: Annotated[
        str, typer.Option(help="discounted, or average for the long-run reward per step.")
    ] = "discounted",
    state: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="An attribute that holds the env's state, if it is not all observed."
        ),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(
            help="Estimate the model from this many tries of each action. A Box is discretised first."
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the values and policy, as .png, .svg or .pdf.")
    ] = None,
    convergence: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw how the lecture's methods converge on this world."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a world's exact optimal values and policy."""
    from rl_agents import planning
    from rl_envs.support.progress import showing_progress

    for path in filter(None, (plot, convergence)):  # before the work, which may be long
        from rl_agents.plots.style import checked_format

        checked_format(path)
    if convergence and (horizon or criterion != "discounted"):
        raise ValueError("--convergence compares methods for discounted reward with no horizon.")
    with showing_progress():
        problem = _problem(make_world(world, option), state, samples)
        options: dict[str, Any] = {"tolerance": tolerance, "horizon": horizon, "criterion": criterion}
        solution = planning.solve(problem, gamma, method=method, **options)
    if as_json:
        print_json({"world": world} | _facts(solution))
    else:
        _print(solution)
    if plot:
        solution.plot(plot)
    if convergence:
        from rl_agents.plots.convergence import plot_convergence

        runs = [planning.solve(solution.mdp, gamma, method=name, **options) for name in _COMPARED_METHODS]
        plot_convergence(runs, convergence)


def _problem(env: gym.Env, state: list[str] | None, samples: int | None) -> gym.Env | rl_envs.MDP:
    """What to solve: the env, or its model if the options say how to read one."""
    if not state and samples is None:
        return env
    space = env.observation_space
    if not state and isinstance(space, gym.spaces.Box) and space.dtype.kind == "f":
        env = rl_envs.discretize(env)
    names = [name.strip() for listed in state or () for name in listed.split(",")]
    return rl_envs.tabulate(env, state=tuple(names) or None, samples=samples)


def _print(solution: Solution) -> None:
    print(solution.summary())
    headings = {"value": "V*" if solution.exact else "V* (estimate)"}
    table = solution.table(MOST_STATES_SHOWN)
    print_table([headings.get(name, name.capitalize()) for name in table], zip(*table.values(), strict=True))
    print_states_left_out(int(solution.mdp.reachable.sum()))


def _facts(solution: Solution) -> dict[str, Any]:
    mdp, policy = solution.mdp, solution.policy.tolist()
    facts = {
        "exact": mdp.exact,
        "caveat": mdp.caveat,
        "states": mdp.state_names,
        "reachable": mdp.reachable,
        "actions": mdp.action_names,
        "policy": [None if mdp.terminal[s] else mdp.action_name(s, a) for s, a in enumerate(policy)],
        "real_env": solution.real_env and solution.real_env.to_dict(),
        "history": solution.history._asdict(),
    }
    names = ["gamma", "horizon", "method", "sweeps", "error_bound", "start_value", "values", "q_values"]
    names += [] if solution.gains is None else ["gain", "gains"]
    return facts | {name: getattr(solution, name) for name in names}

"""`explain`: a method's updates, one by one, and the table that they end in."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rl_agents.planning.inputs import World
from rl_agents.planning.policies import Policy
from rl_agents.tasks.task import Task
from rl_agents.teaching.explain.legal_actions import Actions
from rl_agents.teaching.explain.samples import Steps, read_log
from rl_agents.teaching.explain.starting_values import FeatureTable, Initial
from rl_agents.teaching.explain.worked_planning import work_policy_iteration, work_value_iteration
from rl_agents.teaching.layout import as_env
from rl_agents.teaching.state_names import cell_finder, with_cells_found
from rl_agents.teaching.worked import TITLES, Explanation, method_named

if TYPE_CHECKING:
    from rl_agents.schedules import Schedule

_FOR_PLAYING = {"steps", "seed"}
_CONTROL = {"initial", "learning_rate", "epsilon", "actions", *_FOR_PLAYING}
_SETTINGS = {
    "direct-evaluation": {"initial", "policy", *_FOR_PLAYING},
    "td": {"initial", "learning_rate", "policy", *_FOR_PLAYING},
    "q-learning": _CONTROL,
    "sarsa": _CONTROL,
    "model-estimation": {"policy", *_FOR_PLAYING},
    "approximate-q": {"features", *_CONTROL},
    "value-iteration": {"initial", "sweeps"},
    "policy-iteration": {"initial", "policy"},
}


def explain(
    method: str,
    episodes: Steps | None = None,
    *,
    world: World | None = None,
    gamma: float | None = None,
    learning_rate: float | str | Schedule | None = None,
    initial: Initial | None = None,
    policy: Policy | None = None,
    features: FeatureTable | str | os.PathLike[str] | Callable[..., object] | None = None,
    actions: Actions | None = None,
    epsilon: float | None = None,
    sweeps: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
) -> Explanation:
    """Work a method through, as a lecturer would. The results are those of the real agents and planner.

    Args:
        method: "direct-evaluation", "td", "q-learning", "sarsa", "model-estimation", "approximate-q",
            "value-iteration" or "policy-iteration".
        episodes: A log, its CSV file, a list of episodes, or a list of bare samples (s, a, s′, r).
            A planner estimates their model, and plans on it.
        world: With episodes, it gives γ, the states and the legal actions. Alone, a learner plays in it.
        gamma: By default the world's own, or 0.99 with no world.
        learning_rate: α, which is 0.5 by default. "1/n" divides by the number of visits.
        initial: One number for all, or numbers by state, (state, action) or feature. The rest start at 0.
        policy: Where policy iteration starts, or what a passive learner follows in a world.
        features: For "approximate-q": {(state, action): {feature: value}}, a CSV file, or a function.
        actions: With no world, the legal actions: one list, or lists by state. By default, all that are
            named.
        epsilon: How often a learner explores in a world, 0.1 by default.
        sweeps: Of value iteration, 3 by default.
        steps: How many a learner takes in a world, 20 by default.
        seed: Of those steps, 0 by default.

    Returns:
        A handout, with its `lines` and its final `values`.

    Example:
        >>> worked = explain("q-learning", [("B", "left", "A", -4), ("A", "right", "B", -2)], gamma=1)
        >>> print(worked.lines[1])
        Q(A, right) ← 0 + 0.5·(−2 + 1·0 − 0) = −1
    """
    method = method_named(method)
    offered = {"learning_rate": learning_rate, "initial": initial, "policy": policy, "features": features}
    offered |= {"actions": actions, "epsilon": epsilon, "sweeps": sweeps, "steps": steps, "seed": seed}
    settings: dict[str, Any] = {name: value for name, value in offered.items() if value is not None}
    if unwanted := settings.keys() - _SETTINGS[method]:
        raise ValueError(f"{TITLES[method]} takes no {min(unwanted)}.")
    if episodes is None and world is None:
        raise ValueError("There is nothing to explain: give episodes, a world, or both.")
    if episodes is not None and settings.keys() & _FOR_PLAYING:
        raise ValueError(
            "steps and seed are for playing in a world. These episodes have been played already."
        )
    if world is not None and actions is not None:
        raise ValueError("actions is for episodes with no world. A world has its own.")

    env = None if world is None else as_env(world)
    task = None if env is None else Task.of(env)
    state_named = cell_finder(task.state_names, task.coordinates) if task else str
    for name in {"initial", "policy", "features"} & settings.keys():
        settings[name] = with_cells_found(settings[name], state_named)
    state_names = task.state_names if task else ()
    log = None if episodes is None else read_log(episodes, method, state_named, state_names)

    handout = Explanation(TITLES[method], [], method, {}, [])
    if method.endswith("iteration"):
        plan = work_value_iteration if method == "value-iteration" else work_policy_iteration
        model = None
        if log is not None:
            from rl_agents.teaching.explain.worked_model import work_model  # planning alone needs no learner

            model = work_model(handout, log, env, gamma)
        plan(handout, env, model, gamma, **settings)
    elif method == "model-estimation":
        from rl_agents.teaching.explain.worked_model import work_model

        work_model(handout, log, env, gamma, **settings)
    else:
        from rl_agents.teaching.explain.worked_learning import work_learning

        work_learning(handout, method, log, env, gamma, **settings)
    return handout

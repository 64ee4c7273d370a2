"""`explain`: a method's updates, one by one, and the table that they end in."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import rl_envs
from rl_agents.episodes import Episodes, read_episodes
from rl_agents.planning.methods import checked_method
from rl_agents.teaching.arithmetic import Line
from rl_agents.teaching.documents.model import Document
from rl_agents.teaching.explain.worked_learning import END, work_learning, work_model
from rl_agents.teaching.explain.worked_planning import work_policy_iteration, work_value_iteration

TITLES = {
    "direct-evaluation": "Direct evaluation",
    "td": "TD learning",
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "model-estimation": "Model estimation",
    "approximate-q": "Approximate Q-learning",
    "value-iteration": "Value iteration",
    "policy-iteration": "Policy iteration",
}
_OTHER_NAMES = {
    "model-based": "model-estimation",
    "linear-q": "approximate-q",
    "approximate-q-learning": "approximate-q",
}
_LIVE = {"steps", "seed"}
_SETTINGS = {
    "direct-evaluation": {"initial", "policy", *_LIVE},
    "td": {"initial", "learning_rate", "policy", *_LIVE},
    "q-learning": {"initial", "learning_rate", "epsilon", *_LIVE},
    "sarsa": {"initial", "learning_rate", "epsilon", *_LIVE},
    "model-estimation": {"policy", *_LIVE},
    "approximate-q": {"initial", "learning_rate", "epsilon", "features", *_LIVE},
    "value-iteration": {"initial", "sweeps"},
    "policy-iteration": {"initial", "policy"},
}


@dataclass(repr=False)
class Explanation(Document):
    """`values` is the final table by name: V[s], Q[s][a], w[feature], or T[s][a][s′]."""

    method: str
    values: dict[str, Any]

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks if isinstance(block, list) for line in block]

    def to_dict(self) -> dict[str, Any]:
        lines = [
            {"text": str(line), "symbol": line.symbol, "names": list(line.names), "value": line.value}
            for line in self.lines
        ]
        return {**super().to_dict(), "method": self.method, "lines": lines, "values": self.values}


def explain(
    method: str,
    episodes: Any = None,
    *,
    world: Any = None,
    gamma: float | None = None,
    learning_rate: Any = None,
    initial: float | Mapping[Any, Any] | None = None,
    policy: Any = None,
    features: Any = None,
    epsilon: float | None = None,
    sweeps: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
) -> Explanation:
    """Work a method through on `episodes` (a log, its file or a list), on a `world`, or on both.

    With a world alone, a learner takes `steps` steps in it. Given episodes, a planner plans on their model.
    `initial` is one number for all, or maps states, (state, action) pairs or features to numbers.
    """
    method = method_named(method)
    offered = {"learning_rate": learning_rate, "initial": initial, "policy": policy, "features": features}
    offered |= {"epsilon": epsilon, "sweeps": sweeps, "steps": steps, "seed": seed}
    settings = {name: value for name, value in offered.items() if value is not None}
    for name in sorted(settings.keys() - _SETTINGS[method]):
        raise ValueError(f"{TITLES[method]} takes no {name}.")
    if episodes is None and world is None:
        raise ValueError("There is nothing to explain: give episodes, a world, or both.")
    if episodes is not None and settings.keys() & _LIVE:
        raise ValueError(
            "steps and seed are for playing in a world. These episodes have been played already."
        )
    if isinstance(episodes, str | os.PathLike):
        episodes = read_episodes(episodes)
    elif episodes is not None and not isinstance(episodes, Episodes):
        episodes = Episodes.from_steps(episodes)
    if episodes is not None and not episodes.n_steps:
        raise ValueError("There is nothing to explain: the episodes have no steps.")
    if world is None:
        episodes = _with_endings(episodes)
    env = world if world is None or hasattr(world, "step") else rl_envs.make(world)

    if method.endswith("iteration"):
        work = work_value_iteration if method == "value-iteration" else work_policy_iteration
        blocks, _, agent = ([], None, None) if episodes is None else work_model(episodes, env, gamma)
        planned, values = work(agent.model.to_mdp() if agent else env, gamma, **settings)
        blocks += planned
    elif method == "model-estimation":
        blocks, values, _ = work_model(episodes, env, gamma, **settings)
    else:
        blocks, values = work_learning(method, episodes, env, gamma, **settings)
    return Explanation(TITLES[method], blocks, method, values)


def _with_endings(log: Episodes) -> Episodes:
    """Our handouts write "end" for an episode's end, so a log that is copied from one does too."""
    left = {log.state_names[state] for state in log.state.tolist()}
    ends = {name for name in log.state_names if name.casefold() == END} - left
    if not ends:
        return log
    return Episodes.from_steps(
        [(s, a, None if to in ends else to, r) for s, a, to, r in steps] for steps in log
    )


def method_named(name: str) -> str:
    name = checked_method(name, (*TITLES, *_OTHER_NAMES))
    return _OTHER_NAMES.get(name, name)

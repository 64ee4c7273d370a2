"""An agent's or a planner's values, policy and visits, and the overlay that shows one of them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from rl_agents import planning
from rl_agents.planning import Solution
from rl_agents.training.learner import Learner
from rl_agents.workbench.world import World
from rl_envs.drawing import Overlay, colour_range, greedy, words
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name

SHOWS = ("values", "q", "visits", "error", "world")
_MOST_STATES_SCORED = 2000


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each table is by the world's states, or is None if the method has none."""

    values: Any = None
    q: Any = None
    policy: Any = None
    visits: Any = None
    start_value: float | None = None  # the exact value of the policy
    is_followed: bool = False  # the policy is one that a passive agent follows

    def can_show(self, show: str, exact: Solution | None) -> bool:
        """Whether there are numbers for that one of `SHOWS`."""
        if show == "error":
            return self.values is not None and exact is not None
        return show == "world" or getattr(self, show) is not None

    def check_shows(self, show: str, exact: Solution | None) -> None:
        """Values may always be asked for. Where there are none, the arrows are drawn alone."""
        if show not in SHOWS:
            raise ValueError(unknown_name("overlay", show, SHOWS))
        if show != "values" and not self.can_show(show, exact):
            raise ValueError(f"There is no {show!r} overlay for this method in this world.")

    @lru_cache(maxsize=2)  # noqa: B019 - a view draws nothing anew for an overlay that it has just drawn
    def overlay(self, show: str, arrows: bool, exact: Solution | None, title: str) -> Overlay:
        """Colours are on the exact solution's scale, so they hold still and match those beside them."""
        shown: dict[str, Any] = {}
        show = show if self.can_show(show, exact) else "values"
        if show in ("values", "q") and self.q is not None and len(self.q) == 1:  # a bandit's arms
            shown = {"q_values": self.q, "visits": self.visits}
        elif show != "world" and self.can_show(show, exact):
            field = self.values - exact.values if show == "error" and exact else getattr(self, show)
            shown["q_values" if show == "q" else show] = field
            if exact and show != "visits":
                numbers = exact.q_values[exact.mdp.legal] if show == "q" else exact.values
                shown["limit"] = colour_range(np.append(numbers, -numbers) if show == "error" else numbers)
        if self.start_value is not None:
            kind = "given" if self.is_followed else "greedy"
            title += f" · {kind} policy worth {words.number(self.start_value)}"
        return Overlay(policy=self.policy if arrows and show != "world" else None, title=title, **shown)


def of_planner(mdp: MDP, values: Any, q: Any, start_value: float | None = None) -> Estimates:
    """After a sweep of planning."""
    q = np.where(mdp.legal, q, -np.inf)
    return Estimates(values, q, greedy(q), start_value=start_value)


@lru_cache(maxsize=1)
def of_solution(exact: Solution) -> Estimates:
    """The exact values and policy."""
    return of_planner(exact.mdp, exact.values, exact.q_values, exact.start_value)


def of_agent(agent: Any, world: World, visits: Any = None) -> Estimates:
    """`visits` is for agents that keep no count of their own."""
    if not (reader := world.reader):
        return Estimates()
    mdp, start_value = reader.mdp, None
    if isinstance(agent, Solution):
        return of_solution(agent)
    q, values, followed = reader.q_values(agent), reader.values(agent), reader.followed(agent)
    preferences, actions = q, reader.greedy(agent) if followed is None else followed
    if isinstance(agent, Learner):
        rule, rows = agent.engine.settled(), reader.rows(agent)
        visits = reader.by_state(agent.rule.visits[rows])
        if q is None and followed is None:
            preferences = reader.by_state(np.where(rule.legal[rows], rule.preferences(rows), -np.inf))
    if world.model and mdp.n_states <= _MOST_STATES_SCORED and reader.knows_outcomes(actions):
        with suppress(ValueError):  # the policy loops at γ = 1
            start_value = planning.start_value(mdp, actions, agent.gamma)
    policy = actions if preferences is None or followed is not None else greedy(preferences)
    q = None if q is None else np.where(mdp.legal, q, -np.inf)
    return Estimates(values, q, policy, visits, start_value, is_followed=followed is not None)

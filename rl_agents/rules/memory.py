"""What rules remember within an episode. Each env of a VecEnv has a lane of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rl_agents.component import Array, Component, Sizes, array
from rl_agents.rules.base import Rule, Step
from rl_agents.values.base import ValueFunction, refuse_divergence

if TYPE_CHECKING:
    from rl_agents.rules.tracing import TracingRule

_FAINTEST_TRACE = 1e-12  # a smaller trace is dropped


def weighted_step_size(step_size: float, weight: float) -> float:
    """α ρ, but no more than 1, since a longer step would carry a value past its target."""
    return step_size * weight if weight <= 1 else min(step_size * weight, max(step_size, 1.0))


@dataclass
class _Pairs(Component):
    """A list of (state, action) pairs for each lane, in the first `length[lane]` entries."""

    length: Array = array("lanes", dtype=np.int64, saved=False)
    state: Array = array("lanes", "entries", dtype=np.uint32, saved=False)
    action: Array = array("lanes", "entries", dtype=np.uint32, saved=False)

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"entries": int(max(vars(self).get("length", [0]))) + sizes["steps"]}

    def append(self, lane: int, state: int, action: int) -> int:
        """Add a pair, and return its place in the list."""
        entry = self.length[lane]
        self.state[lane, entry], self.action[lane, entry] = state, action
        self.length[lane] += 1
        return entry

    def forget(self, lane: int) -> None:
        self.length[lane] = 0

    def remembered_rows(self, lane: int) -> list[int]:
        return self.state[lane, : self.length[lane]].tolist()


@dataclass
class Episode(_Pairs):
    """The steps so far, oldest first."""

    reward: Array = array("lanes", "entries", saved=False)
    returns: Array = array("lanes", "entries", saved=False)

    def add(self, step: Step) -> None:
        """Remember one more step."""
        self.reward[step.lane, self.append(step.lane, step.state, step.action)] = step.reward

    def find_returns(self, lane: int, gamma: float, beyond: float) -> None:
        """G_t = r_t + γ G_{t+1}, where `beyond` is the value of what follows the last step."""
        following = beyond
        for t in range(self.length[lane] - 1, -1, -1):
            following = self.reward[lane, t] + gamma * following
            self.returns[lane, t] = following

    def drop_oldest(self, lane: int) -> None:
        """Forget the first step, and move the others up."""
        self.length[lane] -= 1
        for t in range(self.length[lane]):
            self.state[lane, t], self.action[lane, t] = self.state[lane, t + 1], self.action[lane, t + 1]
            self.reward[lane, t] = self.reward[lane, t + 1]


@dataclass
class OffPolicyEpisode(Episode):
    """An episode with an importance-sampling weight for each step."""

    weight: Array = array("lanes", "entries", saved=False)

    def add_weighted(self, step: Step, action: int, weight: float) -> None:
        """Remember one more step. A rule that learns V files every step under action 0."""
        entry = self.append(step.lane, step.state, action)
        self.reward[step.lane, entry], self.weight[step.lane, entry] = step.reward, weight

    def pop_weight(self, lane: int) -> float:
        """The product of all the weights. The oldest is then dropped, ahead of `drop_oldest`."""
        product = self.weight[lane, 0]
        for t in range(1, self.length[lane]):
            product *= self.weight[lane, t]
            self.weight[lane, t - 1] = self.weight[lane, t]
        return product


@dataclass
class Traces(_Pairs):
    """Eligibility traces, kept for just those pairs that have one."""

    trace: Array = array("lanes", "entries", saved=False)

    def mark(self, lane: int, state: int, action: int, replacing: bool) -> None:
        """e(s, a) ← e(s, a) + 1, or 1 for replacing traces"""
        for entry in range(self.length[lane]):
            if self.state[lane, entry] == state and self.action[lane, entry] == action:
                self.trace[lane, entry] = 1.0 if replacing else self.trace[lane, entry] + 1.0
                return
        self.trace[lane, self.append(lane, state, action)] = 1.0

    def scale(self, rule: Rule, lane: int, ratio: float) -> None:
        """e ← ρ e for every pair, but never so far that α e passes 1"""
        if ratio != 1:
            for entry in range(self.length[lane]):
                step_size = rule.step_size(self.state[lane, entry], self.action[lane, entry])
                self.trace[lane, entry] = min(ratio * self.trace[lane, entry], 1 / max(step_size, 1e-12))

    def spread(self, rule: TracingRule, values: ValueFunction, lane: int, error: float) -> None:
        """For every pair, Q ← Q + α δ e and then e ← γ λ e"""
        refuse_divergence(error)
        kept = 0
        for entry in range(self.length[lane]):
            state, action, trace = self.state[lane, entry], self.action[lane, entry], self.trace[lane, entry]
            values.update(state, action, rule.step_size(state, action), error * trace)
            self.state[lane, kept], self.action[lane, kept] = state, action
            self.trace[lane, kept] = rule.gamma * rule.trace_decay * trace
            kept += self.trace[lane, kept] > _FAINTEST_TRACE
        self.length[lane] = kept

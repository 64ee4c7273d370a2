"""Passive learning: the value of a policy that someone else chose."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rl_agents.component import Array, part
from rl_agents.exploration import state_visits
from rl_agents.options import option
from rl_agents.rules.base import Rule, Step
from rl_agents.rules.monte_carlo import Averager
from rl_agents.rules.tracing import TracingRule
from rl_agents.values.base import ValueFunction


@dataclass
class PassiveRule(Rule):
    exploration: Any  # a FixedPolicy
    v: ValueFunction = part()

    def adopt(self, values: ValueFunction) -> None:
        self.v = values.of_states()

    def step_size(self, state: int, action: int) -> float:
        return self.learning_rate.at(self.clock, state_visits(self, state))

    def learned(self) -> list[ValueFunction]:
        return [self.v]

    def state_values(self, rows: Array) -> Array:
        return self.v.of_rows(rows)[:, 0]

    def preferences(self, rows: Array) -> Array:
        return self.exploration.preferences(self, rows)


@dataclass
class DirectEvaluationRule(PassiveRule):
    """V(s) = the mean of the returns seen after visits to s"""

    waits_for_the_end = True
    first_visit: bool = option(False)
    returns: Averager = part(Averager)

    def learn(self, step: Step) -> None:
        episode = self.returns.episode
        episode.reward[step.lane, episode.append(step.lane, step.state, 0)] = step.reward
        if step.terminated or step.truncated:
            beyond = 0.0 if step.terminated else self.v.get(step.next_state, 0)
            self.returns.average(self, self.v, step.lane, beyond)  # type: ignore[arg-type]

    def forget(self, lane: int) -> None:
        self.returns.episode.forget(lane)


@dataclass
class TDRule(TracingRule, PassiveRule):
    """V(s) ← V(s) + α [r + γ V(s′) − V(s)]"""

    def target(self, step: Step) -> float:
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.v.get(step.next_state, 0)

    def learn(self, step: Step) -> None:
        error = self.target(step) - self.v.get(step.state, 0)
        self.correct(self.v, step.lane, step.state, 0, error)

"""Passive learning: the value of a policy that someone else chose.

Where another policy b takes the actions, ρ = π(a | s) / b(a | s) corrects for it (importance sampling).
"""

from __future__ import annotations

from dataclasses import dataclass

from rl_agents.component import Array, part
from rl_agents.exploration import state_visits
from rl_agents.options import option
from rl_agents.rules.base import Rule, Step
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.memory import OffPolicyEpisode, weighted_step_size
from rl_agents.rules.monte_carlo import Averager
from rl_agents.rules.tracing import TracingRule
from rl_agents.values.base import ValueFunction


@dataclass
class PassiveRule(Rule):
    """A rule that keeps V. If `weighted`, ρ multiplies the step size. Otherwise it multiplies the target."""

    exploration: FixedPolicy
    weighted: bool = option(True)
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

    def followed_policy(self, rows: Array, legal: Array) -> Array:
        return self.exploration.of_rows(rows, legal)


@dataclass
class DirectEvaluationRule(PassiveRule):
    """V(s) = the mean of the returns seen after visits to s"""

    waits_for_the_end = True
    first_visit: bool = option(False)
    returns: Averager = part(Averager)

    def learn(self, step: Step) -> None:
        self.returns.episode.add_weighted(step, 0, self.exploration.importance_ratio(self, step))
        if step.terminated or step.truncated:
            beyond = 0.0 if step.terminated else self.v.get(step.next_state, 0)
            self.returns.average(self, self.v, step, beyond, self.first_visit, self.weighted)

    def forget(self, lane: int) -> None:
        self.returns.episode.forget(lane)


@dataclass
class TDRule(TracingRule, PassiveRule):
    """V(s) ← V(s) + α ρ [r + γ V(s′) − V(s)]"""

    exploration: FixedPolicy

    def target(self, step: Step) -> float:
        """r + γ V(s′), with no future after a terminal step"""
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.v.get(step.next_state, 0)

    def learn(self, step: Step) -> None:
        ratio = self.exploration.importance_ratio(self, step)
        target, value = self.target(step), self.v.get(step.state, 0)
        if self.weighted or ratio == 1:
            self.correct(self.v, step.lane, step.state, 0, target - value, ratio)
        else:
            self.correct(self.v, step.lane, step.state, 0, ratio * target - value, 1.0)
            self.traces.scale(self, step.lane, ratio)


@dataclass
class NStepTDRule(PassiveRule):
    """Towards r_t + γ r_{t+1} + … + γⁿ V(s_{t+n}), with the product of those n steps' ρ"""

    n_steps: int = option(1, 1, 10_000)
    recent: OffPolicyEpisode = part(OffPolicyEpisode)

    def learn(self, step: Step) -> None:
        recent, lane = self.recent, step.lane
        recent.add_weighted(step, 0, self.exploration.importance_ratio(self, step))
        waiting = 0 if step.terminated or step.truncated else self.n_steps - 1
        while recent.length[lane] > waiting:
            recent.find_returns(lane, self.gamma, 0.0 if step.terminated else self.v.get(step.next_state, 0))
            state, target, weight = recent.state[lane, 0], recent.returns[lane, 0], recent.pop_weight(lane)
            if not self.weighted and weight != 1:
                target, weight = weight * target, 1.0
            step_size = weighted_step_size(self.step_size(state, 0), weight)
            self.v.update(state, 0, step_size, target - self.v.get(state, 0))
            recent.drop_oldest(lane)

    def forget(self, lane: int) -> None:
        self.recent.forget(lane)

    def needs_whole_episodes(self) -> bool:
        return self.n_steps > 1

"""Temporal-difference control: Q-learning and its relatives. They differ in the target."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rl_agents.component import Array, part
from rl_agents.exploration import AnyAction
from rl_agents.rules.base import Step, ValueRule
from rl_agents.rules.tracing import TracingRule
from rl_agents.values.base import ValueFunction


class QLearningRule(ValueRule):
    """Q(s, a) ← Q(s, a) + α [r + γ max_a′ Q(s′, a′) − Q(s, a)]"""

    def learn(self, step: Step) -> None:
        self.move_towards(step.state, step.action, self.target(step))

    def target(self, step: Step) -> float:
        """r + γ max_a′ Q(s′, a′), with no future after a terminal step"""
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.best_value(step.next_state)


@dataclass
class WatkinsRule(TracingRule, QLearningRule):
    """Watkins's Q(λ): Q-learning with traces, which are cut whenever the agent explores."""

    def learn(self, step: Step) -> None:
        if self.value_with_bonus(step.state, step.action) < self.best_value(step.state):
            self.traces.forget(step.lane)
        error = self.target(step) - self.q.get(step.state, step.action)
        self.correct(self.q, step.lane, step.state, step.action, error, 1.0)


class ExpectedSarsaRule(QLearningRule):
    """Q-learning's update, with the mean over the agent's own policy in place of the maximum."""

    on_policy = True

    def target(self, step: Step) -> float:
        """r + γ Σ_a′ π(a′ | s′) Q(s′, a′)"""
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.expected_value(step.next_state)


@dataclass
class SarsaRule(TracingRule, ValueRule):
    """Q(s, a) ← Q(s, a) + α [r + γ Q(s′, a′) − Q(s, a)]"""

    uses_next_action = True
    on_policy = True

    def target(self, step: Step) -> float:
        """r + γ Q(s′, a′), for the a′ that is then taken"""
        if step.terminated:
            return step.reward
        return step.reward + self.gamma * self.next_value(step)

    def learn(self, step: Step) -> None:
        error = self.target(step) - self.q.get(step.state, step.action)
        self.correct(self.q, step.lane, step.state, step.action, error, 1.0)


@dataclass
class DoubleQRule(ValueRule):
    """Q₁(s, a) moves towards r + γ Q₂(s′, argmax_a′ Q₁(s′, a′)), or the reverse, by a coin.

    The estimate that is updated chooses a′, and the other says what a′ is worth.
    """

    other_q: ValueFunction = part()

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.other_q = values, values.twin()

    def learn(self, step: Step) -> None:
        updated, judge = (self.q, self.other_q) if self.rng.random() < 0.5 else (self.other_q, self.q)
        target = step.reward
        if not step.terminated:
            target += self.gamma * self.judged_value(updated, judge, step.next_state)
        # Each estimate gets half of the visits, and its step size follows its own share.
        step_size = self.learning_rate.at(self.clock, (self.visits[step.state, step.action] + 1) // 2)
        updated.update(step.state, step.action, step_size, target - updated.get(step.state, step.action))

    def judged_value(self, chooser: ValueFunction, judge: ValueFunction, state: int) -> float:
        """Q_judge(s, argmax_a Q_chooser(s, a)), averaged over ties"""
        best, total, ties = -math.inf, 0.0, 0
        for action in self.actions:
            if self.legal[state, action]:
                visits = self.visits[state, action]
                value = self.exploration.with_bonus(chooser.get(state, action), visits)
                if value > best:
                    best, total, ties = value, 0.0, 0
                if value == best:
                    total += self.exploration.with_bonus(judge.get(state, action), visits)
                    ties += 1
        return total / ties

    def value(self, state: int, action: int) -> float:
        return (self.q.get(state, action) + self.other_q.get(state, action)) / 2

    def learned(self) -> list[ValueFunction]:
        return [self.q, self.other_q]

    def action_values(self, rows: Array) -> Array:
        return (self.q.of_rows(rows) + self.other_q.of_rows(rows)) / 2


class RandomRule(ValueRule):
    """Plays uniformly and learns nothing. Asked for a greedy policy, it gives one drawn at random."""

    uses_step_size = False

    def learn(self, step: Step) -> None:
        if self.visits[step.state, step.action] == 1:
            self.q.update(step.state, step.action, 1.0, self.rng.random())

    def action_values(self, rows: Array) -> None:  # type: ignore[override]
        return None

    def preferences(self, rows: Array) -> Array:
        return self.q.of_rows(rows)

    def followed_policy(self, rows: Array, legal: Array) -> Array:
        allowed = legal | isinstance(self.exploration, AnyAction)
        return allowed / allowed.sum(axis=1, keepdims=True)

"""What all rules share: the transition that they learn from, and the record of what they have seen."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rl_agents.component import Array, Component, Sizes, array, part, variable, where
from rl_agents.exploration import Exploration
from rl_agents.schedules import Clock, Schedule
from rl_agents.values.base import ValueFunction

UNDECIDED = -1  # a next action that has not been chosen yet
CUT_SHORT = -2  # the next action of an episode that a time limit ended


class StateError(ValueError):
    """A fault in the present state. A rule knows only its row, so the training loop adds the name."""


class Step(NamedTuple):
    """One transition. States are row numbers, and actions count from 0."""

    lane: int  # which env of a VecEnv
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


@dataclass
class Rule(Component):
    """The base of all learning rules. A rule defines `learn`, and declares the arrays that it keeps."""

    waits_for_the_end: ClassVar[bool] = False  # of an episode, before it learns anything
    uses_next_action: ClassVar[bool] = False  # its target needs a′, as SARSA's does
    average_reward: ClassVar[bool] = False  # it maximises the reward per step, and ignores γ
    on_policy: ClassVar[bool] = False  # it learns the values of its own exploring policy
    uses_step_size: ClassVar[bool] = True

    gamma: float
    learning_rate: Schedule
    exploration: Exploration
    rng: np.random.Generator
    actions: range
    clock: Clock = part(Clock)
    legal: Array = array("rows", "actions", dtype=bool, fill=True)
    visits: Array = array("rows", "actions", dtype=np.int64)  # including the step being learned from
    probabilities: Array = array("actions", saved=False)  # filled by `exploration.find_probabilities`
    committed: Array = array("lanes", dtype=np.int64, fill=UNDECIDED, saved=False)  # each lane's a′
    logged_probability: float = variable(0.0, saved=False)  # b(a | s) of a step from a log, or else 0

    def adopt(self, values: ValueFunction) -> None:
        """Take the value function that the policy argument chose."""
        raise NotImplementedError

    def learn(self, step: Step) -> None:
        """Learn from one step."""
        raise NotImplementedError

    def choose(self, lane: int, state: int) -> int:
        """The action to take."""
        return self.exploration.choose(self, state)

    def forget(self, lane: int) -> None:
        """Drop whatever is remembered within this lane's episode."""

    def next_action(self, step: Step) -> int:
        """a′. Asking commits the agent to it: it is the action that is then taken."""
        if self.committed[step.lane] == UNDECIDED:
            self.committed[step.lane] = (
                CUT_SHORT if step.truncated else self.choose(step.lane, step.next_state)
            )
        return self.committed[step.lane]

    def step_size(self, state: int, action: int) -> float:
        """α"""
        return self.learning_rate.at(self.clock, self.visits[state, action])

    def value(self, state: int, action: int) -> float:
        """Q(s, a), as the exploration strategy is to see it."""
        raise NotImplementedError

    def value_with_bonus(self, state: int, action: int) -> float:
        """f(Q(s, a), N(s, a)), which is just Q(s, a) unless an exploration function is in use."""
        return self.exploration.with_bonus(self.value(state, action), self.visits[state, action])

    def behaviour_probability(self, step: Step) -> float:
        """b(a | s): how likely the step's action was, for whoever took it."""
        if self.logged_probability > 0:
            return self.logged_probability
        self.exploration.find_probabilities(self, step.state)
        return self.probabilities[step.action]

    # The rest is for Python's side, and is never compiled.

    def effort(self) -> float:
        """Roughly how many one-step updates a step costs."""
        return 1.0

    def settled(self) -> Rule:
        """The rule to put questions to. Asking never changes what this one goes on to learn."""
        return self

    def learned(self) -> list[ValueFunction]:
        """The value functions whose mean is the result of learning."""
        return []

    def mend(self, sizes: Sizes) -> None:
        """Put the arrays back in order after Ctrl-C, which can come in the middle of `learn`."""

    def needs_whole_episodes(self) -> bool:
        """Whether it looks past one step, and so cannot learn from separate transitions."""
        return self.waits_for_the_end or self.uses_next_action

    def followed_policy(self, rows: Array, legal: Array) -> Array | None:
        """[row, action]: the probabilities of a policy that the rule was given. None if it seeks its own."""
        return None

    def action_values(self, rows: Array) -> Array | None:
        """Q[row, action], if the rule has it."""
        return None

    def state_values(self, rows: Array) -> Array | None:
        """V[row], if the rule has one apart from the maximum of Q."""
        return None

    def preferences(self, rows: Array) -> Array:
        """[row, action]: what the greedy policy maximises."""
        values = self.action_values(rows)
        assert values is not None
        return values


@dataclass
class ValueRule(Rule):
    """A rule that keeps Q."""

    q: ValueFunction = part()

    def adopt(self, values: ValueFunction) -> None:
        self.q = values

    def value(self, state: int, action: int) -> float:
        return self.q.get(state, action)

    def best_value(self, state: int) -> float:
        """max_a Q(s, a), over legal actions"""
        best = -math.inf
        for action in self.actions:
            value = where(self.legal[state, action], self.value_with_bonus(state, action), -math.inf)
            best = value if value > best else best
        return best

    def expected_value(self, state: int) -> float:
        """Σ_a π(a | s) Q(s, a)"""
        self.exploration.find_probabilities(self, state)
        total = 0.0
        for action in self.actions:
            total += self.probabilities[action] * self.value_with_bonus(state, action)
        return total

    def next_value(self, step: Step) -> float:
        """Q(s′, a′). After a time limit no a′ is taken, so its expectation stands in."""
        action = self.next_action(step)
        return (
            self.expected_value(step.next_state)
            if action == CUT_SHORT
            else self.value_with_bonus(step.next_state, action)
        )

    def move_towards(self, state: int, action: int, target: float) -> None:
        """Q(s, a) ← Q(s, a) + α [target − Q(s, a)]"""
        self.q.update(state, action, self.step_size(state, action), target - self.q.get(state, action))

    def learned(self) -> list[ValueFunction]:
        return [self.q]

    def action_values(self, rows: Array) -> Array:
        return self.q.of_rows(rows)

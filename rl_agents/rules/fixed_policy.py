"""Policies that the user gives. They take the place of an exploration strategy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array, Component, Sizes, array, part
from rl_agents.exploration import Exploration, Rule, count_legal, weighted_action
from rl_agents.rules.base import StateError, Step

LookUp = Callable[[Sequence[int], Sequence[Any]], Array]  # rows and their observations → [row, action]


@dataclass(init=False)
class FixedPolicy(Component, Exploration):
    """A table of π(a | s). A row of zeros is a state that the policy does not mention.

    Args:
        complete: Whether it is an error to need a choice in such a state. Otherwise the choice is uniform.
        ignores_masks: Whether the table's actions are taken even where the mask rules them out.
        look_up: Fills in the rows of states that cannot be listed in advance.
    """

    complete: bool
    ignores_masks: bool
    table: Array = array("rows", "actions", saved_as="chances")

    def __init__(self, complete: bool, ignores_masks: bool = False, look_up: LookUp | None = None) -> None:
        self.complete, self.ignores_masks, self.look_up = complete, ignores_masks, look_up
        self.is_uniform = False  # by the user's choice, and not for want of a policy
        self.is_the_users = False  # then saved parameters do not replace it

    def mentions(self, rule: Rule, state: int) -> bool:
        """Whether the table says what to do in the state."""
        total = 0.0
        for action in rule.actions:
            total += self.table[state, action]
        return total > 0

    def choose(self, rule: Rule, state: int) -> int:
        self.find_probabilities(rule, state)
        return weighted_action(rule)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        self.find_target_probabilities(rule, state)

    def find_target_probabilities(self, rule: Rule, state: int) -> None:
        """Put π(a | s) into `rule.probabilities`."""
        is_given, choices = self.mentions(rule, state), count_legal(rule, state)
        if self.complete and not is_given and choices > 1:
            self.refuse_state()
        first_legal, illegal = -1, 0.0
        for action in rule.actions:
            is_legal = rule.legal[state, action] or (is_given and self.ignores_masks)
            probability = self.table[state, action] if is_given else is_legal / choices
            rule.probabilities[action] = probability if is_legal else 0.0
            first_legal = action if is_legal and first_legal < 0 else first_legal
            illegal += probability - rule.probabilities[action]
        rule.probabilities[first_legal] += illegal  # as in the world, where it acts as the first legal one

    def refuse_state(self) -> None:
        raise StateError("target_policy gives no action")

    def importance_ratio(self, rule: Any, step: Step) -> float:
        """ρ = π(a | s) / b(a | s). It is 1 unless the step comes from another policy's log."""
        if rule.logged_probability > 0:
            self.find_target_probabilities(rule, step.state)
            return rule.probabilities[step.action] / rule.logged_probability
        return 1.0

    # The rest is for Python's side, and is never compiled.

    def is_given(self, rows: Array) -> Array:
        """[row]: whether the user said what to do there. Elsewhere, a log's own choices stand."""
        return (self.table[rows].sum(axis=1) > 0) | self.is_uniform

    def preferences(self, rule: Rule, rows: Array) -> Array:
        """The given probabilities, or where there are none, how often each action was seen."""
        given = self.table[rows]
        return np.where(given.any(axis=1, keepdims=True), given, rule.visits[rows])

    def of_rows(self, rows: Array, legal: Array) -> Array:
        """[row, action]: π, for many states at once. `legal` has the same shape."""
        given = self.table[rows]
        policy = np.where(given.any(axis=1, keepdims=True), given, legal / legal.sum(axis=1, keepdims=True))
        if self.ignores_masks:
            return policy
        policy[np.arange(len(rows)), legal.argmax(axis=1)] += (policy * ~legal).sum(axis=1)
        return policy * legal

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        own = self.table.copy()
        super().restore(arrays, sizes)
        if self.is_the_users:
            self.table[:] = own

    def reads_observations(self) -> bool:
        return self.look_up is not None or super().reads_observations()

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        if self.look_up:
            self.table[rows] = self.look_up(rows, observations)
        return super().describe(rows, observations)


class BehaviourPolicy(FixedPolicy):
    """The policy that acts while another is being learned about."""

    def refuse_state(self) -> None:
        raise StateError("behaviour_policy gives no action")


@dataclass(init=False)
class OffPolicy(FixedPolicy):
    """A target policy π, in `table`, with another policy b that chooses the actions."""

    behaviour: BehaviourPolicy = part()

    def find_probabilities(self, rule: Rule, state: int) -> None:
        self.behaviour.find_probabilities(rule, state)

    def importance_ratio(self, rule: Any, step: Step) -> float:
        taken = rule.behaviour_probability(step)
        if taken == 0:
            raise StateError("behaviour_policy never takes this action")
        self.find_target_probabilities(rule, step.state)
        return rule.probabilities[step.action] / taken

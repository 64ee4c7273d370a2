"""A fixed policy, in the place of an exploration strategy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array, Component, Sizes, array
from rl_agents.exploration import Exploration, Rule, count_legal, weighted_action
from rl_agents.rules.base import StateError

Chances = Callable[[Sequence[int], Sequence[Any]], Array]  # rows and their observations → [row, action]


@dataclass(init=False)
class FixedPolicy(Component, Exploration):
    """With `complete` false, it acts uniformly in states that have no chances. Otherwise those are errors."""

    complete: bool
    chances: Array = array("rows", "actions")

    def __init__(self, complete: bool, look_up: Chances | None = None) -> None:
        """`look_up` is for states that cannot be listed in advance. Otherwise the owner fills `chances`."""
        self.complete, self.look_up = complete, look_up
        self.is_the_users = False  # then saved parameters do not replace it

    def covers(self, rule: Rule, state: int) -> bool:
        total = 0.0
        for action in range(len(rule.actions)):
            total += self.chances[state, action]
        return total > 0

    def choose(self, rule: Rule, state: int) -> int:
        self.find_probabilities(rule, state)
        return weighted_action(rule)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        is_given, choices = self.covers(rule, state), count_legal(rule, state)
        if self.complete and not is_given and choices > 1:
            raise StateError("target_policy gives no action")
        first_legal, illegal = 0, 0.0
        for action in range(len(rule.actions) - 1, -1, -1):
            chance = self.chances[state, action] if is_given else rule.legal[state, action] / choices
            rule.chances[action] = chance if rule.legal[state, action] else 0.0
            first_legal = action if rule.legal[state, action] else first_legal
            illegal += chance - rule.chances[action]
        rule.chances[first_legal] += illegal  # an illegal action acts as the first legal one, as in the world

    def preferences(self, rule: Rule, rows: Array) -> Array:
        """The given chances, or where there are none, how often each action was seen."""
        given = self.chances[rows]
        return np.where(given.any(axis=1, keepdims=True), given, rule.visits[rows])

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        if not self.is_the_users:
            super().restore(arrays, sizes)

    def reads_observations(self) -> bool:
        return self.look_up is not None

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        if self.look_up:
            self.chances[rows] = self.look_up(rows, observations)
        return False

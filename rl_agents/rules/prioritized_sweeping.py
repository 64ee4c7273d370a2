"""Prioritized sweeping: a few planning updates after each real step, where they matter most."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Component, Sizes, array, part, variable
from rl_agents.options import option
from rl_agents.rules.base import Step
from rl_agents.rules.dyna import MOST_PLANNING_STEPS
from rl_agents.rules.model import NONE
from rl_agents.rules.model_based import PlanningRule

_TERMS_PER_PLANNING_STEP = 100  # on average. A grid's state needs fewer, and one of the car rental's far more


@dataclass
class Priorities(Component):
    """A priority for each row, under a tree whose node i holds the greater of nodes 2i and 2i + 1."""

    priority: Array = array("rows")
    tree: Array = array(0, saved=False)

    def set(self, row: int, priority: float) -> None:
        self.priority[row] = priority
        node = len(self.priority) + int(row)
        self.tree[node] = priority
        while node > 1:
            node //= 2
            self.tree[node] = max(self.tree[2 * node], self.tree[2 * node + 1])

    def highest(self) -> int:
        """The row with the highest priority."""
        node = 1
        while node < len(self.priority):
            node = 2 * node + int(self.tree[2 * node + 1] > self.tree[2 * node])
        return node - len(self.priority)

    def fit(self, sizes: Sizes) -> None:
        super().fit(sizes)
        if len(self.tree) != 2 * len(self.priority):
            self._build_tree()

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        super().restore(arrays, sizes)
        self._build_tree()

    def _build_tree(self) -> None:
        self.tree = np.zeros(2 * len(self.priority))
        for row in np.flatnonzero(self.priority).tolist():
            self.set(row, self.priority[row])


@dataclass
class PrioritizedSweepingRule(PlanningRule):
    """Q(s, a) ← Σ_s′ T̂(s, a, s′) [R̂(s, a, s′) + γ max_a′ Q(s′, a′)]

    It backs up the pairs that lead into the states whose values have moved most (Moore and Atkeson, 1993).
    """

    planning_steps: int = option(10, 0, MOST_PLANNING_STEPS)
    threshold: float = option(None, 0)
    largest_reward: float = variable(0.0, optional=True)
    unshared: Priorities = part(Priorities)  # how far V(s) has moved since its predecessors were backed up
    debt: int = variable(0, optional=True)  # terms summed beyond the budget, which later steps make up for

    def learn(self, step: Step) -> None:
        self.note(step.state, self.record(step))
        self.largest_reward = max(self.largest_reward, abs(float(step.reward)))
        threshold = 1e-4 * self.largest_reward if math.isnan(self.threshold) else self.threshold
        budget = _TERMS_PER_PLANNING_STEP * self.planning_steps
        self.debt = max(0, self.debt - budget)
        for _ in range(self.planning_steps):
            if self.unshared.tree[1] <= threshold or self.debt >= budget:
                break
            state = self.unshared.highest()
            self.unshared.set(state, 0.0)
            outcome = self.model.first_cause[state]
            while outcome != NONE:
                cause = self.model.state[outcome]
                self.debt += self.back_up(cause, self.model.action[outcome])
                self.note(cause, self.revalue(cause))
                outcome = self.model.next_cause[outcome]

    def note(self, state: int, change: float) -> None:
        """Raise a state's priority by how far its value has just moved."""
        if change > 0:
            self.unshared.set(state, self.unshared.priority[state] + change)

    def effort(self) -> float:
        return 1 + 3 * self.planning_steps

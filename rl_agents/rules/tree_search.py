"""Monte Carlo tree search on the learned model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rl_agents.component import Array, Sizes, array, run_fast, variable
from rl_agents.options import option
from rl_agents.rules.base import Step
from rl_agents.rules.model import NONE
from rl_agents.rules.model_based import PlanningRule

_BACKUPS_PER_CALL = 2_000_000  # Ctrl-C is seen only between calls


@dataclass
class TreeSearchRule(PlanningRule):
    """UCT with Bellman backups (Keller and Helmert, 2013), run before each choice.

    A simulation descends by UCB through the states already in this search's tree, adds one more,
    and backs its path up. A leaf is worth what earlier searches found, in place of a random rollout.
    """

    simulations: int = option(10, 1, 100_000)
    depth: int = option(20, 1, 10_000)
    uct_constant: float = option(1.0, 0)  # in units of the largest |Q| in the state
    searches: int = variable(0, saved=False)
    last_search: Array = array("rows", dtype=np.int64, saved=False)  # the last whose tree held the state
    tries: Array = array("rows", "actions", dtype=np.int64, saved=False)
    path: Array = array("depth", dtype=np.uint32, saved=False)

    def learn(self, step: Step) -> None:
        self.record(step)

    def choose(self, lane: int, state: int) -> int:
        self.search(state)
        return self.exploration.choose(self, state)

    def search_from_each(self, roots: Array) -> None:
        """One search from each of these states."""
        for index in range(len(roots)):
            self.search(roots[index])

    def search(self, root: int) -> None:
        """Run the simulations, and back up the states on each one's path, deepest first."""
        self.searches += 1
        for _ in range(self.simulations):
            for index in range(self.descend(root) - 1, -1, -1):
                for action in self.actions:
                    self.back_up(self.path[index], action)
                self.revalue(self.path[index])

    def descend(self, root: int) -> int:
        """Simulate from the root until a new state joins the tree. Fills `path`, and returns its length."""
        model = self.model
        self.path[0] = root
        for length in range(1, self.depth):
            state = self.path[length - 1]
            action = NONE if self.expand(state) else self.select(state)
            if action == NONE:
                return length
            self.tries[state, action] += 1
            outcome = model.draw(state, action, model.count, self.rng.random() * self.visits[state, action])
            if model.terminated[outcome]:
                return length
            self.path[length] = model.next_state[outcome]
        return self.depth

    def expand(self, state: int) -> bool:
        """Add the state to the tree. Returns False if it was there already."""
        if self.last_search[state] == self.searches:
            return False
        self.last_search[state] = self.searches
        for action in self.actions:
            self.tries[state, action] = 0
        return True

    def select(self, state: int) -> int:
        """argmax_a Q(s, a) + c √(ln N / n), over the actions that the model knows, with n counted from 1"""
        total, largest = 1, 0.0
        for action in self.actions:
            total += self.tries[state, action]
            largest = max(largest, abs(self.q.get(state, action)))
        width = self.uct_constant * (largest if largest > 0 else 1.0) * math.sqrt(math.log(total))
        best, choice = -math.inf, NONE
        for action in self.actions:
            if self.model.first[state, action] != NONE:
                bonus = width / math.sqrt(self.tries[state, action] + 1)
                score = self.value_with_bonus(state, action) + bonus
                if score > best:
                    best, choice = score, action
        return choice

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"depth": self.depth}

    def effort(self) -> float:
        return 10.0 * self.simulations

    def settled(self) -> Self:
        """After one more search from each known state, as a choice there would make."""
        twin = self.with_own_values()
        twin.rng = np.random.default_rng(0)
        roots = self.model.known[: self.model.n_known][::-1].copy()
        per_call = max(1, _BACKUPS_PER_CALL // (self.simulations * self.depth))
        for first in range(0, len(roots), per_call):
            run_fast(
                twin.search_from_each, roots[first : first + per_call], updates=self.effort() * len(roots)
            )
        return twin

"""A sparse model of the world, estimated by counting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Component, Sizes, array, checked, part, variable
from rl_agents.rules.base import Step, ValueRule

NONE = -1  # the end of a linked list


@dataclass
class Model(Component):
    """One entry for each distinct outcome seen, linked into lists by pair and by the state that it leads to.

    T̂(s, a, s′) = count / N(s, a), and R̂(s, a, s′) = reward.
    """

    state: Array = array("outcomes", dtype=np.uint32)
    action: Array = array("outcomes", dtype=np.uint32)
    next_state: Array = array("outcomes", dtype=np.uint32)
    terminated: Array = array("outcomes", dtype=bool)
    count: Array = array("outcomes", dtype=np.int64)
    reward: Array = array("outcomes")  # the mean
    starts: Array = array("rows", dtype=np.int64)  # how many episodes began in each state

    n_outcomes: int = variable(0, saved=False)
    n_tried: int = variable(0, saved=False)
    n_known: int = variable(0, saved=False)
    # A pair's outcomes are first[s, a], then sibling[that], and so on.
    first: Array = array("rows", "actions", dtype=np.int32, fill=NONE, saved=False)
    sibling: Array = array("outcomes", dtype=np.int32, saved=False)
    # The outcomes that lead into a state are linked in the same way.
    first_cause: Array = array("rows", dtype=np.int32, fill=NONE, saved=False)
    next_cause: Array = array("outcomes", dtype=np.int32, saved=False)
    tried: Array = array("outcomes", dtype=np.uint32, saved=False)  # one outcome of each tried pair
    known: Array = array("rows", dtype=np.uint32, saved=False)  # the states met, in that order
    is_known: Array = array("rows", dtype=bool, saved=False)
    under_way: Array = array("lanes", dtype=bool, saved=False)  # an episode has begun

    def record(self, step: Step) -> int:
        """Count a step, and return its outcome."""
        outcome = self.entry(step.state, step.action, step.next_state, step.terminated)
        self.count[outcome] += 1
        self.reward[outcome] += (step.reward - self.reward[outcome]) / self.count[outcome]
        self.starts[step.state] += not self.under_way[step.lane]
        self.under_way[step.lane] = True
        return outcome

    def entry(self, state: int, action: int, next_state: int, terminated: bool) -> int:
        """The number of this outcome, which is added if it is new."""
        outcome = int(self.first[state, action])
        while outcome != NONE:
            if self.next_state[outcome] == next_state and self.terminated[outcome] == terminated:
                return outcome
            outcome = int(self.sibling[outcome])
        outcome = self.n_outcomes
        self.n_outcomes += 1
        self.state[outcome], self.action[outcome] = state, action
        self.next_state[outcome], self.terminated[outcome] = next_state, terminated
        self.count[outcome], self.reward[outcome] = 0, 0.0
        if self.first[state, action] == NONE:
            self.tried[self.n_tried] = outcome
            self.n_tried += 1
        self.sibling[outcome], self.first[state, action] = self.first[state, action], outcome
        self.meet(state)
        if not terminated:
            self.next_cause[outcome], self.first_cause[next_state] = self.first_cause[next_state], outcome
            self.meet(next_state)
        return outcome

    def meet(self, state: int) -> None:
        """Add a state to those that are known."""
        if not self.is_known[state]:
            self.is_known[state] = True
            self.known[self.n_known] = state
            self.n_known += 1

    def draw(self, state: int, action: int, weights: Array, position: float) -> int:
        """An outcome of a tried pair, drawn by its weight if `position` is uniform up to their sum."""
        outcome, left = self.first[state, action], position
        while self.sibling[outcome] != NONE and left >= weights[outcome]:
            left -= weights[outcome]
            outcome = self.sibling[outcome]
        return outcome

    def mend(self, visits: Array, sizes: Sizes) -> None:
        """Finish or undo a `record` that was interrupted, and make `visits` agree with the counts."""
        if self.n_outcomes and not self.count[self.n_outcomes - 1]:
            self.n_outcomes -= 1
            self.restore(self.snapshot(sizes), sizes)
        seen = slice(self.n_outcomes)
        visits[:] = 0
        np.add.at(visits, (self.state[seen], self.action[seen]), self.count[seen])

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"outcomes": (self.n_outcomes if "n_outcomes" in vars(self) else 0) + sizes["steps"]}

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        """The links are made again, never read, so that a damaged file cannot lead outside the arrays."""
        total = len(checked(arrays, "count"))
        columns = [
            checked(arrays, name, (total,)) for name in ("state", "action", "next_state", "terminated")
        ]
        for column, limit in zip(columns, (sizes["rows"], sizes["actions"], sizes["rows"], 2), strict=True):
            if column.dtype.kind == "f" or not ((column >= 0) & (column < limit)).all():
                raise ValueError("The model names a state or an action that does not exist.")
        self.n_outcomes = self.n_tried = self.n_known = 0
        self.is_known[:], self.first[:], self.first_cause[:] = False, NONE, NONE
        self.fit({**sizes, "steps": total})
        for outcome in zip(*(column.tolist() for column in columns), strict=True):
            self.entry(*outcome)
        super().restore(arrays, sizes)


@dataclass
class ModelRule(ValueRule):
    """A rule that keeps a model."""

    model: Model = part(Model)

    def forget(self, lane: int) -> None:
        self.model.under_way[lane] = False

    def mend(self, sizes: Sizes) -> None:
        self.model.mend(self.visits, sizes)

"""A sparse model of the world, estimated by counting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Component, Sizes, array, checked, part
from rl_agents.rules.base import Step, ValueRule

NONE = -1
OUTCOMES, PAIRS, STATES = 0, 1, 2


@dataclass
class Model(Component):
    """One entry for each distinct outcome seen, linked into lists by pair and by the state that it leads to.

    T̂(s, a, s′) = count / N(s, a), and R̂(s, a, s′) = reward.
    """

    used: Array = array(3, dtype=np.int64, saved=False)  # outcomes, tried pairs, known states
    state: Array = array("outcomes", dtype=np.uint32)
    action: Array = array("outcomes", dtype=np.uint32)
    next_state: Array = array("outcomes", dtype=np.uint32)
    terminated: Array = array("outcomes", dtype=bool)
    count: Array = array("outcomes", dtype=np.int64)
    reward: Array = array("outcomes")  # the mean
    starts: Array = array("rows", dtype=np.int64)

    first: Array = array("rows", "actions", dtype=np.int32, fill=NONE, saved=False)
    sibling: Array = array("outcomes", dtype=np.int32, saved=False)
    first_cause: Array = array("rows", dtype=np.int32, fill=NONE, saved=False)
    next_cause: Array = array("outcomes", dtype=np.int32, saved=False)
    tried: Array = array("outcomes", dtype=np.uint32, saved=False)  # one outcome of each tried pair
    known: Array = array("rows", dtype=np.uint32, saved=False)  # the states met, in that order
    is_known: Array = array("rows", dtype=bool, saved=False)
    under_way: Array = array("lanes", dtype=bool, saved=False)

    def record(self, step: Step) -> None:
        outcome = self.entry(step.state, step.action, step.next_state, step.terminated)
        self.count[outcome] += 1
        self.reward[outcome] += (step.reward - self.reward[outcome]) / self.count[outcome]
        self.starts[step.state] += not self.under_way[step.lane]
        self.under_way[step.lane] = True

    def entry(self, state: int, action: int, next_state: int, terminated: bool) -> int:
        outcome = int(self.first[state, action])
        while outcome != NONE:
            if self.next_state[outcome] == next_state and self.terminated[outcome] == terminated:
                return outcome
            outcome = int(self.sibling[outcome])
        outcome = int(self.used[OUTCOMES])
        self.used[OUTCOMES] += 1
        self.state[outcome], self.action[outcome] = state, action
        self.next_state[outcome], self.terminated[outcome] = next_state, terminated
        self.count[outcome], self.reward[outcome] = 0, 0.0
        if self.first[state, action] == NONE:
            self.tried[self.used[PAIRS]] = outcome
            self.used[PAIRS] += 1
        self.sibling[outcome], self.first[state, action] = self.first[state, action], outcome
        self.meet(state)
        if not terminated:
            self.next_cause[outcome], self.first_cause[next_state] = self.first_cause[next_state], outcome
            self.meet(next_state)
        return outcome

    def meet(self, state: int) -> None:
        if not self.is_known[state]:
            self.is_known[state] = True
            self.known[self.used[STATES]] = state
            self.used[STATES] += 1

    def draw(self, state: int, action: int, tickets: float) -> int:
        """An outcome of a tried pair, for `tickets` uniform between 0 and N(s, a)."""
        outcome, left = self.first[state, action], tickets
        while self.sibling[outcome] != NONE and left >= self.count[outcome]:
            left -= self.count[outcome]
            outcome = self.sibling[outcome]
        return outcome

    def mend(self, visits: Array, sizes: Sizes) -> None:
        """Finish or undo a `record` that was interrupted, and make `visits` agree with the counts."""
        if self.used[OUTCOMES] and not self.count[self.used[OUTCOMES] - 1]:
            self.used[OUTCOMES] -= 1
            self.restore(self.snapshot(sizes), sizes)
        seen = slice(self.used[OUTCOMES])
        visits[:] = 0
        np.add.at(visits, (self.state[seen], self.action[seen]), self.count[seen])

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"outcomes": int(vars(self).get("used", [0])[OUTCOMES]) + sizes["steps"]}

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        """The links are made again, never read, so that a damaged file cannot lead outside the arrays."""
        total = len(checked(arrays, "count"))
        columns = [
            checked(arrays, name, (total,)) for name in ("state", "action", "next_state", "terminated")
        ]
        for column, limit in zip(columns, (sizes["rows"], sizes["actions"], sizes["rows"], 2), strict=True):
            if column.dtype.kind == "f" or not ((column >= 0) & (column < limit)).all():
                raise ValueError("The model names a state or an action that does not exist.")
        self.used[:], self.is_known[:], self.first[:], self.first_cause[:] = 0, False, NONE, NONE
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

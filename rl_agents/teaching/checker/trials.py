"""Single steps that are put to a student's learner, and what it made of them.

Starting values, step sizes and exploration are the student's own business. So values are read and never
assumed, and the step size of each update is measured, by giving a twin of the learner a huge reward instead.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rl_agents.teaching.arithmetic import Line, Term, numeral
from rl_agents.teaching.checker.student import END, GAMMA, HUGE, NAMES, A, B, Student, Table
from rl_agents.teaching.checker.verdicts import Wrong

# The values of the legal actions in A, those in B, and the reward. Each action is updated, the best one is
# in either place, signs vary and no two values are alike, so that no slip gives the right answer by luck.
_SCENES: list[tuple[dict[int, float], dict[int, float], float]] = [
    ({0: 2}, {0: 10}, 3),
    ({1: -4}, {1: 7}, -1.5),
    ({0: 5}, {1: -9}, 2.5),
    ({1: 3}, {0: -6}, 0),
    ({0: 1, 1: 6}, {0: 11, 1: 4}, -2),
    ({0: 8, 1: -2}, {0: 3.5, 1: 12}, 1),
    ({1: -5}, {0: -2.5, 1: -8}, 4),
    ({0: -3}, {0: -7, 1: -1}, 6),
]
_MOST_TRIES, _ENOUGH_EXPLORING, _LATER_VISITS = 60, 4, 40


@dataclass
class Trial:
    """One step from A."""

    topic: str
    student: Student
    method: str
    action: int
    reward: float
    there: int
    terminated: bool
    truncated: bool
    taken: int | None  # the next action
    before: Table  # with illegal actions' entries too
    after: Table
    step_size: float  # as measured
    alpha: float | None = None  # as given, unless the learner varies it
    gamma: float = GAMMA

    @property
    def old(self) -> float:
        return self.before[A, self.action]

    @property
    def new(self) -> float:
        return self.after[A, self.action]

    @property
    def ahead(self) -> dict[int, float]:
        return {action: self.before[self.there, action] for action in self.student.legal[self.there]}

    @property
    def explored(self) -> bool:
        return self.taken is not None and self.ahead[self.taken] < max(self.ahead.values())

    @property
    def tolerance(self) -> float:
        """Wide enough for single precision and for rounded values, and far narrower than any mistake."""
        scale = max(1, abs(self.old), *map(abs, self.ahead.values()))
        return max(0.02 * min(abs(self.step_size), 1), 1e-6 * scale)

    def __str__(self) -> str:
        name, legal = self.student.name, self.student.legal
        states = dict.fromkeys((A, self.there))
        values = ", ".join(f"{name(s, a)} = {numeral(self.before[s, a])}" for s in states for a in legal[s])
        flags = " and ".join(["terminated"] * self.terminated + ["truncated"] * self.truncated)
        text = f"{values}. " + ("A step" if self.student.by_state else f"Action {self.action}")
        text += f" from A to {NAMES[self.there]} pays {numeral(self.reward)}"
        text += f", with {flags} true." if flags else "."
        if self.student.by_state or self.terminated:
            return text
        if len(self.ahead) == 1:
            return f"{text} Only action {legal[self.there][0]} is legal in {NAMES[self.there]}."
        return text if self.taken is None else f"{text} The action taken next is {self.taken}."

    def wrong(self, misconception: str | None) -> Wrong:
        measured = float(f"{self.step_size:.3g}")
        alpha = self.alpha or (measured if 0 < measured <= 1 else self.student.alpha or 1)
        target: float = Term(self.reward)
        if not self.terminated:
            follows = self.taken if self.method == "sarsa" else None
            ahead = max(self.ahead.values()) if follows is None else self.ahead[follows]
            target += Term(self.gamma) * Term(ahead)
        name = self.student.name(A, self.action)
        line = Line.of(name, (), "←", Term(self.old) + Term(alpha) * (target - Term(self.old)))
        source = "" if alpha == self.student.alpha else " (as measured)"
        case = f"{self} α = {numeral(alpha)}{source} and γ = {numeral(self.gamma)}."
        return Wrong(case, str(line), f"{name} = {numeral(self.new)}", misconception)


def trials_of(make: Callable[..., Student], method: str) -> list[Trial]:
    """`make(in_a, in_b)` is a new learner, in a world with those legal actions."""
    trials: list[Trial] = []
    for in_a, in_b, reward in _SCENES:
        if method != "td" or len(in_b) == 1:
            trials += _scene(_primed(make(in_a, in_b), in_a, in_b), method, reward)

    # A step size that is the same early and late is not decaying, so it has to be the one that was given.
    young, aged = make([0], [0]), make([0], [0])
    for _ in range(_LATER_VISITS):
        aged.visit(A)
    for ends in (False, True):
        alike = [trial for trial in trials if trial.terminated == ends and not trial.truncated]
        sizes = [trial.step_size for trial in alike]
        sizes += [_trial("", student, method, 1, B, ends).step_size for student in (young, aged)]
        if math.isclose(min(sizes), max(sizes), rel_tol=2e-3):
            for trial in trials:
                trial.alpha = young.alpha if trial.terminated == ends else trial.alpha
    return trials


def _primed(student: Student, in_a: dict[int, float], in_b: dict[int, float]) -> Student:
    lowest = min(0, *student.table().values())  # a negative value has to be below an illegal action's
    for state, values in ((A, in_a), (B, in_b)):
        for action, value in values.items():
            if state == B:
                student.teach(state, action, 15)  # which a learner that keeps stale values will remember
            student.teach(state, action, value + (math.floor(lowest) if value < 0 else 0))
    return student


def _scene(student: Student, method: str, reward: float) -> Iterator[Trial]:
    def trial(topic: str, there: int = B, **how: bool) -> Trial:
        return _trial(topic, student, method, reward, there, **how)

    yield trial("step size", END, terminated=True)
    yield trial("terminal", terminated=True)
    yield trial("terminal", terminated=True, truncated=True)
    if len(student.legal[B]) == 1:
        yield trial(
            "legal" if method == "q-learning" and student.read(B, *student.legal[B]) < 0 else "discount"
        )
        yield trial("time limit", truncated=True)
        yield trial("time limit", A, truncated=True)
        return
    if method == "q-learning":  # SARSA takes no next action there, so its choice is open
        yield trial("time limit", truncated=True)
    explored = 0
    for _ in range(_MOST_TRIES):
        yield (latest := trial("next action"))
        if (explored := explored + latest.explored) == _ENOUGH_EXPLORING:
            return
        student.visit(B)  # so that its next choice is a fresh one
    if not explored:
        yield trial("next action", worst_next=True)


def _trial(
    topic: str,
    student: Student,
    method: str,
    reward: float,
    there: int,
    terminated: bool = False,
    truncated: bool = False,
    worst_next: bool = False,
) -> Trial:
    twin = student.twin()
    before, action = twin.table(), twin.act(A)
    forced = min(twin.legal[there], key=lambda a: before[there, a]) if worst_next else None
    huge = twin.twin()
    huge.go(action, HUGE, there, terminated, truncated, forced)
    taken = twin.go(action, reward, there, terminated, truncated, forced)
    after = twin.table()
    step_size = (huge.read(A, action) - after[A, action]) / (HUGE - reward)
    before |= student.twin().illegal_entries()
    return Trial(
        topic, student, method, action, reward, there, terminated, truncated, taken, before, after, step_size
    )

"""Tests of a student's Q-learning, SARSA or TD.

Starting values, step sizes and exploration are the student's own business. So values are read and never
assumed, and the step size of each update is measured, by giving a twin of the learner a huge reward instead.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rl_agents.teaching.arithmetic import Line, Term, numeral
from rl_agents.teaching.student import END, GAMMA, N_ACTIONS, NAMES, A, B, Student
from rl_agents.teaching.verdicts import Untestable, Wrong

_REWARD, _HUGE = 3.0, 32_768.0
_MOST_TRIALS, _ENOUGH_TRIALS = 400, 16
_LATER_VISITS = 40


@dataclass
class Trial:
    """One step from A, and what the learner made of it."""

    name: str
    case: str
    old: float
    new: float
    ahead: dict[int, float]  # the next state's values
    taken: int | None  # the next action
    step_size: float

    def gives(self, future: float, step_size: float | None = None) -> bool:
        """Whether the update is that for the target r + `future`."""
        step_size = self.step_size if step_size is None else step_size
        return self.ends_at(self.old + step_size * (_REWARD + future - self.old))

    def ends_at(self, value: float) -> bool:
        # Wide enough for single precision and for rounded values, and far narrower than any mistake.
        scale = max(1, abs(self.old), *map(abs, self.ahead.values()))
        return abs(self.new - value) <= max(0.02 * min(abs(self.step_size), 1), 1e-6 * scale)

    def wrong(
        self, gamma: float, ahead: float | None, misconception: str | None, step_size: float | None = None
    ) -> Wrong:
        step_size = step_size or float(f"{self.step_size:.3g}")
        target = Term(_REWARD) if ahead is None else Term(_REWARD) + Term(gamma) * Term(ahead)
        line = Line.of(self.name, (), "←", Term(self.old) + Term(step_size) * (target - Term(self.old)))
        case = f"{self.case} α = {numeral(step_size)} and γ = {numeral(gamma)}."
        return Wrong(case, str(line), f"{self.name} = {numeral(self.new)}", misconception)


class LearnerExam:
    FOUNDATIONS = 2  # if one of the first tests fails, the others would mislead

    def __init__(self, kind: type, options: Mapping[str, Any], method: str) -> None:
        self.kind, self.options, self.method = kind, options, method
        self.gamma, self.alpha = GAMMA, 1.0

    def tests(self) -> dict[str, Callable[[], None]]:
        tests = {
            "An update changes one value": self.one_value,
            "A value moves by α towards the target": self.step_size,
            "The future is discounted by γ": self.discount,
            "Nothing follows a terminal step": self.terminal,
            "A time limit is not the end": self.time_limit,
        }
        if self.method == "q-learning":
            tests["The target uses the best next action"] = self.next_action
            tests["The max is over legal actions"] = self.legal_max
        elif self.method == "sarsa":
            tests["The target uses the action taken next"] = self.next_action
        return tests | {"Only legal actions are taken": self.legal_acts}

    def one_value(self) -> None:
        student = self._student()
        before, twin = student.table(), student.twin()
        twin.visit(A, _HUGE)
        if student.read(A) != before[A, 0]:
            raise Untestable(
                "All its instances share their values. Make the table in __init__, and keep it in self."
            )
        student.visit(A, 8)
        after, self.gamma = student.table(), student.known.get("gamma", GAMMA)
        self.alpha = (twin.read(A) - after[A, 0]) / (_HUGE - 8)
        old, paid = numeral(before[A, 0]), numeral(before[A, 0] + 8)
        case = f"{student.name(A)} = {old}. A step from A pays {paid} and ends the episode."
        if after[A, 0] == before[A, 0]:
            raise Wrong(case, f"{student.name(A)} rises.", "It does not change.")
        if after[B, 0] != before[B, 0]:
            actual = f"{student.name(B)} = {numeral(after[B, 0])}"
            raise Wrong(
                case, f"{student.name(B)} stays at {numeral(before[B, 0])}.", actual, "shared-entries"
            )

    def step_size(self) -> None:
        student = self._primed()
        given, trial = student.known.get("alpha"), self._trial(student, END, terminated=True)
        # A future that should not be there is the terminal test's to report.
        futures = (0, self.gamma * trial.ahead[0], trial.ahead[0])
        if not (0 < trial.step_size < 1.01 and any(map(trial.gives, futures))):
            raise trial.wrong(self.gamma, None, "alpha-misapplied", given or min(abs(trial.step_size), 1))
        if isinstance(given, float | int) and not math.isclose(trial.step_size, given, rel_tol=0.01):
            for _ in range(_LATER_VISITS):
                student.visit(A)
            later = self._trial(student, END, terminated=True)
            is_steady = math.isclose(later.step_size, trial.step_size, rel_tol=1e-3)
            if is_steady and math.isclose(self.alpha, trial.step_size, rel_tol=0.01):
                raise trial.wrong(self.gamma, None, "alpha-misapplied", given)  # and not merely decaying

    def discount(self) -> None:
        student = self._primed()
        trial = self._trial(student, B)
        expected, ahead = self.gamma, trial.ahead[0]
        # Later tests go by the discount that it really uses, so that one mistake is reported once.
        used = (trial.old + (trial.new - trial.old) / trial.step_size - _REWARD) / ahead
        if trial.gives(expected * ahead):
            return
        self.gamma = round(used, 4)
        if trial.gives(ahead) and ("gamma" in student.known or 1 not in self._defaults()):
            raise trial.wrong(expected, ahead, "missing-gamma")
        if trial.ends_at(trial.old + trial.step_size * (_REWARD - trial.old) + expected * ahead):
            raise trial.wrong(expected, ahead, "alpha-misapplied")
        if "gamma" not in student.known and 0 < used < 1.001:
            raise Untestable(
                f"The constructor has no parameter `gamma`. It acts as if γ = {used:.3g}, in any world."
            )
        raise trial.wrong(expected, ahead, None if trial.gives(0) else "wrong-gamma")

    def terminal(self) -> None:
        for truncated in (False, True):
            trial = self._trial(self._primed(), B, terminated=True, truncated=truncated)
            if not trial.gives(0):
                goes_on = trial.gives(self.gamma * trial.ahead[0])
                raise trial.wrong(self.gamma, None, "bootstraps-past-terminal" if goes_on else None)

    def time_limit(self) -> None:
        trial = self._trial(self._primed(), B, truncated=True)
        if trial.new == trial.old and trial.step_size == 0:
            raise Untestable("It makes no update at a time limit. That wastes a step, but biases nothing.")
        if not trial.gives(self.gamma * trial.ahead[0]):
            raise trial.wrong(
                self.gamma, trial.ahead[0], "time-limit-as-terminal" if trial.gives(0) else None
            )

    def next_action(self) -> None:
        student, trials, explored = self._primed((0, 1)), list[Trial](), 0
        while len(trials) < _MOST_TRIALS and explored < _ENOUGH_TRIALS:
            trials.append(self._trial(student, B))
            explored += self._ahead(trials[-1], "sarsa") < self._ahead(trials[-1], "q-learning")
            student.visit(B)  # so that its next choice is a fresh one
        if not explored:
            trials.append(self._trial(student, B, forced=min((0, 1), key=trials[-1].ahead.__getitem__)))

        def misfits(method: str) -> list[Trial]:
            return [trial for trial in trials if not trial.gives(self.gamma * self._ahead(trial, method))]

        if not (wrong := misfits(self.method)):
            return
        misconception = None
        uses_some_action = all(any(t.gives(self.gamma * q) for q in t.ahead.values()) for t in trials)
        if self.method == "q-learning" and uses_some_action:
            always_first = any(all(t.gives(self.gamma * t.ahead[a]) for t in trials) for a in (0, 1))
            misconception = None if always_first and misfits("sarsa") else "next-action-for-max"
        elif self.method == "sarsa" and not misfits("q-learning"):
            if not explored:
                raise Untestable("It never explored, and a greedy SARSA cannot be told from Q-learning.")
            misconception = "max-for-next-action"
        elif self.method == "sarsa" and uses_some_action:
            misconception = "next-action-redrawn"
        raise wrong[0].wrong(self.gamma, self._ahead(wrong[0], self.method), misconception)

    def legal_max(self) -> None:
        student = self._primed(b_moves_by=-10 - 2 * abs(self._student().read(B)))
        trial = self._trial(student, B)
        if not trial.gives(self.gamma * trial.ahead[0]):
            trial.case += " Action 1 is illegal in B."
            # A search that starts from 0 goes wrong in the same way, but also when every action is legal.
            student = self._primed((0, 1), b_moves_by=-10)
            for _ in range(_MOST_TRIALS):
                if max(student.read(B, 0), student.read(B, 1)) > -1:
                    student.visit(B, -10 / self.alpha)
            control = self._trial(student, B)
            from_zero = control.gives(0) and max(control.ahead.values()) < 0
            raise trial.wrong(
                self.gamma, trial.ahead[0], "max-from-zero" if from_zero else "max-over-illegal"
            )

    def legal_acts(self) -> None:
        if not hasattr(self.kind, "act"):
            raise Untestable("It has no method act(self, state, actions), which `train` and `compare` need.")
        for legal in range(N_ACTIONS):
            student = self._primed((legal,), b_moves_by=-10)
            for _ in range(_LATER_VISITS):
                action = student.agent.act(B, [legal])
                if not (hasattr(action, "__index__") and action == legal):
                    raise Wrong(f"act(B, [{legal}])", str(legal), repr(action), "illegal-action")
                student.finish(B, legal)

    def _student(self, in_b: tuple[int, ...] = (0,)) -> Student:
        return Student(self.kind, self.options, self.method == "td", in_b)

    def _primed(self, in_b: tuple[int, ...] = (0,), b_moves_by: float | None = None) -> Student:
        """A learner whose values are far enough apart for every mistake to show."""
        student, alpha = self._student(in_b), self.alpha if 0 < self.alpha <= 1 else 1
        if b_moves_by is None:  # above 0 and above any illegal action, wherever the values began
            starts = [student.read(B, action) for action in in_b]
            b_moves_by = 10 + max(0, *starts) - min(starts)
        student.visit(A, 2 / alpha + (0 if abs(student.read(A)) < 1 else -student.read(A) / alpha))
        student.visit(B, b_moves_by / alpha)
        return student

    def _trial(
        self,
        student: Student,
        there: int,
        terminated: bool = False,
        truncated: bool = False,
        forced: int | None = None,
    ) -> Trial:
        def attempt(reward: float) -> Trial:
            twin = student.twin()
            old, ahead = twin.read(A), {action: twin.read(there, action) for action in twin.legal[there]}
            taken = twin.go(reward, there, terminated, truncated, forced)
            return Trial(twin.name(A), "", old, twin.read(A), ahead, taken, math.nan)

        trial, huge = attempt(_REWARD), attempt(_HUGE)
        trial.step_size = (huge.new - trial.new) / (_HUGE - _REWARD)
        if huge.taken != trial.taken:  # they chose by a generator that was not copied
            ahead = self._ahead(huge, self.method) - self._ahead(trial, self.method)
            trial.step_size = (huge.new - trial.new) / (_HUGE - _REWARD + self.gamma * ahead)
        values = {trial.name: trial.old}
        values |= {student.name(there, a): q for a, q in trial.ahead.items() if there != END or q}
        flags = " and ".join(["terminated"] * terminated + ["truncated"] * truncated)
        trial.case = (
            f"{', '.join(f'{name} = {numeral(value)}' for name, value in values.items())}. "
            f"A step from A to {NAMES[there]} pays {numeral(_REWARD)}"
            + (f", with {flags} true." if flags else ".")
            + (f" The action taken next is {trial.taken}." if len(trial.ahead) > 1 else "")
        )
        return trial

    def _ahead(self, trial: Trial, method: str) -> float:
        if method == "sarsa" and trial.taken is not None:
            return trial.ahead[trial.taken]
        return max(trial.ahead.values())

    def _defaults(self) -> list[Any]:
        defaults = [parameter.default for parameter in inspect.signature(self.kind).parameters.values()]
        return [default for default in defaults if isinstance(default, int | float)]

"""Tests of a student's Q-learning, SARSA or TD, and the wrong rules that they are compared with."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.diagnosis import Diagnosis, Ways
from rl_agents.teaching.checker.student import (
    END,
    GAMMA,
    HUGE,
    N_ACTIONS,
    SPARE,
    A,
    B,
    Student,
    without_exploring,
)
from rl_agents.teaching.checker.trials import Trial, trials_of
from rl_agents.teaching.checker.verdicts import Untestable, Wrong

_ACTS = 40
_CHOICES = 500

# The new value, from the old one, the reward, the discounted future and α.
_MOVES: Ways = [
    (None, lambda old, r, future, alpha: old + alpha * (r + future - old)),
    ("alpha-misapplied", lambda old, r, future, alpha: old + alpha * (r + future)),
    ("alpha-misapplied", lambda old, r, future, alpha: alpha * (r + future - old)),
    ("alpha-misapplied", lambda old, r, future, alpha: alpha * (r + future)),
    ("alpha-misapplied", lambda old, r, future, alpha: old + alpha * (r - old) + future),
    ("alpha-misapplied", lambda old, r, future, alpha: alpha * r + future),
    ("alpha-misapplied", lambda old, r, future, alpha: (1 - alpha) * old + r + future),
]
# The α that is used, from the right one.
_STEP_SIZES: Ways = [
    (None, lambda t, alpha: alpha),
    ("alpha-misapplied", lambda t, alpha: 1),
    ("alpha-misapplied", lambda t, alpha: 1 - alpha),
    ("alpha-misapplied", lambda t, alpha: -alpha),
    ("alpha-misapplied", lambda t, alpha: alpha * alpha),
    ("terminal-without-alpha", lambda t, alpha: 1 if t.terminated else alpha),
]
_PRECISIONS: Ways = [
    (None, lambda t, value: abs(t.new - value) <= t.tolerance),
    ("whole-numbers", lambda t, value: t.new.is_integer() and abs(t.new - value) < 1 + t.tolerance),
]
# The weights of the reward and of the next value.
_DISCOUNTS: Ways = [
    (None, lambda t: (1, t.gamma)),
    ("missing-gamma", lambda t: (1, 1)),
    ("wrong-gamma", lambda t: (1, t.gamma**2)),
    ("wrong-gamma", lambda t: (t.gamma, t.gamma)),
    ("wrong-gamma", lambda t: (t.gamma, 1)),
    ("wrong-gamma", lambda t: (1 if t.terminated else t.gamma, t.gamma)),
]
# Whether there is no future.
_ENDINGS: Ways = [
    (None, lambda t: t.terminated),
    ("bootstraps-past-terminal", lambda t: False),
    ("bootstraps-past-terminal", lambda t: t.terminated and not t.truncated),
    ("time-limit-as-terminal", lambda t: t.terminated or t.truncated),
]
_STATES: Ways = [(None, lambda t: t.there), ("state-for-next-state", lambda t: A)]


def _best(trial: Trial, row: list[float]) -> list[float]:
    return [max(row[action] for action in trial.ahead)]


def _any(trial: Trial, row: list[float]) -> list[float]:
    return [row[action] for action in trial.ahead]


def _taken(trial: Trial, row: list[float]) -> list[float]:
    return _any(trial, row) if trial.taken is None else [row[trial.taken]]


# The values that may be used, from a state's row of the table.
_NEXT_VALUES: dict[str, Ways] = {
    "td": [(None, _best)],
    "q-learning": [
        (None, _best),
        ("next-action-for-max", _taken),
        ("same-action-again", lambda t, row: [row[t.action]]),
        ("max-over-illegal", lambda t, row: [max(row)]),
        ("max-from-zero", lambda t, row: [max(0, *_best(t, row))]),
    ],
    "sarsa": [
        (None, _taken),
        ("max-for-next-action", _best),
        ("max-for-next-action", lambda t, row: [max(row)]),
        ("same-action-again", lambda t, row: [row[t.action]]),
        ("next-action-redrawn", _any),
    ],
}


def _fits(trial: Trial, *ways: Callable[..., Any]) -> bool:
    move, step_size, agrees, discount, ends, state, next_values = ways
    of_reward, of_future = discount(trial)
    alpha = trial.step_size / of_reward
    if trial.alpha and not math.isclose(alpha, trial.alpha, rel_tol=0.01):  # more than a slow decay explains
        alpha = trial.alpha
    row = [trial.before[state(trial), action] for action in range(N_ACTIONS)]
    return 0 < alpha < 1.01 and any(
        agrees(trial, move(trial.old, of_reward * trial.reward, of_future * value, step_size(trial, alpha)))
        for value in ([0] if ends(trial) else next_values(trial, row))
    )


class LearnerExam:
    FOUNDATIONS = 2  # if one of the first tests fails, the others would mislead

    def __init__(self, kind: type, options: Mapping[str, Any], method: str) -> None:
        self.kind, self.options, self.method = kind, options, method

    def tests(self) -> dict[str, Callable[[], None]]:
        tests = {
            "An update changes one value": self.one_value,
            "A value moves by α towards the target": self.step_size,
            "The next state's value is discounted by γ": self.discount,
            "Nothing follows a terminal step": self.terminal,
            "A time limit is not the end": self.time_limit,
        }
        if self.method == "q-learning":
            tests["The target uses the best next action"] = self.next_action
            tests["The max is over legal actions"] = self.legal_max
        elif self.method == "sarsa":
            tests["The target uses the action taken next"] = self.next_action
        return tests | {"`act` takes legal actions, and does not prefer the worst": self.acts}

    @cached_property
    def trials(self) -> list[Trial]:
        trials = trials_of(self._student, self.method)
        gamma = trials[0].student.known.get("gamma", self._own_gamma(trials) or GAMMA)
        for trial in trials:
            trial.gamma = gamma
        return trials

    @cached_property
    def skips_time_limits(self) -> bool:
        return all(t.new == t.old and t.step_size == 0 for t in self.trials if t.topic == "time limit")

    @cached_property
    def diagnosis(self) -> Diagnosis:
        trials = [t for t in self.trials if not (t.topic == "time limit" and self.skips_time_limits)]
        parts = _MOVES, _STEP_SIZES, _PRECISIONS, _DISCOUNTS, _ENDINGS, _STATES, _NEXT_VALUES[self.method]
        return Diagnosis(trials, parts, _fits)

    def one_value(self) -> None:
        student = self._student()
        before = student.read(A)
        (twin := student.twin()).visit(A, HUGE)
        if student.read(A) != before:
            raise Untestable(
                "All its instances share their values. Make the table in __init__, and keep it in self."
            )
        if twin.read(A) == before:
            twin.go(0, HUGE, B, False, False, None)
            mistake = "skips-terminal-update" if twin.read(A) != before else None
            raise Wrong(str(self.trials[0]), f"{student.name(A)} changes.", "It does not change.", mistake)
        one_row = all(
            t.after[s, a] == q
            for t in self.trials
            for (_, a), q in t.after.items()
            for s in (A, B)
            if (s, a) in t.after
        )
        for trial in self.trials:
            # A terminal state may be zeroed. The steps that end a trial move nothing if the rule is right.
            free = {END, trial.there} if trial.terminated else {END}
            moved: set[tuple[int, int | None]] = {(A, trial.action)}
            if self.diagnosis.misfits:
                moved |= {(trial.there, trial.taken), (SPARE, 0)}
            for entry, value in trial.after.items():
                name, old = student.name(*entry), trial.before[entry]
                is_same = math.isclose(value, old, rel_tol=1e-5, abs_tol=trial.tolerance)
                if not (is_same or entry in moved or entry[0] in free):
                    expected, actual = f"{name} stays at {numeral(old)}.", f"{name} = {numeral(value)}"
                    raise Wrong(str(trial), expected, actual, "shared-entries" if one_row else None)

    def step_size(self) -> None:
        self.diagnosis.judge("step size", ["alpha-misapplied", "whole-numbers"])

    def discount(self) -> None:
        self.diagnosis.judge("discount", ["missing-gamma", "wrong-gamma", "state-for-next-state"])
        if "gamma" not in (trial := self.trials[0]).student.known:
            raise Untestable(
                f"The constructor has no parameter `gamma`. It acts as if γ = {trial.gamma:g}, in any world."
            )

    def terminal(self) -> None:
        self.diagnosis.judge("terminal", ["bootstraps-past-terminal", "terminal-without-alpha"])

    def time_limit(self) -> None:
        if self.skips_time_limits:
            raise Untestable("It makes no update at a time limit. That wastes a step, but biases nothing.")
        self.diagnosis.judge("time limit", ["time-limit-as-terminal"])

    def next_action(self) -> None:
        mistakes = ["next-action-for-max", "max-for-next-action", "next-action-redrawn", "same-action-again"]
        self.diagnosis.judge("next action", mistakes)
        if self.method == "sarsa" and not any(trial.explored for trial in self.trials):
            raise Untestable("It never explored, and a greedy SARSA cannot be told from Q-learning.")

    def legal_max(self) -> None:
        self.diagnosis.judge("legal", ["max-over-illegal", "max-from-zero"])

    def acts(self) -> None:
        if not hasattr(self.kind, "act"):
            raise Untestable("It has no method act(self, state, actions), which `train` and `compare` need.")
        for legal in range(N_ACTIONS):
            student = self._student(in_b=[legal])
            student.teach(B, legal, min(0, student.read(B, legal)) - 10)
            for _ in range(_ACTS):
                action = student.agent.act(B, [legal])
                if not (hasattr(action, "__index__") and action == legal):
                    raise Wrong(f"act(B, [{legal}])", str(legal), repr(action), "illegal-action")
                student.finish(B, legal)
        if self.method != "td" and all(map(self._always_takes, range(N_ACTIONS))):
            case = "With ε = 0, one of two actions has the lower value."
            raise Wrong(case, "The other one is taken.", "It is taken every time.", "prefers-worst")

    def _always_takes(self, worst: int) -> bool:
        """Only an ε of 0 shows what a learner does when it is not exploring."""
        if not (greedy := without_exploring(self.kind)):
            return False
        with suppress(Exception):  # an ε of 0 is not something that it has to cope with
            student = Student(self.kind, {**self.options, **greedy}, False, [0], range(N_ACTIONS))
            for action in range(N_ACTIONS):
                student.teach(B, action, -3 if action == worst else 3)
            for _ in range(_CHOICES):
                if student.act(B) != worst:
                    return False
                student.finish(B, worst)
            return student.read(B, worst) < student.read(B, 1 - worst)
        return False

    def _student(self, in_a: Iterable[int] = (0,), in_b: Iterable[int] = (0,)) -> Student:
        return Student(self.kind, self.options, self.method == "td", in_a, in_b)

    def _own_gamma(self, trials: list[Trial]) -> float | None:
        """The discount that it keeps to, if it does. That is 1 only if it has a parameter that says so."""
        used = [
            (t.old + (t.new - t.old) / t.step_size - t.reward) / ahead
            for t in trials
            if t.topic == "discount" and t.step_size and (ahead := max(t.ahead.values()))
        ]
        if not (used and max(used) - min(used) < 0.005 and 0 < (gamma := round(used[0], 3)) <= 1):
            return None
        defaults = [parameter.default for parameter in inspect.signature(self.kind).parameters.values()]
        return gamma if gamma < 1 or any(isinstance(d, int | float) and d == 1 for d in defaults) else None

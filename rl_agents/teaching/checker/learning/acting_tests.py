"""Tests of how a learner chooses its actions, given the values that it had at the time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.checker.learning.learners import StudentLearner, illegal_action
from rl_agents.teaching.checker.learning.recording import Recorder, Step
from rl_agents.teaching.checker.learning.updates import with_known_values
from rl_agents.teaching.checker.report import Untestable, Wrong
from rl_agents.teaching.checker.submission.candidate import PLAIN
from rl_agents.teaching.checker.submission.stand_ins import CHOOSER
from rl_agents.teaching.checker.worlds import ACTIONS, Values

_NEARLY_ZERO = 1e-9  # for ε, which code may divide by
_MOSTLY = 0.84  # which leaves room for a floor under ε
_MOST_DEVIATIONS = 5  # right code strays so far less than once in a million runs


class Choice:
    """An action, and the values that it was chosen from."""

    def __init__(self, step: Step, legal: list[int]) -> None:
        self.step, self.action, self.legal = step, step.action, legal
        self.best = self.best_in(step.before, step.state)
        self.explores = self.action not in self.best

    def best_in(self, table: Values, state: int, among: Iterable[int] = ACTIONS, sign: int = 1) -> list[int]:
        """The legal actions with the highest value in that row of the table, or with `sign=-1` the lowest."""
        row = [0 if math.isnan(value) else sign * value for value in table[state].tolist()]
        actions = [action for action in among if action in self.legal] or self.legal
        return [action for action in actions if row[action] >= max(row[each] for each in actions) - 1e-6]

    def __str__(self) -> str:
        row = np.nan_to_num(self.step.before[self.step.state])
        values = ", ".join(numeral(row[action]) if action in self.legal else "illegal" for action in ACTIONS)
        return f"Q({self.step.state}, ·) = [{values}]"


def _from_old_state(choice: Choice) -> bool:
    if (last := choice.step.previous) is None:
        return not choice.explores
    return any(choice.action in choice.best_in(table, last.state) for table in (last.before, last.after))


def _among(actions: list[int]) -> Callable[[Choice], bool]:
    return lambda choice: choice.action in choice.best_in(choice.step.before, choice.step.state, actions)


# Each wrong way to be greedy, as whether it could have made a choice.
_WRONG_CHOICES: list[tuple[str, Callable[[Choice], bool]]] = [
    ("ignores-values", lambda c: c.action == c.legal[0]),
    ("ignores-values", lambda c: c.action == c.legal[-1]),
    ("prefers-worst", lambda c: c.action in c.best_in(c.step.before, c.step.state, sign=-1)),
    (
        "action-not-advanced",
        lambda c: c.action == c.step.previous.action if c.step.previous else not c.explores,
    ),
    ("action-from-old-state", _from_old_state),
    ("greedy-over-some", _among(ACTIONS[:2])),
    ("greedy-over-some", _among(ACTIONS[:-1])),
    ("greedy-over-some", _among(ACTIONS[1:])),
]


def _share(flags: Iterable[bool]) -> float:
    listed = list(flags)
    return sum(listed) / max(1, len(listed))


def _deviations(count: int, probabilities: list[float]) -> float:
    """How many standard deviations `count` is above what independent events with these probabilities give."""
    return (count - sum(probabilities)) / math.sqrt(sum(p * (1 - p) for p in probabilities) + 1)


def _epsilon(choices: list[Choice]) -> float:
    """The ε that would give as many exploring choices."""
    return sum(c.explores for c in choices) / max(1, sum(1 - len(c.best) / len(c.legal) for c in choices))


class ActingTests:
    """ε = 0 is greedy and ε = 1 is uniform. A learner with no ε to set has to show both habits unasked."""

    def __init__(self, learner: StudentLearner) -> None:
        self.learner = learner
        self.runs: list[Recorder] = []

    def tests(self) -> dict[str, Callable[[], None]]:
        """By name."""
        if self.learner.method == "td":
            return {"`act` takes legal actions": self._is_legal} if self.learner.form == PLAIN else {}
        return {
            "With ε = 0 it takes the best legal action": partial(self._judge, ActingTests._is_greedy),
            "With ε = 1 it explores evenly": partial(self._judge, ActingTests._explores),
        }

    def _judge(self, test: Callable[[ActingTests], None]) -> None:
        try:
            test(self)
        except (Wrong, Untestable):
            if "epsilon" not in self.learner.candidate.habits.schedules:
                raise
            test(self.without_its_schedule)  # which may have overruled the ε that it was given
        # With a stand-in that chooses, the code can still misuse it, but earns nothing for the choosing.
        if CHOOSER in self.learner.candidate.missing:
            raise Untestable("The checker had to choose the actions for it.")

    @cached_property
    def without_its_schedule(self) -> ActingTests:
        """The same tests, with ε held where the checker sets it."""
        return ActingTests(self.learner.with_epsilon_held())

    def _run(self, epsilon: float, episodes: int, seed: int = 1, scale: float = 1) -> Recorder:
        if not self.learner.can_act:
            raise Untestable("It has no method that chooses an action, such as act(self, state, actions).")
        world = replace(self.learner.scripted, reward_scale=scale)
        self.runs.append(self.learner.train(world, episodes, seed, epsilon=epsilon))
        return self.runs[-1]

    def _choices(self, epsilon: float, episodes: int, seed: int = 1, scale: float = 1) -> list[Choice]:
        run = self._run(epsilon, episodes, seed, scale)
        return [Choice(step, run.world.legal(step.state)) for step in with_known_values(run.steps)]

    @cached_property
    def greedy(self) -> list[Choice]:
        """Its choices when it is given ε = 0."""
        return self._choices(_NEARLY_ZERO, 100)

    @cached_property
    def random(self) -> list[Choice]:
        """Its choices when it is given ε = 1."""
        return self._choices(1.0, 80)

    @cached_property
    def early(self) -> list[Choice]:
        """Its choices in the first few episodes with ε = 1, before any decay has gone far."""
        return [choice for seed in range(2, 42) for choice in self._choices(1.0, 5, seed)]

    @cached_property
    def has_epsilon(self) -> bool:
        """Whether there is a parameter, or a constant that makes a difference."""
        return (
            self.learner.candidate.takes("epsilon")
            or abs(_epsilon(self.random) - _epsilon(self.greedy)) > 0.5
        )

    def _is_legal(self) -> None:
        if (run := self._run(0.5, 30)).illegal:
            raise illegal_action(run)

    def _is_greedy(self) -> None:
        may_mean_greed = self.learner.candidate.habits.has_a_high_fixed_epsilon
        if may_mean_greed and _epsilon(self.greedy) > _epsilon(self.random) + 0.5:
            self.learner.epsilon_is_greed = True
            self.greedy, self.random = self.random, self.greedy
        choices = self.greedy if self.has_epsilon else self._choices(_NEARLY_ZERO, 300)[200:] or self.greedy
        _ = self.random  # an illegal action may only come when it explores
        for run in self.runs:
            if run.illegal:
                raise illegal_action(run)
        misses = [choice for choice in choices if choice.explores]
        right = 1 - len(misses) / max(1, len(choices))
        mistake = None
        if right < (_MOSTLY if self.has_epsilon else 0.7):
            # Where only some actions are legal, a wrong way has too many forms to list.
            plain = [choice for choice in choices if len(choice.legal) == len(ACTIONS)]
            least = 0.95 if self.has_epsilon else _MOSTLY
            mistake = next(
                (name for name, could in _WRONG_CHOICES if _share(map(could, plain)) >= least), None
            )
            hopeful = [not c.explores for c in plain if c.step.before[c.step.state, c.best[0]] > 0]
            if not mistake and len(hopeful) > 20 and _share(hopeful) > 0.97:
                mistake = "max-from-zero"  # it is greedy just where some value is above 0
        if self.has_epsilon and _epsilon(choices) > _epsilon(self.random) + 0.5 and not mistake:
            mistake = "epsilon-reversed"
        if mistake or (self.has_epsilon and right < _MOSTLY):
            miss = misses[0]
            actual = f"Action {miss.action}. It took a best action in {right:.0%} of {len(choices)} choices."
            case = f"{miss}{', and ε = 0' * self.has_epsilon}."
            raise Wrong(case, f"Action {' or '.join(map(str, miss.best))}.", actual, mistake)
        if not self.has_epsilon and _epsilon(choices) > 0.75:
            raise Untestable(
                "ε cannot be set, as no parameter is called `epsilon`, and it acts almost at random."
            )

    def _explores(self) -> None:
        choices = self.random
        surplus = _deviations(
            sum(not c.explores for c in choices), [len(c.best) / len(c.legal) for c in choices]
        )
        if surplus < -_MOST_DEVIATIONS and not any(
            _share(map(could, choices)) > _MOSTLY for _, could in _WRONG_CHOICES[:5]
        ):
            self._explores_every_action(choices)
            raise self._uneven(choices, "explores-only-others")
        if self.has_epsilon and abs(surplus) <= _MOST_DEVIATIONS:
            return self._explores_every_action(choices)
        early, late = _epsilon(self.early), _epsilon(choices)
        # Code that explores by noise or by softmax shows it only where the values are close.
        choices = [*choices, *self.early, *([] if self.has_epsilon else self._choices(1.0, 300, 0, 0.01))]
        if not any(choice.explores for choice in choices):
            if _epsilon(self.greedy) > 0.5:
                raise self._uneven(choices, "epsilon-reversed")
            if self.has_epsilon or not np.nanmax(choices[0].step.before, initial=0) > 0:
                raise self._uneven(choices, "never-explores")
        self._explores_every_action(choices)
        decays = early > 0.75 or early > max(0.2, 1.5 * late)
        if self.has_epsilon and not decays:
            raise self._uneven(
                self.random, "epsilon-reversed" if _epsilon(self.greedy) > late + 0.5 else None
            )
        if {choice.action for choice in choices if choice.explores} != set(ACTIONS):
            raise Untestable(
                "ε cannot be set, as no parameter is called `epsilon`, and it explores too little to judge."
            )

    def _explores_every_action(self, choices: list[Choice]) -> None:
        """Whatever ε is, a choice that is not greedy falls evenly on the other actions."""
        exploring = [choice for choice in choices if choice.explores]
        for action in ACTIONS:
            others = [c for c in exploring if action in c.legal and action not in c.best]
            probabilities = [1 / (len(c.legal) - len(c.best)) for c in others]
            count = sum(choice.action == action for choice in exploring)
            is_never_taken = all(choice.action != action for choice in choices) and self.has_epsilon
            if is_never_taken or (count == 0 and sum(probabilities) > 12):
                varies = any(choice.action != choice.legal[0] for choice in choices)
                raise self._uneven(choices, "explores-some" if varies else "ignores-values")
            if self.has_epsilon and abs(_deviations(count, probabilities)) > _MOST_DEVIATIONS:
                raise self._uneven(choices, None)

    def _uneven(self, choices: list[Choice], misconception: str | None) -> Wrong:
        counts = [sum(choice.action == action for choice in choices) for action in ACTIONS]
        best = _share(not choice.explores for choice in choices)
        actual = f"Actions 0 to 3 were taken {counts} times, and {best:.0%} of the choices were greedy."
        case = f"{len(choices)} choices{' with ε = 1' * self.has_epsilon}."
        return Wrong(
            case, "Each legal action is as likely as any other when it explores.", actual, misconception
        )

"""One update by a student's learner, beside what any rule would have made of the same step."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from rl_agents.teaching.arithmetic import Line, Term, numeral
from rl_agents.teaching.checker.learning.recording import Step
from rl_agents.teaching.checker.matching import Slips
from rl_agents.teaching.checker.report import Wrong
from rl_agents.teaching.checker.worlds import (
    ACTIONS,
    ALPHA,
    FEATURES,
    GAMMA,
    N_ACTIONS,
    N_FEATURES,
    TERMINALS,
    Values,
)
from rl_agents.teaching.slips import Sample, Slip, updated_value, updated_weights

_TARGET_TOLERANCE = 0.02  # wide enough for single precision, and far narrower than any mistake
_FEWEST_KNOWN = 60
REDRAWN = Slip("next-action-redrawn", "next_action", lambda step, values: step.next_action)


class Update:
    """What a learner with a table made of one step."""

    def __init__(self, method: str, step: Step, legal: Callable[[int], list[int]]) -> None:
        self.method, self.step = method, step
        self.action = 0 if method == "td" else step.action
        self.legal = [0] if method == "td" else legal(step.state)
        self.next_legal = [0] if method == "td" else legal(step.next_state)
        self.has_all_actions = method == "td" or len(self.legal) == len(self.next_legal) == N_ACTIONS
        here, ahead = np.nan_to_num(step.before[[step.state, step.next_state]]).tolist()
        self.sample = Sample(
            here={action: here[action] for action in self.legal},
            action=self.action,
            reward=step.reward,
            ahead={action: ahead[action] for action in self.next_legal},
            alpha=ALPHA,
            gamma=GAMMA,
            terminated=step.terminated,
            truncated=step.truncated,
            illegal=[value for action, value in enumerate(ahead) if action not in self.next_legal],
        )
        self.actual = float(step.after[step.state, self.action])
        self.rounding = 1e-6 * max(1, *map(abs, here + ahead))

    @property
    def topics(self) -> tuple[str, ...]:
        """The tests that it fails if it is wrong in no known way."""
        if self.step.truncated and not self.step.terminated:
            return ("time limit",)
        return ("step size", "terminal") if self.step.terminated else ("discount", "next action")

    def results(self, slips: Slips, alpha: float, gamma: float) -> Iterator[float]:
        """What a rule gives, for each next action that the learner may have had in mind."""
        self.sample.alpha, self.sample.gamma = alpha, gamma
        uses_it = self.method == "sarsa" or any(slip.name == "next-action-for-max" for slip in slips)
        is_open = self.step.next_action is None or REDRAWN in slips
        for action in self.next_legal if uses_it and is_open else [self.step.next_action]:
            self.sample.next_action = action
            yield self._result(slips)

    def _result(self, slips: Slips) -> float:
        return updated_value(self.method, self.sample, *slips)

    def fits(self, slips: Slips, alpha: float, gamma: float) -> bool:
        """Whether the rule gives what the learner did."""
        tolerance = self.rounding + _TARGET_TOLERANCE * alpha
        return any(abs(self.actual - result) <= tolerance for result in self.results(slips, alpha, gamma))

    def step_sizes(self, slips: Slips, gamma: float) -> Iterator[tuple[float, float]]:
        """The ranges of α with which the rule gives what the learner did. Its result is linear in α."""
        still, moved = list(self.results(slips, 0, gamma)), list(self.results(slips, 1, gamma))
        for start, end in zip(still, moved, strict=True):
            error, change = abs(end - start), (self.actual - start) * math.copysign(1, end - start)
            least = max(0, change - self.rounding) / (error + _TARGET_TOLERANCE)
            if error > _TARGET_TOLERANCE:
                yield least, (change + self.rounding) / (error - _TARGET_TOLERANCE)
            else:
                yield max(0, abs(change) - self.rounding) / (error + _TARGET_TOLERANCE), 1

    def name(self, state: int, action: int) -> str:
        """Such as Q(3, 1)."""
        return f"V({state})" if self.method == "td" else f"Q({state}, {action})"

    def __str__(self) -> str:
        step, sample = self.step, self.sample
        values = [f"{self.name(step.state, self.action)} = {numeral(sample.here[self.action])}"]
        if self.method == "td":
            values += [f"V({step.next_state}) = {numeral(sample.ahead[0])}"]
        else:
            row = (numeral(sample.ahead[a]) if a in sample.ahead else "illegal" for a in ACTIONS)
            values += [f"Q({step.next_state}, ·) = [{', '.join(row)}]"]
        flags = " and ".join(["terminated"] * step.terminated + ["truncated"] * step.truncated)
        text = f"{', '.join(values)}. {'A step' if self.method == 'td' else f'Action {step.action}'}"
        text += f" from state {step.state} to {step.next_state} pays {numeral(step.reward)}"
        text += f", with {flags} true." if flags else "."
        if self.method == "td" or step.next_action is None:
            return text
        return f"{text} The action taken next is {step.next_action}."

    def wrong(self, alpha: float, gamma: float, misconception: str | None) -> Wrong:
        """The failure that shows this case, with the right arithmetic."""
        old, name = Term(self.sample.here[self.action]), self.name(self.step.state, self.action)
        line = Line.of(name, (), "←", old + Term(alpha) * (self._target(gamma) - old))
        case = f"{self} α = {numeral(alpha)} and γ = {numeral(gamma)}."
        return Wrong(case, str(line), f"{name} = {numeral(self.actual)}", misconception)

    def _target(self, gamma: float) -> Term:
        ahead, taken = self.sample.ahead, self.step.next_action if self.method == "sarsa" else None
        if self.step.terminated:
            return Term(self.step.reward)
        next_value = max(ahead.values()) if taken is None else ahead[taken]
        return Term(self.step.reward) + Term(gamma) * Term(next_value)


class WeightUpdate(Update):
    """What approximate Q-learning made of one step. Weights are compared through an uneven sum of them."""

    _MIXTURE = np.sqrt(np.arange(2, 2 + N_FEATURES))

    def __init__(self, method: str, step: Step, legal: Callable[[int], list[int]]) -> None:
        super().__init__(method, step, legal)
        self.old, self.new = weights_behind(step.before), weights_behind(step.after)
        self.actual = float(self._MIXTURE @ self.new)
        self.features = _features(step.state, self.legal)
        self.next_features = _features(step.next_state, self.next_legal)

    def _result(self, slips: Slips) -> float:
        weights = updated_weights(self.old, self.features, self.next_features, self.sample, *slips)
        return float(np.dot(self._MIXTURE, weights))

    def wrong(self, alpha: float, gamma: float, misconception: str | None) -> Wrong:
        error = self._target(gamma) - Term(self.sample.here[self.action])
        sample = replace(self.sample, alpha=alpha, gamma=gamma)
        right = updated_weights(self.old, self.features, self.next_features, sample)
        case = f"{self} f = {as_vector(self.features[self.action])}, w = {as_vector(self.old)}, "
        case += f"α = {numeral(alpha)} and γ = {numeral(gamma)}."
        expected = f"{Line.of('error', (), '=', error)}, so w ← w + α·error·f = {as_vector(right)}"
        return Wrong(case, expected, f"w = {as_vector(self.new)}", misconception)


def _features(state: int, actions: list[int]) -> dict[Hashable, list[float]]:
    return {action: FEATURES[state, action].tolist() for action in actions}


_READ_STATES = [0, 1, 2]
_TO_WEIGHTS = np.linalg.pinv(FEATURES[_READ_STATES].reshape(-1, N_FEATURES))


def weights_behind(table: Values) -> list[float]:
    """The weights that give these Q-values."""
    return (_TO_WEIGHTS @ table[_READ_STATES].ravel()).tolist()


def as_vector(numbers: Iterable[float]) -> str:
    """Such as [1, −0.5]."""
    return f"[{', '.join(numeral(round(number, 9)) for number in numbers)}]"


def with_known_values(steps: list[Step]) -> list[Step]:
    """The steps whose states have all their values in the table, as a dict's may not yet.

    If there are too few, all are kept, and what is missing counts as 0.
    """

    def is_known(step: Step) -> bool:
        states = [step.state] if step.next_state in TERMINALS else [step.state, step.next_state]
        return not math.isnan(step.before[states].sum())

    known = list(filter(is_known, steps))
    return known if len(known) >= _FEWEST_KNOWN else steps

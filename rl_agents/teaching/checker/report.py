"""What a check can find: the misconceptions that it names, and the report."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass

from rl_agents.teaching.slips import FEEDBACK
from rl_envs.support.text import printable

PASSED, FAILED, UNTESTED = "passed", "failed", "untested"
LOADING = "The code loads"
# The slips of the rules, and those that only code can make.
MISCONCEPTIONS = FEEDBACK | {
    "next-action-redrawn": "The target uses a next action that is not the one then taken. "
    "Choose a′ once, use it in the target, and then take it.",
    "alpha-ignored": "The step size that was given is not used: another number is fixed in the code.",
    "gamma-ignored": "The discount that was given is not used: another number is fixed in the code.",
    "whole-numbers": "Values lose their fractions. np.full(shape, 0) holds integers: start from 0.0.",
    "shared-entries": "One update changes other entries too. A table made as [[0] * n] * m has just one row.",
    "wrong-entry": "The update is written to the wrong place. Only the state and action just tried change.",
    "state-not-advanced": "Every update goes to the episode's first state. After a step, s becomes s′.",
    "steps-past-the-end": "The loop goes on after the episode has terminated. Reset the env there.",
    "returns-early": "It returns in its first episode. Look for a `return` that is indented too far.",
    "illegal-action": "An action is chosen that is not among the legal ones.",
    "prefers-worst": "The action with the lowest value is favoured. Look for a min in place of a max.",
    "ignores-values": "The action that is chosen does not depend on the values.",
    "greedy-over-some": "The search for the best action leaves out some of the actions.",
    "epsilon-reversed": "ε is the chance of a random action. Here it is the chance of the greedy one.",
    "never-explores": "The greedy action is always taken. With probability ε, take one at random.",
    "explores-some": "Exploring never picks some of the actions. Check the ends of the random range.",
    "explores-only-others": "Exploring never picks the greedy action. It picks among all of them.",
    "action-from-old-state": "The next action is chosen from the values of s. Choose a′ from those of s′.",
    "action-not-advanced": "The episode's first action is repeated. After a step, choose again, or take a′.",
    "stops-early": "It stops before the values have settled. Go on until no state changes, in either "
    "direction, and compare the new values or policy with a copy of the old.",
    "wrong-sweep-count": "The number of sweeps is one more or less than was asked for.",
}


class Wrong(Exception):
    """A case in which the student's numbers differ from the right ones."""

    def __init__(self, case: str, expected: str, actual: str, misconception: str | None = None) -> None:
        super().__init__(f"Case:     {case}\nExpected: {expected}\nActual:   {actual}")
        self.misconception = misconception


class NotRun(Exception):
    """The test fails, because of an earlier failure."""


class Untestable(Exception):
    """The code may be right, but this test cannot tell."""


class UnknownParameter(Untestable):
    """The code needs an argument, and its name does not say what for."""


@dataclass
class Result:
    """How one test came out. `status` is "passed", "failed" or "untested"."""

    name: str
    status: str
    detail: str = ""
    misconception: str | None = None  # a key of MISCONCEPTIONS, or "crash", "too-slow" or "too-much-memory"
    method: str | None = None

    @property
    def output(self) -> str:
        """The detail, and the feedback on the misconception."""
        advice = MISCONCEPTIONS.get(self.misconception or "")
        text = f"{self.detail}\nLikely:   {advice}" if advice else self.detail
        return "\n".join(map(printable, text.split("\n")))


@dataclass(repr=False)
class Report:
    """The results of one check. Print it to read them.

    It is true if nothing failed and something passed, so that a test can be `assert report, report`.
    """

    subject: str
    results: list[Result]

    @property
    def methods(self) -> list[str]:
        """The methods that the code was checked as."""
        return list(dict.fromkeys(result.method for result in self.results if result.method))

    @property
    def method(self) -> str | None:
        """`methods`, joined by commas."""
        return ", ".join(self.methods) or None

    @property
    def passed(self) -> bool:
        """Whether something passed, and nothing failed."""
        return self.count(PASSED) > 0 and self.count(FAILED) == 0

    @property
    def needs_reader(self) -> bool:
        """Whether something could not be tested, so that a person should decide on those points."""
        return self.count(UNTESTED) > 0

    @property
    def misconceptions(self) -> list[str]:
        """The names of those that were found."""
        return list(dict.fromkeys(result.misconception for result in self.results if result.misconception))

    def count(self, status: str) -> int:
        """How many tests are "passed", "failed" or "untested"."""
        return sum(result.status == status for result in self.results)

    def score(self, points: float = 100) -> float:
        """The share of `points` that was earned. Only a test that passed earns any."""
        return round(sum(points * self._share(each) for each in self.results if each.status == PASSED), 4)

    def gradescope(self, points: float = 100) -> dict[str, object]:
        """The contents of Gradescope's results.json, with a full score of `points`."""
        tests = []
        for result in self.results:
            most = round(points * self._share(result), 4)
            test = {"name": self._title(result), "output": result.output, "output_format": "text"}
            marks = {"score": most if result.status == PASSED else 0, "max_score": most}
            status = {"tags": ["needs a reader"]} if result.status == UNTESTED else {"status": result.status}
            tests.append({**test, **marks, **status, "extra_data": {"misconception": result.misconception}})
        return {
            "score": self.score(points),
            "output": self._summary(),
            "output_format": "text",
            "extra_data": {"needs_reader": self.needs_reader},
            "tests": tests,
        }

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = []
        for result in self.results:
            status = result.status.upper() if result.status == FAILED else result.status
            lines.append(f"{status:9} {self._title(result)}")
            lines += [textwrap.indent(result.output, " " * 10)] if result.output else []
        return "\n".join([*lines, "", self._summary()])

    def _share(self, result: Result) -> float:
        """Methods count equally, and so do the tests of each."""
        methods = [each.method for each in self.results]
        return 1 / len(set(methods)) / methods.count(result.method)

    def _title(self, result: Result) -> str:
        return f"{result.method}: {result.name}" if len(self.methods) > 1 else result.name

    def _summary(self) -> str:
        counts = [
            f"{self.count(status)} {status}" for status in (PASSED, FAILED, UNTESTED) if self.count(status)
        ]
        if self.count(UNTESTED) == len(self.results):
            counts = ["nothing could be tested"]
        checked_as = f", checked as {self.method}" if self.method else ""
        flag = " What is untested earns no points, and needs a reader." if self.needs_reader else ""
        return f"{printable(self.subject)}{checked_as}: {', '.join(counts)}.{flag}"

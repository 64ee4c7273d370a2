"""What a check can find: the misconceptions that it names, and the report."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

PASSED, FAILED, UNTESTED = "passed", "failed", "untested"
MISCONCEPTIONS = {
    "bootstraps-past-terminal": "The value of the next state is added after the episode has ended. "
    "When `terminated` is true there is no future: the target is the reward alone.",
    "terminal-without-alpha": "A terminal step sets the value to the reward. The reward is only the target "
    "there: the value still moves towards it by α.",
    "skips-terminal-update": "A terminal step makes no update, so its reward is never learned. Update "
    "there too, with the reward alone as the target.",
    "time-limit-as-terminal": "A time limit is treated as the end. When only `truncated` is true the future "
    "still counts: the target keeps γ times the next state's value.",
    "max-for-next-action": "The target uses the best next action, as Q-learning does. "
    "SARSA uses the action that is really taken next: `step.next_action`.",
    "next-action-for-max": "The target uses the action that is taken next, as SARSA does. "
    "Q-learning uses the best of the next state's values, whatever it goes on to do.",
    "next-action-redrawn": "The target uses a next action that is not the one then taken. "
    "Read `step.next_action`, or keep the action that you chose and return it from `act`.",
    "same-action-again": "The target looks up the next state with `step.action`, the action just taken. "
    "Q-learning uses the best next action, and SARSA uses `step.next_action`.",
    "state-for-next-state": "The future is read from the state that was left. Read it from the next state.",
    "whole-numbers": "Values lose their fractions. np.full(shape, 0) holds integers: start from 0.0.",
    "missing-gamma": "γ is missing: the next state's value is not discounted.",
    "wrong-gamma": "γ is misapplied. It multiplies the next state's value once, and never the reward.",
    "alpha-misapplied": "α is misapplied. It multiplies the whole error: new = old + α·(target − old).",
    "max-over-illegal": "The max includes an action that is illegal there. Take it over the legal ones.",
    "illegal-action": "`act` must return one of the `actions` that it is given.",
    "prefers-worst": "`act` favours the action with the lowest value. Look for a min in place of a max.",
    "shared-entries": "One update changes other entries too. A table made as [[0] * n] * m has just one row.",
    "in-place-sweep": "The sweep reads values that it has already changed. That converges too, but "
    "a sweep here reads only the old values, and writes a new list.",
    "unweighted-outcomes": "The outcomes are not weighted by their probabilities.",
    "max-from-zero": "The search for the best value starts from 0, which is wrong when all are negative.",
}


class Wrong(Exception):
    """A case in which the student's numbers differ from the right ones."""

    def __init__(self, case: str, expected: str, actual: str, misconception: str | None = None) -> None:
        super().__init__(f"Case:     {case}\nExpected: {expected}\nActual:   {actual}")
        self.misconception = misconception


class Untestable(Exception):
    """The code may be right, but this test cannot tell."""


@dataclass
class Result:
    name: str
    status: str
    detail: str = ""
    misconception: str | None = None  # a key of MISCONCEPTIONS, or "crash" or "too-slow"

    @property
    def output(self) -> str:
        advice = MISCONCEPTIONS.get(self.misconception or "")
        return f"{self.detail}\nLikely:   {advice}" if advice else self.detail


@dataclass(repr=False)
class Report:
    """True if nothing failed and something passed, so that a test can be `assert report, report`."""

    subject: str
    method: str | None
    results: list[Result]

    @property
    def passed(self) -> bool:
        return self._count(PASSED) > 0 and self._count(FAILED) == 0

    @property
    def misconceptions(self) -> list[str]:
        return list(dict.fromkeys(result.misconception for result in self.results if result.misconception))

    def gradescope(self, points: float = 100) -> dict[str, Any]:
        """Gradescope's results.json. The tests that could be run share the points equally."""
        each = points / max(1, self._count(PASSED) + self._count(FAILED))
        tests = []
        for result in self.results:
            test: dict[str, Any] = {"name": result.name, "output": result.output, "output_format": "text"}
            if result.status != UNTESTED:
                score = round(each, 4) if result.status == PASSED else 0
                test |= {"status": result.status, "score": score, "max_score": round(each, 4)}
            tests.append(test | {"extra_data": {"misconception": result.misconception}})
        score = round(each * self._count(PASSED), 4)
        return {"score": score, "output": self._summary(), "output_format": "text", "tests": tests}

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = []
        for result in self.results:
            status = result.status.upper() if result.status == FAILED else result.status
            lines.append(f"{status:9} {result.name}")
            lines += [textwrap.indent(result.output, " " * 10)] if result.output else []
        return "\n".join([*lines, "", self._summary()])

    def _count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)

    def _summary(self) -> str:
        counts = [
            f"{self._count(status)} {status}" for status in (PASSED, FAILED, UNTESTED) if self._count(status)
        ]
        if self._count(UNTESTED) == len(self.results):
            counts = ["nothing could be tested"]
        return f"{self.subject}{f', checked as {self.method}' if self.method else ''}: {', '.join(counts)}."

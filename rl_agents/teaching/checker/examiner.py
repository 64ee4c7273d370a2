"""Examining one submission. This runs the student's code, so `check` calls it in a process of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rl_agents.teaching.checker.exam import Exam, outcome
from rl_agents.teaching.checker.jobs import Job, code_files, split_name
from rl_agents.teaching.checker.report import FAILED, LOADING, PASSED, UNTESTED, Result, Untestable
from rl_agents.teaching.checker.submission.candidate import STEPWISE, Candidate
from rl_agents.teaching.checker.submission.finding import (
    OTHER,
    PLANNERS,
    candidates_in,
    candidates_of,
    method_named,
    with_their_agents,
)
from rl_agents.teaching.checker.submission.guessing import Meanings, ranking, with_best_guesses
from rl_agents.teaching.checker.submission.source import Source
from rl_envs.support.names import unknown_name

_LEARNERS = ("q-learning", "sarsa", "td")


class Examiner:
    """Before each test, `tell(results)` is given the results as they would stand if the process died in it.

    In those, the test that is running has not passed, and has no detail. `starting()` is called before
    each run of the student's code, as the time limit is for one run.
    """

    def __init__(
        self,
        job: Job,
        tell: Callable[[list[Result]], None] = lambda results: None,
        starting: Callable[[], None] = lambda: None,
    ) -> None:
        self.job, self.tell, self.starting = job, tell, starting
        self.found: list[Candidate] = []
        self.unreadable: list[Result] = []  # of files, or cells of a notebook, that are broken
        self.results: list[Result] = []
        self.methods_left: list[str] = []

    def examine(self) -> list[Result]:
        """The results of all the tests."""
        self._about_to_run(None, FAILED, [], [LOADING])
        self._find_candidates()
        named = [each.method for each in self.found if each.method and each.method != OTHER]
        self.methods_left = list(dict.fromkeys(self.job.methods or named))
        while self.methods_left:
            method = self.methods_left.pop(0)
            results = self._best_of(self._candidates_for(method), [method])
            self.results += results or [self._none_found(method)]
        if not self.job.methods and all(result.status == UNTESTED for result in self.results):
            hint = method_named(split_name(str(self.job.subject))[0].stem)
            # "TD" and "linear" are also used loosely, as in `td_control` and `linear_decay`.
            unnamed = [c for c in self.found if c.method in (None, "td", "approximate-q") and hint != OTHER]
            untested, self.results = self.results, []
            others = self._best_of(unnamed, [hint] if hint else _LEARNERS)
            self.results = others if others and (others[0].status != UNTESTED or not untested) else untested
        return self.results or [self._none_found(None)]

    def _find_candidates(self) -> None:
        if isinstance(subject := self.job.subject, str):
            place, only = split_name(subject)
            loadings = [outcome(LOADING, partial(self._read, path, only)) for path in code_files(place)]
            self.unreadable = [result for result in loadings if result.status != PASSED]
        elif hasattr(subject, "predict"):
            self.unreadable = [Result(LOADING, UNTESTED, f"{subject.__name__} is not a plain-Python agent.")]
        else:
            self.found = list(candidates_of(subject, subject.__name__))
        # A loop comes before a class's steps alone, as the loop may have the mistake.
        self.found = sorted(with_their_agents(self.found), key=lambda each: each.form == STEPWISE)
        for candidate in self.found:
            candidate.options, candidate.starting = self.job.options, self.starting

    def _read(self, path: Path, only: str) -> None:
        source = Source(path)
        if only and not any(only in statement.writes for statement in source.statements):
            raise Untestable(unknown_name(f"function or class in {path}", only, source.definitions))
        self.found += candidates_in(source, only)
        if source.broken_cells:
            raise source.broken_cells[0]

    def _candidates_for(self, method: str) -> list[Candidate]:
        """Those with the method's name, the plainest first, and then those with no name."""
        named = [each for each in self.found if each.method == method]
        named.sort(key=lambda c: (c.form == STEPWISE, len((c.agent or c).name), len(c.name + c.attribute)))
        unnamed = [each for each in self.found if each.method is None and method not in PLANNERS]
        # Code that is alone may be misnamed.
        is_alone = len({each.name for each in self.found}) == 1 and len(self.job.methods) == 1
        alike = [c for c in self.found if c.method is None or (c.method in PLANNERS) == (method in PLANNERS)]
        return named + unnamed or (alike if is_alone else [])

    def _none_found(self, method: str | None) -> Result:
        if self.unreadable:
            return replace(self.unreadable[0], method=method)
        text = f"No function or class was found that looks like {method or 'one of the methods'}."
        if self.found and not method:
            text = f"{self.found[0].name} looks like a method that cannot be checked. If not, add --method."
        return Result(LOADING, UNTESTED, f"{text} To point to the code, write FILE:NAME.", method=method)

    def _best_of(self, candidates: Sequence[Candidate], methods: Sequence[str]) -> list[Result]:
        """The results of the first candidate that can be tested, as whichever method it does best at."""
        tried: list[list[Result]] = []
        for candidate in candidates:
            attempts = []
            for method in methods:
                attempts.append(with_best_guesses(partial(self._run_tests, candidate, method)))
                if all(result.status == PASSED for result in attempts[-1]):
                    break
            best = max(attempts, key=ranking)
            if best[0].status == UNTESTED:
                tried.append(best)
                continue
            if loop := next((each for each in self.found if each.agent is candidate), None):
                why = f"Only the class's steps were checked, as {loop.name} could not be run."
                why += f"\n{tried[0][0].detail}" if tried else ""
                best.append(Result("Its own loop trains it", UNTESTED, why, method=best[0].method))
            return best
        return tried[0] if tried else []

    def _run_tests(self, candidate: Candidate, method: str, meanings: Meanings) -> list[Result]:
        candidate.meanings = meanings
        # Under a guess, code that hangs or dies may only have been given the wrong thing.
        tell = partial(self._about_to_run, method, UNTESTED if meanings.guessed else FAILED)
        return Exam(self.job, candidate, method, tell).run()

    def _about_to_run(self, method: str | None, status: str, done: list[Result], names: list[str]) -> None:
        left = [Result(name, status, "Not run." if place else "") for place, name in enumerate(names)]
        others = [Result(LOADING, FAILED, "Not run.", method=each) for each in self.methods_left]
        self.tell([*self.results, *(replace(result, method=method) for result in [*done, *left]), *others])

"""Running all the tests of one method on one candidate, and deciding what each outcome counts as."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable
from dataclasses import replace

from rl_agents.teaching.checker.jobs import Job
from rl_agents.teaching.checker.learning import result_test, training_test
from rl_agents.teaching.checker.learning.acting_tests import ActingTests
from rl_agents.teaching.checker.learning.learners import StudentLearner
from rl_agents.teaching.checker.learning.update_tests import UpdateTests
from rl_agents.teaching.checker.planning.planner_tests import PlannerTests
from rl_agents.teaching.checker.planning.planners import StudentPlanner
from rl_agents.teaching.checker.report import (
    FAILED,
    LOADING,
    PASSED,
    UNTESTED,
    NotRun,
    Result,
    Untestable,
    Wrong,
)
from rl_agents.teaching.checker.submission.candidate import BERKELEY, LOOP, PLAIN, STEPWISE, Candidate
from rl_agents.teaching.checker.submission.finding import PLANNERS, method_named
from rl_agents.teaching.checker.submission.roles import role_of
from rl_agents.teaching.checker.submission.syntax import name_of
from rl_agents.teaching.checker.tables import is_students
from rl_agents.teaching.checker.worlds import GAMMA

_LONGEST_MESSAGE = 2000
_MISMATCHES = (AttributeError, TypeError, ValueError, LookupError, AssertionError, FileNotFoundError)
# The errors for what Python 2, or an older NumPy, allowed.
_ONCE_ALLOWED = re.compile(
    r"'(dict_\w+|range|map|zip|filter|iter\w+|has_key|maxint)'|between instances of .*NoneType|0-dimensional"
)
_OF_THE_END = ("bootstraps-past-terminal", "steps-past-the-end")
# What passes unless the instructor says otherwise is what is valid where each form is used.
_FORBIDDEN = {PLAIN: {"zero-terminal-row"}, BERKELEY: {"in-place-sweep"}}

Tests = dict[str, Callable[[], None]]


class Exam:
    """Before each test, `tell(done, left)` is given the results so far and the names of the tests to come."""

    def __init__(
        self, job: Job, candidate: Candidate, method: str, tell: Callable[[list[Result], list[str]], None]
    ) -> None:
        self.job, self.candidate, self.method, self.tell = job, candidate, method, tell
        self.forbidden = (_FORBIDDEN.get(candidate.form, set()) | set(job.forbid)) - set(job.allow)
        self.allowed = set(job.allow)
        if candidate.habits.is_for_frozen_lake and "max-from-zero" not in self.forbidden:
            self.allowed.add("max-from-zero")
        self.results: list[Result] = []
        self.let_pass: set[str] = set()  # the allowed misconceptions that it has shown

    def run(self) -> list[Result]:
        """The results. The first test is the foundation of all the others."""
        candidate = self.candidate
        candidate.crashes_count = False
        self.tell([], [LOADING])
        if (loading := outcome(LOADING, lambda: candidate.parameters, candidate, True)).status != PASSED:
            return [replace(loading, method=self.method)]
        (name, foundation), later_tests = self._tests()
        self.tell([], [name])
        self.results = [first := outcome(name, foundation, candidate, is_first=True)]
        tests = later_tests()
        for place, (later, test) in enumerate(tests.items()):
            if first.status != PASSED:
                self.results.append(Result(later, first.status, f"Not run: it builds on “{name}”."))
            # The small grid's values are below 0.
            elif later != training_test.NAME or "max-from-zero" not in self.let_pass:
                self.tell(self.results, list(tests)[place:])
                self.results.append(self._in_its_setting(outcome(later, test, candidate)))
        self.results[0] = self._in_its_setting(first)
        if first.status == PASSED:
            first.detail = f"The code is {'.'.join(filter(None, (candidate.name, candidate.attribute)))}."
        elif self.results[0].status == UNTESTED:
            self.results = [replace(result, status=UNTESTED) for result in self.results]
        return [replace(result, method=self.method) for result in self.results]

    def _tests(self) -> tuple[tuple[str, Callable[[], None]], Callable[[], Tests]]:
        """The first test, and a function that gives the others once that has run."""
        candidate, method = self.candidate, self.method
        if method in PLANNERS:
            declared = (*self.job.methods, method_named(candidate.name), method_named(candidate.attribute))
            planning = PlannerTests(StudentPlanner(candidate, method), self.forbidden, method in declared)
            return planning.foundation(), planning.tests
        learner = StudentLearner(candidate, method, ends_anywhere="zero-terminal-row" in self.forbidden)
        updating = UpdateTests(learner)

        def learns() -> None:
            own_gamma = None if updating.fit.gamma == GAMMA else updating.fit.gamma
            is_right = all(each.status != FAILED for each in self.results)
            training_test.learns_the_small_grid(learner, own_gamma, is_right)

        last: Tests = {training_test.NAME: learns}
        if candidate.form == LOOP and not candidate.is_a_script:
            last = {result_test.NAME: lambda: result_test.returns_what_it_learned(learner)} | last
        return updating.foundation(), lambda: updating.tests() | ActingTests(learner).tests() | last

    def _in_its_setting(self, result: Result) -> Result:
        """What is a mistake in general may be allowed, or be right in the world that the file is for."""
        mistake, habits, form = result.misconception or "", self.candidate.habits, self.candidate.form
        if mistake in self.allowed and result is not self.results[0]:
            self.let_pass.add(mistake)
            return Result(result.name, PASSED, f"{mistake} is allowed.")
        names = map(name_of, self.candidate.nodes)
        is_unexplained = result.status == FAILED and not mistake and self.method in PLANNERS
        if mistake in ("min-for-max", "prefers-worst") and habits.has_costs:
            why = "It takes the least value, which may be right for costs."
        elif mistake == "never-explores" and form == STEPWISE and "epsilon" not in map(role_of, names):
            why = "It has no ε, so the code that calls it may do the exploring."
        elif habits.names_a_state and (is_unexplained or mistake in _OF_THE_END):
            why = "It knows where episodes end by the states of its own world."
        else:
            return result
        return Result(result.name, UNTESTED, why)


def outcome(
    name: str, test: Callable[[], object], candidate: Candidate | None = None, is_first: bool = False
) -> Result:
    """Run one test."""
    try:
        test()
    except Wrong as wrong:
        return Result(name, FAILED, str(wrong), wrong.misconception)
    except NotRun as reason:
        return Result(name, FAILED, str(reason))
    except BaseException as error:
        missing = " and ".join(list(candidate.missing)[:3]) if candidate else ""
        note = f"\nIt ran without {missing}." if missing else ""
        if isinstance(error, Untestable):
            return Result(name, UNTESTED, f"{error}{note}")
        what = "".join(traceback.format_exception_only(error)).rstrip()[:_LONGEST_MESSAGE]
        detail = students_lines(traceback.extract_tb(error.__traceback__)) + what + note
        if candidate and (other := _written_for(candidate, error, is_first)):
            return Result(name, UNTESTED, f"It may be written for {other}:\n{detail}")
        return Result(name, FAILED, detail, "too-much-memory" if isinstance(error, MemoryError) else "crash")
    return Result(name, PASSED)


def _written_for(candidate: Candidate, error: BaseException, is_first: bool) -> str | None:
    """The setting, other than the checker's, in which code that raises this could be right."""
    if candidate.form != PLAIN and _ONCE_ALLOWED.search(str(error)):
        return "an older Python or NumPy"
    if is_first and candidate.missing and isinstance(error, NameError | TypeError | AttributeError):
        return "modules that the checker does not have"
    if candidate.form == LOOP and not students_lines(traceback.extract_tb(error.__traceback__)):
        return "a kind of table or model that the checker cannot read"
    suits_our_worlds = candidate.has_known_interface or candidate.crashes_count
    if is_first and not suits_our_worlds and isinstance(error, _MISMATCHES):
        return "another kind of env than the checker's"
    return None


def students_lines(stack: traceback.StackSummary) -> str:
    """The innermost few lines of a traceback that are in the student's code."""
    frames = [frame for frame in stack if is_students(frame.filename)]
    return "".join(traceback.format_list(frames[-3:]))

"""The child process of `check`, and the only place where it runs a student's code.

It reads a job from the folder that it is given, and adds a line of JSON to a file there for each result.
So whatever ends the process, the results up to then are kept.
"""

from __future__ import annotations

import inspect
import json
import os
import pickle
import random
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rl_agents.custom import loading
from rl_agents.registry import agent_named
from rl_agents.teaching.checker.checking import EVENTS, JOB, LOADING, OBJECTS
from rl_agents.teaching.checker.learner_exam import LearnerExam
from rl_agents.teaching.checker.planner_exam import PlannerExam
from rl_agents.teaching.checker.verdicts import FAILED, PASSED, UNTESTED, Result, Untestable, Wrong

_PACKAGE = str(Path(loading.__file__).parent) + os.sep
_OTHER_METHODS = r"expected|double|dyna(?!m)|monte|nstep|lambda|linear|approx|policyiteration"
_LONGEST_MESSAGE = 2000

Tell = Callable[..., None]


def main(folder: Path) -> None:
    job = json.loads((folder / JOB).read_text("utf-8"))
    sys.path += job["path"]
    events, lock = (folder / EVENTS).open("a", encoding="utf-8"), threading.Lock()

    def tell(**event: Any) -> None:
        with lock:
            print(json.dumps(event), file=events, flush=True)

    def give_up() -> None:
        stack = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        tell(stuck=_students_lines(stack))
        os._exit(0)

    random.seed(0)  # this process is ours, and a report should be the same each time
    np.random.seed(0)  # noqa: NPY002
    threading.Timer(job["time_limit"], give_up).start()
    try:
        _examine(job["subject"], job["method"], (folder / OBJECTS).read_bytes(), tell)
    finally:
        os._exit(0)  # without waiting for the timer, or for threads that the student's code began


def _examine(subject: str, method: str | None, objects: bytes, tell: Tell) -> None:
    found: list[Any] = []

    def load() -> None:
        kind, options = pickle.loads(objects)
        kind = kind or _class_named(subject)
        if not inspect.isclass(kind) or hasattr(kind, "predict"):
            raise Untestable(f"{subject} is not a plain-Python agent, with act and update, or sweep.")
        found.extend([kind, options, method or inferred_method(kind, subject, options)])

    if (loading := _outcome(LOADING, load)).status != PASSED:
        return tell(result=asdict(loading), done=True)
    kind, options, method = found
    tell(method=method, tests=list(_exam(kind, options, str(method)).tests()))
    for result in results_of(kind, options, str(method)):
        tell(result=asdict(result))
    tell(done=True)


def _exam(kind: type, options: Mapping[str, Any], method: str) -> LearnerExam | PlannerExam:
    return PlannerExam(kind, options) if method == "value-iteration" else LearnerExam(kind, options, method)


def results_of(kind: type, options: Mapping[str, Any], method: str) -> Iterator[Result]:
    exam, obstacle = _exam(kind, options, method), None
    for place, (name, test) in enumerate(exam.tests().items()):
        if obstacle:
            yield Result(name, obstacle.status, f"Not run: it builds on “{obstacle.name}”.")
            continue
        result = _outcome(name, test)
        obstacle = result if result.status != PASSED and place < exam.FOUNDATIONS else None
        yield result


def _outcome(name: str, test: Callable[[], None]) -> Result:
    try:
        test()
    except Wrong as wrong:
        return Result(name, FAILED, str(wrong), wrong.misconception)
    except Untestable as reason:
        return Result(name, UNTESTED, str(reason))
    except BaseException as error:
        what = "".join(traceback.format_exception_only(error)).rstrip()[:_LONGEST_MESSAGE]
        where = _students_lines(traceback.extract_tb(error.__traceback__))
        return Result(name, FAILED, where + what, "crash")
    return Result(name, PASSED)


def _students_lines(stack: traceback.StackSummary) -> str:
    frames = [frame for frame in stack if not frame.filename.startswith((_PACKAGE, "<frozen"))]
    return "".join(traceback.format_list(frames[:3]))


def _class_named(subject: str) -> Any:
    if in_file := loading.split_file_name(subject):
        module = loading.run_file(in_file[0])  # first, so that a crash keeps the student's own traceback
        find = partial(loading.agent_in, module, *in_file)
    else:
        find = partial(agent_named, subject)
    try:
        return find()
    except ValueError as error:
        raise Untestable(str(error)) from None


def inferred_method(kind: Any, subject: str, options: Mapping[str, Any]) -> str:
    """By its methods, then its name, then its file's name, and failing those by what it does."""
    if hasattr(kind, "sweep"):
        return "value-iteration"
    for name in (kind.__name__, Path(subject).stem):
        letters = re.sub(r"[\W_]", "", name.casefold())
        if re.search(_OTHER_METHODS, letters):
            raise Untestable(
                f"{name} looks like a method that cannot be checked. If it is not, name the method."
            )
        if ("sarsa" in letters) != ("qlearn" in letters):
            return "sarsa" if "sarsa" in letters else "q-learning"
        if hasattr(kind, "value") and not hasattr(kind, "q_value"):
            return "td"

    def failures(method: str) -> int:
        return sum(result.status == FAILED for result in results_of(kind, options, method))

    return min(("q-learning", "sarsa"), key=failures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

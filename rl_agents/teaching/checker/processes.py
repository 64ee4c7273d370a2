"""Running each job in a process of its own, so that one that hangs, crashes or eats memory harms no other.

`checking` starts this module once, with a folder of jobs. It imports the examiner, and forks for each job
where it can, which takes milliseconds. It prints a line of JSON as each job ends. It is no sandbox.
"""

from __future__ import annotations

import json
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from rl_agents.teaching.checker.exam import students_lines
from rl_agents.teaching.checker.examiner import Examiner
from rl_agents.teaching.checker.report import FAILED, LOADING, PASSED, UNTESTED, Result
from rl_agents.teaching.checker.worlds import real_world

# The child keeps the limit itself, for each run of the code and in the processor's time, so that only a hang
# fails. Code that is merely slow is stopped from outside after many times as long, and needs a reader.
_WAITING_FACTOR, _START_SECONDS = 20, 10
_TICK = 0.1
_LARGEST_FILE = 100 * 2**20


@dataclass
class _Running:
    number: int
    process: BaseProcess
    deadline: float


def run_jobs(folder: Path, count: int, workers: int, time_limit: float) -> Iterator[tuple[int, list[Result]]]:
    """The number of each job and its results, as they finish.

    Job n is in the file `n` of the folder. It runs in the folder `n.files`, and writes to `n.events`.
    """
    can_fork = sys.platform == "linux"
    context = multiprocessing.get_context("fork") if can_fork else multiprocessing.get_context("spawn")
    if can_fork and count > 1:  # what each would otherwise load for itself
        real_world("small-grid")
        import_module("rl_agents.diagnosis")
    waiting, running = list(reversed(range(count))), dict[int, _Running]()
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                process = context.Process(target=_examine, args=(folder / str(number := waiting.pop()),))
                process.start()
                deadline = time.monotonic() + _WAITING_FACTOR * time_limit + _START_SECONDS
                running[process.sentinel] = _Running(number, process, deadline)
            # A process that the student's code started can hold a sentinel open, so each child is asked too.
            wait(list(running), timeout=0.2)
            for sentinel, each in list(running.items()):
                if wait([sentinel], 0) or not each.process.is_alive() or time.monotonic() > each.deadline:
                    is_late = time.monotonic() > each.deadline
                    _stop(running.pop(sentinel).process)
                    shutil.rmtree(folder / f"{each.number}.files", ignore_errors=True)
                    events = folder / f"{each.number}.events"
                    yield each.number, _results(events, is_late, each.process.exitcode, time_limit)
    finally:
        for each in running.values():
            _stop(each.process)


def _stop(process: BaseProcess) -> None:
    """With any processes that it started."""
    if process.pid and sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.join()


def _results(path: Path, is_late: bool, status: int | None, time_limit: float) -> list[Result]:
    """The last that the child wrote down. A test that has not passed and has no detail was cut short."""
    facts = {}
    with suppress(OSError, ValueError):
        for line in path.read_text("utf-8").splitlines():
            facts.update(json.loads(line))
    results = [Result(**each) for each in facts.get("results", [{"name": LOADING, "status": FAILED}])]
    for result in [each for each in results if each.status != PASSED and not each.detail]:
        if is_late:
            result.status, result.detail = UNTESTED, "It is too slow for all of its tests to be run."
        elif "stuck" in facts or status == -getattr(signal, "SIGXCPU", 99):
            where = f":\n{facts['stuck'].rstrip()}" if facts.get("stuck") else "."
            result.detail = (
                f"It had not finished after {time_limit:g} s. Look for a loop that never ends{where}"
            )
            result.misconception = "too-slow" if result.status == FAILED else None
        else:
            result.detail = f"Python itself stopped, with status {status}."
            result.misconception = "crash" if result.status == FAILED else None
    for result in [each for each in results if is_late and each.detail == "Not run."]:
        result.status = UNTESTED
    return results


def _examine(job_file: Path) -> None:
    """The child process."""
    deadline = math.inf
    events, lock = job_file.with_suffix(".events").open("a", encoding="utf-8"), threading.Lock()

    def tell(**event: object) -> None:
        with lock:
            print(json.dumps(event), file=events, flush=True)

    def give_up() -> None:
        frame = sys._current_frames()[threading.main_thread().ident or 0]
        tell(stuck=students_lines(traceback.extract_stack(frame)))
        os._exit(0)

    def watch() -> None:
        """Time that is spent waiting, as on a lock, counts too."""
        nonlocal deadline
        while (used := time.process_time()) < deadline:
            real_sleep(_TICK)
            deadline -= _TICK * (time.process_time() - used < _TICK / 20)
        give_up()

    def sleep(seconds: float) -> None:
        """A pause for an animation is left out. A long one counts against the limit, without the wait."""
        nonlocal deadline
        deadline -= seconds if seconds > 1 else 0
        if time.process_time() > deadline:
            give_up()

    def starting() -> None:
        nonlocal deadline
        deadline = time.process_time() + job.time_limit
        _set_limits(RLIMIT_CPU=math.ceil(deadline + 0.5))  # for code that never lets another thread run

    _silence()
    job = pickle.loads(job_file.read_bytes())
    job_file.with_suffix(".files").mkdir()
    os.chdir(job_file.with_suffix(".files"))  # whatever it saves is thrown away
    starting()
    real_sleep, time.sleep = time.sleep, sleep  # type: ignore[assignment]
    threading.Thread(target=watch, daemon=True).start()
    _set_limits(RLIMIT_DATA=int(job.memory_limit * 2**30), RLIMIT_FSIZE=_LARGEST_FILE, RLIMIT_CORE=0)
    if sys.platform != "win32":
        os.setpgid(0, 0)  # so that its own children can be stopped with it
    results = Examiner(job, lambda results: tell(results=list(map(vars, results))), starting).examine()
    tell(results=list(map(vars, results)))
    os._exit(0)  # without waiting for threads that the student's code began


def _silence() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", encoding="utf-8", errors="replace")
    warnings.simplefilter("ignore")


def _set_limits(**limits: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    for name, most in limits.items():
        kind = getattr(resource, name)
        with suppress(ValueError, OSError):  # a lower limit is in force already
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


if __name__ == "__main__":
    setup = json.loads(sys.argv[1])
    sys.path += setup.pop("path")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(1))
    for finished, results in run_jobs(Path(setup.pop("folder")), **setup):
        print(json.dumps([finished, list(map(vars, results))]), flush=True)
    os._exit(0)

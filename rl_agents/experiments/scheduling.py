"""Handing out runs in batches, and taking their outcomes back in one fixed order."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from rl_agents.experiments.runs import Batch, Cell, Runs, run_in_order

_SECONDS_PER_BATCH = 0.1  # short runs travel and are stored together
SECONDS_PER_WAIT = 0.2  # on Windows, Ctrl-C is not heard during a wait

Todo = dict[Cell, set[int]]  # the seeds that each cell has still to run
Finished = Generator[tuple[Cell, Batch], None, None]
Submit = Callable[[Runs], Future[list[Batch]]]  # starts `run_in_order` somewhere


def count_runs(todo: Todo) -> int:
    """How many runs are still to do."""
    return sum(map(len, todo.values()))


def run_here(todo: Todo, most: int | None = None) -> Finished:
    """Do the runs, or the first `most` of them, one after another in this thread."""

    def run_now(runs: Runs) -> Future[list[Batch]]:
        future: Future[list[Batch]] = Future()
        future.set_result(run_in_order(runs))
        return future

    return in_batches(todo, run_now, at_once=1, most=most)


def in_batches(todo: Todo, submit: Submit, at_once: int, most: int | None = None) -> Finished:
    """Seed by seed, so that stopping early leaves some runs of each cell.

    Outcomes are taken in the order of the runs. If one batch raises an error, `todo` therefore still
    holds that batch and every run after it.
    """
    seconds = dict.fromkeys(todo, math.inf)  # of one run, as last measured
    order = (
        (cell, seed) for seed in sorted(set().union(*todo.values())) for cell in todo if seed in todo[cell]
    )
    waiting, left = islice(order, most), count_runs(todo)
    started: deque[tuple[Runs, Future[list[Batch]]]] = deque()
    try:
        while True:
            running = [future for _, future in started if not future.done()]
            if started and started[0][1].done():
                runs, future = started.popleft()
                for cell, batch in zip(dict(runs), future.result(), strict=True):
                    seconds[cell] = batch.seconds / len(batch.seeds)
                    todo[cell].difference_update(batch.seeds)
                    yield cell, batch
            # Batches shrink towards the end, so that the workers finish together.
            elif len(running) < at_once and (runs := _take(waiting, seconds, 1 + left // (2 * at_once))):
                started.append((runs, submit(runs)))
                left -= len(runs)
            elif started:
                wait(running, SECONDS_PER_WAIT, FIRST_COMPLETED)
            else:
                return
    finally:
        for _, future in started:
            future.cancel()


def _take(waiting: Iterator[tuple[Cell, int]], seconds: dict[Cell, float], most: int) -> Runs:
    runs, total = [], 0.0
    for cell, seed in islice(waiting, most):
        runs.append((cell, seed))
        if (total := total + seconds[cell]) >= _SECONDS_PER_BATCH:
            break
    return runs

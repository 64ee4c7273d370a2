"""Choosing where each run happens: here, in a thread, in another process or on a Dask cluster.

That never changes a result. Other workers take only runs that they can be shown to do just as this
process would, and whatever is left is run here.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import joblib

from rl_agents.experiments.processes import in_processes, on_cluster
from rl_agents.experiments.runs import Cell, run_in_order
from rl_agents.experiments.scheduling import Finished, Todo, count_runs, in_batches, run_here
from rl_agents.experiments.seeding import one_thread

if TYPE_CHECKING:
    from distributed import Client

CAN_FORK = sys.platform == "linux"
STEPS_WORTH_PROCESSES = 200_000  # in all the runs that are not compiled
_STEPS_PER_NETWORK_STEP = 10  # what a network's step counts as
STEPS_WORTH_THREADS = 10_000  # in one run. A shorter one is mostly Python, which threads cannot share
RUNS_WORTH_FORKING, _RUNS_BEFORE_FORKING, _STEPS_OF_A_LONG_RUN = 300, 50, 100_000


def run_all(todo: Todo, workers: int | None, scheduler: str | Client | None = None) -> Finished:
    """Run every seed of every cell, and give the batches as they finish. `todo` is emptied on the way."""

    def where(test: Callable[[Cell], bool]) -> Todo:
        return {cell: seeds for cell, seeds in todo.items() if seeds and test(cell)}

    if not todo:
        return
    cores = min(workers or joblib.cpu_count(), count_runs(todo))
    interpreted = where(lambda cell: not cell.is_self_contained)
    with one_thread():
        if scheduler is not None:
            yield from on_cluster(todo, scheduler)
        elif cores > 1:
            # Only a fork has the changes that the caller made to a library. Others must be asked for.
            if (CAN_FORK or workers) and _steps_in(interpreted) >= STEPS_WORTH_PROCESSES:
                yield from in_processes(interpreted, cores, fork=CAN_FORK)
            short = where(lambda cell: cell.is_self_contained and cell.steps < _STEPS_OF_A_LONG_RUN)
            if CAN_FORK and count_runs(short) >= RUNS_WORTH_FORKING:
                # The first few compile the kernels, which every fork then has.
                yield from run_here(short, most=_RUNS_BEFORE_FORKING)
                yield from in_processes(short, cores, fork=True)
            long = where(lambda cell: cell.is_self_contained and cell.steps >= STEPS_WORTH_THREADS)
            yield from _in_threads(long, cores)
        yield from run_here(todo)


def _steps_in(todo: Todo) -> int:
    return sum(
        len(seeds) * cell.steps * (_STEPS_PER_NETWORK_STEP if cell.agent.has_network else 1)
        for cell, seeds in todo.items()
    )


def _in_threads(todo: Todo, cores: int) -> Finished:
    """Compiled code releases the GIL, so threads share the cores with nothing to start or to send."""
    stop = threading.Event()  # Ctrl-C reaches only the main thread
    pool = ThreadPoolExecutor(cores)
    try:
        yield from in_batches(todo, lambda runs: pool.submit(run_in_order, runs, stop), 2 * cores)
    finally:
        stop.set()
        pool.shutdown(wait=False)

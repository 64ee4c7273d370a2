"""Doing runs in other processes, where that gives just what this process would.

Two things could make it differ. The worker's code may not be the caller's: a fork has the caller's very
memory, and any other worker is sent the user's code. Or a run may leave something behind, such as a
counter, for the next to find: a worker compares the user's state before and after each batch.
Runs that cannot go to a worker are left in `todo`.
"""

from __future__ import annotations

import gc
import math
import multiprocessing
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from joblib.externals import loky

from rl_agents.experiments.packing import pack, state_of, unpack
from rl_agents.experiments.runs import Batch, Cell, Runs, run_in_order
from rl_agents.experiments.scheduling import SECONDS_PER_WAIT, Finished, Todo, in_batches
from rl_agents.experiments.seeding import one_thread

if TYPE_CHECKING:
    from distributed import Client

SECONDS_TO_ANSWER = 60  # a library that runs threads of its own, as JAX does, can hang in a fork

Fetch = Callable[[], Cell]  # gives a cell, when called in a worker
_inherited: list[Cell] = []  # in a fork


class _StayHereError(Exception):
    """Why workers cannot be trusted with the runs that are left."""


def in_processes(todo: Todo, cores: int, fork: bool) -> Finished:
    """In new processes, since old ones would remember the code and the state of an earlier experiment."""
    for part in _ours_and_the_users(todo):
        context, cells = (multiprocessing.get_context("fork"), list(part)) if fork else (None, [])
        pool = loky.ProcessPoolExecutor(cores, context=context, initializer=_start, initargs=(cells,))
        try:
            # Forking is warned against beside other threads. A worker that hangs for that is given up.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r".*fork\(\)")
                pool.submit(int)  # the first task starts the workers
            yield from _in_pool(pool, part, cores, fork)
        except BrokenProcessPool:
            yield from _find_the_crash({cell: seeds for cell, seeds in part.items() if seeds}, cores, fork)
        finally:
            pool.shutdown(kill_workers=True)


def on_cluster(todo: Todo, scheduler: str | Client) -> Finished:
    """On the workers of a Dask scheduler. Raises `ValueError` if a cell cannot be sent there."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'A scheduler needs Dask. Install it with: pip install "course-rl[cluster]"'
        ) from None
    with ExitStack() as stack:
        client = (
            scheduler if isinstance(scheduler, Client) else stack.enter_context(Client(scheduler, timeout=10))
        )
        pool, cores = client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
        for part in _ours_and_the_users(todo):
            yield from _in_pool(pool, part, cores, is_fork=False, must_travel=True)


def _ours_and_the_users(todo: Todo) -> list[Todo]:
    """Apart, so that state in a user's code does not hold back the runs that have none of it."""
    parts = [{cell: todo[cell] for cell in todo if cell.is_built_in == ours} for ours in (True, False)]
    return [part for part in parts if part]


def _find_the_crash(suspects: Todo, cores: int, fork: bool) -> Finished:
    for cell, seeds in suspects.items():
        if len(suspects) > 1:
            yield from in_processes({cell: seeds}, cores, fork)
        else:
            yield cell, cell.failed(seeds, "Its worker process died, by a crash or for lack of memory.")
            seeds.clear()


def _in_pool(pool: Executor, todo: Todo, cores: int, is_fork: bool, must_travel: bool = False) -> Finished:
    fetches: dict[Cell, Fetch] = {}
    trials: dict[Cell, Future[object]] = {}
    going: Todo = {}

    def submit(runs: Runs) -> Future[list[Batch]]:
        return pool.submit(_run, [(fetches[cell], seed) for cell, seed in runs])

    for place, cell in enumerate(todo):
        with _unless_it_fails(cell, must_travel):
            fetches[cell] = partial(_inherited_cell, place) if is_fork else partial(unpack, pack(cell))
            trials[cell] = pool.submit(_try_out, fetches[cell], min(todo[cell]))
    try:
        for cell, trial in trials.items():
            with _unless_it_fails(cell, must_travel):
                sample = _answer(trial, SECONDS_TO_ANSWER if is_fork else math.inf)
                if not is_fork and sample != cell.sample(min(todo[cell])):
                    raise _StayHereError(f"{cell.label} does not give in a worker what it gives here")
                if sample is not None:  # one that fails may work here, as a GPU does and not in a fork
                    going[cell] = todo[cell]
        yield from in_batches(going, submit, 2 * cores)
    except _StayHereError as cause:
        warnings.warn(f"{cause}, so the runs go on in this process.", RuntimeWarning, stacklevel=2)


@contextmanager
def _unless_it_fails(cell: Cell, must_travel: bool) -> Iterator[None]:
    """A cell that cannot be pickled or unpickled is left for this process."""
    try:
        yield
    except (_StayHereError, BrokenProcessPool):
        raise
    except Exception as error:
        if must_travel:
            raise ValueError(f"{cell.label} cannot be sent to a worker: {error}") from None


def _answer(trial: Future[object], seconds: float) -> object:
    deadline = time.monotonic() + seconds
    while not wait([trial], SECONDS_PER_WAIT).done:
        if time.monotonic() > deadline:
            raise _StayHereError(f"A worker gave no answer in {seconds} seconds")
    return trial.result()


# The rest runs in a worker.


def _start(cells: list[Cell]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers Ctrl-C
    # loky would take the import of torch for a memory leak, and restart the worker.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    _inherited[:] = cells
    if cells and all(cell.is_built_in for cell in cells):  # a user's generators are found through gc
        gc.freeze()  # a search for garbage would make a fork copy most of the caller's memory


def _inherited_cell(place: int) -> Cell:
    return _inherited[place]


def _try_out(fetch: Fetch, seed: int) -> object:
    """Two short runs with one seed. They also show state that an installed library keeps."""
    cell = fetch()
    with _leaving_no_state([cell]):
        first, second = cell.sample(seed), cell.sample(seed)
    if first != second:
        raise _StayHereError(f"{cell.label} does not repeat itself, given the same seed")
    return first


def _run(runs: list[tuple[Fetch, int]]) -> list[Batch]:
    cells = {fetch: fetch() for fetch in dict(runs)}
    with _leaving_no_state(list(cells.values())), one_thread():
        return run_in_order([(cells[fetch], seed) for fetch, seed in runs])


@contextmanager
def _leaving_no_state(cells: list[Cell]) -> Iterator[None]:
    cells = [cell for cell in cells if not cell.is_built_in]
    objects = [cell.users_objects for cell in cells]
    before = state_of(objects) if cells else {}
    yield
    with suppress(Exception):  # what can no longer be pickled has changed too
        if not cells or before.items() <= state_of(objects).items():  # a newly imported module is no change
            return
    labels = " or ".join(cell.label for cell in cells)
    raise _StayHereError(f"{labels} changes a global, a class or a closure as it runs")

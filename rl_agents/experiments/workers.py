"""Spreading runs over threads, processes or a Dask cluster. Where a run happens never changes its result."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, cast

from rl_agents.experiments.packing import Package, pack, unpack
from rl_agents.experiments.patches import first_patched, library_outline
from rl_agents.experiments.runs import Batch, Cell, described
from rl_agents.experiments.seeding import one_thread

if TYPE_CHECKING:
    from distributed import Client

# A process takes seconds to start, so it is used only where more steps than this are not compiled.
STEPS_WORTH_PROCESSES = 200_000
_STEPS_PER_NETWORK_STEP = 10  # what a network's step counts as
STEPS_WORTH_THREADS = 10_000  # in one run. A shorter one is mostly Python, which threads cannot share
RUNS_WORTH_FORKING, _RUNS_BEFORE_FORKING, _STEPS_OF_A_LONG_RUN = 300, 50, 100_000
_SECONDS_PER_BATCH = 0.1  # short runs travel and are stored together
_SECONDS_PER_WAIT = 0.2  # on Windows, Ctrl-C is not heard during a wait

Todo = dict[Cell, set[int]]  # the seeds that each cell has still to run
Finished = Generator[tuple[Cell, Batch], None, None]


def run_all(todo: Todo, workers: int, scheduler: str | Client | None = None) -> Finished:
    """Run every seed of every cell, and give the batches as they finish. `todo` is emptied on the way."""
    workers = min(workers, sum(map(len, todo.values())))
    if scheduler is not None:
        with _cluster(scheduler) as client:
            cores = max(1, sum(client.nthreads().values()))
            yield from _remotely(client.get_executor(pure=False), todo, cores, must_travel=True)
    elif workers > 1 and _interpreted_steps(todo) >= STEPS_WORTH_PROCESSES:
        yield from _in_processes(todo, workers)
    with one_thread():
        compiled = [cell for cell in todo if cell.is_self_contained and workers > 1]
        long = {cell: todo[cell] for cell in compiled if cell.budget.typical_steps >= STEPS_WORTH_THREADS}
        short = {cell: todo[cell] for cell in compiled if cell.budget.typical_steps < _STEPS_OF_A_LONG_RUN}
        if sys.platform == "linux" and sum(map(len, short.values())) >= RUNS_WORTH_FORKING:
            yield from _in_forks(short, workers)
        if any(long.values()):
            yield from _in_threads(long, workers)
        yield from _in_batches(todo, _run_now, at_once=1)


def _interpreted_steps(todo: Todo) -> int:
    return sum(
        len(seeds) * cell.budget.typical_steps * (_STEPS_PER_NETWORK_STEP if cell.agent.has_network else 1)
        for cell, seeds in todo.items()
        if not cell.is_self_contained
    )


def _in_batches(
    todo: Todo, submit: Callable[[Cell, list[int]], Future[Batch]], at_once: int, largest: int = 1000
) -> Finished:
    """The cells take turns, so that stopping early leaves some runs of each."""
    turns = deque((cell, deque(sorted(seeds))) for cell, seeds in todo.items() if seeds)
    sizes = dict.fromkeys(todo, 1)
    running: dict[Future[Batch], Cell] = {}
    try:
        while turns or running:
            while turns and len(running) < at_once:
                cell, seeds = turns.popleft()
                # Batches shrink towards the end, so that the workers finish together.
                size = min(sizes[cell], largest, 1 + len(seeds) // (2 * at_once))
                running[submit(cell, [seeds.popleft() for _ in range(size)])] = cell
                if seeds:
                    turns.append((cell, seeds))
            for future in wait(running, _SECONDS_PER_WAIT, FIRST_COMPLETED).done:
                cell, batch = running.pop(future), future.result()
                count = len(batch.seeds)
                sizes[cell] = max(1, min(int(count * _SECONDS_PER_BATCH / batch.seconds), 8 * count))
                todo[cell].difference_update(batch.seeds)
                yield cell, batch
    finally:
        for future in running:
            future.cancel()


def _run_now(cell: Cell, seeds: list[int]) -> Future[Batch]:
    future: Future[Batch] = Future()
    future.set_result(cell.run(seeds))
    return future


def _in_threads(todo: Todo, workers: int) -> Finished:
    """Compiled code releases the GIL, so threads share the cores with nothing to start or to send."""
    stop = threading.Event()  # Ctrl-C reaches only the main thread
    pool = ThreadPoolExecutor(workers)
    try:
        yield from _in_batches(todo, lambda cell, seeds: pool.submit(cell.run, seeds, stop), 2 * workers)
    finally:
        stop.set()
        pool.shutdown(wait=False)


def _in_forks(todo: Todo, workers: int) -> Finished:
    """For many short runs of our own code. A fork starts at once, with the kernels that are compiled here."""
    runs = 0
    for cell, batch in _in_batches(todo, _run_now, at_once=1, largest=_RUNS_BEFORE_FORKING // 5):
        yield cell, batch
        if (runs := runs + len(batch.seeds)) >= _RUNS_BEFORE_FORKING:
            break
    places = {cell: place for place, cell in enumerate(todo)}
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (list(todo),))
    try:
        # Forking is warned against beside other libraries' threads, but these runs call no such library.
        with warnings.catch_warnings(action="ignore"):
            pool.submit(int)  # the first task starts the workers
        yield from _in_batches(
            todo, lambda cell, seeds: pool.submit(_run_inherited, places[cell], seeds), 2 * workers
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


_inherited: list[Cell] = []  # in a forked worker


def _inherit(cells: list[Cell]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers Ctrl-C
    _inherited[:] = cells


def _run_inherited(place: int, seeds: list[int]) -> Batch:
    return _inherited[place].run(seeds)


def _in_processes(todo: Todo, workers: int) -> Finished:
    """In new processes, since old ones would remember the code and the state of an earlier experiment."""
    from joblib.externals import loky

    pool = loky.ProcessPoolExecutor(workers, initializer=_allow_growth)
    try:
        yield from _remotely(pool, todo, workers, must_travel=False)
    except BrokenProcessPool:
        suspects = [cell for cell in todo if todo[cell]]
        for cell in suspects:
            if len(suspects) > 1:  # try them one at a time, to find which one kills its worker
                yield from _in_processes({cell: todo[cell]}, workers)
            else:
                yield (
                    cell,
                    cell.failed(todo[cell], "Its worker process died, by a crash or for lack of memory."),
                )
                todo[cell].clear()
    finally:
        pool.shutdown(kill_workers=True)


def _allow_growth() -> None:
    """loky would take the import of torch for a memory leak, and restart the worker."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _remotely(pool: Executor, todo: Todo, workers: int, must_travel: bool) -> Finished:
    """Run the cells that a worker runs just as this process would, and leave the others in `todo`."""
    packages: dict[Cell, Package] = {}
    for cell in todo:
        try:
            packages[cell] = pack(cell)
        except Exception as error:
            if must_travel:
                raise ValueError(f"{cell.label} cannot be sent to a worker: {error}") from None
    outline = library_outline()
    checks = {
        cell: pool.submit(_try_out, package, min(todo[cell]), outline)
        for cell, package in packages.items()
        if todo[cell]
    }
    for cell, check in checks.items():
        while not wait([check], _SECONDS_PER_WAIT).done:
            pass
        if must_travel or not isinstance(check.exception(), _CannotUnpackError):
            patched, first, second = check.result()
            # If a run leaves state behind, a sample taken here would change the runs that follow.
            if not patched and (
                cell.is_built_in or (first == second and first == cell.sample(min(todo[cell])))
            ):
                continue
            warnings.warn(
                f"{cell.label} runs on one core, since {patched} is not as it is installed."
                if patched
                else f"{cell.label} does not repeat itself in a worker, given the same seed, so it runs on "
                "one core. It may keep state between runs, or draw from a generator that no seed sets.",
                RuntimeWarning,
                stacklevel=2,
            )
        del packages[cell]
    travelling = {cell: todo[cell] for cell in packages}
    yield from _in_batches(
        travelling, lambda cell, seeds: pool.submit(_run_packed, packages[cell], seeds), 2 * workers
    )


class _CannotUnpackError(ValueError):
    """A worker cannot load a cell."""


def _unpacked(package: Package) -> Cell:
    try:
        return cast(Cell, unpack(package))
    except Exception as error:
        raise _CannotUnpackError(f"A worker cannot load the experiment. {described(error)}") from None


def _run_packed(package: Package, seeds: list[int]) -> Batch:
    cell = _unpacked(package)
    with one_thread():
        return cell.run(seeds)


def _try_out(package: Package, seed: int, outline: dict[str, object]) -> tuple[str | None, object, object]:
    """In a worker: what the caller has patched, if anything, and two samples of a user's code."""
    cell = _unpacked(package)
    if cell.is_built_in:  # only import what a run would
        cell.agent.prepare()
        cell.world.make(seed).close()
        return first_patched(outline), None, None
    first, second = cell.sample(seed), cell.sample(seed)
    return first_patched(outline), first, second


@contextmanager
def _cluster(scheduler: str | Client) -> Iterator[Client]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'A scheduler needs Dask. Install it with: pip install "course-rl[cluster]"'
        ) from None
    with ExitStack() as stack:
        yield (
            scheduler if isinstance(scheduler, Client) else stack.enter_context(Client(scheduler, timeout=10))
        )

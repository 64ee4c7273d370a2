"""Spreading runs over threads, processes or a Dask cluster. Where a run happens never changes its result."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import cloudpickle
import joblib
import torch
from threadpoolctl import ThreadpoolController

from rl_agents.component import Array
from rl_agents.experiments.design import Cell
from rl_agents.experiments.fingerprint import versions
from rl_agents.experiments.trial import Trial

# Starting a process takes seconds, most of them to import torch, so less work than this stays here.
WORTH_PROCESSES = 6.0
_SECONDS_PER_BATCH = 0.1  # short runs travel and are stored together
_PYTHON_SECONDS_PER_RUN, _PYTHON_SECONDS_PER_EVALUATION = 5e-4, 1e-4

Todo = dict[Cell, list[int]]


class Batch(NamedTuple):
    token: str
    records: list[Array]
    errors: dict[int, str]  # by seed
    seconds: float = 0.0


def run_all(todo: Todo, workers: int, scheduler: Any) -> Iterator[Batch]:
    """Every seed of every cell, in batches as they finish."""
    if scheduler is not None:
        with _cluster(scheduler):
            yield from _run(todo, {cell: _packed(cell) for cell in todo}, n_jobs=-1)
        return
    trials: dict[Cell, Any] = {}
    for cell, seeds in todo.items():
        try:
            trials[cell] = Trial(cell)
        except Exception as error:
            yield Batch(cell.token, [], dict.fromkeys(seeds, _described(error)))
    todo = {cell: todo[cell] for cell in trials}
    workers = min(workers, sum(map(len, todo.values())))
    with _one_thread_each():
        way = _best_way(todo, trials) if workers > 1 else "here"
        if way == "processes":
            try:
                packed = {cell: _packed(cell) for cell in todo}
            except ValueError:  # what cannot be sent can still be run
                way = "here"
            else:
                yield from _in_processes(todo, packed, workers)
                return
        try:
            yield from _run(todo, trials, n_jobs=workers if way == "threads" else 1, backend="threading")
        finally:
            for trial in trials.values():
                trial.cancelled.set()


def _best_way(todo: Todo, trials: dict[Cell, Trial]) -> str:
    """Compiled kernels release the GIL, so threads serve where they are most of the work."""
    in_python = in_kernels = 0.0
    for cell, trial in sorted(trials.items(), key=lambda item: not item[1].build.is_sb3):
        runs = len(todo[cell])
        in_python += runs * (
            _PYTHON_SECONDS_PER_RUN + cell.budget.evaluations * _PYTHON_SECONDS_PER_EVALUATION
        )
        with suppress(Exception):  # its runs will report it
            seconds = runs * trial.expected_seconds()
            if trial.is_compiled and trial.build.is_self_contained:
                in_kernels += seconds
            else:
                in_python += seconds
        if in_python > WORTH_PROCESSES:
            return "processes"
    if in_kernels > in_python and all(t.is_compiled and t.build.is_self_contained for t in trials.values()):
        return "threads"
    return "processes" if in_python + in_kernels > WORTH_PROCESSES else "here"


def _in_processes(todo: Todo, packed: dict[Cell, bytes], workers: int) -> Iterator[Batch]:
    left = {cell.token: set(seeds) for cell, seeds in todo.items()}
    try:
        for batch in _run(todo, packed, n_jobs=workers):
            left[batch.token] -= {*batch.errors, *(int(record["seed"][0]) for record in batch.records)}
            yield batch
    except BrokenProcessPool:  # try the cells one at a time, to find which one kills its worker
        for cell in todo:
            seeds = sorted(left[cell.token])
            if len(todo) == 1:
                cause = "Its worker process died, by a crash or for lack of memory."
                yield Batch(cell.token, [], dict.fromkeys(seeds, cause))
            elif seeds:
                yield from _in_processes({cell: seeds}, packed, workers)


def _run(todo: Todo, payloads: dict[Cell, Any], **how: Any) -> Iterator[Batch]:
    sizes = {cell.token: 1 for cell in todo}

    def calls() -> Iterator[Any]:
        # Agents take turns, so that workers compile different kernels and an early stop leaves some of each.
        for _, cells in groupby(todo, key=lambda cell: cell.world):
            turns = deque((cell, 0) for cell in cells)
            while turns:
                cell, first = turns.popleft()
                stop = first + sizes[cell.token]
                yield joblib.delayed(_run_batch)(cell.token, payloads[cell], todo[cell][first:stop])
                if stop < len(todo[cell]):
                    turns.append((cell, stop))

    for batch in joblib.Parallel(return_as="generator_unordered", batch_size=1, **how)(calls()):
        if batch.records:
            done = len(batch.records) + len(batch.errors)
            sizes[batch.token] = max(1, min(int(done * _SECONDS_PER_BATCH / batch.seconds), 4 * done))
        else:
            sizes[batch.token] = 1
        yield batch


def _run_batch(token: str, payload: Trial | bytes, seeds: list[int]) -> Batch:
    began, records, errors = time.perf_counter(), [], {}
    with ExitStack() as stack:
        if isinstance(payload, bytes):
            stack.enter_context(_one_thread_each())
        for seed in seeds:
            try:
                records.append((_unpacked(payload) if isinstance(payload, bytes) else payload).run(seed))
            except (Exception, SystemExit) as error:
                errors[seed] = _described(error)
    return Batch(token, records, errors, max(time.perf_counter() - began, 1e-6))


def _packed(cell: Cell) -> bytes:
    try:
        return cloudpickle.dumps((versions(), cell))
    except Exception as error:
        raise ValueError(
            f"{cell.agent.label} on {cell.world.label} cannot be sent to workers: {error}"
        ) from None


@lru_cache(maxsize=64)
def _unpacked(payload: bytes) -> Trial:
    """Workers unpickle only what this experiment has just sent them."""
    wanted, cell = cloudpickle.loads(payload)
    if other := [
        f"{name} {have}, not {wanted[name]}" for name, have in versions().items() if have != wanted[name]
    ]:
        raise ValueError(f"A worker has other software: {'; '.join(other)}.")
    return Trial(cell)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Runs share the cores among themselves. More threads in one would also change how its sums round."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


_thread_pools = cache(ThreadpoolController)


@contextmanager
def _cluster(scheduler: Any) -> Iterator[None]:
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
        stack.enter_context(joblib.parallel_config(backend="dask", client=client))
        yield


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"

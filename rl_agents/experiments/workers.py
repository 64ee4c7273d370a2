"""Spreading runs over threads, processes or a Dask cluster. Where a run happens never changes its result."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import cloudpickle
import joblib
import numpy as np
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


class CannotTravelError(ValueError):
    """A cell cannot be run by a worker as it would be run here."""


class Batch(NamedTuple):
    token: str
    records: Array
    errors: dict[int, str]  # by seed
    seconds: float = 0.0


def run_all(todo: Todo, workers: int, scheduler: Any) -> Iterator[Batch]:
    """Every seed of every cell, in batches as they finish."""
    trials: dict[Cell, Any] = {}
    for cell, seeds in todo.items():
        try:
            trials[cell] = Trial(cell)
        except Exception as error:
            yield _failed(cell, seeds, _described(error))
    todo = {cell: todo[cell] for cell in trials}
    if scheduler is not None:
        with _cluster(scheduler):
            yield from _run(todo, {cell: _packed(cell) for cell in todo}, n_jobs=-1)
        return
    workers = min(workers, sum(map(len, todo.values())))
    with _one_thread_each():
        way = _best_way(todo, trials) if workers > 1 else "here"
        if way == "processes":
            left = {cell.token: set(seeds) for cell, seeds in todo.items()}
            with suppress(CannotTravelError):  # what cannot be sent can still be run here
                yield from _in_processes({cell: _packed(cell) for cell in todo}, left, workers)
            todo = {cell: sorted(left[cell.token]) for cell in todo if left[cell.token]}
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
        overhead = _PYTHON_SECONDS_PER_RUN + cell.budget.evaluations * _PYTHON_SECONDS_PER_EVALUATION
        in_python += runs * overhead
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


def _in_processes(packed: dict[Cell, bytes], left: dict[str, set[int]], workers: int) -> Iterator[Batch]:
    """`left` holds the seeds that each cell has still to run, and is kept up to date."""
    todo = {cell: sorted(left[cell.token]) for cell in packed if left[cell.token]}
    try:
        for batch in _run(todo, packed, n_jobs=workers):
            left[batch.token] -= {*batch.errors, *batch.records["seed"].tolist()}
            yield batch
    except BrokenProcessPool:  # try the cells one at a time, to find which one kills its worker
        for cell in todo:
            if len(packed) > 1:
                yield from _in_processes({cell: packed[cell]}, left, workers)
            else:
                cause = "Its worker process died, by a crash or for lack of memory."
                yield _failed(cell, left[cell.token], cause)
                left[cell.token] = set()


def _failed(cell: Cell, seeds: Iterable[int], cause: str) -> Batch:
    return Batch(cell.token, np.zeros(0, cell.record_type), dict.fromkeys(seeds, cause))


def _run(todo: Todo, payloads: dict[Cell, Any], **how: Any) -> Iterator[Batch]:
    sizes = {cell.token: 1 for cell in todo}

    def calls() -> Iterator[Any]:
        # Agents take turns, so that workers compile different kernels and an early stop leaves some of each.
        for _, cells in groupby(todo, key=lambda cell: cell.world):
            turns = deque((cell, 0) for cell in cells)
            while turns:
                cell, first = turns.popleft()
                # Batches shrink towards the end, so that the workers finish together.
                stop = first + min(sizes[cell.token], 1 + (len(todo[cell]) - first) // 8)
                yield joblib.delayed(_run_batch)(payloads[cell], todo[cell][first:stop])
                if stop < len(todo[cell]):
                    turns.append((cell, stop))

    for batch in joblib.Parallel(return_as="generator_unordered", batch_size=1, **how)(calls()):
        done = len(batch.records) + len(batch.errors)
        sizes[batch.token] = max(1, min(int(done * _SECONDS_PER_BATCH / batch.seconds), 4 * done))
        yield batch


def _run_batch(payload: Trial | bytes, seeds: list[int]) -> Batch:
    trial = _unpacked(payload) if isinstance(payload, bytes) else payload
    began, records, errors = time.perf_counter(), [], {}
    with _one_thread_each() if isinstance(payload, bytes) else nullcontext():
        for seed in seeds:
            try:
                records.append(trial.run(seed).tobytes())
            except (Exception, SystemExit) as error:
                errors[seed] = _described(error)
    finished = np.frombuffer(b"".join(records), trial.cell.record_type)
    return Batch(trial.cell.token, finished, errors, max(time.perf_counter() - began, 1e-6))


def _packed(cell: Cell) -> bytes:
    try:
        return cloudpickle.dumps((versions(), cell))
    except Exception as error:
        raise CannotTravelError(f"{cell.agent.label} on {cell.world.label} cannot be sent: {error}") from None


@lru_cache(maxsize=64)
def _unpacked(payload: bytes) -> Trial:
    """Workers unpickle only what the experiment that they serve has sent them."""
    try:
        wanted, cell = cloudpickle.loads(payload)
        trial = Trial(cell)
    except Exception as error:
        raise CannotTravelError(f"A worker cannot load the experiment: {_described(error)}") from None
    for name, version in versions().items():
        # Python's patch releases do not change arithmetic.
        if version != wanted[name] and name != "python":
            raise CannotTravelError(
                f"A worker has other software: its {name} is {version}, not {wanted[name]}."
            )
    return trial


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
        if not isinstance(scheduler, Client):
            scheduler = stack.enter_context(Client(scheduler, timeout=10))
        stack.enter_context(joblib.parallel_config(backend="dask", client=scheduler))
        yield


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"

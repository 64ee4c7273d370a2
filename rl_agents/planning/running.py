"""Running the planner's loops: compiled when that pays, and on several threads. Neither changes a result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from rl_envs.support.jit import Kernel, is_compiled

# Work is counted in outcomes. NumPy is through a little of it before compiled code could be looked up.
_WORK_OF_A_CALL, _WORK_BEFORE_BINDING, _WORK_BETWEEN_BINDINGS = 1000, 3000, 50_000
_LEAST_WORK_FOR_A_THREAD = 150_000
_MOST_THREADS = 8


class Runner:
    """A kernel with its first argument fixed. `work` is about how many outcomes one call visits."""

    def __init__(self, kernel: Kernel, problem: Any, work: int, is_small: bool) -> None:
        self._kernel, self.problem, self._work = kernel, problem, work
        self._seconds = 0.0 if is_small else 1e6  # a large model is compiled at once
        self._call: Callable[..., Any] = partial(kernel.function, problem)
        self._work_until_binding = _WORK_BEFORE_BINDING if is_small else 0
        self._is_compiled = False
        self.threads = 1 if is_small else threads_for(work)

    def __call__(self, *args: Any) -> Any:
        if not self._is_compiled:
            self._bind_if_due(args)
        return self._call(*args)

    def over(self, rows: int, *args: Any) -> list[Any]:
        """`kernel(problem, *args, first, last)` over all rows, with a result from each thread."""
        if self.threads == 1:
            return [self(*args, 0, rows)]
        return self.in_parts(rows, [args] * self.threads)

    def in_parts(self, rows: int, arguments: list[tuple[Any, ...]]) -> list[Any]:
        """The same, with arguments of its own for each thread."""
        parts = len(arguments)
        calls = [(*args, rows * n // parts, rows * (n + 1) // parts) for n, args in enumerate(arguments)]
        others = [_pool(os.getpid()).submit(self, *call) for call in calls[1:]]
        return [self(*calls[0]), *(other.result() for other in others)]

    def _bind_if_due(self, args: tuple[Any, ...]) -> None:
        """Ask for compiled code now and then. `Kernel` gives it once NumPy has used enough time."""
        self._work_until_binding -= self._work + _WORK_OF_A_CALL
        if self._work_until_binding <= 0:
            self._call = self._kernel.bind(self.problem, then=args, seconds=self._seconds)
            self._is_compiled = is_compiled(self._call)
            self._work_until_binding = _WORK_BETWEEN_BINDINGS


def threads_for(work: int) -> int:
    if work < 2 * _LEAST_WORK_FOR_A_THREAD:
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    limit = int(asked) if asked.isdecimal() else _cores()
    return max(1, min(work // _LEAST_WORK_FOR_A_THREAD, limit, _MOST_THREADS))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS)

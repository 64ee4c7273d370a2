"""Running the planner's loops: compiled when that pays, and on several threads. Neither changes a result."""

import os
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np

from rl_agents.planning.kernels import FEW, Problem
from rl_envs.support.jit import Kernel, is_compiled

_WORK_OF_A_CALL, _WORK_BETWEEN_BINDINGS = 1000, 50_000  # work is counted in outcomes
_LEAST_WORK_FOR_A_THREAD = 150_000
_MOST_THREADS = 8


class _Binding:
    """What `Kernel.bind` has given for one form of a kernel."""

    interpreted: Callable[..., Any] | None = None
    compiled: Callable[..., Any] | None = None
    work_left = 0  # before it is asked again


# Binding costs as much as ten sweeps of a small model. But a kernel always gets the same types, in contiguous
# arrays, so only the lengths that it unrolls tell its forms apart, and all models can share a binding.
_bindings: defaultdict[tuple[Kernel, int, int], _Binding] = defaultdict(_Binding)


class Runner:
    """`call` is a kernel with its first argument fixed. `work` is about how many outcomes one call visits.

    One that `may_wait` starts in NumPy. Any other is compiled at once.
    """

    def __init__(self, kernel: Kernel, problem: Problem, work: int, may_wait: bool) -> None:
        self._kernel, self.problem, self._work, self._may_wait = kernel, problem, work, may_wait
        self._binding = _bindings[kernel, min(len(problem.actions), FEW + 1), len(problem.outcomes)]
        self.call: Callable[..., Any] = self._call_uncompiled
        self.threads = 1  # NumPy's loops cover all rows
        if self._binding.compiled:
            self._use(self._binding.compiled)

    def over(self, rows: int, *args: Any) -> list[Any]:
        """`kernel(problem, *args, first, last)` over all rows, with a result from each thread."""
        return self.in_parts(rows, [args] * self.threads)

    def in_parts(self, rows: int, arguments: list[tuple[Any, ...]]) -> list[Any]:
        """The same, with arguments of its own for each thread."""
        if (parts := len(arguments)) == 1:
            return [self.call(*arguments[0], 0, rows)]
        calls = [(*args, rows * n // parts, rows * (n + 1) // parts) for n, args in enumerate(arguments)]
        others = [_pool(os.getpid()).submit(self.call, *call) for call in calls[1:]]
        return [self.call(*calls[0]), *(other.result() for other in others)]

    def _call_uncompiled(self, *args: Any) -> Any:
        """Ask for machine code now and then. `Kernel` gives it once NumPy has used enough time."""
        binding, problem = self._binding, self.problem
        binding.work_left -= self._work + _WORK_OF_A_CALL
        call = binding.interpreted
        if call is None or binding.work_left <= 0 or binding.compiled or not self._may_wait:
            seconds = 0.0 if self._may_wait else 1e6
            call = self._kernel.bind(then=(problem, *args), seconds=seconds)
            if is_compiled(call):
                binding.compiled = call
                self._use(call)
                return self.call(*args)
            binding.interpreted, binding.work_left = call, _WORK_BETWEEN_BINDINGS
        if not (len(problem.pair) or problem.is_dense):
            pair = np.arange(problem.reward.size).repeat(problem.offsets[1:] - problem.offsets[:-1])
            self.problem = problem._replace(pair=pair)
        return call(self.problem, *args)

    def _use(self, machine_code: Callable[..., Any]) -> None:
        self.call = partial(machine_code, self.problem.frozen())
        self.threads = 1 if self._may_wait else threads_for(self._work)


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

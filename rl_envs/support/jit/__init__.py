"""Runs plain Python functions through Numba. Every Numba option and trick of the project is in this package.

A `Kernel` wraps a function over numbers, arrays, ranges, generators, named tuples and `Part`s. Nothing that
it calls needs a decorator. It is interpreted until compiling would pay, with the same results.

Our own code is compiled for speed: it cannot allocate, its indices are not checked, and it is kept on disk.
A kernel that reaches anyone else's code is compiled for safety: every index is checked, nothing is kept on
disk, and what cannot be compiled is interpreted after a warning.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rl_envs.support.jit.builds import Build
from rl_envs.support.jit.parts import Part, Variable, freeze
from rl_envs.support.jit.primitives import as_index, dot, vectorised, where
from rl_envs.support.jit.waiting import interruptibly

__all__ = [
    "PATIENCE",
    "Kernel",
    "Part",
    "Variable",
    "as_index",
    "dot",
    "interruptibly",
    "is_compiled",
    "vectorised",
    "where",
]

# Seconds that a kernel is interpreted for before it is compiled: 0 always compiles, inf never does.
PATIENCE = float(os.environ.get("COURSE_RL_COMPILE_AFTER", "2"))
# Shares of that. Machine code on disk pays sooner, and most of all once Numba has been imported.
_TO_LOAD, _TO_LOAD_ANOTHER = 0.1, 0.005
_TO_COMPILE_FOR_LATER = 0.25  # a job that another process has done too will probably be done again
_LOCK = threading.RLock()


class Kernel:
    """A function that is compiled, once for each combination of argument types, when that pays."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._builds: dict[Any, Build] = {}
        self._interpreted_seconds: dict[Any, float] = {}

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def bind(self, *args: Any, then: tuple[Any, ...] = (), seconds: float = 0.0) -> Callable[..., Any]:
        """The function with `args` fixed, to be called with more arguments of the same types as `then`.

        `seconds` is how long the caller expects the job to take if it is interpreted.
        Bind again after a field of a `Part` has been rebound.
        """
        frozen = freeze((*args, *then))
        interpreted = partial(self._interpret, frozen.kinds, *args)
        if not frozen.is_compilable:
            return interpreted
        build = self._builds.get(frozen.kinds)
        if build and not build.is_current():
            build = None
        if not (build and build.is_finished):
            build = self._build_if_it_pays(build, frozen.kinds, (*args, *then), seconds)
        if build is None or build.entry is None:
            return interpreted
        compiled: Any = partial(build.entry, *frozen.values[: len(args)])
        compiled.keeps_alive = args  # compiled code holds only the addresses of generators
        return compiled if build.is_ours else build.guarded(compiled, interpreted, frozen.users_attributes)

    def interpreted(self, *args: Any) -> Callable[..., Any]:
        """As `bind`, but never compiled."""
        return partial(self._interpret, None, *args)

    def _build_if_it_pays(
        self, build: Build | None, kinds: Any, args: tuple[Any, ...], seconds: float
    ) -> Build | None:
        at_stake = self._interpreted_seconds.get(kinds, 0.0) + seconds
        if at_stake < PATIENCE * (_TO_LOAD_ANOTHER if "numba" in sys.modules else _TO_LOAD):
            return None
        with _LOCK:
            build = self._builds[kinds] = build or Build(self.function, kinds)
            build.load()
            if at_stake >= PATIENCE or (at_stake >= PATIENCE * _TO_COMPILE_FOR_LATER and build.is_recurring):
                build.compile(args)
        return build

    def _interpret(self, kinds: Any, *args: Any) -> Any:
        began = time.perf_counter()
        result = self.function(*args)
        took = time.perf_counter() - began
        self._interpreted_seconds[kinds] = self._interpreted_seconds.get(kinds, 0.0) + took
        return result


def is_compiled(bound: Callable[..., Any]) -> bool:
    """Whether what `Kernel.bind` returned is machine code."""
    return getattr(getattr(bound, "func", None), "__func__", None) is not Kernel._interpret

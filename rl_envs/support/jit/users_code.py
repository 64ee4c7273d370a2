"""Compiling a kernel that reaches a user's code: for safety, and with the line to blame if Numba refuses."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaWarning

from rl_envs.support.jit import primitives
from rl_envs.support.jit.compiling import OPTIONS, Program
from rl_envs.support.jit.parts import is_ours
from rl_envs.support.jit.reach import Watch, names_in
from rl_envs.support.jit.rewriting import rewritten


class UsersProgram(Program):
    """A kernel that reaches a user's code. Our own functions check their indices too, as it supplies them."""

    def __init__(self) -> None:
        self.users_watch = Watch()
        self._faults: list[tuple[FunctionType, Exception]] = []
        self._last: FunctionType | None = None
        super().__init__()
        self._stand_ins[primitives.as_index] = np.int64  # so that differences of states can be negative
        allocating: dict[str, Any] = OPTIONS | {"_nrt": True}
        for reduce in (np.max, np.min, np.sum, np.mean, np.argmax, np.argmin):
            self._stand_ins[reduce] = numba.njit(**allocating)(_taking_lists(reduce))

    def compile_or_none(self, function: FunctionType, arguments: tuple[Any, ...]) -> Any:
        """The entry point, or None if Numba refuses."""
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                return self.compile(function, arguments, function.__name__).entry_point
        except Exception as error:
            self._faults.append((self._last or function, error))
            return None

    def fault(self) -> tuple[str, int, str]:
        """The file and line of the user's code that Numba refused, and its reason in a few words."""
        function, error = self._faults[0]
        file, text = function.__code__.co_filename, re.sub(r"\x1b\[\d+m", "", str(error))
        places = re.findall(rf"{re.escape(file)} \((\d+)", f"{getattr(error, 'loc', '')} {text}")
        reason = next((line for line in text.splitlines() if line.strip() and "Failed in" not in line), "")
        return file, int(places[0]) if places else function.__code__.co_firstlineno, reason[:120].strip(" .:")

    def options(self, function: FunctionType) -> dict[str, Any]:
        return OPTIONS | {"boundscheck": True, "_nrt": not _is_our_function(function)}

    def watch_for(self, module: str | None) -> Watch:
        return self.watch if is_ours(module) else self.users_watch

    def code_of(self, function: FunctionType) -> Any:
        return function.__code__ if _is_our_function(function) else rewritten(function)

    def note(self, function: FunctionType, error: Exception | None) -> None:
        if not _is_our_function(function):
            self._last = function
            if error:
                self._faults.append((function, error))

    def _fill(self, function: FunctionType, twin: FunctionType, watch: Watch) -> None:
        if "flat" in names_in(twin.__code__):
            raise numba.TypingError("compiled code would not check the indices of .flat")
        super()._fill(function, twin, watch)

    def global_array(self, array: Any) -> Any:
        return array.view(_ReadInPlace)


class _ReadInPlace(np.ndarray):
    """Numba copies a global array into the machine code, unless it is large. So this one claims to be."""

    nbytes = 2**62  # type: ignore[assignment]


def _is_our_function(function: FunctionType) -> bool:
    return is_ours(function.__globals__.get("__name__"))


def _taking_lists(reduce: Any) -> Callable[[Any], Any]:
    return lambda values: reduce(np.asarray(values))

"""Compiling a kernel with all that it calls.

Numba never sees a function itself, only a twin of it whose globals we have read and are watching.
"""

from __future__ import annotations

import bisect
import enum
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from rl_envs.support.jit import intrinsics, machine_code, primitives, streams
from rl_envs.support.jit.part_types import PartType, super_of, type_of
from rl_envs.support.jit.reach import Watch, names_in
from rl_envs.support.jit.rewriting import SUPER

# Reference counting (`_nrt`) would make a training loop six times slower. Without it, nothing can allocate.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CONSTANTS = (bool, int, float, str, np.number, np.bool_, np.dtype, np.ufunc, enum.Enum, type(None))
_LIBRARIES = "builtins", "math", "numpy", "_operator"  # whose functions Numba has its own forms of


class Program:
    """Twins that are compiled with one set of options, and that call only each other."""

    def __init__(self) -> None:
        self.watch = Watch()
        self._twins: dict[FunctionType, Any] = {}
        self._stand_ins: dict[Any, Any] = {
            primitives.where: intrinsics.where,
            primitives.as_index: np.uint32,
            primitives.dot: intrinsics.dot,
        }
        self._stand_ins[bisect.bisect_right] = self.twin(intrinsics.bisect_right)

    def compile(self, function: FunctionType, arguments: tuple[Any, ...], name: str) -> Any:
        """Numba's result, whose entry point takes frozen arguments and does not check their types."""
        with global_compiler_lock:
            PartType.program = self
            options = self.options(function) | {"_nrt": False, "nogil": True}
            dispatcher, kinds = self._dispatcher(function, name, options), tuple(map(type_of, arguments))
            dispatcher.compile(kinds)
            return dispatcher.overloads[kinds]

    def twin(self, function: Any) -> Any:
        """What compiled code calls in place of `function`."""
        function = getattr(function, "loop", function)
        if function not in self._twins:
            options = self.options(function) | {"forceinline": True, "no_cpython_wrapper": True}
            self._twins[function] = self._dispatcher(function, function.__qualname__, options)
        return self._twins[function]

    def find_in(self, bases: tuple[type, ...], name: str) -> Any:
        """What the first of these classes that has the name holds under it."""
        watch = self.watch_for(bases[0].__module__)
        return next((found for base in bases if (found := watch.read(vars(base).get, name))), None)

    def options(self, function: FunctionType) -> dict[str, Any]:
        """Numba's options for this function."""
        return OPTIONS

    def watch_for(self, module: str | None) -> Watch:
        """What keeps track of the globals that are read from this module."""
        return self.watch

    def code_of(self, function: FunctionType) -> Any:
        """The bytecode to compile."""
        return function.__code__

    def note(self, function: FunctionType, error: Exception | None) -> None:
        """Compiling `function` has ended, with this error if it failed."""

    def stand_in(self, value: Any, watch: Watch) -> Any:
        """What compiled code sees for a global. Whatever might change unseen is made impossible to use."""
        if numba.extending.is_jitted(value):  # a user's own `njit` helper
            value = value.py_func
        for original, stand_in in self._stand_ins.items():
            if value is original:
                return stand_in
        library = str(getattr(value, "__module__", None))
        if isinstance(value, tuple):
            return tuple.__new__(type(value), [self.stand_in(item, watch) for item in value])
        if type(value) is np.ndarray:
            return self.global_array(value)
        # Numba's `np.random` has a generator of its own, which NumPy's seed does not reach.
        if callable(value) and library.partition(".")[0] in _LIBRARIES and "random" not in library:
            return value
        if library in (intrinsics.__name__, streams.__name__):  # Numba knows these already
            return value
        if isinstance(value, type) and issubclass(value, BaseException | tuple | enum.Enum):
            return value
        if isinstance(value, ModuleType | type):
            return _Namespace(
                value, lambda name: self.stand_in(watch.read(getattr, value, name, None), watch)
            )
        if isinstance(value, FunctionType):
            return self.twin(value)
        return value if isinstance(value, _CONSTANTS) else _UNUSABLE

    def global_array(self, array: Any) -> Any:
        """What compiled code sees for an array that is a global."""
        return array

    def _dispatcher(self, function: FunctionType, name: str, options: dict[str, Any]) -> Any:
        program, watch = self, self.watch_for(function.__globals__.get("__name__"))
        watch.read(getattr, function, "__code__")
        scope = {"__name__": machine_code.__name__, SUPER: super_of}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        twin = FunctionType(self.code_of(function), scope, closure=cells)
        twin.__qualname__ = name
        twin.__defaults__ = self.stand_in(watch.read(getattr, function, "__defaults__"), watch)

        class Pipeline(Compiler):
            def compile_extra(self, func: Any) -> Any:
                # Globals are read only now, since functions may name each other in a circle.
                try:
                    program._fill(function, twin, watch)
                    result = super().compile_extra(func)
                except Exception as error:
                    program.note(function, error)
                    raise
                program.note(function, None)
                return result

        return numba.njit(pipeline_class=Pipeline, **options)(twin)

    def _fill(self, function: FunctionType, twin: FunctionType, watch: Watch) -> None:
        for name in names_in(twin.__code__):
            if name in function.__globals__ and name not in twin.__globals__:
                twin.__globals__[name] = self.stand_in(watch.read(function.__globals__.get, name), watch)
        for cell, copy in zip(function.__closure__ or (), twin.__closure__ or (), strict=True):
            copy.cell_contents = self.stand_in(watch.read(getattr, cell, "cell_contents"), watch)


class _Namespace(ModuleType):
    """A module or a class, as compiled code sees it."""

    def __init__(self, stands_for: Any, find: Callable[[str], Any]) -> None:
        super().__init__(stands_for.__name__)
        self.stands_for, self._find = stands_for, find

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.stands_for, name):
            raise AttributeError(name)
        return vars(self).setdefault(name, self._find(name))


_UNUSABLE = object()  # has no Numba type, so a function that uses it is not compiled
_our_program: Program | None = None


def ours(function: FunctionType, arguments: tuple[Any, ...], digest: str) -> Callable[..., Any]:
    """Compile a kernel that is all ours, store it, and give its entry point. Our kernels share twins."""
    global _our_program
    with global_compiler_lock:
        if _our_program is None or not _our_program.watch.is_current():
            _our_program = Program()
        result = _our_program.compile(function, arguments, f"{function.__name__}_{digest}")
        machine_code.store(digest, result)
    return result.entry_point

"""Runs plain Python functions through Numba. Every Numba option and trick of the project is in this file.

A `Kernel` wraps a function over numbers, arrays, generators, named tuples and `Part`s. Nothing that it
calls needs a decorator: the functions and methods that it reaches are found from their bytecode.
A kernel is interpreted until it has used enough time to be worth compiling, with the same results.
Compiled kernels cannot allocate arrays, so callers pass in the space that they need.
"""

from __future__ import annotations

import hashlib
import inspect
import operator
import os
import sys
import threading
import time
from bisect import bisect_right
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from ctypes import c_void_p
from dataclasses import dataclass, fields
from functools import cache, partial, wraps
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, cast

import numpy as np

# Seconds that a kernel is interpreted for before it is compiled: 0 always compiles, inf never does.
PATIENCE = float(os.environ.get("COURSE_RL_COMPILE_AFTER", "1"))
_LOADING_SHARE = 0.1, 0.01  # code on disk is worth loading this much sooner, before and after Numba starts
_LOCK = threading.RLock()

# Reference counting would halve the speed of a training loop. `_nrt` is private, so Numba is pinned.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: Any = {**_OPTIONS, "forceinline": True}
_MOST_UNROLLED = 8
_LAYOUT_FLAGS = 0x401  # NumPy's C_CONTIGUOUS and WRITEABLE
_SCALARS = frozenset((bool, int, float))
_PLAIN_VALUES = (bool, int, float, str, tuple, np.generic)


class Part:
    """Base of dataclasses that a kernel can take, methods and all.

    Compiled code gets a named tuple of the fields, so it can change the arrays but not rebind a field.
    """

    compilable: ClassVar[bool] = True
    Frozen: ClassVar[Any]


def unrolled_range(n: int) -> Any:
    """A sequence whose length is `n`. A short one carries it in its type, so loops over it are unrolled."""
    return (0,) * n if n <= _MOST_UNROLLED else np.zeros(n, np.int8)


def vectorised(with_numpy: Any) -> Callable[[Any], Any]:
    """Marks a loop that `with_numpy` stands in for until it is compiled. They must agree bit for bit."""

    def pair(loop: Any) -> Any:
        with_numpy.loop = loop
        return with_numpy

    return pair


@dataclass
class _Build:
    """One kernel for one combination of types."""

    dispatcher: Any
    is_on_disk: bool
    look_ups: list[Callable[[], Any]]  # of each function and constant that it reaches, by name
    found: list[Any]
    entry: Callable[..., Any] | None = None

    def is_current(self) -> bool:
        """False once one of those names has been rebound, as by running a notebook's cell again."""
        return all(map(operator.is_, map(operator.call, self.look_ups), self.found))


_BUILDS: list[_Build] = []
_TAUGHT: list[Any] = []


class Kernel:
    """A function that is compiled, once for each combination of argument types, when that pays."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._builds: dict[Any, _Build] = {}
        self._interpreted_seconds: dict[Any, float] = {}

    def __call__(self, *args: Any) -> Any:
        return self.bind(*args)()

    def bind(self, *args: Any, then: tuple[Any, ...] = (), seconds: float = 0.0) -> Callable[..., Any]:
        """The function with `args` fixed, to be called with more arguments of the same types as `then`.

        `seconds` is how long the caller expects the job to take if it is interpreted.
        Bind again after a field of a `Part` has been rebound.
        """
        kinds: list[Any] = []
        frozen = _freeze((*args, *then), kinds)
        key = tuple(kinds)
        build = self._builds.get(key)
        if build and not build.is_current():
            self._builds.pop(key, None)
            build = None
        compiled = (build and build.entry) or self._compile_if_it_pays(key, frozen, seconds)
        if compiled is None:
            return partial(self._interpret, key, *args)
        bound: Any = partial(compiled, *frozen[: len(args)])
        bound.keeps_alive = args  # compiled code holds only the addresses of generators
        return bound

    def _compile_if_it_pays(self, key: Any, args: list[Any], seconds: float) -> Callable[..., Any] | None:
        at_stake = self._interpreted_seconds.get(key, 0.0) + seconds
        if at_stake < PATIENCE * _LOADING_SHARE[bool(_BUILDS)] or not all(map(_compilable, key)):
            return None
        import numba

        with _LOCK:
            build = self._builds[key] = self._builds.get(key) or _prepare(self.function, key)
            if build.is_on_disk or at_stake >= PATIENCE:
                _forget_callees_if_edited()
                # The entry point skips Numba's dispatch on types, which `key` has already settled.
                build.entry = interruptibly(partial(build.dispatcher.compile, tuple(map(numba.typeof, args))))
                _BUILDS.append(build)
        return build.entry

    def _interpret(self, key: Any, *args: Any) -> Any:
        began = time.perf_counter()
        result = self.function(*args)
        self._interpreted_seconds[key] = self._interpreted_seconds.get(key, 0.0) + time.perf_counter() - began
        return result


def interruptibly(job: Callable[[], Any]) -> Any:
    """Run a job on another thread, so that this one sees Ctrl-C. LLVM can swallow it, and C delays it."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result()


def is_compiled(bound: Any) -> bool:
    """Whether what `Kernel.bind` returned is machine code."""
    return not inspect.ismethod(bound.func)


def _freeze(values: Iterable[Any], kinds: list[Any]) -> list[Any]:
    """`values` as Numba takes them. Everything that decides their Numba types is appended to `kinds`."""
    frozen = []
    for value in values:
        kind: Any = type(value)
        if kind in _SCALARS:
            kinds.append(kind)
        elif kind is np.ndarray:
            kinds += value.dtype, value.ndim, value.flags.num & _LAYOUT_FLAGS
        elif kind is np.random.Generator:
            kinds.append(_Stream)
            value = _addresses(value)
        else:
            kinds.append(kind)
            if isinstance(value, Part) and value.compilable:
                kind = _frozen_class(kind)
                value = tuple.__new__(kind, _freeze(map(value.__getattribute__, kind._fields), kinds))
            elif isinstance(value, tuple):
                kinds.append(len(value))
                value = tuple.__new__(kind, _freeze(value, kinds))
        frozen.append(value)
    return frozen


def _compilable(kind: Any) -> bool:
    return getattr(kind, "compilable", True)


@cache
def _frozen_class(part: Any) -> Any:
    frozen = cast(Any, namedtuple)(part.__name__, [field.name for field in fields(part)])
    # Numba's disk cache pickles the argument types, and finds this class again by these names.
    frozen.__module__, frozen.__qualname__, frozen.part = part.__module__, f"{part.__qualname__}.Frozen", part
    with _LOCK:  # two threads must agree on one class
        if "Frozen" not in vars(part):
            part.Frozen = frozen
    return part.Frozen


def _prepare(function: Any, kinds: tuple[Any, ...]) -> _Build:
    import numba

    _teach_basics()
    function = getattr(function, "loop", function)
    classes = [
        kind for kind in dict.fromkeys(kinds) if isinstance(kind, type) and issubclass(kind, tuple | Part)
    ]
    # Numba's own check for stale code looks only at the file of the outermost function. So the cache
    # entry is named after everything that the function can reach, and an edit anywhere gives a new name.
    digest = hashlib.sha256(Path(__file__).read_bytes())
    definition, look_ups = _register_reachable(function, classes)
    digest.update(repr((kinds, vars(numba.config)["BOUNDSCHECK"], definition)).encode())
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:20]}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(twin)
    if all(map(_can_be_found_again, classes)):
        with suppress(RuntimeError):  # raised when there is no folder that we may write to
            dispatcher.enable_caching()
    folder = dispatcher.stats.cache_path
    is_on_disk = folder is not None and any(Path(folder).glob(f"*{twin.__qualname__}*.nbc"))
    return _Build(dispatcher, is_on_disk, look_ups, [look_up() for look_up in look_ups])


def _forget_callees_if_edited() -> None:
    """Numba keeps each callee's machine code, with whatever that called at the time built in."""
    from numba.core.registry import cpu_target

    if not all(build.is_current() for build in _BUILDS):
        _BUILDS.clear()
        cpu_target.typing_context.refresh()
        for function in _TAUGHT:
            for template in cpu_target.typing_context.resolve_value_type(function).templates:
                template._impl_cache.clear()
                template._compiled_overloads.clear()


def _can_be_found_again(kind: type) -> bool:
    return (
        kind.__module__ != "__main__"
        and getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    )


def _register_reachable(root: Any, classes: list[Any]) -> tuple[list[Any], list[Any]]:
    """Tell Numba of each function and method that `root` can call.

    Returns all that defines them, and a way to look each one up again.
    """
    definition: list[Any] = [getattr(kind, "Frozen", kind)._fields for kind in classes if kind is not tuple]
    waiting, seen, look_ups = [root], {root}, []
    while waiting:
        function = waiting.pop()
        names = names_in(function.__code__)
        scope = function.__globals__
        modules = [scope[name] for name in names if isinstance(scope.get(name), ModuleType)]
        scopes = [scope, *(vars(module) for module in modules if module.__name__ not in ("numpy", "math"))]
        named = [partial(scope.get, name) for scope in scopes for name in names if name in scope]
        for name in names:
            for kind in classes:
                if issubclass(kind, Part) and isinstance(getattr(kind, name, None), FunctionType):
                    _teach_method(name)
                    named.append(partial(getattr, kind, name))
        look_ups += named
        reached = [*(cell.cell_contents for cell in function.__closure__ or ()), *map(operator.call, named)]
        reached = [getattr(value, "py_func", value) for value in reached]  # a user's own `njit` helper
        for code in _nested_code(function.__code__):
            constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
            definition.append((code.co_qualname, code.co_code, code.co_names, constants))
        definition.append(function.__defaults__)
        for value in reached:
            if isinstance(value, FunctionType) and value not in seen:
                waiting.append(getattr(value, "loop", value))
                _teach_function(value, waiting[-1])
                seen.add(value)
            elif isinstance(value, _PLAIN_VALUES):
                definition.append(value)
            elif isinstance(value, np.ndarray):
                definition.append(value.tobytes())
            elif isinstance(value, type):
                definition.append(getattr(value, "_fields", None))
    return definition, look_ups


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that a function, or any function inside it, mentions."""
    return sorted({name for inner in _nested_code(code) for name in inner.co_names})


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


@cache
def _teach_function(function: Any, implementation: Any) -> None:
    from numba.extending import overload

    choose = wraps(implementation)(lambda *args, **keywords: implementation)
    overload(function, jit_options=_INLINED, strict=False)(choose)
    _TAUGHT.append(function)


@cache
def _teach_method(name: str) -> None:
    """Make `part.name(...)` a direct call of the function that the part's class has under that name."""
    from numba import types
    from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
    from numba.extending import infer_getattr, lower_builtin

    def method_of(receiver: Any) -> Any:
        return getattr(getattr(receiver.instance_class, "part", None), name, None)

    class Call(AbstractTemplate):
        key = (Part, name)

        def generic(self, args: Any, keywords: Any) -> Any:
            receiver = self.this  # type: ignore[attr-defined]
            method = self.context.resolve_value_type(method_of(receiver))
            arguments = (receiver, *map(types.unliteral, args))
            return method.get_call_type(self.context, arguments, keywords).as_method()

    @infer_getattr
    class Lookup(AttributeTemplate):
        key = types.BaseNamedTuple

        def generic_resolve(self, receiver: Any, attribute: str) -> Any:  # type: ignore[override]
            return types.BoundFunction(Call, receiver) if attribute == name and method_of(receiver) else None

    @lower_builtin((Part, name), types.BaseNamedTuple, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        method = context.typing_context.resolve_value_type(method_of(signature.args[0]))
        own_signature = method.get_call_type(context.typing_context, signature.args, {})
        return context.get_function(method, own_signature)(builder, args)


@dataclass
class _Stream(Part):
    """A NumPy generator as its addresses. Numba's own conversion is slow, and leaks without `_nrt`."""

    state_address: int
    fnptr_next_double: int
    fnptr_next_uint64: int
    fnptr_next_uint32: int

    def random(self) -> float:
        return _as_generator(self).random()

    def standard_normal(self) -> float:
        return _as_generator(self).standard_normal()

    def standard_gamma(self, shape: float) -> float:
        return _as_generator(self).standard_gamma(shape)


def _addresses(rng: np.random.Generator) -> Any:
    bits = rng.bit_generator.ctypes
    functions = (bits.next_double, bits.next_uint64, bits.next_uint32)
    return _frozen_class(_Stream)(bits.state_address, *(c_void_p.from_buffer(f).value for f in functions))


_as_generator: Any = None  # an intrinsic, which cannot be made until Numba is imported


@cache
def _teach_basics() -> None:
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic

    def as_generator(typing_context: Any, stream: Any) -> Any:
        kind = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))(
                context, builder
            )
            for field, address in zip(stream.fields, cgutils.unpack_tuple(builder, args[0]), strict=True):
                setattr(bits, field, address)
            bits.state = bits.state_address
            generator = cgutils.create_struct_proxy(kind)(context, builder)
            generator.bit_generator = bits._getvalue()
            return generator._getvalue()

        return kind(stream), build

    globals()["_as_generator"] = intrinsic(as_generator)
    _teach_function(bisect_right, _bisect_right)


def _bisect_right(values: Any, x: float, low: int, high: int) -> Any:
    first, last = np.int64(low), np.int64(high)
    while last - first > _MOST_UNROLLED:
        middle = (first + last) >> 1
        if values[middle] <= x:
            first = middle + 1
        else:
            last = middle
    # Counting has no branch that depends on `x`, so the processor has nothing to mispredict.
    found = first
    while first < last:
        found += values[np.uint64(first)] <= x
        first += 1
    return np.uint32(found)

"""Python objects as compiled code takes them: nested tuples of numbers and arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from ctypes import c_void_p
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import FunctionType, NoneType
from typing import Any, ClassVar, NamedTuple

import numpy as np

LONGEST_UNROLLED = 8  # a range up to this long has its length in its type, so loops over it are unrolled
_OUR_PACKAGES = "rl_envs", "rl_agents"
_SCALARS = frozenset((bool, int, float))

LookUp = Callable[[], Any]  # reads a global or an attribute again


class Part:
    """Base of dataclasses that a kernel can take, methods and all.

    Compiled code can change the arrays and the `Variable`s, but cannot rebind any other field.
    A class that sets `compilable` to False is always interpreted.
    """

    compilable: ClassVar[bool] = True


class Variable:
    """An attribute of a `Part` that holds a number which compiled code can change: an array of one."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, part: Part | None, owner: type | None = None) -> Any:
        return self if part is None else vars(part)[self.name].item()

    def __set__(self, part: Part, value: float) -> None:
        vars(part)[self.name][0] = value


class Frozen(NamedTuple):
    """A kernel's arguments, ready for compiled code."""

    values: list[Any]
    kinds: tuple[Any, ...]  # all that decides their Numba types
    is_compilable: bool
    users_attributes: list[LookUp]  # look-ups of what was read from objects of a user's classes


def is_ours(module: str | None) -> bool:
    """Whether the module of that name belongs to this project."""
    return str(module).partition(".")[0] in _OUR_PACKAGES


def freeze(arguments: Iterable[Any]) -> Frozen:
    """The arguments as they are now. Arrays are shared, and numbers are copied."""
    freezer = _Freezer()
    try:
        values = freezer.freeze(arguments)
    except RecursionError:  # a user's objects that refer to each other
        return Frozen([], (), False, [])
    return Frozen(values, tuple(freezer.kinds), freezer.is_compilable, freezer.users_attributes)


def attributes_of(part: Part) -> dict[str, Any]:
    """What compiled code can read: the fields of our classes, and all the plain data of a user's."""
    kind: type = type(part)
    own = vars(part)
    if is_ours(kind.__module__):
        return {name: own[name] if name in own else getattr(part, name) for name in _field_names(kind)}
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__[:-1]):
        found.update(vars(base))
    found.update({name: value for name, value in own.items() if not isinstance(found.get(name), property)})
    return {name: value for name, value in found.items() if not name.startswith("__") and _is_data(value)}


class _Freezer:
    def __init__(self) -> None:
        self.kinds: list[Any] = []
        self.is_compilable = True
        self.users_attributes: list[LookUp] = []

    def freeze(self, values: Iterable[Any]) -> list[Any]:
        frozen, kinds = [], self.kinds
        for value in values:
            if type(value) is memoryview:
                value = np.asarray(value)
            kind = type(value)
            kinds.append(kind)
            if kind in _SCALARS:
                pass
            elif isinstance(value, np.ndarray):
                flags = value.flags
                layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "strided"
                kinds += value.dtype, value.ndim, layout, flags.writeable
            elif kind is range:
                self.is_compilable &= value == range(len(value))
                value = len(value)
                kinds.append(min(value, LONGEST_UNROLLED + 1))
            elif kind is np.random.Generator:
                value = [_addresses(value)]
            elif isinstance(value, Part):
                value = [self._freeze_part(value)]  # compiled code adds its own form to the list
            elif isinstance(value, tuple):
                kinds.append(len(value))
                value = tuple(self.freeze(value))
            frozen.append(value)
        return frozen

    def _freeze_part(self, part: Part) -> tuple[Any, ...]:
        kind: type = type(part)
        # A method that was replaced on one object is not the class's, which is what gets compiled.
        if not part.compilable or not _method_names(kind).isdisjoint(vars(part)):
            self.is_compilable = False
            return ()
        attributes = attributes_of(part)
        if not is_ours(kind.__module__):
            self.kinds += attributes
            self.users_attributes += [
                partial(getattr, part, name, None)
                for name in attributes
                if not isinstance(getattr(kind, name, None), Variable)
            ]
        return tuple(self.freeze(attributes.values()))


def _is_data(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_data, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype.kind in "biuf"
    if type(value) is int:
        return abs(value) < 2**63
    is_plain = type(value) in (NoneType, bool, float, range, memoryview, np.random.Generator)
    return is_plain or isinstance(value, Part)


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()


@cache
def _method_names(kind: type) -> frozenset[str]:
    return frozenset(
        name for name in dir(kind) if isinstance(inspect.getattr_static(kind, name, None), FunctionType)
    )


def _addresses(rng: np.random.Generator) -> tuple[Any, ...]:
    """The fields of `streams.Stream`. Numba's own conversion of a generator is slow, and would leak."""
    bits = rng.bit_generator.ctypes
    functions = (bits.next_double, bits.next_uint64, bits.next_uint32)
    return bits.state_address, *(c_void_p.from_buffer(function).value for function in functions)

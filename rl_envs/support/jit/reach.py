"""Everything that a kernel can reach, found without Numba: whether it is all ours, and a digest of it."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from rl_envs.support.jit.parts import LookUp, Part, is_ours

_PLAIN_VALUES = (bool, int, float, str, tuple, np.generic)


class Watch:
    """Values that were read by name and built into machine code. It is stale once one has been rebound."""

    def __init__(self, look_ups: Iterable[LookUp] = ()) -> None:
        self.look_ups = list(look_ups)
        self.found = [look_up() for look_up in self.look_ups]

    def read(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(*args)`, which is watched from now on."""
        if (value := function(*args)) is not function(*args):
            return object()  # it is made anew each time, as a class method is, and so cannot be built in
        self.look_ups.append(partial(function, *args))
        self.found.append(value)
        return value

    def is_current(self) -> bool:
        """False once a name has been rebound, as by running a notebook's cell again."""
        return all(map(operator.is_, map(operator.call, self.look_ups), self.found))


def digest_of(root: Any, kinds: tuple[Any, ...], watch: Watch) -> str | None:
    """A name for `root` and all that it can call, which any edit changes. None if some of it is not ours.

    Methods are matched by name, so this may take in more than is ever called, but never less.
    """
    classes = [kind for kind in dict.fromkeys(kinds) if isinstance(kind, type)]
    parts = [kind for kind in classes if issubclass(kind, Part)]
    if not all(is_ours(kind.__module__) for kind in parts):
        return None
    definition: list[Any] = [kinds, *map(_fields_of, classes)]
    functions = [root]
    for function in functions:  # which grows as more are found
        if not is_ours(function.__globals__.get("__name__")):
            return None
        for code in nested_code(watch.read(getattr, function, "__code__")):
            constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            definition.append((code.co_qualname, code.co_code, code.co_names, constants))
        definition.append(function.__defaults__)
        for name, value in _named_by(function, parts, watch):
            value = value.fget if isinstance(value, property) else getattr(value, "py_func", value)
            if isinstance(value, FunctionType):
                if (value := getattr(value, "loop", value)) not in functions:
                    functions.append(value)
                definition.append((name, functions.index(value)))
            elif isinstance(value, _PLAIN_VALUES):
                definition.append((name, value))
            elif isinstance(value, np.ndarray):
                definition.append((name, value.shape, value.tobytes()))
            else:
                definition.append((name, getattr(value, "__name__", None), _fields_of(value)))
    return hashlib.sha256(repr(definition).encode()).hexdigest()[:24]


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that a function, or any function inside it, mentions."""
    return sorted({name for inner in nested_code(code) for name in inner.co_names})


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of every function and class inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _named_by(function: FunctionType, parts: list[type], watch: Watch) -> Iterator[tuple[str, Any]]:
    """What each name in a function may stand for: a global, an attribute of one, or a part's method."""
    names, scope = names_in(function.__code__), function.__globals__
    for cell in function.__closure__ or ():
        yield "", watch.read(getattr, cell, "cell_contents")
    owners: list[Any] = [*parts]
    for name in filter(scope.__contains__, names):
        yield name, (value := watch.read(scope.get, name))
        is_our_module = isinstance(value, ModuleType) and is_ours(value.__name__)
        if is_our_module or (isinstance(value, type) and issubclass(value, Part)):
            owners.append(value)
    for owner in owners:
        for name in names:
            if isinstance(getattr(owner, name, None), (FunctionType, property, *_PLAIN_VALUES)):
                yield name, watch.read(getattr, owner, name, None)


def _fields_of(kind: Any) -> list[str]:
    return [*getattr(kind, "_fields", ()), *getattr(kind, "__dataclass_fields__", ())]

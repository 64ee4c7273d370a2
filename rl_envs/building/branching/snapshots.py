"""Freezing Python objects into trees, and thawing trees into fresh objects."""

from __future__ import annotations

import copy
import copyreg
import io
import logging
import pickle
import random
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rl_envs.building.branching.trees import Shared, Tree, Varying
from rl_envs.building.branching.uniform import Uniform
from rl_envs.building.branching.unknown import Place, Unknown, UnknownText, Uses

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

_ATOMS = {int, float, bool, str, bytes, complex, type(None), range, frozenset}
_ATOMS |= {kind for kind in np.sctypeDict.values() if issubclass(kind, np.number | np.bool_)}
_NEVER_COPIED = (type, Enum, ModuleType, logging.Logger, memoryview, np.ufunc, np.dtype)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_NO_ALIAS = frozenset([None])
_UNKNOWN = Varying()


@dataclass(frozen=True)
class _Code:
    """The part of a function that its copies share."""

    code: CodeType
    names: dict[str, Any] = field(compare=False)  # its module's


class Snapshots:
    """Turns objects into trees and back."""

    def __init__(self, uses: Uses) -> None:
        self.uses = uses
        self.shared: dict[int, Shared] = {}  # by id
        self.on_generator: Callable[[Any], Any] = lambda generator: generator
        self.keeps: Callable[[Any], bool] = lambda ordinary_object: False  # uncopied, if this says so
        self.met: dict[int, tuple[Place, Tree, Any]] = {}  # by id: what the latest `freeze` went through
        self._owners: dict[int, Any] = {}  # the arrays among those, by the id of what holds their memory
        self.uncopied: set[Place] = set()
        self._latest: Tree = None  # the tree that was last thawed
        self._attributes: list[dict[str, Any]] = []  # what it was thawed into
        self._made: dict[Place, Any] = {}  # the mutable objects in those
        self.ordinary: set[type] = set()  # classes whose objects hold nothing but their attributes

    def share(self, value: Any, standing_in: Any = None) -> Shared:
        """From now on `value` is not copied. Copies of what holds it get `standing_in`, if that is given."""
        shared = self.shared.get(id(standing_in)) or Shared(value if standing_in is None else standing_in)
        self.shared[id(value)] = self.shared[id(shared.value)] = shared
        self.shared[-id(value)] = Shared(value)  # keeps it alive, so that its id is not used again
        return shared

    def freeze(self, value: Any) -> Tree:
        """The tree of a value, as it is now."""
        self.met, self._owners = {}, {}
        return self._freeze(value, ())

    def freeze_attributes(self, objects: Sequence[object]) -> Tree:
        """One tree of the attributes of several objects. A place begins with an object's index."""
        self.met, self._owners, trees = {}, {}, []
        for index, parts in enumerate(map(vars, objects)):
            children = self._children(parts, parts.values(), (index,))
            trees.append((object, (None, tuple(parts)), children, _NO_ALIAS))
        return tuple, None, tuple(trees), _NO_ALIAS

    def thaw_attributes(self, tree: Tree) -> list[dict[str, Any]]:
        """Fresh attributes for each of those objects, with an `Unknown` wherever the tree is `Varying`."""
        if tree is self._latest and not self._made:  # nothing in them can have been changed in place
            return list(map(dict.copy, self._attributes))
        self._latest, self._made = tree, {}
        self._attributes = [
            dict(zip(names, self._values(names, children, (index,)), strict=True))
            for index, (_, (_, names), children, _) in enumerate(tree[2])
        ]
        return list(map(dict.copy, self._attributes))

    def _freeze(self, value: Any, place: Place) -> Tree:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if id(value) in self.shared:
            return self.shared[id(value)]
        if kind is Unknown or kind is UnknownText or kind is Uniform:
            return _UNKNOWN
        if isinstance(value, tuple):
            return kind, None, self._children(range(len(value)), value, place), _NO_ALIAS
        if id(value) in self.met:
            first, tree, _ = self.met[id(value)]
            return (*tree[:3], frozenset([first])) if type(tree) is tuple else tree
        self.met[id(value)] = place, (kind, None, (), None), value  # for a cycle that comes back here
        tree = self._taken_apart(value, place)
        self.met[id(value)] = place, tree, value
        return tree

    def _taken_apart(self, value: Any, place: Place) -> Tree:
        kind = type(value)
        if kind in self.ordinary:
            if self.keeps(value):
                return self.share(value)
            parts = vars(value)
            return kind, (None, tuple(parts)), self._children(parts, parts.values(), place), _NO_ALIAS
        if kind is list:
            return kind, None, self._children(range(len(value)), value, place), _NO_ALIAS
        if kind is dict:
            return kind, tuple(value), self._children(value, value.values(), place), _NO_ALIAS
        if kind is set:
            return kind, frozenset(value), (), _NO_ALIAS
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._array(value, place)
        if isinstance(value, _GENERATORS):
            return self.share(value, self.on_generator(value))
        if isinstance(value, _NEVER_COPIED + _LOCKS) or _is_immutable(value):
            return self.share(value)
        try:
            shape, parts = _parts(value)
        except Exception:  # an open file, a window or a running iterator, which a step had better not need
            self.uncopied.add(place)
            return _UNKNOWN
        if shape is None:
            self.ordinary.add(kind)
            return self._taken_apart(value, place)
        return kind, (shape, tuple(parts)), self._children(parts, parts.values(), place), _NO_ALIAS

    def _array(self, array: Any, place: Place) -> Tree:
        """A view of an array that has been met is kept as a view, so that a write to one shows in both."""
        base = array if array.base is None else array.base
        is_constant = id(base) in self.shared and type(base) is np.ndarray and base.flags.c_contiguous
        owner = base if is_constant else self._owners.get(id(base))
        if owner is not None and array.size:
            layout = array.shape, array.dtype, _address(array) - _address(owner), array.strides
            return memoryview, (layout, ("base",)), (self._freeze(owner, (*place, "base")),), _NO_ALIAS
        if array.flags.c_contiguous and array.nbytes == getattr(base, "nbytes", None):
            self._owners[id(base)] = array
        return np.ndarray, (array.dtype, array.shape, array.tobytes()), (), _NO_ALIAS

    def _children(self, keys: Any, values: Any, place: Place) -> tuple[Tree, ...]:
        if _ATOMS.issuperset(map(type, values)):
            return tuple(values)
        shared = self.shared
        return tuple(
            [
                value
                if type(value) in _ATOMS
                else shared.get(id(value)) or self._freeze(value, (*place, key))
                for key, value in zip(keys, values, strict=True)
            ]
        )

    def _thaw(self, tree: Tree, place: Place) -> Any:
        if type(tree) is not tuple:
            return tree.value if type(tree) is Shared else Unknown(place, self.uses)
        kind, shape, children, aliases = tree
        if aliases is not _NO_ALIAS and len(aliases) == 1 and (first := min(aliases)) in self._made:
            return self._made[first]
        made: Any
        if kind is dict:
            made = self._made[place] = {}
            made.update(zip(shape, self._values(shape, children, place), strict=True))
        elif kind is list:
            made = self._made[place] = []
            made += self._values(range(len(children)), children, place)
        elif kind is set:
            made = self._made[place] = set(shape)
        elif kind is np.ndarray and not children:
            made = self._made[place] = np.frombuffer(shape[2], shape[0]).reshape(shape[1]).copy()
        elif issubclass(kind, tuple):
            made = tuple.__new__(kind, self._values(range(len(children)), children, place))
        elif shape is None:  # a cycle, through a value that has become unknown
            made = Unknown(place, self.uses)
        elif shape[0] is None:  # an ordinary object: made first, as its attributes may lead back to it
            made = self._made[place] = object.__new__(kind)
            pairs = zip(shape[1], self._values(shape[1], children, place), strict=True)
            vars(made).update(pairs)
        else:
            parts = dict(zip(shape[1], self._values(shape[1], children, place), strict=True))
            made = self._made[place] = _put_together(kind, shape[0], parts)
        return made

    def _values(self, keys: Any, children: tuple[Tree, ...], place: Place) -> Sequence[Any]:
        if _ATOMS.issuperset(map(type, children)):
            return children
        pairs = zip(keys, children, strict=True)
        return [child if type(child) in _ATOMS else self._thaw(child, (*place, key)) for key, child in pairs]


def _address(array: Any) -> int:
    return array.__array_interface__["data"][0]


def _is_immutable(value: Any) -> bool:
    """Whether it is a bare marker, one of our own MDPs or grids, or a function that holds on to no object."""
    if type(value) is object:
        return True
    if isinstance(value, FunctionType):
        return value.__closure__ is None
    if isinstance(value, BuiltinFunctionType):
        return isinstance(value.__self__, ModuleType | type | None)
    return type(value).__module__ in ("rl_envs.mdp", "rl_envs.grid", "rl_envs.grid.tiles")


def _parts(value: Any) -> tuple[Any, dict[Any, Any]]:
    """What `_put_together` needs: something fixed, which is None for an ordinary object, and the parts."""
    kind = type(value)
    if kind is FunctionType:
        parts = {"cells": value.__closure__, "defaults": value.__defaults__, "keywords": value.__kwdefaults__}
        return _Code(value.__code__, value.__globals__), parts
    if kind is CellType:
        return kind, {"cell_contents": value.cell_contents}
    if kind in (MethodType, BuiltinFunctionType):
        return getattr(value, "__func__", value.__name__), {"__self__": value.__self__}
    if kind is partial:
        return kind, {"func": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, io.IOBase):
        raise pickle.PicklingError
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    if kind.__new__ is object.__new__ and hasattr(value, "__dict__") and not has_slots:
        return None, vars(value)
    reducer = copyreg.dispatch_table.get(kind)
    make, arguments, state, items, pairs = (
        *(reducer(value) if reducer else value.__reduce_ex__(4)),
        *[None] * 3,
    )[:5]
    return make, {
        "arguments": arguments,
        "state": state,
        "items": list(items or ()),
        "pairs": list(pairs or ()),
    }


def _put_together(kind: type, fixed: Any, parts: dict[Any, Any]) -> Any:
    if kind is FunctionType:
        function = FunctionType(fixed.code, fixed.names, None, parts["defaults"], parts["cells"])
        function.__kwdefaults__ = parts["keywords"]
        return function
    if kind is CellType:
        return CellType(parts["cell_contents"])
    if kind is MethodType:
        return MethodType(fixed, parts["__self__"])
    if kind is BuiltinFunctionType:
        return getattr(parts["__self__"], fixed)
    if unknown := [part for part in parts.values() if type(part) is Unknown]:
        return unknown[0]
    if kind is memoryview:  # stands for a view of an array
        shape, dtype, offset, strides = fixed
        return np.ndarray(shape, dtype, parts["base"], offset, strides)
    if kind is partial:
        return partial(parts["func"], *parts["args"], **parts["keywords"])
    return copy._reconstruct(None, None, fixed, *parts.values())  # type: ignore[attr-defined]

"""Freezing Python objects into trees, and thawing trees into fresh objects."""

from __future__ import annotations

import copy
import copyreg
import logging
import pickle
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rl_envs.building.branching.contents import Namespace
from rl_envs.building.branching.randomness import GENERATORS
from rl_envs.building.branching.trees import Shared, Tree, Varying
from rl_envs.building.branching.uniform import Uniform
from rl_envs.building.branching.unknown import Condition, Place, Unknown, Uses
from rl_envs.building.branching.users_code import module_of

ATOMS = {int, float, bool, str, bytes, complex, type(None), range, frozenset}
ATOMS |= {kind for kind in np.sctypeDict.values() if issubclass(kind, np.number | np.bool_ | np.character)}
STAND_INS = {Unknown, Condition, Uniform}
LOCKS = (type(threading.Lock()), type(threading.RLock()))
_NEVER_COPIED = (type, Enum, ModuleType, logging.Logger, memoryview, np.ufunc, np.dtype)
_WEAK: tuple[type, ...] = (weakref.ref, *weakref.ProxyTypes)
_NO_ALIAS = frozenset([None])
_UNKNOWN = Varying()


@dataclass(frozen=True)
class _Code:
    """The part of a function that its copies share."""

    code: CodeType
    names: dict[str, Any] = field(compare=False)  # its module's


class _Pickled:
    """Stands for the type of a dict or a set whose keys are copied too."""


class Snapshots:
    """Turns objects into trees and back."""

    def __init__(self, uses: Uses) -> None:
        self.uses = uses
        self.shared: dict[int, Shared] = {}  # by id
        self.on_generator: Callable[[Any], Any] = lambda generator: generator
        self.keeps: Callable[[Any], bool] = lambda value: False  # uncopied, if this says so
        self._met: dict[int, tuple[Place, Tree, Any]] = {}  # by id: what the latest `save` went through
        self._arrays: dict[
            int, list[Any]
        ] = {}  # the arrays among those, by the id of what holds their memory
        self._viewed: set[int] = set()  # the ids that have several of them
        self.uncopied: set[Place] = set()
        self._latest: Tree = None  # the tree that was last thawed
        self._attributes: list[tuple[Namespace, dict[str, Any]]] = []  # what it was thawed into
        self._made: dict[Place, Any] = {}  # the mutable objects in those
        self._ordinary: set[type] = set()  # classes whose objects hold nothing but their attributes

    def share(self, value: Any, standing_in: Any = None) -> Shared:
        """From now on `value` is not copied. Copies of what holds it get `standing_in`, if that is given."""
        used = value if standing_in is None else standing_in
        is_new = used is value and not (self.keeps(value) or issubclass(type(value), Enum))
        shared = self.shared.get(id(standing_in)) or Shared(used, is_new)
        self.shared[id(value)] = self.shared[id(shared.value)] = shared
        self.shared[-id(value)] = Shared(value)  # keeps it alive, so that its id is not used again
        return shared

    def save(self, namespaces: Sequence[Namespace]) -> Tree:
        """One tree of the values in several namespaces. A place begins with its namespace."""
        self._viewed = set()
        while True:
            self._met, self._arrays, trees = {}, {}, []
            for namespace in namespaces:
                parts = namespace.read()
                children = self._children(parts, parts.values(), (namespace,))
                trees.append((object, (None, tuple(parts)), children, _NO_ALIAS))
            if not self._arrays or not (viewed := {key for key, its in self._arrays.items() if len(its) > 1}):
                return dict, namespaces, tuple(trees), _NO_ALIAS
            self._viewed |= viewed

    def restore(self, tree: Tree) -> None:
        """Give the namespaces fresh values, with an `Unknown` wherever the tree is `Varying`."""
        if tree is not self._latest or self._made:  # or else nothing in them can have been changed in place
            self._latest, self._made = tree, {}
            self._attributes = [
                (namespace, dict(zip(names, self._values(names, children, (namespace,)), strict=True)))
                for namespace, (_, (_, names), children, _) in zip(tree[1], tree[2], strict=True)
            ]
        for namespace, values in self._attributes:
            namespace.write(values)

    def freeze_parts(self, value: Any) -> Tree:
        """The tree of one object, even if it is kept."""
        self._met, self._arrays, self._viewed = {}, {}, set()
        return self._taken_apart(value, ())

    def _freeze(self, value: Any, place: Place) -> Tree:
        kind = type(value)
        if kind in ATOMS:
            return value
        if id(value) in self.shared:
            return self.shared[id(value)]
        if kind is Condition:
            value.is_stored = True
            return _UNKNOWN if value.truth is None else value.truth
        if kind in STAND_INS:
            return _UNKNOWN
        if self.keeps(value):
            return self.share(value)
        if issubclass(kind, tuple):
            return kind, None, self._children(range(len(value)), value, place), _NO_ALIAS
        if id(value) in self._met:
            first, tree, _ = self._met[id(value)]
            return (*tree[:3], frozenset([first])) if type(tree) is tuple else tree
        self._met[id(value)] = place, (kind, None, (), None), value  # for a cycle that comes back here
        tree = self._taken_apart(value, place)
        self._met[id(value)] = place, tree, value
        return tree

    def _taken_apart(self, value: Any, place: Place) -> Tree:
        kind = type(value)
        if kind in self._ordinary:
            parts = vars(value)
            return kind, (None, tuple(parts)), self._children(parts, parts.values(), place), _NO_ALIAS
        if kind is list:
            return kind, None, self._children(range(len(value)), value, place), _NO_ALIAS
        if kind is dict and self._are_values(value):
            return kind, tuple(value), self._children(value, value.values(), place), _NO_ALIAS
        if kind is set and self._are_values(value):
            return kind, frozenset(value), (), _NO_ALIAS
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._array(value, place)
        if issubclass(kind, GENERATORS):
            return self.share(value, self.on_generator(value))
        if is_never_copied(value):
            return self.share(value)
        try:
            shape, parts = _parts(value)
        except Exception:  # an open file, a window or a running iterator, which a step had better not need
            self.uncopied.add(place)
            return _UNKNOWN
        if shape is None:
            self._ordinary.add(kind)
            return self._taken_apart(value, place)
        kind = _Pickled if kind in (dict, set) else kind
        return kind, (shape, tuple(parts)), self._children(parts, parts.values(), place), _NO_ALIAS

    def _are_values(self, keys: Any) -> bool:
        """Whether a copy of each key would be equal to it, if there has to be one."""
        return ATOMS.issuperset(map(type, keys)) or all(
            type(key).__hash__ is not object.__hash__ or self.keeps(key) for key in keys
        )

    def _array(self, array: Any, place: Place) -> Tree:
        """Arrays that share their memory are kept as views, so that a write to one shows in the others."""
        base = array.base if type(array.base) is np.ndarray else array
        if id(base) not in self._viewed and not self.keeps(base):
            self._arrays.setdefault(id(base), []).append(array)
        elif base is not array and base.flags.forc and array.size:
            layout = array.shape, array.dtype, _address(array) - _address(base), array.strides
            return memoryview, (layout, ("base",)), (self._freeze(base, (*place, "base")),), _NO_ALIAS
        order = "F" if id(array) in self._viewed and array.flags.fnc else "C"
        return np.ndarray, (array.dtype, array.shape, array.tobytes(order), order), (), _NO_ALIAS

    def _children(self, keys: Any, values: Any, place: Place) -> tuple[Tree, ...]:
        if ATOMS.issuperset(map(type, values)):
            return tuple(values)
        shared = self.shared
        return tuple(
            [
                value if type(value) in ATOMS else shared.get(id(value)) or self._freeze(value, (*place, key))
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
            made = self._made[place] = np.ndarray(shape[1], shape[0], shape[2], order=shape[3]).copy("K")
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
            try:
                made = self._made[place] = _put_together(kind, shape[0], parts)
            except Exception:  # it cannot be made of unknown parts
                made = Unknown(place, self.uses)
        return made

    def _values(self, keys: Any, children: tuple[Tree, ...], place: Place) -> Sequence[Any]:
        if ATOMS.issuperset(map(type, children)):
            return children
        pairs = zip(keys, children, strict=True)
        return [child if type(child) in ATOMS else self._thaw(child, (*place, key)) for key, child in pairs]


def _address(array: Any) -> int:
    return array.__array_interface__["data"][0]


def is_never_copied(value: Any) -> bool:
    """Such as a class, a bare marker, one of our own MDPs or grids, or a function of a module."""
    if (
        type(value) is object
        or issubclass(type(value), _NEVER_COPIED + _WEAK)
        or hasattr(type(value), "cache_info")
    ):
        return True
    if isinstance(value, FunctionType):
        return value.__closure__ is None and "<locals>" not in value.__qualname__
    if isinstance(value, BuiltinFunctionType):
        return isinstance(value.__self__, ModuleType | type | None)
    return module_of(type(value)) in ("rl_envs.mdp", "rl_envs.grid", "rl_envs.grid.tiles")


def is_a_binding(kind: type) -> bool:
    """Whether SWIG made it, as it did Box2D's classes. Such an object's state lies in C++."""
    return hasattr(kind, "thisown")


def _parts(value: Any) -> tuple[Any, dict[Any, Any]]:
    """What `_put_together` needs: something fixed, which is None for an ordinary object, and the parts."""
    kind = type(value)
    if is_a_binding(kind):
        raise TypeError("A binding has no parts that can be copied.")
    if kind is FunctionType:
        parts = {"cells": value.__closure__, "defaults": value.__defaults__, "keywords": value.__kwdefaults__}
        return _Code(value.__code__, value.__globals__), parts
    if kind is CellType:
        return kind, {"cell_contents": value.cell_contents}
    if kind in (MethodType, BuiltinFunctionType):
        return getattr(value, "__func__", value.__name__), {"__self__": value.__self__}
    if kind is partial:
        return kind, {"func": value.func, "args": value.args, "keywords": value.keywords}
    if kind in LOCKS:
        return threading.Lock if kind is LOCKS[0] else threading.RLock, {"arguments": ()}
    if hasattr(kind, "__del__"):  # the end of a copy would close, or even delete, the original's file
        raise pickle.PicklingError
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    if kind.__new__ is object.__new__ and hasattr(value, "__dict__") and not has_slots:
        return None, vars(value)
    reducer = copyreg.dispatch_table.get(kind)
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):  # the name of a global, of which there is only one
        return value, {}
    make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    return make, {
        "arguments": arguments,
        "state": state,
        "items": list(items or ()),
        "pairs": list(pairs or ()),
    }


def _put_together(kind: type, fixed: Any, parts: dict[Any, Any]) -> Any:
    if not parts:
        return fixed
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
    arguments = parts["arguments"] if type(parts.get("arguments")) is tuple else ()  # such as a Counter's
    if unknown := [part for part in (*parts.values(), *arguments) if type(part) is Unknown]:
        return unknown[0]
    if kind is memoryview:  # stands for a view of an array
        shape, dtype, offset, strides = fixed
        return np.ndarray(shape, dtype, parts["base"], offset, strides)
    if kind is partial:
        return partial(parts["func"], *parts["args"], **parts["keywords"])
    return copy._reconstruct(None, None, fixed, *parts.values())  # type: ignore[attr-defined]

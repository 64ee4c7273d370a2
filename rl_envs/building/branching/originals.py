"""The objects that an env can reach before an experiment: through its attributes, and through its code.

They are used as they are. In copies, `cell is WALL` would turn false, and a write to `self.board` would not
show in a global variable that names the same board.
"""

from __future__ import annotations

import gc
import sys
import types
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cache, cached_property, partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from rl_envs.building.branching.contents import (
    CONTAINERS,
    NO_NAME,
    CachedResults,
    Contents,
    Name,
    Namespace,
    Variable,
)
from rl_envs.building.branching.randomness import GENERATORS, rewinder
from rl_envs.building.branching.snapshots import ATOMS, LOCKS, STAND_INS, is_a_binding, is_never_copied
from rl_envs.building.branching.users_code import Found, UsersCode, closure, module_of, package_of

_VIEWS: list[type] = [type({}.keys()), type({}.values()), type({}.items()), types.MappingProxyType]
_FIXED = (tuple, frozenset, types.MethodType, types.BuiltinFunctionType, partial, *_VIEWS)
_CODE = (type, ModuleType, FunctionType, property, cached_property, staticmethod, classmethod)
_CACHE = type(cache(int))
_LONG_LIST = 1000


class Group:
    """Objects that are taken to change together: all those of a class, or the containers in one attribute."""

    def __init__(self) -> None:
        self.contents = Contents()
        self.namespaces: list[Namespace] = []
        self.opaque: list[Any] = []  # objects such as iterators and files, whose contents cannot be put back
        self.holders: set[Hashable] = set()  # the groups that refer to these objects


class Originals:
    """Finds the objects, and notes what they hold.

    Args:
        layers: The env and its wrappers, which make up the group "env".
        skipped: Objects that are not looked into. They make up the group "skipped".
        follows_code: Whether to go on to the variables that the env's code names.
        follows_logs: Whether to look into the items of a long list in such a variable. It may grow with
            every run, and each would then take longer than the last.
    """

    def __init__(
        self,
        layers: Sequence[Any],
        skipped: Collection[Any],
        follows_code: bool = True,
        follows_logs: bool = True,
    ) -> None:
        self._follows_code, self._follows_logs = follows_code, follows_logs
        self.groups: dict[Hashable, Group] = defaultdict(Group)
        # By id: each object, and its group. That is None if it is never copied, as it can be set in place.
        self._found: dict[int, tuple[Any, Hashable]] = {id(each): (each, "skipped") for each in skipped}
        self._found |= {id(layer): (layer, None) for layer in layers}
        self.outside: list[Namespace] = []  # the libraries' objects, which are left to themselves
        self.generators: dict[Any, Callable[[], None]] = {}  # each with what rewinds it
        self._users = UsersCode(layers)
        self._queue: deque[tuple[Any, Hashable, Name]] = deque()
        self._code: list[Any] = []  # classes and functions, whose variables are yet to be found
        self._is_outside = False  # all that the env holds has been found
        for layer in layers:
            self._add(Namespace(layer, NO_NAME), "env")
        while self._queue or self._code:
            if self._queue:
                self._look_into(*self._queue.popleft())
            else:
                self._is_outside = True
                self._add_variables(self._users.variables(code := self._code.pop()))
                named = map(_variable, self._users.libraries_variables(code))
                self.outside += [each for each in named if not callable(each.value)]

    def put_back(self) -> None:
        """Undo whatever has been done to them."""
        # Attributes come first, as the hash of a dict's key may read them.
        for group in sorted(self.groups.values(), key=lambda group: not group.namespaces):
            group.contents.put_back()
        for rewind in self.generators.values():
            rewind()

    def with_holders(self, keys: Iterable[Hashable]) -> list[Hashable]:
        """These groups, and all that must change if their objects are replaced by copies."""
        found = list(keys)
        for key in found:  # which grows
            found += self.groups[key].holders.difference(found)
        return [key for key in self.groups if key in found]

    def is_kept(self, changing: Collection[Hashable], value: Any) -> bool:
        """Whether it is one of these objects, and needs no copy while only those groups change."""
        return id(value) in self._found and self._found[id(value)][1] not in changing

    def _add(self, namespace: Namespace, key: Hashable) -> None:
        self.groups[key].namespaces.append(namespace)
        self.groups[key].contents.add(namespace if type(namespace) is Variable else namespace.read())
        for attribute, value in namespace.read().items():
            self._meet(value, key, (key, attribute), namespace.name.then(attribute))
        if type(namespace) is Namespace:
            self._meet(type(namespace.holder))

    def _add_variables(self, found: Iterable[Found]) -> None:
        for variable in map(_variable, found):
            self._found.setdefault(id(variable.holder), (variable.holder, None))
            if issubclass(type(variable.value), _CODE):
                self._meet(variable.value)
            elif variable not in self.groups:
                self._add(variable, variable)

    def _meet(self, value: Any, holder: Hashable = None, key: Hashable = None, name: Name = NO_NAME) -> None:
        """Take note that the group `holder` refers to a value, which joins the group `key` if it is new."""
        kind: Any = type(value)
        if kind in ATOMS or kind in STAND_INS:
            return
        if _is_small_tuple(value) and (kind is tuple or holder == key):
            return  # a mere value, unless it is a namedtuple with a name of its own
        if id(value) not in self._found:
            stays = issubclass(kind, _CODE + GENERATORS + LOCKS) or _is_plain(kind) or is_never_copied(value)
            self._found[id(value)] = value, None if stays else key
            self._queue.append((value, key, name))
        if (its := self._found[id(value)][1]) not in (None, holder):
            self.groups[its].holders.add(holder)

    def _look_into(self, value: Any, key: Hashable, name: Name) -> None:
        kind: Any = type(value)
        parts = []
        if issubclass(kind, _CODE) or hasattr(kind, "cache_info"):
            if not self._follows_code:
                return
            self._code.append(value)
            if kind is _CACHE and self._users.includes(value.__module__):
                self.outside.append(CachedResults(value, Name(f"what {value.__name__}() keeps", False)))
            if kind is FunctionType and not self._is_outside:  # even a library's
                self._add_variables(closure(value))
            if not issubclass(kind, type | ModuleType):  # it may decorate a method
                parts = [getattr(value, inner, None) for inner in ("__wrapped__", "fget", "fset", "func")]
        elif issubclass(kind, GENERATORS):
            self.generators[value] = rewinder(value)
        elif issubclass(kind, LOCKS) or is_never_copied(value):
            self._meet(kind)
        elif kind is np.ndarray and type(value.base) is np.ndarray:
            parts = [value.base]
        elif kind is np.ndarray:
            if value.flags.writeable:
                self.groups[key].contents.add(value)
            parts = list(value.flat) if value.dtype == object else []
        elif issubclass(kind, CONTAINERS):
            self.groups[key].contents.add(value)
            is_a_log = self._is_outside and kind in (list, deque) and len(value) > _LONG_LIST
            parts = gc.get_referents(value) if self._follows_logs or not is_a_log else []
        elif issubclass(kind, _FIXED):  # it cannot change, but what it holds can
            parts = gc.get_referents(value)
        elif module_of(kind) in ("builtins", "itertools") and hasattr(kind, "__next__"):
            self.groups[key].opaque.append(value)
        elif self._is_outside and not (kind is SimpleNamespace or self._users.includes(module_of(kind))):
            self._found[id(value)] = value, None  # such as a progress bar or a database
            self.outside.append(Namespace(SimpleNamespace(value=value), name))
        elif _is_plain(kind):
            if hasattr(value, "__dict__"):
                self._add(Namespace(value, name), kind)
            for slot in _slots(kind):
                self._add(Variable(value, slot, name), kind)
            self._meet(kind)
        elif not _is_immutable(kind):
            self.groups[key].opaque.append(value)
        if not ATOMS.issuperset(map(type, parts)):
            name = name._replace(is_complete=True)
            for part in parts:
                self._meet(part, key, key, name)


def _variable(found: Found) -> Variable:
    holder, attribute, called = found
    return Variable(holder, attribute, Name(called, is_attribute=False, is_complete=True))


def _is_immutable(kind: type) -> bool:
    """Such as a date: Python's own types are hashed by value only if they cannot change."""
    return type(kind.__hash__) is types.WrapperDescriptorType and kind.__hash__ is not object.__hash__


def _is_small_tuple(value: Any) -> bool:
    is_small = issubclass(type(value), tuple) and len(value) <= 8
    return is_small and all(type(part) in ATOMS or _is_small_tuple(part) for part in value)


@cache
def _is_plain(kind: type) -> bool:
    """Whether its objects hold nothing but attributes. Python's own, such as a Queue, may serve a thread."""
    native = next(
        base for base in kind.__mro__ if type(vars(base).get("__new__")) is types.BuiltinFunctionType
    )
    is_pythons = package_of(module_of(kind)) in sys.stdlib_module_names
    has_attributes = bool(kind.__dictoffset__ or _slots(kind))
    is_native = native is not object or is_a_binding(kind)
    is_a_bar = package_of(module_of(kind)) == "tqdm"  # it goes by the clock, and is left out like a log file
    return kind is SimpleNamespace or (has_attributes and not (is_native or is_pythons or is_a_bar))


@cache
def _slots(kind: type) -> list[str]:
    bases = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    return [
        name for base in bases for name, value in base.items() if type(value) is types.MemberDescriptorType
    ]

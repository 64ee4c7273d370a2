"""The objects that an env can reach before an experiment: through its attributes, and through its code.

They are used as they are. In copies, `cell is WALL` would turn false, and a write to `self.board` would not
show in a global variable that names the same board.
"""

from __future__ import annotations

import gc
import sys
import sysconfig
import types
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from rl_envs.building.branching.contents import CONTAINERS, Contents, Name, Namespace, Variable
from rl_envs.building.branching.randomness import GENERATORS, rewinder
from rl_envs.building.branching.snapshots import ATOMS, LOCKS, STAND_INS, is_never_copied

_VIEWS: list[type] = [type({}.keys()), type({}.values()), type({}.items()), types.MappingProxyType]
# These cannot change, but what they hold can.
_IMMUTABLE = (tuple, frozenset, types.MethodType, types.BuiltinFunctionType, partial, *_VIEWS)
_CODE = (type, ModuleType, FunctionType, property, cached_property, staticmethod, classmethod)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NOT_THE_USERS = {"gymnasium", "rl_envs", "rl_agents", "numpy", "stable_baselines3", *sys.stdlib_module_names}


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
    """

    def __init__(self, layers: Sequence[Any], skipped: Collection[Any]) -> None:
        self.groups: dict[Hashable, Group] = defaultdict(Group)
        # By id: each object, and its group. That is None if it is never copied, as it can be set in place.
        self._found: dict[int, tuple[Any, Hashable]] = {id(each): (each, "skipped") for each in skipped}
        self._found |= {id(layer): (layer, None) for layer in layers}
        self._variables: set[Variable] = set()
        self._rewinders: list[Callable[[], None]] = []
        self._packages = {_package(kind.__module__) for layer in layers for kind in type(layer).__mro__}
        self._queue: deque[tuple[Any, Hashable, Name]] = deque()
        self._code: list[Any] = []
        self._is_in_code = False
        for layer in layers:
            self._add(Namespace(layer, Name()), "env")
        while self._queue or self._code:
            if self._queue:
                self._look_into(*self._queue.popleft())
            else:  # only now, so that whatever the env holds is known as its attribute
                self._is_in_code = True
                self._follow(self._code.pop())

    def put_back(self) -> None:
        """Undo whatever has been done to them."""
        for group in sorted(
            self.groups.values(), key=lambda group: not group.namespaces
        ):  # hashes read those
            group.contents.put_back()
        for rewind in self._rewinders:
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
            self._meet_code(type(namespace.holder))

    def _add_variable(self, holder: Any, attribute: str, called: str) -> None:
        variable = Variable(holder, attribute, Name(called, is_attribute=False, is_complete=True))
        if issubclass(type(value := next(iter(variable))), _CODE):
            self._meet(value, None, None, variable.name)
        elif variable not in self._variables:
            self._variables.add(variable)
            self._add(variable, variable)

    def _meet(self, value: Any, holder: Hashable, key: Hashable, name: Name) -> None:
        """Take note that the group `holder` refers to a value, which joins the group `key` if it is new."""
        kind: Any = type(value)
        if kind in ATOMS or kind in STAND_INS:
            return
        if _is_small_tuple(value) and (kind is tuple or holder == key):
            return  # a mere value, unless it is a namedtuple with a name of its own
        if id(value) not in self._found:
            is_copied = not (
                issubclass(kind, _CODE + GENERATORS + LOCKS) or _is_plain(kind) or is_never_copied(value)
            )
            self._found[id(value)] = value, key if is_copied else None
            self._queue.append((value, key, name))
        if (its := self._found[id(value)][1]) not in (None, holder):
            self.groups[its].holders.add(holder)

    def _meet_code(self, value: Any) -> None:
        self._meet(value, None, None, Name())

    def _look_into(self, value: Any, key: Hashable, name: Name) -> None:
        kind: Any = type(value)
        parts = []
        if issubclass(kind, _CODE) or hasattr(kind, "cache_info"):
            self._code.append(value)
            if kind is FunctionType and (not self._is_in_code or self._is_the_users(value.__module__)):
                for called, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                    self._found[id(cell)] = cell, None
                    self._add_variable(cell, "cell_contents", f"the variable {called!r}")
        elif issubclass(kind, GENERATORS):
            self._rewinders.append(rewinder(value))
        elif issubclass(kind, LOCKS) or is_never_copied(value):
            self._meet_code(kind)
        elif kind is np.ndarray and type(value.base) is np.ndarray:
            parts = [value.base]
        elif kind is np.ndarray:
            if value.flags.writeable:
                self.groups[key].contents.add(value)
            parts = list(value.flat) if value.dtype == object else []
        elif issubclass(kind, CONTAINERS):
            self.groups[key].contents.add(value)
            parts = gc.get_referents(value)
        elif issubclass(kind, _IMMUTABLE):
            parts = gc.get_referents(value)
        elif self._is_in_code and not (kind is SimpleNamespace or self._is_the_users(kind.__module__)):
            self._found[id(value)] = value, None  # such as a logger or a database, which is left to itself
        elif _is_plain(kind):
            if hasattr(value, "__dict__"):
                self._add(Namespace(value, name), kind)
            for slot in _slots(kind):
                self._add(Variable(value, slot, name), kind)
            self._meet_code(kind)
        elif (
            kind.__hash__ is object.__hash__ or type(kind.__hash__) is not types.WrapperDescriptorType
        ):  # unlike a date
            self.groups[key].opaque.append(value)
        if not ATOMS.issuperset(map(type, parts)):
            name = name._replace(is_complete=True)
            for part in parts:
                self._meet(part, key, key, name)

    def _follow(self, code: Any) -> None:
        """Go on to the class attributes and the global variables that the user's own code names."""
        if isinstance(code, type):
            for kind in filter(lambda kind: self._is_the_users(kind.__module__), code.__mro__):
                for attribute in list(vars(kind)):
                    if attribute[0] + attribute[-1] != "__" or type(vars(kind)[attribute]) is FunctionType:
                        self._add_variable(kind, attribute, f"the class attribute {attribute!r}")
        elif isinstance(code, FunctionType) and self._is_the_users(code.__globals__.get("__name__")):
            names, modules = list(_names(code.__code__)), [code.__globals__]
            for module in modules:  # which grows, as in `settings.LEVEL`
                for name in names:
                    value = module.get(name, sys.modules.get(name))
                    if type(value) is ModuleType:
                        if self._is_the_users(value.__name__) and all(vars(value) is not m for m in modules):
                            modules.append(vars(value))
                    elif name in module and not name.startswith("__"):
                        self._add_variable(module, name, f"the global variable {name!r}")
            if any(type(value) not in ATOMS for value in code.__defaults__ or ()):
                self._add_variable(code, "__defaults__", f"a default argument of {code.__name__}")
            for attribute in list(vars(code)):
                self._add_variable(code, attribute, f"the variable '{code.__name__}.{attribute}'")
        elif not isinstance(code, ModuleType):
            for attribute in ("__wrapped__", "fget", "fset", "func"):  # a decorated method
                if type(inner := getattr(code, attribute, None)) is FunctionType:
                    self._meet_code(inner)

    def _is_the_users(self, module: str | None) -> bool:
        """Whether it is in the env's own package, or else is not installed as a library."""
        package, path = _package(module), getattr(sys.modules.get(module or ""), "__file__", None) or ""
        is_installed = path.startswith(_LIBRARIES) or "-packages" in path
        return package not in _NOT_THE_USERS and (package in self._packages or not is_installed)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_small_tuple(value: Any) -> bool:
    is_small = issubclass(type(value), tuple) and len(value) <= 8
    return is_small and all(type(part) in ATOMS or _is_small_tuple(part) for part in value)


@cache
def _is_plain(kind: type) -> bool:
    """Whether its objects hold nothing but attributes. Python's own, such as a Queue, may serve a thread."""
    native = next(
        base for base in kind.__mro__ if type(vars(base).get("__new__")) is types.BuiltinFunctionType
    )
    is_pythons = _package(kind.__module__) in sys.stdlib_module_names
    has_attributes = bool(kind.__dictoffset__ or _slots(kind))
    return kind is SimpleNamespace or (native is object and has_attributes and not is_pythons)


@cache
def _slots(kind: type) -> list[str]:
    bases = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    return [
        name for base in bases for name, value in base.items() if type(value) is types.MemberDescriptorType
    ]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner)

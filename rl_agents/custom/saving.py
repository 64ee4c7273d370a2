"""A plain-Python agent's attributes as JSON, so that it is saved without pickle.

Loading fills a freshly constructed agent in place. That is how a `defaultdict` keeps its factory,
and why functions need not be saved, even one that holds on to the agent's table.
"""

import base64
import copy
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space

from rl_agents.custom.interface import Transition

_DEEPEST = 10
_CONTAINERS = (dict, list, tuple, np.ndarray)
_COLLECTIONS: dict[str, Callable[..., Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": deque,
}


class Saver:
    """Turns one agent into JSON data. It is made with the agent, to know what the constructor put where."""

    def __init__(self, agent: Any) -> None:
        self._agent, self._name = agent, type(agent).__name__
        self._constructed = list(_parts(agent, self._name))
        # The places of objects, which can be filled in but not rebuilt.
        self._objects = {where for where, part in self._constructed if not isinstance(part, _CONTAINERS)}

    def save(self) -> Any:
        """The agent as it is now."""
        self._originals = {(where, id(part)) for where, part in self._constructed}
        return self._data(self._agent, self._name)

    def _data(self, value: Any, where: str) -> Any:
        """`where` names the value, as "Agent.rng" does."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, int | float | str):
            return value
        data = self._contents(value, where)
        is_as_constructed = isinstance(value, tuple) or (where, id(value)) in self._originals
        return data if is_as_constructed else ["replaced", data]

    def _contents(self, value: Any, where: str) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return ["array", value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]
        if isinstance(value, dict):
            return ["dict", [[self._data(part, where) for part in item] for item in value.items()]]
        if _COLLECTIONS.get(kind := type(value).__name__) is type(value):
            return [kind, [self._data(item, where) for item in value]]
        if isinstance(value, Transition):
            return ["transition", self._data(_attributes(value), where)]
        if where not in self._objects:
            raise ValueError(
                f"{where} holds a {kind}, which cannot be saved. "
                "Keep what is learned in numbers, arrays, lists and dicts."
            )
        if isinstance(value, np.random.Generator):
            return ["generator", self._data(value.bit_generator.state, where)]
        if isinstance(value, random.Random):
            return ["random", self._data(value.getstate(), where)]
        attributes = _attributes(value).items()
        return ["object", {name: self._data(item, f"{where}.{name}") for name, item in attributes}]


class Loader:
    """Fills one agent from what a `Saver` gave."""

    def __init__(self) -> None:
        self._filled: dict[int, object] = {}  # the lists and arrays done so far, by id

    def load(self, data: Any, fresh: Any = None) -> Any:
        """`fresh` is what a newly constructed agent has in this place."""
        if not isinstance(data, list):
            return data
        match data:
            case ["replaced", contents]:  # what the constructor put here may be the user's, so leave it be
                return self.load(contents, copy.copy(fresh))
            case ["array", dtype, shape, text]:
                return self._array(np.frombuffer(base64.b64decode(text), dtype).reshape(shape), fresh)
            case ["dict", items]:
                return self._dict(items, fresh if isinstance(fresh, dict) else {})
            case ["transition", attributes]:
                fresh = object.__new__(Transition)
                vars(fresh).update(self.load(attributes))
            case ["generator", state]:
                fresh.bit_generator.state = self.load(state)
            case ["random", state]:
                fresh.setstate(self.load(state))
            case ["object", attributes]:
                for name, item in attributes.items():
                    vars(fresh)[name] = self.load(item, vars(fresh).get(name))
            case [kind, items]:
                templates = dict(enumerate(fresh)) if isinstance(fresh, list | tuple) else {}
                rebuilt = [self.load(item, templates.get(index)) for index, item in enumerate(items)]
                if kind == "deque":
                    return deque(rebuilt, getattr(fresh, "maxlen", None))
                if kind != "list" or type(fresh) is not list or id(fresh) in self._filled:
                    return _COLLECTIONS[kind](rebuilt)
                fresh[:], self._filled[id(fresh)] = rebuilt, fresh
        return fresh

    def _dict(self, items: list[Any], fresh: dict[Any, Any]) -> dict[Any, Any]:
        templates = dict(fresh)
        fresh.clear()
        for key_data, item in items:
            key = self.load(key_data)
            fresh[key] = self.load(item, fresh[key] if isinstance(fresh, defaultdict) else templates.get(key))
        return fresh

    def _array(self, saved: np.ndarray, fresh: Any) -> np.ndarray:
        fits = type(fresh) is np.ndarray and (fresh.shape, fresh.dtype) == (saved.shape, saved.dtype)
        if fits and fresh.flags.writeable and id(fresh) not in self._filled:
            fresh[...], self._filled[id(fresh)] = saved, fresh
        # Two attributes that began as one array may have parted since.
        return fresh if fits and np.array_equal(fresh, saved, equal_nan=True) else saved.copy()


def _parts(value: Any, where: str, depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    """The containers and the objects that can be reached from a value, each with its place."""
    if isinstance(value, np.ndarray | np.random.Generator | random.Random):
        yield where, value
    elif depth and isinstance(value, _CONTAINERS):
        yield where, value
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, _CONTAINERS):
                yield from _parts(item, where, depth - 1)
    elif depth and hasattr(value, "__dict__"):
        yield where, value
        for name, item in _attributes(value).items():
            yield from _parts(item, f"{where}.{name}", depth - 1)


def _attributes(value: Any) -> dict[str, Any]:
    return {name: item for name, item in vars(value).items() if not _is_code(item)}


def _is_code(value: Any) -> bool:
    """What the constructor makes again. A torch module is callable, but has learned parameters."""
    return isinstance(value, Space | ModuleType | type) or (
        callable(value) and not hasattr(value, "parameters")
    )

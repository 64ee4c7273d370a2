"""A plain-Python agent's attributes as JSON, so that it is saved without pickle.

Loading fills a freshly constructed agent in place. That is how a `defaultdict` keeps its factory,
and why functions need not be saved, even one that holds on to the agent's table.
"""

import base64
import random
from collections import defaultdict, deque
from collections.abc import Callable, Container
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space

from rl_agents.custom.interface import Transition

_DEEPEST = 8
_COLLECTIONS: dict[str, Callable[..., Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": deque,
}


def object_paths(value: Any, where: str) -> set[str]:
    """The places, such as "Agent.rng", of objects that can be filled in but not rebuilt."""
    if isinstance(value, np.random.Generator | random.Random):
        return {where}
    if not hasattr(value, "__dict__") or isinstance(value, dict) or where.count(".") > _DEEPEST:
        return set()
    return {where}.union(
        *(object_paths(item, f"{where}.{name}") for name, item in _attributes(value).items())
    )


def to_data(value: Any, where: str, constructed: Container[str] = ()) -> Any:
    """`where` names the value. `constructed` is the `object_paths` of the agent when it was new."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return ["array", value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]
    if isinstance(value, dict):
        return ["dict", [[to_data(key, where), to_data(item, where)] for key, item in value.items()]]
    if _COLLECTIONS.get(kind := type(value).__name__) is type(value):
        return [kind, [to_data(item, where) for item in value]]
    if isinstance(value, Transition):
        return ["transition", to_data(_attributes(value), where)]
    if where not in constructed:
        raise ValueError(
            f"{where} holds a {kind}, which cannot be saved. "
            "Keep what is learned in numbers, arrays, lists and dicts."
        )
    if isinstance(value, np.random.Generator):
        return ["generator", to_data(value.bit_generator.state, where)]
    if isinstance(value, random.Random):
        return ["random", to_data(value.getstate(), where)]
    attributes = _attributes(value).items()
    return ["object", {name: to_data(item, f"{where}.{name}", constructed) for name, item in attributes}]


class Loader:
    """Fills one agent from what `to_data` gave."""

    def __init__(self) -> None:
        self._filled: dict[int, object] = {}  # the lists and arrays done so far, by id

    def load(self, data: Any, fresh: Any = None) -> Any:
        """`fresh` is what a newly constructed agent has in this place."""
        if not isinstance(data, list):
            return data
        match data:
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


def _attributes(value: Any) -> dict[str, Any]:
    return {name: item for name, item in vars(value).items() if not _is_code(item)}


def _is_code(value: Any) -> bool:
    """What the constructor makes again. A torch module is callable, but has learned parameters."""
    return isinstance(value, Space | ModuleType | type) or (
        callable(value) and not hasattr(value, "parameters")
    )

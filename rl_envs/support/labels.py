"""What the states, or the actions, of an MDP are called: their author's own values, and names for them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from rl_envs.support.names import unknown_name

_NUMERAL = re.compile(r"-?\d{1,18}(\.\d+)?")


class Labels:
    """A value and a name for each index. Either may be left out, and then follows from the other."""

    def __init__(
        self, kind: str, count: int, values: Sequence[Hashable] | None, names: Sequence[str] | None
    ) -> None:
        self.kind, self.count = kind, count
        self.values: Sequence[Any] = range(count)
        if names is not None:
            self.names = checked_names(kind, names, count)
            if any(name != str(index) for index, name in enumerate(self.names)):
                self.values = self.names
        if values is not None:
            self.values = values if isinstance(values, range) else tuple(map(_plain, values))
            if len(self.values) != count or len(set(self.values)) != count:
                raise ValueError(f"{kind}s must be {count} different values.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each value as text. No two are the same."""
        for spell in (_name, repr):  # repr tells 1 from "1"
            if len(set(names := tuple(map(spell, self.values)))) == self.count:
                return names
        return tuple(f"{name} #{index}" for index, name in enumerate(names))

    def index(self, label: Any) -> int:
        """The index of a value, of a name or, where the values are not numbers, of an index."""
        if isinstance(label, Integral) and label in range(self.count) and self.values == range(self.count):
            return int(label)
        label = _plain(label) if _can_hash(label) else as_key(label)
        if isinstance(label, Hashable) and label in self._by_value:
            return self._by_value[label]
        if isinstance(label, str) and label in self._by_name:
            return self._by_name[label]
        if isinstance(label, int) and (self.values == range(self.count) or not self._has_numbers):
            if 0 <= label < self.count:
                return int(label)
            raise ValueError(f"{self.kind} {label} is out of range: it must be from 0 to {self.count - 1}.")
        if isinstance(label, str) or self.values not in (range(self.count), self.names):
            raise ValueError(unknown_name(self.kind, label, self.names))
        raise ValueError(f"A {self.kind} is one name or one whole number, not {label!r:.60}.")

    @cached_property
    def _by_value(self) -> dict[Hashable, int]:
        return {value: index for index, value in enumerate(self.values)}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _has_numbers(self) -> bool:
        return any(isinstance(value, Real) for value in self.values)


def numbers_in(names: Sequence[str]) -> list[Hashable] | None:
    """The names, as numbers where they spell one. None if each number is its own index, or there is none."""
    values: list[Hashable] = [
        (float(name) if "." in name else int(name)) if _NUMERAL.fullmatch(name) else name for name in names
    ]
    are_indices = all(isinstance(value, str) or value == index for index, value in enumerate(values))
    return None if are_indices or len(set(values)) < len(values) else values


def checked_names(kind: str, names: Sequence[str], count: int) -> tuple[str, ...]:
    """The names as text, once it is clear that there are `count` different ones."""
    names = tuple(map(str, names))
    if len(names) != count:
        raise ValueError(f"There are {count} {kind}s but {len(names)} {kind} names.")
    if len(set(names)) != count:
        raise ValueError(f"The {kind} name {Counter(names).most_common(1)[0][0]!r} is used twice.")
    return names


def _can_hash(value: Any) -> bool:
    return all(map(_can_hash, value)) if type(value) is tuple else isinstance(value, Hashable)


def _name(value: Any) -> str:
    return str(_plain(tuple(value)) if isinstance(value, tuple) else value)  # a NamedTuple without its fields


def _plain(value: Any) -> Any:
    """The same value with Python's numbers in place of NumPy's, which would print as np.int64(3)."""
    if type(value) is tuple:
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def as_key(value: Any) -> Hashable:
    """An observation as something hashable: arrays, lists and dicts become tuples, and [3] becomes 3."""
    if type(value) is int:
        return value
    if isinstance(value, np.ndarray | np.generic):
        if value.size == 1:
            return value.item()
        if value.ndim == 2 and np.size(value, 1) > 1:
            return tuple(map(tuple, value.tolist()))
        return tuple(value.tolist()) if value.ndim == 1 else tuple(map(as_key, np.asarray(value)))
    if isinstance(value, dict):
        return tuple(as_key(value[name]) for name in sorted(value, key=str))
    if isinstance(value, tuple | list):
        return tuple(map(as_key, value))
    return frozenset(value) if isinstance(value, set) else value

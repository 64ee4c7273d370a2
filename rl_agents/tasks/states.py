"""Giving each observation a row, which is all that a rule knows of a state."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Hashable, Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import accumulate
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rl_agents.component import Array, checked
from rl_agents.tasks.spaces import digit_ranges, from_digits, is_finite, to_digits
from rl_envs.mdp import MAX_PAIRS

MOST_ENUMERATED = 1_000_000  # states of a compound space. A `Discrete` one can be as large as an MDP
SPARE_ROW = 0  # where states are not enumerated, this row is lent to whichever one is being asked about


class States:
    """A way to number observations. `keys.states_for` chooses one."""

    count: int  # rows in use

    def row(self, observation: Any) -> int:
        """The row of a state that is being learned about."""
        raise NotImplementedError

    def find(self, observation: Any) -> int:
        """The row of a state that is only being asked about."""
        raise NotImplementedError

    def observation(self, row: int) -> Any:
        """The state that has this row."""
        raise NotImplementedError

    def snapshot(self) -> dict[str, Array]:
        """What must be saved for the states to keep their rows."""
        return {}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take back a snapshot."""
        pass


class _Finite(States):
    def __init__(self, space: Space) -> None:
        self.space = space
        self.starts, self.counts = digit_ranges(space)

    def digits(self, observation: Any) -> tuple[int, ...]:
        try:
            digits = to_digits(self.space, observation)
            ranges = zip(digits, self.starts, self.counts, strict=True)
            if all(0 <= digit - start < count and digit % 1 == 0 for digit, start, count in ranges):
                return tuple(map(int, digits))
        except (TypeError, ValueError, LookupError):
            pass
        raise ValueError(f"The observation {observation!r} is not in the observation space {self.space}.")


class Enumerated(_Finite):
    """Every state has a row, in the order that counting through the space gives."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self.count = math.prod(self.counts)
        self._row_of: dict[Any, int] = {}

    def row(self, observation: Any) -> int:
        try:
            return self._row_of[observation]
        except KeyError:
            return self._row_of.setdefault(observation, self._index(observation))
        except TypeError:  # arrays and dicts have no hash
            if (row := self._row_of.get(key := _hashable(observation))) is None:
                row = self._row_of[key] = self._index(observation)
            return row

    find = row

    def observation(self, row: int) -> Any:
        digits = np.unravel_index(row, self.counts) if len(self.counts) > 1 else (row,)
        return from_digits(self.space, map(operator.add, map(int, digits), self.starts))

    def _index(self, observation: Any) -> int:
        index = 0
        for digit, start, count in zip(self.digits(observation), self.starts, self.counts, strict=True):
            index = index * count + digit - start
        return index


class Visited(_Finite):
    """Only the states visited have rows, in the order of their first visits."""

    def __init__(self, space: Space) -> None:
        super().__init__(space)
        # A state is kept as the bytes of its digits, which take a fifth of the memory of a tuple.
        self._ends = np.add(self.starts, self.counts, dtype=float)
        is_small = min(self.starts) >= 0 and self._ends.max() <= 2**16
        self.dtype = np.min_scalar_type(int(self._ends.max()) - 1) if is_small else np.dtype(np.int64)
        self._format = f"{len(self.counts)}{self.dtype.char}"
        self.restore({"visited": np.zeros((0, len(self.counts)))})

    def row(self, observation: Any) -> int:
        with suppress(TypeError, ValueError, LookupError, struct.error):  # a known state needs no checking
            return self._row_of[struct.pack(self._format, *to_digits(self.space, observation))]
        key = struct.pack(self._format, *self.digits(observation))
        row = self._row_of.setdefault(key, self.count)
        if row == self.count:
            self._keys.append(key)
            self.count += 1
        return row

    def find(self, observation: Any) -> int:
        return self._row_of.get(struct.pack(self._format, *self.digits(observation)), SPARE_ROW)

    def observation(self, row: int) -> Any:
        return from_digits(self.space, iter(struct.unpack(self._format, self._keys[row])))

    def extend(self, visited: Array) -> None:
        """Give the next rows to these new states, [state, digit]."""
        digits = np.ascontiguousarray(visited, self.dtype)
        keys = digits.view(f"V{struct.calcsize(self._format)}").ravel().tolist()
        self._row_of.update(zip(keys, range(self.count, self.count + len(keys)), strict=True))
        self._keys += keys
        self.count += len(keys)

    def snapshot(self) -> dict[str, Array]:
        digits = np.frombuffer(b"".join(self._keys[1:]), self.dtype)
        return {"visited": digits.reshape(-1, len(self.counts)).astype(np.int64)}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        visited = checked(arrays, "visited", (len(arrays.get("visited", ())), len(self.counts)))
        if (visited < self.starts).any() or (visited >= self._ends).any():
            raise ValueError(f"'visited' holds states that are not in {self.space}.")
        self._keys, self.count = [struct.pack(self._format, *self.starts)], 1
        self._row_of: dict[bytes, int] = {}
        self.compiled_index: object = None  # kept here by `training.compiled_rows`
        self.extend(visited)


class Passing(States):
    """For approximators on endless spaces: a state has a row only while the rule may still look at it."""

    def __init__(self) -> None:
        self._observations: list[Any] = [None]
        self.free: list[int] = []
        self.count = 1

    def row(self, observation: Any) -> int:
        if not self.free:
            self.free.append(self.count)
            self._observations.append(None)
            self.count += 1
        # An env may write over its array.
        is_array = type(observation) is np.ndarray
        self._observations[self.free[-1]] = observation.copy() if is_array else deepcopy(observation)
        return self.free.pop()

    def find(self, observation: Any) -> int:
        self._observations[SPARE_ROW] = observation
        return SPARE_ROW

    def observation(self, row: int) -> Any:
        return self._observations[row]


def _hashable(observation: Any) -> Hashable:
    """Equal only for equal observations."""
    if type(observation) is np.ndarray:
        return observation.dtype.char, observation.tobytes()
    if isinstance(observation, dict):
        return *observation, *map(_hashable, observation.values())
    if isinstance(observation, tuple | list):
        return tuple(map(_hashable, observation))
    return observation if isinstance(observation, Hashable) else repr(observation)


def can_enumerate(space: Space, n_actions: int) -> bool:
    """Whether a table can have a row for every state from the start."""
    if isinstance(space, spaces.Discrete):
        return int(space.n) * n_actions <= MAX_PAIRS
    most = min(MOST_ENUMERATED, MAX_PAIRS // n_actions)
    return is_finite(space) and all(n <= most for n in accumulate(digit_ranges(space)[1], operator.mul))

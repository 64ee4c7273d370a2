"""Giving each observation a row, which is all that a rule knows of a state."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Mapping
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
    count: int  # rows in use

    def row(self, observation: Any) -> int:
        """The row of a state that is being learned about."""
        raise NotImplementedError

    def find(self, observation: Any) -> int:
        """The row of a state that is only being asked about."""
        raise NotImplementedError

    def observation(self, row: int) -> Any:
        raise NotImplementedError

    def snapshot(self) -> dict[str, Array]:
        return {}

    def restore(self, arrays: Mapping[str, Array]) -> None:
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
            if type(observation) is not np.ndarray:
                return self._index(observation)
            key = observation.dtype.char, observation.tobytes()
            return (
                self._row_of[key]
                if key in self._row_of
                else self._row_of.setdefault(key, self._index(observation))
            )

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
        self._keep([])

    def row(self, observation: Any) -> int:
        digits = self.digits(observation)
        row = self._row_of.setdefault(digits, self.count)
        if row == self.count:
            self._digits.append(digits)
            self.count += 1
        return row

    def find(self, observation: Any) -> int:
        return self._row_of.get(self.digits(observation), SPARE_ROW)

    def observation(self, row: int) -> Any:
        return from_digits(self.space, iter(self._digits[row]))

    def extend(self, visited: Array) -> None:
        """Give the next rows to these new states, [state, digit], which a compiled loop has visited."""
        new = list(struct.iter_unpack(f"{visited.shape[1]}{visited.dtype.char}", visited.tobytes()))
        self._row_of.update(zip(new, range(self.count, self.count + len(new)), strict=True))
        self._digits += new
        self.count += len(new)

    def snapshot(self) -> dict[str, Array]:
        return {"visited": np.array(self._digits[1:], np.int64).reshape(-1, len(self.counts))}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        visited = checked(arrays, "visited", (len(arrays.get("visited", ())), len(self.counts)))
        self._keep(list(map(tuple, visited.tolist())))

    def _keep(self, visited: list[tuple[int, ...]]) -> None:
        self._digits = [tuple(self.starts), *visited]
        self._row_of = {digits: row for row, digits in enumerate(visited, 1)}
        self.count = len(self._digits)
        self.compiled_index: object = None  # kept here by `training.compiled_rows`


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
        self._observations[self.free[-1]] = deepcopy(observation)  # an env may write over its array
        return self.free.pop()

    def find(self, observation: Any) -> int:
        self._observations[SPARE_ROW] = observation
        return SPARE_ROW

    def observation(self, row: int) -> Any:
        return self._observations[row]


def can_enumerate(space: Space, n_actions: int) -> bool:
    if isinstance(space, spaces.Discrete):
        return int(space.n) * n_actions <= MAX_PAIRS
    most = min(MOST_ENUMERATED, MAX_PAIRS // n_actions)
    return is_finite(space) and all(
        count <= most for count in accumulate(digit_ranges(space)[1], operator.mul)
    )

"""A uniform random number whose value is never fixed: each comparison only narrows the range it lies in."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from rl_envs.building.branching.paths import MAX_PATHS, Paths
from rl_envs.building.errors import NoModelError


class Uniform:
    """The number offset + scale × u, for a u that is uniform over `interval`. Its multiples share that u."""

    __array_priority__ = 1000  # makes `array > uniform` ask this class, and not each element in turn

    def __init__(self, paths: Paths, interval: list[float], offset: float = 0.0, scale: float = 1.0) -> None:
        self._paths, self._interval, self._offset, self._scale = paths, interval, offset, scale

    def __lt__(self, other: Any) -> Any:
        return other is not self and self._settled(other) < other

    def __gt__(self, other: Any) -> Any:
        return other is not self and self._settled(other) > other

    # Equality has probability 0.
    __le__, __ge__ = __lt__, __gt__

    def __add__(self, other: Any) -> Any:
        return self._mapped(self._number(other), 1.0)

    def __sub__(self, other: Any) -> Any:
        return self._mapped(-self._number(other), 1.0)

    def __rsub__(self, other: Any) -> Any:
        return self._mapped(self._number(other), -1.0)

    def __mul__(self, other: Any) -> Any:
        return self._mapped(0.0, self._number(other))

    def __truediv__(self, other: Any) -> Any:
        return self._mapped(0.0, 1 / self._number(other))

    def __neg__(self) -> Any:
        return self._mapped(0.0, -1.0)

    __radd__, __rmul__ = __add__, __mul__

    def __deepcopy__(self, memo: dict[int, Any]) -> Uniform:
        return self  # a copy is the same number, so it shares the interval

    def __floor__(self) -> int:
        low, high = sorted(self._offset + self._scale * end for end in self._interval)
        if high - low > MAX_PATHS:
            self._used_whole()
        return math.floor(self._narrowed(range(math.ceil(low), math.ceil(high))))

    def __ceil__(self) -> int:
        return math.floor(self) + 1

    def __int__(self) -> int:
        floor = math.floor(self)
        return floor if floor >= 0 else floor + 1

    def __round__(self, digits: int | None = None) -> int:
        return math.floor(self + 0.5) if digits is None else self._used_whole()

    def _used_whole(self, *_: Any, **__: Any) -> NoReturn:
        self._paths.refuse(
            NoModelError(
                "it makes a continuous draw: a uniform number is not just compared (even float() is more)"
            )
        )

    __float__ = __hash__ = __pow__ = __rpow__ = __rtruediv__ = __mod__ = __floordiv__ = _used_whole
    __abs__ = __format__ = __str__ = _used_whole

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._used_whole()  # np.log(u) looks for u.log

    def _number(self, value: Any) -> float:
        return float(value) if isinstance(value, Real) else self._used_whole()

    def _mapped(self, add: float, times: float) -> Uniform | float:
        if times == 0:
            return add
        return Uniform(self._paths, self._interval, add + times * self._offset, times * self._scale)

    def _settled(self, other: Any) -> np.float64 | float:
        """A number that compares with `other`, a number or an array, as this one does on the present path."""
        if isinstance(other, Real):
            return self._narrowed([float(other)])
        if np.asarray(other).dtype.kind not in "iuf":
            self._used_whole()
        return np.float64(self._narrowed(np.ravel(other).tolist()))

    def _narrowed(self, thresholds: Iterable[float]) -> float:
        """Choose a piece of the interval between two thresholds, and give the number in its middle."""
        ends, chances = _pieces(tuple(thresholds), self._offset, self._scale, *self._interval)
        piece = self._paths.choose(chances) if len(chances) > 1 else 0
        low, high = self._interval[:] = ends[piece : piece + 2]
        return self._offset + self._scale * (low + high) / 2


@lru_cache(maxsize=64)
def _pieces(
    thresholds: tuple[float, ...], offset: float, scale: float, low: float, high: float
) -> tuple[list[float], list[float]]:
    """The ends of the pieces that the thresholds cut u's interval into, and the share of each piece."""
    cuts = sorted({(threshold - offset) / scale for threshold in thresholds})
    # A cumulative sum that ends at 0.9999999999999999 is meant to end at 1.
    ends = [low, *cuts[bisect_right(cuts, low + 1e-15) : bisect_right(cuts, high - 1e-15)], high]
    return ends, [(right - left) / (high - low) for left, right in pairwise(ends)]

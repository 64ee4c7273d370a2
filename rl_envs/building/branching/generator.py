"""A stand-in for NumPy's Generator. Each discrete draw is a choice among all the values that it can take."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np

from rl_envs.building.branching.paths import MAX_DRAWS, MAX_PATHS, NEGLIGIBLE, Paths
from rl_envs.building.branching.uniform import Uniform
from rl_envs.building.errors import NoModelError

_NUMBERS = repeat((int, float, np.number))


class _Checker(np.random.Generator):
    """A real generator. Having a class of its own, it is not taken for one of the env's."""


_REAL = _Checker(np.random.PCG64(0))


class BranchingGenerator(np.random.Generator):
    """Takes its draws from `paths`. Arguments are tried on a real Generator, which checks them.

    Each public method has the arguments and the results of NumPy's method of the same name.
    """

    def __init__(self, paths: Paths) -> None:
        super().__init__(np.random.PCG64(0))
        self._paths = paths

    def random(self, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        if out is not None:
            self._refuse("random(out=)")
        return self.uniform(size=size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        def one(low: float, high: float) -> Any:
            return Uniform(self._paths, [0.0, 1.0], low, high - low) if low != high else low

        return self._each(one, (low, high), size, object)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        def one(low: int, high: int) -> int:
            return int(low) + self._one_of(int(high) - int(low) + endpoint)

        drawn = self._each(one, (0, low) if high is None else (low, high), size, dtype)
        return drawn if dtype in (int, bool) or isinstance(drawn, np.ndarray) else np.dtype(dtype).type(drawn)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        options = np.asarray(a)
        count = operator.index(a) if options.ndim == 0 else options.shape[axis]
        if p is not None and size is None:  # the usual call
            p = p if isinstance(p, np.ndarray) and p.dtype.kind == "f" else np.asarray(p, float)
            index = self._paths.choose(_checked_chances(count, p.dtype, p.shape, p.tobytes()))
            return index if options.ndim == 0 else options.take(index, axis)
        if p is not None or not replace:
            _REAL.choice(count, size, replace, p)
        if not replace and not shuffle:
            self._refuse("choice(shuffle=False)")
        weights = np.asarray(p, float).tolist() if p is not None else None if replace else self._ones(count)

        def one() -> int:
            index = self._one_of(count) if weights is None else self._weighted(weights)
            if weights is not None and not replace:
                weights[index] = 0.0
            return index

        drawn = self._each(one, (), size, np.int64)
        return drawn if options.ndim == 0 else options.take(drawn, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        items = np.arange(x) if np.ndim(x) == 0 else np.asarray(x)
        return items.take(self._order(items.shape[axis]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        else:
            for place, item in enumerate([x[index] for index in self._order(len(x))]):
                x[place] = item

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        items = np.asarray(x)
        result = np.empty_like(items) if out is None else out
        if axis is None:
            result[...] = self.permutation(items.ravel()).reshape(items.shape)
        else:
            result[...] = np.apply_along_axis(self.permutation, axis, items)
        return result

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._counts("binomial", (n, p), size)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._counts("poisson", (lam,), size)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return self._counts("geometric", (p,), size)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._counts("negative_binomial", (n, p), size)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return self._counts("hypergeometric", (ngood, nbad, nsample), size)

    def logseries(self, p: Any, size: Any = None) -> Any:
        return self._counts("logseries", (p,), size)

    def zipf(self, a: Any, size: Any = None) -> Any:
        return self._counts("zipf", (a,), size)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        def one(row: Any) -> list[int]:
            """Each count is a binomial draw from the trials that are left."""
            counts, left, rest = [], int(row[0]), 1.0
            for chance in row[1:-1].tolist():
                counts.append(self.binomial(left, 1.0 if chance >= rest - 1e-15 else chance / rest))
                left, rest = left - counts[-1], rest - chance
            return [*counts, left]

        return self._vectors(one, n, pvals, _REAL.multinomial(n, pvals, size).shape)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Any = None, method: Any = "marginals"
    ) -> Any:
        def one(row: Any) -> list[int]:
            counts, left, rest = [], int(row[0]), int(row[1:].sum())
            for number in row[1:].tolist():
                rest -= number
                counts.append(self.hypergeometric(number, rest, left))
                left -= counts[-1]
            return counts

        shape = _REAL.multivariate_hypergeometric(colors, nsample, size, method).shape
        return self._vectors(one, nsample, colors, shape)

    def _refuse(self, draw: str) -> None:
        self._paths.refuse(NoModelError(f"it calls np_random.{draw}, whose results cannot be listed"))

    def _each(self, one: Callable[..., Any], arguments: tuple[Any, ...], size: Any, dtype: Any) -> Any:
        """One draw, or an array of them where there is a size or an argument is an array."""
        if size is None and all(map(isinstance, arguments, _NUMBERS)):
            return one(*arguments)
        drawn = np.empty(np.broadcast(*arguments).shape if size is None else size, dtype)
        if drawn.size > MAX_DRAWS:
            self._paths.refuse(NoModelError(f"it draws {drawn.size:,} numbers at once"))
        columns = [np.full(drawn.shape, argument).ravel().tolist() for argument in arguments]
        for index, *numbers in zip(range(drawn.size), *columns, strict=True):
            drawn.flat[index] = one(*numbers)
        return drawn.item() if size is None and drawn.ndim == 0 else drawn

    def _vectors(
        self, one: Callable[[Any], list[int]], total: Any, parts: Any, shape: tuple[int, ...]
    ) -> Any:
        rows = [np.broadcast_to(total, shape[:-1])[..., None], np.broadcast_to(parts, shape)]
        return np.apply_along_axis(one, -1, np.concatenate(rows, axis=-1))

    def _counts(self, draw: str, arguments: tuple[Any, ...], size: Any) -> Any:
        def one(*numbers: float) -> int:
            first, chances = _distribution(draw, *numbers)
            if not chances:
                self._paths.refuse(NoModelError(f"{draw}{numbers} has more than {MAX_PATHS:,} likely values"))
            return first + self._paths.choose(chances)

        return self._each(one, arguments, size, np.int64)

    def _one_of(self, count: int) -> int:
        if count < 1:
            _REAL.integers(count)
        if count > MAX_PATHS:
            self._paths.refuse(NoModelError(f"one of its draws has {count:,} values"))
        return self._paths.choose(_equal_chances(count))

    def _ones(self, count: int) -> list[float]:
        if count > MAX_PATHS:
            self._one_of(count)
        return [1.0] * count

    def _weighted(self, weights: Sequence[float]) -> int:
        total = math.fsum(weights)
        return self._paths.choose([weight / total for weight in weights])

    def _order(self, count: int) -> list[int]:
        if math.lgamma(count + 1) > math.log(MAX_PATHS):
            self._paths.refuse(NoModelError(f"it shuffles {count} things, which have too many orders"))
        left = list(range(count))
        return [left.pop(self._one_of(len(left))) for _ in range(count)]


def _refusing(name: str) -> Callable[..., None]:
    def draw(self: BranchingGenerator, *arguments: Any, **keywords: Any) -> None:
        if name in ("bit_generator", "bytes", "spawn"):
            self._refuse(name)
        self._paths.refuse(NoModelError(f"it makes a continuous draw, np_random.{name}"))

    return draw


# Whatever else a Generator offers, now or in a later NumPy, is refused.
for _name in dir(np.random.Generator):
    if not _name.startswith("_") and _name not in vars(BranchingGenerator):
        _draw = _refusing(_name)
        setattr(BranchingGenerator, _name, property(_draw) if _name == "bit_generator" else _draw)


@lru_cache(maxsize=64)
def _equal_chances(count: int) -> tuple[float, ...]:
    return (1 / count,) * count


@lru_cache(maxsize=64)
def _checked_chances(count: int, dtype: Any, shape: tuple[int, ...], content: bytes) -> tuple[float, ...]:
    p = np.frombuffer(content, dtype).reshape(shape)
    _REAL.choice(count, p=p)
    return tuple((p.astype(float) / math.fsum(p)).tolist())


@lru_cache(maxsize=4096)
def _distribution(draw: str, *numbers: Any) -> tuple[int, tuple[float, ...]]:
    """The lowest value of a draw, and the probabilities from there up, or none if there are too many."""
    getattr(_REAL, draw)(*numbers)  # refuses wrong arguments as the env would see it
    mode, ratio = _SHAPES[draw](*numbers)
    above, below = [1.0], [1.0]
    while above[-1] > NEGLIGIBLE and len(above) <= MAX_PATHS:
        above.append(above[-1] * ratio(mode + len(above) - 1))
    least = 1 if draw in ("geometric", "logseries", "zipf") else 0
    while below[-1] > NEGLIGIBLE and len(below) <= min(mode - least, MAX_PATHS):
        step = ratio(mode - len(below))
        below.append(below[-1] / step if 0 < step < math.inf else 0.0)
    weights = below[:0:-1] + above
    total = math.fsum(weights)
    return mode - len(below) + 1, tuple(w / total for w in weights) if len(weights) <= MAX_PATHS else ()


def _over(above: float, below: float) -> float:
    return 0.0 if above <= 0 else above / below if below > 0 else math.inf


# For each draw: its most likely value, and the function k → P(k + 1) / P(k).
_SHAPES: dict[str, Callable[..., tuple[int, Callable[[int], float]]]] = {
    "binomial": lambda n, p: (min(int((n + 1) * p), int(n)), lambda k: _over((n - k) * p, (k + 1) * (1 - p))),
    "poisson": lambda mean: (int(mean), lambda k: mean / (k + 1)),
    "geometric": lambda p: (1, lambda k: 1 - p),
    "negative_binomial": lambda n, p: (
        max(int((n - 1) * (1 - p) / p), 0),
        lambda k: (k + n) * (1 - p) / (k + 1),
    ),
    "hypergeometric": lambda good, bad, drawn: (
        int((drawn + 1) * (good + 1) // (good + bad + 2)),
        lambda k: _over((good - k) * (drawn - k), (k + 1) * (bad - drawn + k + 1)),
    ),
    "logseries": lambda p: (1, lambda k: p * k / (k + 1)),
    "zipf": lambda a: (1, lambda k: (k / (k + 1)) ** a),
}

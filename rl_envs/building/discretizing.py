"""Making an env with continuous observations finite, by cutting each dimension into bins."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.building.wrappers import full_name, keeps_observations, layers
from rl_envs.support.validation import whole_number

MAX_CELLS = 2**62
DEFAULT_CELLS = 10_000  # for an env that has no defaults of its own
MOST_DEFAULT_BINS = 20

_ANGLES = (np.arange(360) - 179.5) * np.pi / 180
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])

Bounds = Sequence[tuple[float, float] | None] | tuple[float, float] | ArrayLike


class CartPoleCell(NamedTuple):
    """The centre of a cell, with names for a plot's axes."""

    position: float
    velocity: float
    angle: float
    angular_velocity: float


class MountainCarCell(NamedTuple):
    """The centre of a cell, with names for a plot's axes."""

    position: float
    velocity: float


_CLASSIC = "gymnasium.envs.classic_control"
_CART_POLE, _MOUNTAIN_CAR = f"{_CLASSIC}.cartpole.CartPoleEnv", f"{_CLASSIC}.mountain_car.MountainCarEnv"
_ACROBOT = f"{_CLASSIC}.acrobot.AcrobotEnv"
_CELLS = {_CART_POLE: CartPoleCell._make, _MOUNTAIN_CAR: MountainCarCell._make}
# For each dimension: its bins, and the range that they cover. The pole needs a bin for "hardly turning",
# and so an odd number of them. Acrobot swings up by its speeds, and finer angles only add noise.
DEFAULTS = {
    _CART_POLE: [(3, -2.4, 2.4), (3, -1, 1), (6, -0.21, 0.21), (5, -2.5, 2.5)],
    _MOUNTAIN_CAR: [(24, -1.2, 0.6), (24, -0.07, 0.07)],
    _ACROBOT: [(3, -1, 1), (2, -1, 1), (1, -1, 1), (1, -1, 1), (4, -3, 3), (2, -5, 5)],
}


class Discretized(gym.wrappers.DiscretizeObservation):
    """Gymnasium's wrapper, with bounds that can be set. `rl_envs.discretize` describes the arguments."""

    def __init__(
        self, env: gym.Env, bins: int | Sequence[int] | None = None, bounds: Bounds | None = None
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, bins=bins, bounds=bounds)
        space = env.observation_space
        if not isinstance(space, gym.spaces.Box):
            raise ValueError(f"Only Box observations can be discretized, and this env's are {space}.")
        name = full_name(type(env.unwrapped))
        defaults = DEFAULTS.get(name) if all(map(keeps_observations, layers(env))) else None
        low, high = _checked_bounds(space, bounds, defaults)
        counts = _checked_bins(bins, len(low), defaults)
        # The base class takes the bounds from the env's space, and refuses endless ones.
        bounded = gym.Wrapper(env)
        bounded.observation_space = gym.spaces.Box(low, high, dtype=np.float64)
        super().__init__(bounded, counts)
        self.env, self.n_bins = env, np.array(counts)
        self.classic = name if defaults else None  # an env whose state can be set from an observation
        self._edges = [edges.tolist() for edges in self.bin_edges]

    def observation(self, observation: Any) -> int:
        """The number of the observation's cell. A value beyond the bounds counts as in the outermost bin."""
        cell = 0
        for edges, value in zip(self._edges, np.ravel(observation).tolist(), strict=True):
            cell = cell * (len(edges) + 1) + bisect_right(edges, value)
        return cell

    def centres(self) -> list[Any]:
        """The middle of each cell, in the order of their numbers."""
        axes = []
        for low, high, count in zip(self.low, self.high, self.n_bins, strict=True):
            width = (high - low) / count
            digits = 2 - math.floor(math.log10(width))
            axes.append([round(float(low + (index + 0.5) * width), digits) + 0.0 for index in range(count)])
        return [*map(_CELLS.get(self.classic or "", tuple), product(*axes))] if len(axes) > 1 else axes[0]

    def move_within(self, cell: int, shares: NDArray[np.float64]) -> None:
        """Put a `classic` env at a point of a cell: these shares of the way across it in each dimension."""
        width = (self.high - self.low) / self.n_bins
        corner = self.low + width * np.unravel_index(cell, tuple(self.n_bins))
        point = corner + width * shares
        if self.classic == _ACROBOT:  # it shows the cosine and the sine of each of its two angles
            angles = [_angle_within(corner[i : i + 2], width[i : i + 2], shares[i]) for i in (0, 2)]
            point = np.array([*angles, *point[4:]])
        self.unwrapped.state = point  # type: ignore[attr-defined]


def _angle_within(corner: NDArray[np.float64], width: NDArray[np.float64], share: float) -> float:
    """An angle, this share of the way through those whose cosine and sine lie in a box."""
    distance = (abs(_CIRCLE - (corner + width / 2)) / width).max(axis=1)
    inside = _ANGLES[distance <= max(0.5, distance.min())]
    return inside[int(share * len(inside))]


def discretizer_of(env: gym.Env) -> Discretized | None:
    """The wrapper whose cells are the env's observations, if there is one."""
    outermost = next((wrapper for wrapper in layers(env) if not keeps_observations(wrapper)), None)
    return outermost if isinstance(outermost, Discretized) else None


def _checked_bounds(space: gym.spaces.Box, bounds: Any, defaults: Any) -> tuple[Any, Any]:
    ranges = np.array(
        [row[1:] for row in defaults] if defaults else [*zip(space.low.flat, space.high.flat, strict=True)],
        float,
    )
    if bounds is not None:
        try:
            if len(bounds) == 2 and all(np.isscalar(end) for end in bounds):
                bounds = [bounds] * len(ranges)
            given = [usual if own is None else own for own, usual in zip(bounds, ranges, strict=True)]
            ranges = np.array(given, float).reshape(ranges.shape)
        except (TypeError, ValueError):
            raise ValueError(
                f"bounds must have a (low, high) for each of the {len(ranges)} dimensions, or None where the "
                f"usual ones will do, not {bounds!r:.100}."
            ) from None
    for dimension, (low, high) in enumerate(ranges):
        if not -1e30 < low < high < 1e30:  # the largest float32 is another way to say that there is no bound
            raise ValueError(
                f"Dimension {dimension} runs from {low:g} to {high:g}, which cannot be cut into bins. Give "
                "bounds=[(low, high), ...] with the range that matters in each dimension."
            )
    return ranges[:, 0], ranges[:, 1]


def _checked_bins(bins: Any, dimensions: int, defaults: Any) -> tuple[int, ...]:
    if bins is None:
        even = min(MOST_DEFAULT_BINS, max(2, int(DEFAULT_CELLS ** (1 / dimensions) + 1e-9)))
        bins = [row[0] for row in defaults] if defaults else even
    if np.ndim(bins) and np.size(bins) != dimensions:
        raise ValueError(f"bins must be one number, or one for each of the {dimensions} dimensions.")
    counts = tuple(
        whole_number("bins", count, 1, 10**6)
        for count in np.broadcast_to(np.ravel(bins), dimensions).tolist()
    )
    if sum(map(math.log, counts)) > math.log(MAX_CELLS):
        raise ValueError(f"{dimensions:,} dimensions with these bins have too many cells to number.")
    return counts

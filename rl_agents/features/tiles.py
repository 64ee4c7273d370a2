"""Tile coding: several grids laid over the states, each shifted a little from the last."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.component import Array
from rl_agents.exploration import EpsilonGreedy
from rl_agents.features.base import Encoder, Features, VectorEncoder, check_size, finite_vectors
from rl_agents.features.bounds import Bounds
from rl_agents.schedules import LinearDecay
from rl_agents.tasks.task import Task
from rl_envs.support.validation import whole_number


@dataclass
class TileCoding(Features):
    """Shifted grids over a `Box`, with one active tile in each (Sutton and Barto, 9.5.4).

    Args:
        tilings: How many grids there are.
        tiles: How many tiles each has across. None means 8, or 4 past two dimensions.
        low: Replaces the space's lower bounds. A dimension with no bounds is first squashed by tanh.
        high: Replaces its upper bounds.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> features = TileCoding(tilings=4, tiles=9)
        >>> len(make_learner("linear-q", "MountainCar-v0", policy_kwargs={"features": features}).weights)
        1200
    """

    tilings: int = 8
    tiles: int | None = None
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None

    def __post_init__(self) -> None:
        self.tilings = whole_number("tilings", self.tilings, 1, 1024)
        self.tiles = None if self.tiles is None else whole_number("tiles", self.tiles, 1)

    def encoder(self, task: Task) -> Encoder:
        if not isinstance(space := task.observation_space, spaces.Box):
            raise ValueError(f"Tile coding needs a Box observation space, not {space}.")
        tiles = self.tiles or (8 if space.low.size <= 2 else 4)
        # A shifted grid needs one more tile to cover the space.
        check_size(f"Tiling {space.low.size} dimensions", self.tilings * (tiles + 1) ** space.low.size, task)
        encoder = Tiles(Bounds(space, self.low, self.high, tiles), self.tilings, tiles + 1)
        encoder.learning_rate = LinearDecay(1 / self.tilings, 0.0)
        encoder.exploration = EpsilonGreedy(LinearDecay(0.2, 0.0))
        return encoder


@dataclass(init=False)
class Tiles(VectorEncoder):
    """`tilings` grids, each `across` tiles wide in every dimension."""

    bounds: Bounds
    across: int
    per_tiling: int
    shifts: Array  # [dimension, tiling], in tiles. They go by the odd numbers, as the book advises

    def __init__(self, bounds: Bounds, tilings: int, across: int) -> None:
        dimensions = len(bounds.low)
        self.bounds, self.across, self.per_tiling = bounds, across, across**dimensions
        self.shifts = np.outer(2 * np.arange(dimensions) + 1, np.arange(tilings)) % tilings / tilings
        self.count, self.shape = self.per_tiling * tilings, (1, tilings)

    def write(self, point: Array, index: Array, amount: Array) -> None:
        tilings, stride = self.shifts.shape[1], 1
        for tiling in range(tilings):
            index[0, tiling], amount[0, tiling] = tiling * self.per_tiling, 1.0
        for dimension in range(len(self.shifts)):
            position = self.bounds.position(point, dimension)
            for tiling in range(tilings):
                index[0, tiling] += stride * int(position + self.shifts[dimension, tiling])
            stride *= self.across

    def points(self, rows: Sequence[int], observations: Sequence[Any]) -> Array:
        return finite_vectors(observations, len(self.shifts))

    def name(self, index: int) -> str:
        return "tiling {}, tile {}".format(*divmod(index, self.per_tiling))

"""The built-in features. None of them looks at a world's probabilities or rewards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.component import Array
from rl_agents.exploration import EpsilonGreedy
from rl_agents.features.base import MAX_WEIGHTS, Encoder, Features
from rl_agents.schedules import LinearDecay
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_envs.support.validation import whole_number


@dataclass
class OneHot(Features):
    """One feature for each state, which makes a linear agent a tabular one."""

    def encoder(self, task: Task) -> Encoder:
        if not can_enumerate(task.observation_space, task.n_actions):
            raise ValueError(
                f"One-hot features need states that can be listed, not {task.observation_space}."
            )
        states = Enumerated(task.observation_space)
        return Encoder(
            lambda rows, observations: _binary(np.asarray(rows)[:, None]),
            states.count,
            lambda index: task.state_name(states.observation(index)),
        )


@dataclass
class GridTiles(Features):
    """Every square of `size` × `size` cells is a feature, so learning spreads to the cells nearby."""

    size: int = 2

    def __post_init__(self) -> None:
        self.size = whole_number("size", self.size, 1, 16)

    def encoder(self, task: Task) -> Encoder:
        if (coordinates := task.coordinates) is None:
            raise ValueError("Grid features need a world whose states lie on a grid.")
        extent = coordinates.max(axis=0) + 1
        size = np.minimum(self.size, extent)
        height, width = (extent + size - 1).tolist()
        offsets = np.argwhere(np.ones(size)) @ (width, 1)

        def name(index: int) -> str:
            last = np.array(divmod(index, width))
            low, high = np.maximum(last - size + 1, 0), np.minimum(last, extent - 1)
            return f"rows {low[0]}-{high[0]}, columns {low[1]}-{high[1]}"

        return Encoder(
            lambda rows, observations: _binary((coordinates[rows] @ (width, 1))[:, None] + offsets),
            height * width,
            name,
            learning_rate=LinearDecay(0.2 / len(offsets), 0.0),
        )


@dataclass
class TileCoding(Features):
    """`tilings` shifted grids over a `Box`, each `tiles` across, with one active tile in each.

    The shifts are those of Sutton and Barto, section 9.5.4. `low` and `high` replace the space's bounds.
    A dimension with no bounds is first squashed by tanh.
    By default there are 8 tiles, or 4 past two dimensions.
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
        low = np.ravel(space.low if self.low is None else self.low).astype(float)
        high = np.ravel(space.high if self.high is None else self.high).astype(float)
        if not low.size == high.size == space.low.size or not (low + 1e-100 < high).all():
            raise ValueError(
                f"Tile coding needs {space.low.size} values each of low and high, with low < high."
            )
        tiles = self.tiles or (8 if low.size <= 2 else 4)
        per_tiling = (tiles + 1) ** low.size
        if per_tiling * self.tilings * task.n_actions > MAX_WEIGHTS:
            raise ValueError(
                f"Tiling {low.size} dimensions needs more than the limit of {MAX_WEIGHTS:,} weights. "
                "Use fewer tiles, your own features, or neural-q."
            )
        unbounded = np.flatnonzero((low < -1e30) | (high > 1e30))
        low[unbounded], high[unbounded] = -1, 1
        scale = tiles / (high - low)
        shifts = np.outer(np.arange(self.tilings), 2 * np.arange(low.size) + 1) % self.tilings / self.tilings
        strides, firsts = (tiles + 1) ** np.arange(low.size), per_tiling * np.arange(self.tilings)

        def encode(rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
            points = finite_vectors(observations, low.size)
            if unbounded.size:
                points[:, unbounded] = np.tanh(points[:, unbounded])
            position = np.minimum(np.maximum((points - low) * scale, 0), tiles)
            return _binary((position[:, None] + shifts).astype(np.int64) @ strides + firsts)

        return Encoder(
            encode,
            per_tiling * self.tilings,
            lambda index: "tiling {}, tile {}".format(*divmod(index, per_tiling)),
            learning_rate=LinearDecay(0.5 / self.tilings, 0.05 / self.tilings),
            exploration=EpsilonGreedy(LinearDecay(0.2, 0.0)),
        )


@dataclass
class MazeFeatures(Features):
    """The lecture's features for the ghost maze. They mean the same in every layout."""

    def encoder(self, task: Task) -> Encoder:
        from rl_envs.maze.features import FEATURE_NAMES, lecture_features
        from rl_envs.maze.layout import Maze

        if task.maze is None:
            raise ValueError("The maze features need Course/GhostMaze-v0.")
        maze, every = Maze(task.maze), np.arange(len(FEATURE_NAMES))

        def encode(rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
            return every[None, None], np.array(
                [lecture_features(maze, observation) for observation in observations]
            )

        return Encoder(
            encode,
            len(FEATURE_NAMES),
            FEATURE_NAMES.__getitem__,
            of_action=True,
            learning_rate=0.05,
            exploration=EpsilonGreedy(0.05),
        )


def finite_vectors(observations: Sequence[Any], length: int) -> Array:
    """[observation, number], refusing what would poison the weights."""
    points = np.array(observations, float).reshape(len(observations), -1)
    if points.shape[1] != length or not abs(points.sum()) < np.inf:
        raise ValueError(f"An observation must be {length} finite numbers, not {observations[0]!r}.")
    return points


_ONE = np.ones((1, 1, 1))


def _binary(indices: Array) -> tuple[Array, Array]:
    return indices[:, None], _ONE

"""Features for worlds whose states are the cells of a grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.features.base import Encoder, Features
from rl_agents.schedules import LinearDecay
from rl_agents.tasks.task import Task
from rl_envs.support.validation import whole_number


@dataclass
class GridTiles(Features):
    """Every square of `size` × `size` cells is a feature, so learning spreads to the cells nearby.

    Args:
        size: The side of a square.
        own_cell: Also give each cell a feature of its own, which counts as much as all its squares together.
            Without that, Q-learning can diverge where neighbours differ sharply, as beside a cliff.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> agent = make_learner("linear-q", "small-grid", policy_kwargs={"features": GridTiles(3)})
        >>> list(agent.weights)[-1]
        'rows 3-3, columns 3-3, west'
    """

    size: int = 2
    own_cell: bool = False

    def __post_init__(self) -> None:
        self.size = whole_number("size", self.size, 1, 16)
        if not isinstance(self.own_cell, bool):
            raise ValueError(f"own_cell must be True or False, not {self.own_cell!r}.")

    def encoder(self, task: Task) -> Encoder:
        if task.coordinates is None:
            raise ValueError("Grid features need a world whose states lie on a grid.")
        return (_SquaresAndCells if self.own_cell else _Squares)(task.coordinates, self.size)


class _Squares(Encoder):
    """A square is numbered by its last cell, and may hang over the edge."""

    def __init__(self, coordinates: Array, size: int) -> None:
        self.extent = coordinates.max(axis=0) + 1
        self.size = np.minimum(size, self.extent)
        height, self.width = (self.extent + self.size - 1).tolist()
        self.cells = coordinates @ (self.width, 1)
        self.offsets = np.argwhere(np.ones(self.size)) @ (self.width, 1)
        self.count = self.n_squares = height * self.width
        self.learning_rate = LinearDecay(0.2 / len(self.offsets), 0.0)

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        return self.cells[rows][:, None, None] + self.offsets, np.ones((1, 1, 1))

    def name(self, index: int) -> str:
        last = np.array(divmod(index, self.width))
        low, high = np.maximum(last - self.size + 1, 0), np.minimum(last, self.extent - 1)
        return f"rows {low[0]}-{high[0]}, columns {low[1]}-{high[1]}"


class _SquaresAndCells(_Squares):
    def __init__(self, coordinates: Array, size: int) -> None:
        super().__init__(coordinates, size)
        self.coordinates, self.count = coordinates, self.n_squares + len(coordinates)
        self.amounts = np.append(np.full(len(self.offsets), 1 / len(self.offsets)), 1.0)
        self.amounts /= np.linalg.norm(self.amounts)
        self.learning_rate = None  # at length 1, a step moves the cell's value as far as it would a table's

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        squares, _ = super().encode(rows, observations)
        return np.dstack([squares, self.n_squares + np.reshape(rows, (-1, 1))]), self.amounts[None, None]

    def name(self, index: int) -> str:
        if index < self.n_squares:
            return super().name(index)
        return "row {}, column {}".format(*self.coordinates[index - self.n_squares])

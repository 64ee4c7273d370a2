"""A grid world as its author describes it: a map, and what each symbol does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1), "left": (0, -1), "right": (0, 1)}


@dataclass(frozen=True)
class Tile:
    """What one map symbol means."""

    wall: bool = False
    start: bool = False
    exit: float | None = None  # the reward for leaving the world here
    reward: float | None = None  # paid on entering, in place of the step reward
    slip: float | None = None  # of a move from here. None takes the grid's
    slip_to: Literal["both", "left", "right"] = "both"
    wind: tuple[int, int] = (0, 0)  # rows and columns added to a move from here
    teleport: str | None = None  # entering moves the agent on to the cell with this symbol
    name: str | None = None  # the state's name, where the symbol is used once
    look: str | None = None  # the picture: "ice", "hole", "fly", "crumb" or "cliff"


@dataclass(frozen=True)
class Grid:
    """A rectangle of symbols, with a tile for each symbol that is used."""

    cells: tuple[tuple[str, ...], ...]
    tiles: Mapping[str, Tile] = field(default_factory=dict)
    actions: tuple[str, ...] = ("north", "east", "south", "west")
    slip: float = 0.0
    step_reward: float = 0.0
    rewards: Literal["exit", "entry"] = "exit"
    gamma: float | None = None
    look: str | None = None  # the agent's picture: "spider", or a plain robot

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), len(self.cells[0])

    @cached_property
    def state_at(self) -> NDArray[np.int64]:
        """[row, column]: the state there, or −1 at a wall."""
        free = np.array([[not self.tiles[symbol].wall for symbol in row] for row in self.cells])
        return np.where(free, free.cumsum().reshape(free.shape) - 1, -1)

    @cached_property
    def coordinates(self) -> NDArray[np.int64]:
        """[state]: its row and column."""
        return np.argwhere(self.state_at >= 0)

    def tile_at(self, row: int, column: int) -> Tile:
        return self.tiles[self.cells[row][column]]

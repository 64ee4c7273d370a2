"""Where square cells lie in a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pygame import Rect, Surface

from rl_envs.drawing.paint import PAPER, Point, packed, pixels

_LARGEST_CELL = 176
_MOST_PIXELS = (1120, 640)
_SMALLEST_WHOLE_CELL = 4


def size_for(shape: tuple[int, ...], largest_cell: int = _LARGEST_CELL) -> tuple[int, int]:
    """A picture's size for these rows and columns, in the multiples of 16 that video encoders want."""
    rows, columns = shape
    cell = min(largest_cell, _MOST_PIXELS[0] / columns, _MOST_PIXELS[1] / rows)
    return int(max(cell * columns + 32, 480)) // 16 * 16, int(max(cell * rows, 96) + 96) // 16 * 16


@dataclass(frozen=True)
class Board:
    """Rows and columns of cells, which fill `rect`."""

    rect: Rect
    shape: tuple[int, ...]
    cell: int  # its side in pixels, or 0 where cells are too small to be all alike

    @classmethod
    def within(cls, area: Rect, shape: tuple[int, ...]) -> Board:
        """The largest board that fits in the middle of `area`."""
        rows, columns = shape
        exact = min(area.width / columns, area.height / rows)
        cell = int(exact) if exact >= _SMALLEST_WHOLE_CELL else 0
        rect = Rect(0, 0, max(columns * (cell or exact), 1), max(rows * (cell or exact), 1))
        return cls(rect.move_to(center=area.center), shape, cell)

    def box(self, row: float, column: float) -> Rect:
        """The pixels of one cell."""
        x = self.rect.x + round(column * self.rect.width / self.shape[1])
        return Rect(x, self.rect.y + round(row * self.rect.height / self.shape[0]), self.cell, self.cell)

    def cell_at(self, point: Point) -> tuple[int, int] | None:
        """The row and column at this point, if it is on the board."""
        x, y = point[0] - self.rect.x, point[1] - self.rect.y
        if not (0 <= x < self.rect.width and 0 <= y < self.rect.height):
            return None
        return int(y * self.shape[0] // self.rect.height), int(x * self.shape[1] // self.rect.width)

    def spread(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        """[y, x] from [row, column]."""
        rows = np.arange(self.rect.height) * self.shape[0] // self.rect.height
        columns = np.arange(self.rect.width) * self.shape[1] // self.rect.width
        return by_cell.take(columns, axis=1).take(rows, axis=0)

    def paint(self, surface: Surface, colours: NDArray[np.uint32]) -> None:
        """Fill each cell with its colour [row, column], and leave a seam between cells that have room."""
        image = self.spread(colours)
        if self.cell:
            image[:: self.cell] = image[:, :: self.cell] = packed(PAPER)
        surface.blit(pixels(image), self.rect)


def in_rows(row: NDArray[Any], columns: int) -> NDArray[Any]:
    """One long row broken into lines like text, and padded with −1."""
    return np.pad(row, (0, -len(row) % columns), constant_values=-1).reshape(-1, columns)

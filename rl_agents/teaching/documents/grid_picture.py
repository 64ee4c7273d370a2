"""A picture of a grid, with values, Q-values or arrows in its cells."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rl_agents.teaching.arithmetic import short_numeral
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.shapes import (
    PALE_INK,
    PAPER,
    Drawing,
    Label,
    Rectangle,
    Shape,
    arrow,
    clipped,
    segment,
    text_width,
)
from rl_agents.teaching.documents.tables import DataTable, q_table
from rl_agents.teaching.state_names import cell_name
from rl_envs.drawing import Overlay
from rl_envs.drawing.words import DIRECTIONS

_ARROWS = {(-1, 0): "↑", (0, 1): "→", (1, 0): "↓", (0, -1): "←"}
_WALL = "#6b6b6b"


@dataclass
class Cell:
    """What one open cell of a grid shows."""

    name: str = ""
    value: float | None = None
    q_values: Mapping[str, float] = field(default_factory=dict)  # by the name of a move
    actions: Sequence[str] = ()  # moves, drawn as arrows
    note: str = ""  # such as "exit +10"
    ends: bool = False  # an exit or a terminal state, drawn with a double border


@dataclass
class GridPicture(Picture):
    """`cells` is by (row, column), and what it leaves out is wall."""

    shape: tuple[int, int]
    cells: Mapping[tuple[int, int], Cell]
    numbered: bool = True  # whether the rows and columns have their numbers beside them
    coloured: bool = False  # by value

    def tables(self) -> list[DataTable]:
        rows, columns = map(range, self.shape)
        texts = [[f"row {row}", *(_cell_text(self.cells.get((row, c))) for c in columns)] for row in rows]
        grid = DataTable(["", *(f"col {column}" for column in columns)], texts)
        q = {cell.name or cell_name(*at): cell.q_values for at, cell in self.cells.items() if cell.q_values}
        return [grid, q_table(q)] if q else [grid]

    def _without_footnote(self) -> Drawing:
        cells = self.cells.values()
        size = max(map(_cell_size, cells))
        margin, (rows, columns) = 13 if self.numbered else 1, self.shape
        values = [max(c.q_values.values(), default=0) if c.value is None else c.value for c in cells]
        colours = dict(zip(self.cells, Overlay(values).colours(values).tolist(), strict=True))
        shapes: list[Shape] = []
        for row in range(rows):
            for column in range(columns):
                x, y = margin + (column + 0.5) * size, margin + (row + 0.5) * size
                if (cell := self.cells.get((row, column))) is None:
                    shapes.append(Rectangle(x, y, size, size, _WALL))
                else:
                    fill = f"#{colours[row, column]:06x}" if self.coloured and any(values) else PAPER
                    shapes += [Rectangle(x, y, size, size, fill), *_cell_shapes(cell, x, y, size, fill)]
        if self.numbered:
            shapes += [Label(6, margin + (i + 0.5) * size, str(i), 8, PALE_INK) for i in range(rows)]
            shapes += [Label(margin + (i + 0.5) * size, 6, str(i), 8, PALE_INK) for i in range(columns)]
        return Drawing(margin + columns * size + 1, margin + rows * size + 1, shapes)


def _cell_text(cell: Cell | None) -> str:
    if cell is None:
        return "#"
    arrows = "".join(_ARROWS.get(DIRECTIONS.get(name, (0, 0)), f"{name} ") for name in cell.actions)
    value = "" if cell.value is None else short_numeral(cell.value)
    return " ".join(filter(None, [cell.name, value, arrows.strip(), cell.note and f"[{cell.note}]"])) or "."


def _cell_size(cell: Cell) -> float:
    """In points, with room for Q-values or arrows on either side of a value."""
    lines = _cell_lines(cell)
    value = 0 if cell.value is None else text_width(short_numeral(cell.value), 10)
    if cell.q_values:
        return round(2 * max(map(_q_width, cell.q_values.values())) + max(24, value + 12))
    widest = min(max((text_width(text, 8) for text, _ in lines), default=0), 60)  # longer names shrink
    return round(max(42, widest + _margin(cell), max(value, 12 * len(lines) + 2) + 24 * bool(cell.actions)))


def _cell_lines(cell: Cell) -> list[tuple[str, float]]:
    """Its texts, each with the size of its font."""
    value = "" if cell.value is None else short_numeral(cell.value)
    lines = [(clipped(cell.name), 10), (value, 10), *((clipped(note), 8) for note in cell.note.split(", "))]
    return [(text, font) for text, font in lines if text]


def _margin(cell: Cell) -> float:
    """The room that text leaves at the two sides, where arrows may stand."""
    return 20 if cell.actions and not cell.q_values else 8


def _q_width(value: float) -> float:
    """Of the box round a Q-value."""
    return max(24, text_width(short_numeral(value), 8.5) + 6)


def _cell_shapes(cell: Cell, x: float, y: float, size: float, fill: str) -> Iterator[Shape]:
    half = size / 2
    if cell.ends:
        yield Rectangle(x, y, size - 5, size - 5)
    if cell.q_values and all(sum(map(abs, DIRECTIONS[name])) == 1 for name in cell.q_values):
        for rise in (half, -half):  # the diagonals part the four values
            yield segment((x - half, y - rise), (x + half, y + rise), PALE_INK)
    for name, value in cell.q_values.items():
        down, right = DIRECTIONS[name]
        centre = x + right * (half - 2.5 - _q_width(value) / 2), y + down * (half - 9)
        yield Label(*centre, short_numeral(value), 8.5)
        if name in cell.actions:
            yield Rectangle(*centre, _q_width(value), 12)

    lines = _cell_lines(cell)
    top = y - 6 * (len(lines) - 1)
    if cell.q_values and (len(cell.name) > 2 or (cell.name and len(lines) > 1)):
        top = y - 13  # a name goes above the row of Q-values, unless it fits between them
    for place, (text, font) in enumerate(lines):
        font = min(font, font * (size - _margin(cell)) / text_width(text, font))
        if cell.q_values:  # this hides the diagonals behind the text
            yield Rectangle(x, top + 12 * place, text_width(text, font) + 4, 11, fill, outlined=False)
        yield Label(x, top + 12 * place, text, font)
    for name in () if cell.q_values else cell.actions:
        down, right = DIRECTIONS[name]
        if not (down or right):
            yield Rectangle(x, y + (half - 6) * bool(lines), 5, 5, rounded=True)  # a move that stays put
        else:
            tail = (half - 7 if right else half - 9) if lines else -9 if len(cell.actions) == 1 else 0
            tip = half - 1.5 if lines else half - 8
            yield from arrow(segment((x + right * tail, y + down * tail), (x + right * tip, y + down * tip)))

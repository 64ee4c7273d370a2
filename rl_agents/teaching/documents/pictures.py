"""Pictures of a grid and of a graph. Each is shapes where a format can draw, and tables where it cannot."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.coordinates import cell_name
from rl_agents.teaching.documents.shapes import (
    PALE_INK,
    PAPER,
    Curve,
    Drawing,
    Label,
    Rectangle,
    Shape,
    arrow,
    painted,
    segment,
    svg,
    text_width,
)
from rl_agents.teaching.documents.tables import DataTable, q_table
from rl_envs.drawing import Overlay
from rl_envs.drawing.words import DIRECTIONS
from rl_envs.support.atomic import replacing

END = "end"  # what a handout writes for the next state when the episode is over
_ARROWS = {(-1, 0): "↑", (0, 1): "→", (1, 0): "↓", (0, -1): "←"}
_WALL = "#6b6b6b"
_LINE_HEIGHT = 11
_LONGEST_NAME = 24


class Picture:
    """A picture for a handout or a slide. A notebook shows it."""

    footnote = ""  # a line of small print

    def drawing(self) -> Drawing:
        """All its shapes."""
        drawing = self._without_footnote()
        if not self.footnote:
            return drawing
        return _framed([*drawing.shapes, Label(drawing.width / 2, drawing.height + 6, self.footnote, 8)])

    def _without_footnote(self) -> Drawing:
        raise NotImplementedError

    def tables(self) -> list[DataTable]:
        """The same facts, for formats that cannot draw."""
        raise NotImplementedError

    def description(self) -> str:
        """The same facts in one line, for a screen reader."""
        return "; ".join(" | ".join(row) for table in self.tables() for row in table.cells())

    def svg(self) -> str:
        """The text of an SVG file."""
        return svg(self.drawing(), self.description())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to `path`, which ends in .svg, .pdf or .png."""
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in ("svg", "pdf", "png"):
            raise ValueError(f"A figure's file ends in .svg, .pdf or .png, and {Path(path).name} does not.")
        data = self.svg().encode() if format == "svg" else painted(self.drawing(), format)
        with replacing(path) as file:
            file.write(data)

    def _repr_svg_(self) -> str:
        return self.svg()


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
                    shapes += [Rectangle(x, y, size, size, fill), *_cell_shapes(cell, x, y, size)]
        if self.numbered:
            shapes += [Label(6, margin + (i + 0.5) * size, str(i), 8, PALE_INK) for i in range(rows)]
            shapes += [Label(margin + (i + 0.5) * size, 6, str(i), 8, PALE_INK) for i in range(columns)]
        return Drawing(margin + columns * size + 1, margin + rows * size + 1, shapes)


class Edge(NamedTuple):
    source: int
    target: int | None  # None ends the episode
    label: str


@dataclass
class GraphPicture(Picture):
    """States in a row. Arrows to the right arch over it, and arrows to the left under it."""

    nodes: Sequence[Sequence[str]]  # each state's name, and any further lines of text
    edges: Sequence[Edge]
    facts: list[DataTable]  # what the picture says
    footnote: str = ""

    def tables(self) -> list[DataTable]:
        return self.facts

    def _without_footnote(self) -> Drawing:
        labels: dict[tuple[int, int | None], list[str]] = defaultdict(list)
        for source, target, label in self.edges:
            labels[source, target] += [clipped(label, 2 * _LONGEST_NAME)] if label else []
        nodes = [list(map(clipped, lines)) for lines in self.nodes]
        height = max(30, 12 + _LINE_HEIGHT * max(map(len, nodes)))
        width = max(height, *(text_width(line, 9) + 16 for lines in nodes for line in lines))
        widest_label = max((text_width(text, 9) for texts in labels.values() for text in texts), default=0)
        spacing = max(width + 45, 1.25 * widest_label + 25)
        # Longer arrows arch further out, so that they clear the shorter ones and their labels.
        lane = 22 + _LINE_HEIGHT * max(map(len, labels.values()), default=0)

        shapes: list[Shape] = []
        for index, lines in enumerate(nodes):
            shapes.append(Rectangle(index * spacing, 0, width, height, rounded=True))
            shapes += _lines_of_text(lines, index * spacing, 0, 11 if len(lines) == 1 else 9)
        captions: list[Shape] = []
        for (source, target), texts in labels.items():
            x, tall = source * spacing, _LINE_HEIGHT * len(texts)
            if target is None:
                tip = height / 2 + 36 + tall
                shapes += [*arrow(segment((x, height / 2), (x, tip))), Label(x, tip + 7, END, 9)]
                captions += _lines_of_text(texts, x, tip - 10 - tall / 2, 9, backed=True)
                continue
            span, side = abs(target - source), 1 if target < source else -1  # −1 is above the row
            if span == 0:
                edge, reach, apex = height / 2 - 1, (-7.0, 7.0), height / 2 + 19
            else:
                inset = -side * (width / 2 - (2 if span == 1 else height / 4))
                edge, reach = 7 if span == 1 else height / 2 - 2, (inset, -inset)
                apex = 13 if span == 1 else height / 2 + 14 + (span - 1) * lane
            middle = (source + target) / 2 * spacing
            start, end = (x + reach[0], side * edge), (target * spacing + reach[1], side * edge)
            shapes += arrow(Curve(start, (middle, side * (2 * apex - edge)), end))
            captions += _lines_of_text(texts, middle, side * (apex + 2 + tall / 2), 9, backed=True)
        return _framed(shapes + captions)


def short_numeral(value: float) -> str:
    """Two decimals, which is all that a cell has room for, or two digits of a smaller number."""
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 2
    return numeral(round(value, decimals) or float(f"{value:.2g}"))


def signed(value: float) -> str:
    """A reward, as +2 or −1."""
    return "+" * (value > 0) + numeral(value)


def _cell_text(cell: Cell | None) -> str:
    if cell is None:
        return "#"
    arrows = "".join(_ARROWS.get(DIRECTIONS.get(name, (0, 0)), f"{name} ") for name in cell.actions)
    value = "" if cell.value is None else short_numeral(cell.value)
    return " ".join(filter(None, [cell.name, value, arrows.strip(), cell.note and f"[{cell.note}]"])) or "."


def _cell_size(cell: Cell) -> float:
    """In points, with room for arrows on either side of a value."""
    if cell.q_values:
        return 72
    if cell.value is None:
        return 42
    beside_arrows = text_width(short_numeral(cell.value), 10) + 24 if cell.actions else 0
    return max(50 if cell.name and cell.note else 42, round(beside_arrows))


def _cell_shapes(cell: Cell, x: float, y: float, size: float) -> Iterator[Shape]:
    half = size / 2
    if cell.ends:
        yield Rectangle(x, y, size - 5, size - 5)
    if cell.q_values and all(sum(map(abs, DIRECTIONS[name])) == 1 for name in cell.q_values):
        gap = 7 if cell.name else 0  # the diagonals part the four values, and leave room for a name
        for down, right in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            yield segment((x + gap * right, y + gap * down), (x + half * right, y + half * down), PALE_INK)
    for name, value in cell.q_values.items():
        down, right = DIRECTIONS[name]
        yield Label(x + right * (half - 14.5), y + down * (half - 9), short_numeral(value), 8.5)

    value_text = "" if cell.value is None else short_numeral(cell.value)
    lines = [(text, font) for text, font in ((cell.name, 10), (value_text, 10), (cell.note, 8)) if text]
    for place, (text, font) in enumerate(lines):
        text = clipped(text)
        fitting = min(font, font * (size - 8) / text_width(text, font))
        yield Label(x, y + (place - (len(lines) - 1) / 2) * 12, text, fitting)
    for name in cell.actions:
        down, right = DIRECTIONS[name]
        if not (down or right):
            yield Rectangle(x, y + (half - 6) * bool(lines), 5, 5, rounded=True)  # a move that stays put
        elif cell.q_values:  # the side of the best action is marked
            yield Rectangle(x + right * (half - 14.5), y + down * (half - 9), 24, 12)
        else:
            tail = (half - 7 if right else half - 9) if lines else -9 if len(cell.actions) == 1 else 0
            tip = half - 1.5 if lines else half - 8
            yield from arrow(segment((x + right * tail, y + down * tail), (x + right * tip, y + down * tip)))


def _lines_of_text(
    lines: Sequence[str], x: float, y: float, size: float, backed: bool = False
) -> list[Shape]:
    """Centred on (x, y). A backing hides any arrow that passes behind."""
    shapes: list[Shape] = []
    for place, text in enumerate(lines):
        middle = y + (place - (len(lines) - 1) / 2) * _LINE_HEIGHT
        if backed:
            shapes.append(Rectangle(x, middle, 0.9 * text_width(text, size), _LINE_HEIGHT, PAPER, False))
        shapes.append(Label(x, middle, text, size))
    return shapes


def _framed(shapes: list[Shape]) -> Drawing:
    """The shapes, moved onto a page that just holds them."""
    points = []
    for shape in shapes:
        if isinstance(shape, Curve):
            start, control, end = shape[:3]
            points += [start, end, (control[0], (start[1] + 2 * control[1] + end[1]) / 4)]
        else:
            wide, tall = shape[2:4] if isinstance(shape, Rectangle) else (text_width(*shape[2:4]), shape.size)
            points += [(shape.x - wide / 2, shape.y - tall / 2), (shape.x + wide / 2, shape.y + tall / 2)]
    xs, ys = zip(*points, strict=True)
    left, top = min(xs) - 3, min(ys) - 3

    def moved(shape: Shape) -> Shape:
        if isinstance(shape, Curve):
            start, control, end = ((x - left, y - top) for x, y in shape[:3])
            return Curve(start, control, end, shape.colour)
        return shape._replace(x=shape.x - left, y=shape.y - top)

    return Drawing(round(max(xs) + 3 - left), round(max(ys) + 3 - top), list(map(moved, shapes)))


def clipped(name: str, length: int = _LONGEST_NAME) -> str:
    """Cut short to fit."""
    return name if len(name) <= length else name[: length - 1] + "…"

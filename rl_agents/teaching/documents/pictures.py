"""Pictures of a grid and of a graph. Each is shapes where a format can draw, and tables where it cannot."""

from __future__ import annotations

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rl_agents.teaching.arithmetic import numeral, rounded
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
        lines = textwrap.wrap(self.footnote, max(55, int(drawing.width / text_width("x", 8))))
        middle = drawing.height + 1 + _LINE_HEIGHT * len(lines) / 2
        return _framed([*drawing.shapes, *_lines_of_text(lines, drawing.width / 2, middle, 8)])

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
                    shapes += [Rectangle(x, y, size, size, fill), *_cell_shapes(cell, x, y, size, fill)]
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
        spacing = width + max(45, 1.25 * widest_label + 10)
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
            if side == 1 and any((between, None) in labels for between in range(target + 1, source)):
                apex += lane + 10  # to pass below the arrows to the end
            middle = (source + target) / 2 * spacing
            start, end = (x + reach[0], side * edge), (target * spacing + reach[1], side * edge)
            shapes += arrow(Curve(start, (middle, side * (2 * apex - edge)), end))
            captions += _lines_of_text(texts, middle, side * (apex + 2 + tall / 2), 9, backed=True)
        return _framed(shapes + captions)


def short_numeral(value: float) -> str:
    """Two decimals, which is all that a cell has room for, or two digits of a smaller number."""
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 2
    return numeral(rounded(value, decimals) or float(f"{value:.2g}"))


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

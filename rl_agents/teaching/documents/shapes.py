"""A drawing as a list of plain shapes, which every format can write.

Lengths are in points, and y runs down the page.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

Point = tuple[float, float]
INK, PALE_INK, PAPER = "#1a1a1a", "#8a8a8a", "#ffffff"
LINE_HEIGHT = 11
LONGEST_NAME = 24  # in characters
_ARROWHEAD = 5.0


class Rectangle(NamedTuple):
    """Given by its centre. A rounded one has half circles for ends, and is never filled."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None = None
    outlined: bool = True
    rounded: bool = False


class Curve(NamedTuple):
    """A quadratic Bézier curve."""

    start: Point
    control: Point
    end: Point
    colour: str = INK


class Label(NamedTuple):
    """One line of text, given by its centre."""

    x: float
    y: float
    text: str
    size: float = 10
    colour: str = INK


Shape = Rectangle | Curve | Label


class Drawing(NamedTuple):
    """A page, and its shapes from the back to the front."""

    width: float
    height: float
    shapes: list[Shape]


def text_width(text: str, size: float) -> float:
    """A generous estimate, since each format has its own font."""
    return 0.56 * size * len(text)


def segment(start: Point, end: Point, colour: str = INK) -> Curve:
    """A straight line."""
    return Curve(start, ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2), end, colour)


def arrow(curve: Curve) -> list[Shape]:
    """The curve, with a head at its end."""
    x, y = curve.end
    backwards = math.atan2(curve.control[1] - y, curve.control[0] - x)
    barbs = [backwards - 0.45, backwards + 0.45]
    tips = [(x + _ARROWHEAD * math.cos(angle), y + _ARROWHEAD * math.sin(angle)) for angle in barbs]
    return [curve, *(segment(curve.end, tip, curve.colour) for tip in tips)]


def lines_of_text(lines: Sequence[str], x: float, y: float, size: float, backed: bool = False) -> list[Shape]:
    """Centred on (x, y). A backing hides any arrow that passes behind."""
    shapes: list[Shape] = []
    for place, text in enumerate(lines):
        middle = y + (place - (len(lines) - 1) / 2) * LINE_HEIGHT
        if backed:
            shapes.append(Rectangle(x, middle, 0.9 * text_width(text, size), LINE_HEIGHT, PAPER, False))
        shapes.append(Label(x, middle, text, size))
    return shapes


def framed(shapes: list[Shape]) -> Drawing:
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


def clipped(name: str, length: int = LONGEST_NAME) -> str:
    """Cut short to fit."""
    return name if len(name) <= length else name[: length - 1] + "…"

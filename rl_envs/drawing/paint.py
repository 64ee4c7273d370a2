"""The colours, and text and lines that stay smooth at any size."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface, Vector2

from rl_envs.support.text import printable

if not getattr(pygame, "IS_CE", False):
    raise ImportError(
        "Drawing needs pygame-ce, but plain pygame has been installed over it. To mend that, run: "
        "pip uninstall -y pygame pygame-ce && pip install pygame-ce"
    )

Colour = Any  # whatever pygame takes
Point = Any

PAPER = (252, 251, 248)
INK = (28, 32, 42)
MUTED = (96, 103, 117)
RULE = (176, 181, 190)
CARD = (240, 238, 232)
WHITE = (255, 255, 255)
GAIN = (176, 213, 240)
LOSS = (250, 200, 146)
AGENT = (104, 48, 168)
SLIP = (214, 88, 0)

SMALLEST_TEXT = 8
_MOST_LETTERS = 200
_LINE_HEIGHT = 1.17


def write(
    surface: Surface,
    text: str,
    box: Any,
    size: float,
    colour: Colour = INK,
    bold: bool = False,
    anchor: str = "center",
    wrap: bool = False,
) -> Rect | None:
    """Text that never leaves `box`: it shrinks, then is shortened, and is dropped if there is no room.

    With `wrap`, it is broken between words where that keeps it larger.
    """
    box = Rect(box)
    size = int(min(size, box.height / _LINE_HEIGHT))
    image = _wrapped(text, box.size, size, colour, bold, "left" in anchor) if wrap else None
    image = image or (_fitted(text, box.width, size, colour, bold) if text else None)
    return surface.blit(image, image.get_rect(**{anchor: getattr(box, anchor)})) if image else None


def part(rect: Any, left: float, top: float, width: float, height: float) -> Rect:
    """A part of a rectangle, in shares of its sides."""
    x, y, across, down = rect
    return Rect(round(x + left * across), round(y + top * down), round(width * across), round(height * down))


def polygon(surface: Surface, colour: Colour, points: Sequence[Point]) -> None:
    """Filled, with smooth edges."""
    pygame.draw.polygon(surface, colour, [(round(x), round(y)) for x, y in points])
    pygame.draw.aalines(surface, colour, True, points)


def stroke(surface: Surface, colour: Colour, points: Sequence[Point], width: float) -> None:
    """A line through `points`."""
    for start, end in pairwise(map(Vector2, points)):
        if start != end:
            side = (end - start).normalize().rotate(90) * max(width - 1, 0) / 2
            polygon(surface, colour, [start + side, end + side, end - side, start - side])


def arrow(surface: Surface, colour: Colour, points: Sequence[Point], width: float) -> None:
    """A line through `points`, with its tip on the last."""
    *shaft, tip = map(Vector2, points)
    if tip != shaft[-1]:
        back = (shaft[-1] - tip).normalize() * min(4 + 2.4 * width, tip.distance_to(shaft[-1]))
        stroke(surface, colour, [*shaft, tip + back * 0.9], width)
        polygon(surface, colour, [tip, tip + back + back.rotate(90) / 2, tip + back - back.rotate(90) / 2])


def outline(surface: Surface, colour: Colour, rect: Rect, width: float, radius: float = 0) -> None:
    """The border of a rectangle, with corners of that radius."""
    pygame.draw.rect(surface, colour, rect, max(1, round(width)), round(radius))


def pixels(colours: NDArray[np.uint32]) -> Surface:
    """The image of an array [y, x] of 0xRRGGBB."""
    image = Surface(colours.shape[::-1], 0, 32)
    pygame.surfarray.blit_array(image, colours.T)
    return image


def unpacked(colour: Any) -> tuple[int, ...]:
    """(red, green, blue) from 0xRRGGBB."""
    return tuple(int(colour).to_bytes(3))


def packed(colour: Colour) -> int:
    """0xRRGGBB from (red, green, blue)."""
    return int.from_bytes(bytes(colour))


@lru_cache(maxsize=1024)
def _wrapped(
    text: str, room: tuple[int, int], largest: int, colour: Colour, bold: bool, flush_left: bool
) -> Surface | None:
    """The whole text in the largest type that fits, or None if it needs only one line or cannot fit."""
    text = printable(text[:_MOST_LETTERS])
    for size in range(largest, SMALLEST_TEXT - 1, -1) if len(text.split()) > 1 else ():
        font = _font(size, bold)
        if font.size(text)[0] <= room[0]:
            return None
        if all(font.size(word)[0] <= room[0] for word in text.split()):  # or the font would break one
            font.align = pygame.FONT_LEFT if flush_left else pygame.FONT_CENTER
            if (image := font.render(text, True, colour, wraplength=room[0])).get_height() <= room[1]:
                return image
    return None


@lru_cache(maxsize=8192)
def _fitted(text: str, width: int, size: int, colour: Colour, bold: bool) -> Surface | None:
    if size < SMALLEST_TEXT:
        return None
    text = printable(text[:_MOST_LETTERS])
    while (needed := _font(size, bold).size(text)[0]) > width and size > SMALLEST_TEXT:
        size = max(SMALLEST_TEXT, min(size - 1, size * width // needed + 1))
    font = _font(size, bold)
    while font.size(text)[0] > width:
        if len(text) <= 3 or text.lstrip("+−")[0].isdigit():  # part of a number would mislead
            return None
        text = text[:-2] + "…"
    return font.render(text, True, colour) if font.size(text)[0] else None


def _font(size: int, bold: bool) -> pygame.font.Font:
    if not pygame.font.get_init():
        _open_font.cache_clear()
        pygame.font.init()
    return _open_font(size, bold)


@cache
def _open_font(size: int, bold: bool) -> pygame.font.Font:
    pygame.register_quit(_open_font.cache_clear)  # any env's close() may quit pygame, and fonts die with it
    matplotlib: Any = find_spec("matplotlib")  # found, not imported: only its fonts are wanted
    folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    return pygame.font.Font(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)

"""The characters and scenery. Each is drawn in a square from −1 to 1, with y downward, facing up."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import pygame
from pygame import Surface, Vector2

from rl_envs.drawing.paint import AGENT, INK, WHITE, Colour, Point

SIDES = (-1, 1)

_STAY_RADII = {"edge": 0.7, "middle": 0.08, "whole": 0.25, "tiny": 0.3}


class Pen:
    """Draws large, so that shrinking the result smooths its edges."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._half = size * (2 if size < 100 else 1)
        self._surface = Surface((2 * self._half,) * 2, pygame.SRCALPHA)
        self._surface.fill((128, 128, 128, 0))

    def disc(self, colour: Colour, x: float, y: float, radius: float, tall: float | None = None) -> None:
        """A circle, or an ellipse whose upright radius is `tall`."""
        tall = radius if tall is None else tall
        pygame.draw.ellipse(self._surface, colour, self._rect(x - radius, y - tall, 2 * radius, 2 * tall))

    def box(
        self, colour: Colour, x: float, y: float, width: float, height: float, round_by: float = 0
    ) -> None:
        """A rectangle, from its top left corner."""
        radius = int(round_by * self._half)
        pygame.draw.rect(self._surface, colour, self._rect(x, y, width, height), 0, radius)

    def shape(self, colour: Colour, *points: Point) -> None:
        """A filled polygon."""
        pygame.draw.polygon(self._surface, colour, [(Vector2(p) + Vector2(1)) * self._half for p in points])

    def line(self, colour: Colour, width: float, *points: Point) -> None:
        """A line through `points`, with round ends."""
        for start, end in pairwise(map(Vector2, points)):
            side = (end - start).normalize().rotate(90) * width / 2
            self.shape(colour, start + side, end + side, end - side, start - side)
        for x, y in points:
            self.disc(colour, x, y, width / 2)

    def finished(self, turn: float = 0) -> Surface:
        """The drawing at its real size."""
        return pygame.transform.smoothscale(pygame.transform.rotate(self._surface, turn), (self.size,) * 2)

    def _rect(self, x: float, y: float, width: float, height: float) -> list[int]:
        return [round(length * self._half) for length in (x + 1, y + 1, width, height)]


@lru_cache(maxsize=512)
def sprite(art: Callable[..., None], size: int, *details: object, turn: float = 0) -> Surface:
    """`art(pen, *details)` at `size` pixels, turned anticlockwise by a multiple of 90 degrees."""
    pen = Pen(max(size, 1))
    art(pen, *details)
    return pen.finished(turn)


def stamp(
    surface: Surface, art: Callable[..., None], centre: Point, size: float, *details: object, turn: float = 0
) -> None:
    """Draw `sprite` on a surface."""
    image = sprite(art, int(size), *details, turn=turn)
    surface.blit(image, image.get_rect(center=centre))


def facing(down: int, right: int) -> int:
    """The `turn` that points a sprite along a move."""
    return -90 * right if right else 180 * (down > 0)


def _eyes(pen: Pen, y: float, apart: float, radius: float) -> None:
    for side in SIDES:
        pen.disc(WHITE, side * apart, y, radius)
        pen.disc(INK, side * apart, y - radius / 4, radius * 0.55)


def spider(pen: Pen) -> None:
    knees = (0.45, -0.6), (0.62, -0.36), (0.66, 0.06), (0.54, 0.42)
    feet = (0.5, -0.92), (0.92, -0.48), (0.93, 0.34), (0.64, 0.9)
    for side in SIDES:
        for (knee_x, knee_y), (foot_x, foot_y) in zip(knees, feet, strict=True):
            pen.line(INK, 0.09, (0, -0.1), (side * knee_x, knee_y), (side * foot_x, foot_y))
    pen.disc(INK, 0, 0.3, 0.4, 0.48)
    pen.disc(AGENT, 0, 0.3, 0.33, 0.41)
    pen.shape((255, 214, 92), (0, 0.08), (0.14, 0.32), (0, 0.56), (-0.14, 0.32))
    pen.disc(INK, 0, -0.32, 0.3)
    _eyes(pen, -0.4, 0.13, 0.12)


def robot(pen: Pen) -> None:
    pen.line(INK, 0.08, (0, -0.5), (0, -0.8))
    pen.disc((255, 190, 50), 0, -0.82, 0.14)
    pen.box(INK, -0.88, -0.12, 1.76, 0.5, 0.12)
    pen.box(INK, -0.74, -0.56, 1.48, 1.36, 0.36)
    pen.box(AGENT, -0.67, -0.49, 1.34, 1.22, 0.3)
    _eyes(pen, -0.04, 0.3, 0.22)
    pen.line(WHITE, 0.09, (-0.26, 0.38), (-0.12, 0.47), (0.12, 0.47), (0.26, 0.38))


def fly(pen: Pen) -> None:
    for side in SIDES:
        for y in (-0.45, 0.0, 0.5):
            pen.line(INK, 0.06, (0, y / 3), (side * 0.42, y - 0.05), (side * 0.56, y * 1.4 - 0.1))
    pen.disc((38, 66, 74), 0, 0.15, 0.27, 0.58)
    wing = (0.06, -0.2), (0.5, -0.02), (0.86, 0.4), (0.86, 0.68), (0.6, 0.76), (0.26, 0.42), (0.06, -0.2)
    for side in SIDES:
        points = [(side * x, y) for x, y in wing]
        pen.shape((240, 248, 255), *points)
        pen.line((84, 112, 136), 0.05, *points, (side * 0.64, 0.5))
    pen.disc(INK, 0, -0.5, 0.24)
    for side in SIDES:
        pen.disc((190, 52, 40), side * 0.19, -0.6, 0.17)


def crumb(pen: Pen) -> None:
    edge = (-0.6, 0.1), (-0.42, -0.42), (0.05, -0.58), (0.48, -0.3), (0.56, 0.24), (0.1, 0.52), (-0.38, 0.46)
    pen.shape((226, 178, 100), *edge)
    pen.line((146, 92, 36), 0.1, *edge, edge[0])
    for x, y in ((-0.2, -0.15), (0.2, -0.12), (-0.02, 0.22), (0.8, 0.46), (-0.8, 0.52)):
        pen.disc((146, 92, 36), x, y, 0.08)


def flag(pen: Pen) -> None:
    pen.shape((232, 126, 36), (-0.5, -0.85), (0.8, -0.4), (-0.5, 0.1))
    pen.line(INK, 0.14, (-0.5, -0.85), (-0.5, 0.85))


def hole(pen: Pen) -> None:
    rim = [Vector2(0.96 if corner % 2 else 0.8, 0).rotate(corner * 22.5) for corner in range(16)]
    pen.shape(WHITE, *[(x, y * 0.85) for x, y in rim])
    pen.disc((110, 156, 190), 0, 0, 0.74, 0.62)
    pen.disc((14, 34, 66), 0, 0.07, 0.7, 0.55)
    pen.line((70, 112, 160), 0.06, (-0.36, 0.14), (-0.18, 0.06), (0, 0.14), (0.18, 0.06), (0.36, 0.14))


def ice(pen: Pen) -> None:
    for x, y, length in ((-0.7, -0.1, 0.6), (-0.58, 0.1, 0.3), (0.15, 0.75, 0.55), (0.48, 0.72, 0.24)):
        pen.line(WHITE, 0.06, (x, y), (x + length, y - length))


def snowflake(pen: Pen) -> None:
    for angle in range(0, 360, 60):
        for branch in (((0, 0), (0, 0.9)), ((-0.24, 0.76), (0, 0.52), (0.24, 0.76))):
            pen.line((44, 92, 140), 0.12, *[Vector2(point).rotate(angle) for point in branch])


def rock(pen: Pen) -> None:
    edge = (-0.84, 0.66), (-0.72, -0.2), (-0.26, -0.74), (0.4, -0.62), (0.84, 0), (0.76, 0.7)
    pen.shape((104, 108, 118), *edge)
    pen.shape((146, 150, 160), (-0.72, -0.2), (-0.26, -0.74), (0.4, -0.62), (0.2, -0.06), (-0.3, 0.08))
    pen.shape((86, 90, 100), (0.2, -0.06), (0.4, -0.62), (0.84, 0), (0.76, 0.7), (0.3, 0.69))


def cliff(pen: Pen) -> None:
    edge = [(-1, -0.55), (-0.7, -0.2), (-0.45, -0.5), (-0.1, 0.0), (0.25, -0.48), (0.6, -0.15), (1, -0.55)]
    pen.box((44, 36, 44), -1, -1, 2, 2)
    pen.shape((128, 92, 62), (-1, -1), *edge, (1, -1))
    pen.shape((190, 156, 110), (-1, -1), *[(x, y / 3 - 0.66) for x, y in edge], (1, -1))


def portal(pen: Pen) -> None:
    spiral = [Vector2(0.06 + step * 0.0165, 0).rotate(step * 18) for step in range(48)]
    pen.line((0, 122, 134), 0.14, *spiral)


def gate(pen: Pen, is_shut: bool) -> None:
    """Two posts, with bars between them while it is shut."""
    wood = (190, 140, 80)
    for side in SIDES:
        pen.line(wood, 0.16, (side * 0.85, -0.8), (side * 0.85, 0.8))
    for height in (-0.5, 0, 0.5) if is_shut else ():
        pen.line(wood, 0.14, (-0.85, height), (0.85, height))


def gust(pen: Pen, down: int, right: int) -> None:
    """A chevron for each cell that the wind pushes, up to three."""
    ahead, strength = Vector2(right, down).normalize(), min(max(abs(down), abs(right)), 3)
    for chevron in range(strength):
        tip = ahead * (0.2 + 0.4 * (chevron - (strength - 1) / 2))
        pen.line((40, 96, 140), 0.13, tip + ahead.rotate(130) * 0.6, tip, tip + ahead.rotate(-130) * 0.6)


def pointers(pen: Pen, arrows: tuple[tuple[int, int, float], ...], style: str) -> None:
    """A policy's (down, right, strength) arrows: at a cell's "edge" or "middle", or "whole" or "tiny"."""
    for down, right, strength in arrows:
        ahead, scale = Vector2(right, down), 0.35 + 0.65 * strength
        if not ahead:  # stay
            ring = (Vector2(0, _STAY_RADII[style]).rotate(angle) for angle in range(0, 361, 15))
            pen.line(INK, 0.06 * scale, *ring)
            continue
        if style != "edge":  # at the edge, a diagonal reaches into the corner
            ahead = ahead.normalize()
        elif down and right:
            ahead *= 0.85
        tip, length, half_width = {
            "edge": (0.92, 0.22 * scale, 0.19 * scale),
            "middle": (0.12 + 0.15 * scale, 0.14 * scale, 0.085 * scale),
            "whole": (0.72 * scale, 0.36 * scale, 0.26 * scale),
            "tiny": (0.7 * scale, (1.0 if len(arrows) == 1 else 0.5) * scale, 0.36 * scale),
        }[style]
        base, side = ahead * (tip - length), ahead.rotate(90) * half_width
        pen.shape(INK, ahead * tip, base + side, base - side)
        if style in ("middle", "whole"):
            tail = -ahead * tip * 0.8 if len(arrows) == 1 else (0, 0)
            pen.line(INK, half_width * 0.55, tail, base)


def slot_machine(pen: Pen, pulled: bool) -> None:
    knob = (0.78, 0.62 if pulled else -0.66)
    pen.line(INK, 0.09, (0.5, 0.1), (0.74, 0.1), knob)
    pen.disc((232, 126, 36), *knob, 0.17)
    pen.box(INK, -0.72, -0.86, 1.3, 1.76, 0.26)
    pen.box(AGENT if pulled else (128, 142, 166), -0.66, -0.8, 1.18, 1.64, 0.2)
    for reel in range(3):
        pen.box((255, 226, 120) if pulled else WHITE, -0.55 + 0.33 * reel, -0.46, 0.3, 0.56, 0.05)
        pen.disc(INK, -0.4 + 0.33 * reel, -0.18, 0.07)
    pen.box(INK, -0.4, 0.42, 0.66, 0.16, 0.06)

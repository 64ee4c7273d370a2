"""The ghost maze: a mouse gathers seeds in a hedge maze at night, among will-o'-the-wisps."""

from __future__ import annotations

import math
from itertools import compress, product

import pygame
from pygame import Rect, Surface, Vector2

from rl_envs.drawing import paint, sprites, words
from rl_envs.drawing.board import Board, size_for
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import INK, WHITE, Colour, Point
from rl_envs.drawing.scene import Moment
from rl_envs.drawing.sprites import SIDES, Pen
from rl_envs.drawing.view import View
from rl_envs.grid import MOVES
from rl_envs.maze.env import GhostMaze
from rl_envs.maze.layout import ACTIONS

_PATH = (44, 40, 52)
_HEDGE = (30, 78, 62)
_LEAVES = ((42, 102, 76), (56, 122, 86), (24, 64, 54))
_GOLD = (255, 208, 96)
_GLOWS = ((150, 226, 255), (214, 186, 255), (190, 255, 226), (255, 255, 255))
_HEADINGS = [*(MOVES[action] for action in ACTIONS), (0, 0)]


class MazeView(View):
    """Follows a game as it is played. It takes no overlay, as the states are too many to list."""

    paper, ink = (20, 22, 34), (236, 232, 220)

    def __init__(self, game: GhostMaze) -> None:
        self.game, self.maze, self.title = game, game.maze, "Ghost maze"
        self.size = size_for(self.maze.shape, largest_cell=72)

    def cell_at(self, point: Point) -> tuple[int, int] | None:
        return self._board.cell_at(self._local(point))

    def _caption(self, moment: Moment | None) -> str:
        return words.maze_caption(self.game)

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        self._board = board = Board.within(area, self.maze.shape)
        self._cell = max(board.cell, 3)
        pygame.draw.rect(surface, _PATH, board.rect, 0, board.cell // 3)
        walls = set(product(*map(range, self.maze.shape))) - set(self.maze.coordinates)
        for r, c in sorted(walls):
            joins = tuple((r + down, c + right) in walls for down, right in _HEADINGS[:-1])
            surface.blit(sprites.sprite(_hedge, self._cell, joins, (3 * r + 2 * c) % 5), board.box(r, c))
        self._dot_corners = [board.box(*self.maze.coordinates[cell]).topleft for cell in self.maze.dots]

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        game, size = self.game, self._cell
        seed = sprites.sprite(_seed, size)
        surface.fblits([(seed, corner) for corner in compress(self._dot_corners, game.dots.tolist())])
        heading = _HEADINGS[game.last_move[0] if game.last_move else -1]
        player = self._place(game.player, heading, progress)
        if progress == 1 and (game.won or game.caught):
            sprites.stamp(surface, _burst, player, size * 1.6, paint.AGENT if game.won else paint.SLIP)
        sway = 1 if sum(self.maze.coordinates[game.player]) % 2 else -1
        sprites.stamp(surface, _mouse, player, size, sway, turn=sprites.facing(*heading))
        for index, (cell, ghost_heading) in enumerate(game.ghosts):
            move = _HEADINGS[ghost_heading]
            place = self._place(cell, move, 1 if game.won or game.caught else progress)
            place.y += size * 0.04 * sway * math.sin(math.pi * progress)
            sprites.stamp(surface, _wisp, place, size * 1.1, _GLOWS[index % len(_GLOWS)], move, sway)

    def _place(self, cell: int, heading: tuple[int, int], progress: float) -> Vector2:
        (row, column), behind = self.maze.coordinates[cell], 1 - progress
        return Vector2(self._board.box(row - behind * heading[0], column - behind * heading[1]).center)


def _hedge(pen: Pen, joins: tuple[bool, ...], variety: int) -> None:
    north, east, south, west = (1.6 if joined else 1 for joined in joins)
    pen.box(_HEDGE, -west, -north, west + east, north + south, 0.5)
    for leaf in range(16):
        x, y = Vector2(0.2 * math.sqrt(leaf + 0.5), 0).rotate(137.5 * leaf + 72 * variety)
        pen.disc(_LEAVES[(leaf + variety) % len(_LEAVES)], x, y, 0.17, 0.13)


def _seed(pen: Pen) -> None:
    pen.disc((*_GOLD, 30), 0, 0, 0.32)
    pen.disc(_GOLD, 0, 0.04, 0.15)
    pen.shape(_GOLD, (-0.13, -0.03), (0.06, -0.26), (0.14, 0))


def _mouse(pen: Pen, sway: int) -> None:
    fur, pink = (232, 218, 198), (244, 160, 160)
    pen.line(pink, 0.08, (0, 0.5), (0.08 * sway, 0.76), (0.3 * sway, 0.9), (0.56 * sway, 0.82))
    for side in SIDES:
        pen.disc(pink, side * 0.38, 0.3 + 0.12 * side * sway, 0.1)
        for tilt in (-0.1, 0.06):
            pen.line(WHITE, 0.025, (0, -0.72), (side * 0.46, -0.76 + tilt))
    pen.disc(fur, 0, 0.16, 0.4, 0.5)
    pen.shape(fur, (-0.33, -0.24), (-0.06, -0.84), (0.06, -0.84), (0.33, -0.24))
    for side in SIDES:
        pen.disc((196, 176, 154), side * 0.35, -0.2, 0.24)
        pen.disc(pink, side * 0.36, -0.22, 0.15)
        pen.disc(INK, side * 0.12, -0.52, 0.06)
    pen.disc(pink, 0, -0.85, 0.09)


def _wisp(pen: Pen, glow: Colour, move: tuple[int, int], sway: int) -> None:
    """A flame with a face. It leans away from where it is going, and looks there."""
    down, right = move
    for radius, alpha in ((0.95, 18), (0.82, 40), (0.68, 70)):
        pen.disc((*glow, alpha), 0, 0.05, radius)
    for step in range(24):
        rise = step / 23
        x = -0.45 * right * rise**2 + 0.13 * sway * math.sin(5 * rise) * rise
        pen.disc(glow, x, 0.2 - 1.05 * rise, 0.5 * (1 - rise) ** 1.2 + 0.03)
    look = Vector2(right, down) * 0.09
    for side in SIDES:
        pen.disc(INK, side * 0.19 + look.x, 0.12 + look.y, 0.08, 0.13)
        pen.line(INK, 0.05, look + (side * 0.3, -0.12), look + (side * 0.1, -0.03))  # noqa: RUF005
    pen.disc(INK, look.x, 0.42 + look.y, 0.09, 0.07)


def _burst(pen: Pen, colour: Colour) -> None:
    pen.shape(colour, *[Vector2(0.98 if point % 2 else 0.6, 0).rotate(15 * point) for point in range(24)])

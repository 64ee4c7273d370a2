"""A grid world, or a chain, which is a grid of one row."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface, Vector2

from rl_envs.drawing import paint, sprites, tiles, words
from rl_envs.drawing.board import Board, in_rows, size_for
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import Point, part
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.drawing.view import FiniteView
from rl_envs.grid import MOVES, Grid, Tile

_LONGEST_ROW = 12
_SMALLEST_WITH_ARROWS = 5  # pixels across a cell
_SMALLEST_WITH_ARROWS_ON_COLOUR = 8  # smaller ones would hide it
_SMALLEST_WITH_NUMBER = 34
_SMALLEST_WITH_Q_NUMBERS = 62
_ARROW_STRENGTHS = 4


class GridView(FiniteView):
    """Large cells have scenery, numbers and arrows. As they shrink, only their colours are left."""

    def __init__(self, scene: Scene, grid: Grid | None = None) -> None:
        super().__init__(scene)
        self.grid: Grid = grid or scene.grid  # type: ignore[assignment]
        self.moves = [MOVES[action] for action in self.grid.actions]
        self._is_nine_way = any(abs(down) == abs(right) for down, right in self.moves)
        self.tiles = [self.grid.tiles[symbol] for symbol in self.grid.uses]
        self.kinds, self.states = self.grid.symbol_at, self.grid.state_at  # as shown, [row, column]
        rows, columns = self.grid.shape
        if rows == 1 and columns > _LONGEST_ROW:
            across = 10 * math.ceil(math.sqrt(2 * columns) / 10)
            self.kinds, self.states = in_rows(self.kinds[0], across), in_rows(self.states[0], across)
            self.title += " · one row, folded"
        self.size = size_for(self.kinds.shape)
        # The agent never chooses an action in the other cells, so they stay as scenery under an overlay.
        self._is_live = np.array([*map(self._agent_acts_on, self.tiles), False])[self.kinds]
        self._is_exit = np.array([*(tile.exit is not None for tile in self.tiles), False])[self.kinds]
        self._has_number = self.states[self._is_live]
        self._layers: dict[Any, Any] = {}

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        return scene.grid is not None

    def cell_at(self, point: Point) -> tuple[int, int] | None:
        shown = self._board.cell_at(self._local(point))
        if shown is None or self.kinds[shown] < 0:
            return None
        return divmod(shown[0] * self.kinds.shape[1] + shown[1], self.grid.shape[1])

    def state_at(self, point: Point) -> int | None:
        shown = self._board.cell_at(self._local(point))
        return None if shown is None or self.states[shown] < 0 else int(self.states[shown])

    def _agent_acts_on(self, tile: Tile) -> bool:
        ends_on_entry = tile.exit is not None and self.grid.rewards == "entry"
        return not (tile.wall or tile.is_shut or tile.teleport or ends_on_entry)

    def _box(self, state: int) -> Rect:
        row, column = self.grid.coordinates[state].tolist()
        return self._board.box(*divmod(row * self.grid.shape[1] + column, self.kinds.shape[1]))

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        if (board := Board.within(area, self.kinds.shape)) != self._board:
            self._board, self._layers = board, {}
        split = overlay.main == "q_values" and board.cell > 0
        if overlay.main is None:
            surface.blit(self._cached(self._ground, overlay.is_empty), board.rect)
        else:
            colours = overlay.colours(overlay.q_values if split else overlay.by_state)
            surface.blit(paint.pixels(colours.take(self._cached(self._sources, split))), board.rect)
        surface.blit(self._cached(self._tile_layer, overlay.is_empty, split), board.rect)
        least = _SMALLEST_WITH_Q_NUMBERS if split else _SMALLEST_WITH_NUMBER
        numbered = overlay.main is not None and board.cell >= least
        if numbered:
            self._paint_numbers(surface, overlay)
        least = _SMALLEST_WITH_ARROWS_ON_COLOUR if overlay.main else _SMALLEST_WITH_ARROWS
        has_room = board.cell >= least and not (numbered and split and self._is_nine_way)
        if overlay.policy is not None and has_room:
            alone = "whole" if board.cell >= tiles.SMALLEST_SCENERY else "tiny"
            self._paint_policy(surface, overlay, alone if not numbered else "middle" if split else "edge")

    def _cached(self, make: Callable[..., Any], *options: bool) -> Any:
        """A layer that lasts as long as the board keeps its size."""
        key = (make.__name__, options)
        if key not in self._layers:
            self._layers[key] = make(*options)
        return self._layers[key]

    def _flat_colours(self) -> NDArray[np.uint32]:
        colours = [*map(tiles.flat_colour, self.tiles), self.paper]
        return np.array([*map(paint.packed, colours)], np.uint32)[self.kinds]

    def _ground(self, bare: bool) -> Surface:
        colours = self._flat_colours()
        if not bare:
            is_large = self._board.cell >= tiles.SMALLEST_SCENERY
            colours[self._is_live & (is_large or ~self._is_exit)] = paint.packed(paint.CARD)
        return paint.pixels(self._board.spread(colours))

    def _sources(self, split: bool) -> NDArray[np.intp]:
        """[y, x]: which state, or which pair if cells are split among the actions, colours the pixel."""
        states = self._board.spread(self.states.clip(0))
        if not split:
            return states
        offset = np.arange(self._board.cell) - (self._board.cell - 1) / 2
        across = np.arange(3).repeat(np.diff(np.linspace(0, len(offset), 4).round().astype(int))) - 1
        if self._is_nine_way:  # a square for each move, where its arrow would point
            closeness = [-abs(down - across[:, None]) - abs(right - across) for down, right in self.moves]
        else:  # a triangle for each move
            closeness = [down * offset[:, None] + right * offset for down, right in self.moves]
        nearest = np.argmax(closeness, axis=0)
        actions = np.tile(nearest, self.kinds.shape) * ~self._board.spread(self._is_exit)
        return states * self.mdp.n_actions + actions

    def _tile_layer(self, bare: bool, split: bool) -> Surface:
        board = self._board
        opaque = np.where(self._is_live, 0, 0xFF000000).astype(np.uint32)
        layer = Surface(board.rect.size, pygame.SRCALPHA)
        pygame.surfarray.blit_array(layer, board.spread(self._flat_colours() | opaque).T)
        if board.cell:
            images = [self._tile_image(tile, bare, split) for tile in self.tiles]
            rows, columns = np.nonzero(self.kinds >= 0)
            _blit_cells(layer, board, rows, columns, [images[kind] for kind in self.kinds[rows, columns]])
        return layer

    def _tile_image(self, tile: Tile, bare: bool, split: bool) -> Surface:
        size = self._board.cell
        if bare or not self._agent_acts_on(tile):
            target = tile.teleport or tile.jump
            destination = self.grid.tiles[target].name or target if target else ""
            return tiles.scenery(tile, size, destination)
        if split and self._is_nine_way and tile.exit is None:
            return tiles.frame(tile, size)  # the corners are taken
        image = tiles.marks(tile, size, split)
        if split and tile.exit is None and size >= tiles.SMALLEST_SCENERY:
            lines = sprites.sprite(_dividers, size, tuple(self.moves)).copy()
            lines.blit(image)
            return lines
        return image

    def _paint_numbers(self, surface: Surface, overlay: Overlay) -> None:
        size = self._board.cell
        for row, column in np.argwhere(self._is_live).tolist():
            box = self._board.box(row, column)
            state, is_exit = self.states[row, column], self._is_exit[row, column]
            if overlay.main == "q_values" and not is_exit:
                for (down, right), q in zip(self.moves, overlay.q_values[state].tolist(), strict=False):
                    room = part(box, 0.34 + 0.31 * right, 0.4 + 0.35 * down, 0.32, 0.2)
                    room = room if self._is_nine_way else room.inflate(abs(down) * size // 10, 0)
                    for text in (overlay.text(q), *words.roundings(q)):
                        if paint.write(surface, text, room, max(size * 0.125, 10)):
                            break
                continue
            value = overlay.q_values[state, 0] if overlay.main == "q_values" else overlay.by_state[state]
            margin = 0.06 if overlay.policy is None or is_exit else 0.19
            note = overlay.note(state)
            room = part(box, margin, 0.3, 1 - 2 * margin, 0.3 if note else 0.4)
            paint.write(surface, overlay.text(value), room, max(size * 0.22, 11), bold=size > 60)
            paint.write(surface, note, part(box, 0.06, 0.59, 0.88, 0.16), size * 0.12)

    def _paint_policy(self, surface: Surface, overlay: Overlay, style: str) -> None:
        rows, columns = np.nonzero(self._is_live & ~self._is_exit)
        arrows = overlay.arrows(self.mdp.legal)[self.states[rows, columns], : len(self.moves)]
        strengths = np.ceil(arrows * _ARROW_STRENGTHS - 1e-9).astype(int)
        codes = strengths @ (_ARROW_STRENGTHS + 1) ** np.arange(len(self.moves))
        _, first, which = np.unique(codes, return_index=True, return_inverse=True)
        images = []
        for pattern in strengths[first].tolist():
            drawn = [(*move, n / _ARROW_STRENGTHS) for move, n in zip(self.moves, pattern, strict=True) if n]
            images.append(sprites.sprite(sprites.pointers, self._board.cell, tuple(drawn), style))
        board = surface.subsurface(self._board.rect)
        _blit_cells(board, self._board, rows, columns, [images[index] for index in which.tolist()])

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        if moment is None:
            return
        box, size = self._box(moment.state), self._board.cell
        if size < tiles.SMALLEST_SCENERY:
            pygame.draw.aacircle(surface, paint.WHITE, box.center, 10, 5)
            pygame.draw.aacircle(surface, paint.AGENT, box.center, 9, 3)
        elif overlay.is_empty:
            origin = box if moment.previous is None else self._box(moment.previous)
            if moment.previous is not None and (heading := self._heading(moment)):
                _paint_trail(surface, origin, heading, moment.slip, stayed=origin == box)
            if moment.ended:
                paint.outline(surface, paint.AGENT, box, size / 20)
            place = Vector2(origin.center).lerp(box.center, progress)
            share = 0.56 if size >= tiles.SMALLEST_MARKED else 0.9
            self._stamp_agent(surface, moment, place - (0, size * 0.02), size * share)
        else:
            width = max(size // 48, 1)
            colour = paint.SLIP if moment.slip else paint.AGENT
            paint.outline(surface, colour, box.inflate(2 * width, 2 * width), 2 * width + 1)
            if size >= tiles.SMALLEST_MARKED:
                self._stamp_agent(surface, moment, part(box, 0.75, 0.75, 0.22, 0.22).center, size * 0.21)

    def _heading(self, moment: Moment) -> tuple[int, int] | None:
        exited = moment.previous is not None and self.mdp.exits[moment.previous]
        if exited or moment.action is None or moment.action >= len(self.moves):
            return None
        return self.moves[moment.action] if any(self.moves[moment.action]) else None

    def _stamp_agent(self, surface: Surface, moment: Moment, centre: Point, size: float) -> None:
        if self.grid.look == "spider":
            turn = sprites.facing(*self._heading(moment) or (0, 0))
            sprites.stamp(surface, sprites.spider, centre, size * 1.1, turn=turn)
        else:
            sprites.stamp(surface, sprites.robot, centre, size * 0.9)


def _blit_cells(layer: Surface, board: Board, rows: Any, columns: Any, images: list[Surface]) -> None:
    corners = zip((columns * board.cell).tolist(), (rows * board.cell).tolist(), strict=True)
    layer.fblits(zip(images, corners, strict=True))


def _dividers(pen: sprites.Pen, moves: tuple[tuple[int, int], ...]) -> None:
    """The lines between the parts of a cell that belong to each action."""
    headings = {(right, down) for down, right in moves}
    for x, y in ((x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y):
        closeness = [x * right + y * down for right, down in headings]
        if any(a == b == max(closeness) for a, b in combinations(closeness, 2)):
            pen.line((40, 44, 56, 70), 1.5 / pen.size, (0, 0), (x, y))


def _paint_trail(
    surface: Surface, box: Rect, heading: tuple[int, int], slip: str | None, stayed: bool
) -> None:
    """The move that was meant and, if it slipped, the one that was made."""
    centre, meant = Vector2(box.center), Vector2(heading[::-1]) * box.width
    start, width = (0.3 if stayed else 0.0), box.width / 18
    colour = paint.MUTED if slip else paint.AGENT
    paint.arrow(surface, colour, [centre + meant * start, centre + meant * 0.47], width)
    if slip:
        made = meant.rotate(-90 if slip == "left" else 90)
        swerves = [] if stayed else [(0.12, 0.09), (0.24, -0.09), (0.34, 0)]
        skid = [centre + made * along + meant * aside for along, aside in swerves]
        tip = centre + made * (0.49 if stayed else 0.66)
        paint.arrow(surface, paint.SLIP, [centre + made * start, *skid, tip], width)

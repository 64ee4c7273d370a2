"""The racetrack: the road, coloured by the best that each cell offers at any speed, and the car."""

from __future__ import annotations

import numpy as np
import pygame
from pygame import Rect, Surface, Vector2

from rl_envs.drawing import paint
from rl_envs.drawing.board import Board, size_for
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import Point
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.drawing.view import FiniteView
from rl_envs.worlds.racetrack import Car

_GRASS, _ROAD, _START, _FINISH = (176, 204, 160), (226, 224, 218), (250, 200, 146), (150, 156, 170)


class TrackView(FiniteView):
    """A policy is drawn as the path that it drives from each start, when its actions have their effect."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._cells = np.array(self.mdp.states)[:, :2]  # [state]: row and column
        self._shape = tuple(self._cells.max(axis=0) + 1)
        self.size = size_for(self._shape)

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        return isinstance(scene.mdp.states[0], Car)

    def state_at(self, point: Point) -> int | None:
        """The slowest state in the cell at this point."""
        cell = self._board.cell_at(self._local(point))
        return next((state for state, car in enumerate(self.mdp.states) if car[:2] == cell), None)

    def _centre(self, state: int) -> Vector2:
        return Vector2(self._board.box(*self._cells[state].tolist()).center)

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        self._board = board = Board.within(area, self._shape)
        cells, mdp = tuple(self._cells.T), self.mdp
        colours = np.full(self._shape, paint.packed(_GRASS), np.uint32)
        colours[cells] = paint.packed(_ROAD)
        colours[tuple(self._cells[mdp.start > 0].T)] = paint.packed(_START)
        if overlay.main:
            best = np.full(self._shape, np.nan)
            np.fmax.at(best, cells, overlay.by_state)
            colours[cells] = overlay.colours(best[cells])
        colours[tuple(self._cells[mdp.terminal].T)] = paint.packed(_FINISH)
        board.paint(surface, colours)
        if overlay.policy is not None:
            actions = overlay.arrows(mdp.legal).argmax(axis=1)
            for start in np.flatnonzero(mdp.start).tolist():
                self._paint_path(surface, self._path(start, actions))

    def _path(self, state: int, actions: np.ndarray) -> list[int]:
        """The likeliest states from a start, until the finish or a crash."""
        path = [state]
        while not self.mdp.terminal[state]:
            _, state, _, _ = max(self.mdp.outcomes(state, actions[state]))
            if state in path or self.mdp.start[state]:
                break
            path.append(state)
        return path

    def _paint_path(self, surface: Surface, path: list[int]) -> None:
        points = [*map(self._centre, path)]
        paint.stroke(surface, paint.INK, points, self._board.cell / 20)
        for point in points:
            pygame.draw.aacircle(surface, paint.INK, point, max(self._board.cell / 10, 1))

    def _paint_actors(
        self, surface: Surface, overlay: Overlay, moment: Moment | None, progress: float
    ) -> None:
        if moment is None:
            return
        _, _, up, right = self.mdp.states[moment.state]
        centre, size = self._centre(moment.state), max(self._board.cell, 8)
        if moment.previous is not None and not self.mdp.start[moment.state]:
            centre = self._centre(moment.previous).lerp(centre, progress)
        paint.arrow(surface, paint.AGENT, [centre, centre + Vector2(right, -up) * size], size / 12)
        pygame.draw.aacircle(surface, paint.WHITE, centre, size * 0.38)
        pygame.draw.aacircle(surface, paint.AGENT, centre, size * 0.3)

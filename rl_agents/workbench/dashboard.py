"""Drawing a snapshot: the world, and around it the exact solution, the weights, the notes and the curves."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np
import pygame
from pygame import Rect, Surface

from rl_agents.workbench import charts
from rl_agents.workbench.snapshot import Snapshot
from rl_envs.drawing import Moment, paint, view_for
from rl_envs.drawing.paint import Point, part

_NOTE_LINES = 3
_HINT = "Updates are written out here when you drive, step or run slowly."
_WIDEST_BESIDE_CURVES = 1.45  # a world's width over its height


class Dashboard:
    """All of the window but its side panel, and all of a saved picture."""

    def __init__(self, notes: bool = True, curves: bool = True) -> None:
        self.has_notes, self.has_curves = notes, curves
        self._drawn: Any = None
        self._views: list[Any] = []
        self._panels = 0

    def draw(
        self, surface: Surface, area: Rect, snapshot: Snapshot, progress: float = 1.0, busy: str = ""
    ) -> None:
        """`progress` is how far the latest move has been animated, from 0 to 1."""
        drawn = snapshot.world.unwrapped if snapshot.world.is_maze else snapshot.world.scene
        if drawn is not self._drawn:
            self._drawn, self._views = drawn, [view_for(drawn) for _ in range(2)] if drawn else []
        surface.fill(paint.PAPER, area)
        line = min(area.height / 22, area.width / 26)
        area = area.inflate(-line * 0.6, -line * 0.3)
        header, body = _cut(area, line * 1.2)
        paint.write(
            surface, snapshot.heading, part(header, 0, 0, 0.42, 1), line * 0.6, bold=True, anchor="midleft"
        )
        status = busy or snapshot.progress
        paint.write(
            surface, status, part(header, 0.44, 0, 0.56, 1), line * 0.56, paint.AGENT, anchor="midright"
        )
        if self.has_notes:
            rows = _NOTE_LINES if snapshot.history is not None else 2 * _NOTE_LINES
            body, foot = _cut(body, body.height - line * (0.2 + 0.78 * rows))
            _paint_notes(surface, foot, snapshot.notes, rows, line * 0.54)
        self._panels = panels = len(snapshot.overlays)
        aspect = np.divide(*self._views[0].size) if self._views else 1
        has_weights = 0 < len(snapshot.weights) <= charts.MOST_WEIGHTS
        if self.has_curves and snapshot.history is not None:
            if panels == 1 and not has_weights and aspect < _WIDEST_BESIDE_CURVES:
                body, room = part(body, 0, 0, 0.66, 1), part(body, 0.67, 0, 0.33, 1)
            else:
                body, room = _cut(body, body.height * 0.75)
            charts.curves(surface, room, snapshot.history, snapshot.has_regret, line * 0.46)
        if has_weights:
            charts.weights(surface, part(body, 0.67, 0, 0.33, 1), snapshot.weights, line * 0.5)
            body = part(body, 0, 0, 0.66, 1)
        is_stacked = min(body.width / aspect, body.height / 2) > min(body.width / 2 / aspect, body.height)
        for index in range(panels):
            first, share = index / panels, 1 / panels
            box = part(body, 0, first, 1, share) if is_stacked else part(body, first, 0, share, 1)
            self._paint_world(surface, box, snapshot, index, progress)

    def cell_at(self, point: Point) -> tuple[int, int] | None:
        """The row and column under the mouse."""
        return next(filter(None, (view.cell_at(point) for view in self._views[: self._panels])), None)

    def state_at(self, point: Point) -> int | None:
        """The state under the mouse."""
        return self._views[0].state_at(point) if self._views else None

    def action_at(self, point: Point) -> int | None:
        """The bandit's arm under the mouse."""
        return self._views[0].action_at(point) if self._views else None

    def _paint_world(
        self, surface: Surface, box: Rect, snapshot: Snapshot, index: int, progress: float
    ) -> None:
        box, pose = box.clip(surface.get_rect()), snapshot.pose
        if self._views:
            view = self._views[index]
            if snapshot.world.is_maze:
                view.game = pose
            moment = pose if isinstance(pose, Moment) else None
            view.draw(surface, box, snapshot.overlays[index], moment=moment, progress=progress)
            return
        head, box = _cut(box, box.height / 14)
        paint.write(surface, snapshot.overlays[0].title or "", head, head.height * 0.55, bold=True)
        if pose is None:
            paint.write(surface, "This env does not draw itself.", box, head.height * 0.5, paint.MUTED)
            return
        frame = pygame.image.frombuffer(np.ascontiguousarray(pose, np.uint8).data, pose.shape[1::-1], "RGB")
        fitted = frame.get_rect().fit(box.inflate(-4, -4))
        surface.blit(pygame.transform.smoothscale(frame, fitted.size), fitted)
        paint.outline(surface, paint.RULE, fitted, 1)


def _cut(rect: Rect, height: float) -> tuple[Rect, Rect]:
    top = rect.move_to(height=height)
    return top, Rect(top.bottomleft, (rect.width, rect.height - top.height))


def _paint_notes(surface: Surface, box: Rect, notes: list[str], rows: int, size: float) -> None:
    pygame.draw.rect(surface, paint.CARD, box, 0, round(size / 3))
    box, colour = box.inflate(-size, -size / 3), paint.INK if notes else paint.MUTED
    if len(notes) == 1:  # a message, or one long update
        notes = textwrap.wrap(notes[0], int(box.width / size * 2.1))
    if len(notes) > rows:
        notes = [*notes[: rows - 1], f"{notes[rows - 1]}     … and {len(notes) - rows:,} more"]
    for place, note in enumerate(notes or [_HINT]):
        paint.write(surface, note, part(box, 0, place / rows, 1, 1 / rows), size, colour, anchor="midleft")

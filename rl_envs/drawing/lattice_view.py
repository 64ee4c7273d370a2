"""An MDP whose states are pairs or triples of whole numbers, with each state at its coordinates."""

from __future__ import annotations

import math
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from pygame import Rect, Surface

from rl_envs.drawing import paint, words
from rl_envs.drawing.board import in_rows
from rl_envs.drawing.card_views import MosaicView
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.scene import Scene
from rl_envs.mdp import MDP

_MOST_CELLS = 250_000


def _points(mdp: MDP) -> dict[int, tuple[int, ...]]:
    """By index, the states that are as many whole numbers as the first, if that is two or three."""
    if not (isinstance(first := mdp.states[0], tuple) and len(first) in (2, 3)):
        return {}
    return {
        index: state
        for index, state in enumerate(mdp.states)
        if isinstance(state, tuple)
        and len(state) == len(first)
        and all(isinstance(n, Integral) for n in state)
    }


class LatticeView(MosaicView):
    """The first part of a state is its row, and the second its column. A third part gives panels."""

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        points = _points(scene.mdp)
        cells = math.prod(len(set(part)) for part in zip(*points.values(), strict=True))
        return len(points) >= 0.9 * scene.mdp.n_states and cells <= _MOST_CELLS

    def _arrange(self) -> NDArray[np.int64]:
        points = _points(self.mdp)
        parts = [np.unique(part, return_inverse=True) for part in np.array([*points.values()], int).T]
        (rows, row), (columns, column), *third = parts
        panels, panel = third[0] if third else ([0], 0)
        names = words.part_names(self.mdp, self.mdp.states[0], len(parts))
        self._legend = f"down: {names[0]} · across: {names[1]}"
        if third:
            self._legend += f" · panels: {names[2]} = {', '.join(map(str, panels))}"
        # An empty column sets the panels apart.
        self._row_labels, self._column_labels = list(rows), ([*columns, ""] * len(panels))[:-1]
        states = np.full((len(rows), len(self._column_labels)), -1)
        states[row, panel * (len(columns) + 1) + column] = [*points]
        # States of another form, such as Blackjack's naturals, go underneath.
        if others := [state for state in range(self.mdp.n_states) if state not in points]:
            states = np.vstack([states, in_rows(np.array(others), states.shape[1])])
        return states

    def _card_name(self, state: int) -> str:
        return "" if self._places[state, 0] < len(self._row_labels) else super()._card_name(state)

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        line = max((area.width + area.height) // 56, 12)
        paint.write(surface, self._legend, area.move_to(height=line), line * 0.8, paint.MUTED)
        inside = area.inflate(-4 * line, -2 * line).move(0, line)
        super()._paint_world(surface, inside, overlay)
        board = self._board
        every = math.ceil(line * len(self._row_labels) / max(board.rect.height, 1))
        for row, label in list(enumerate(self._row_labels))[::every]:
            room = Rect(0, 0, 2 * line, line).move_to(midright=board.box(row, 0).move(-3, 0).midleft)
            paint.write(surface, str(label), room, line * 0.7, paint.MUTED, anchor="midright")
        for column, label in list(enumerate(self._column_labels))[::every]:
            room = Rect(0, 0, 2 * line, line).move_to(midbottom=board.box(0, column).midtop)
            paint.write(surface, str(label), room, line * 0.7, paint.MUTED)

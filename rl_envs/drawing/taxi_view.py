"""Gymnasium's Taxi: the 25 of its 500 states that share the present passenger and destination."""

from __future__ import annotations

from typing import Any

import numpy as np
from pygame import Rect, Surface

from rl_envs.building.inspection import gymnasium_world
from rl_envs.drawing import paint, sprites
from rl_envs.drawing.grid_view import GridView
from rl_envs.drawing.overlay import Overlay
from rl_envs.drawing.paint import INK, Point, part
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.grid import Grid, Tile

_STANDS = "RGYB"
_SIDE = 5


class TaxiView(GridView):
    """A grid with walls between its cells, the passenger, and a flag at the destination."""

    def __init__(self, scene: Scene) -> None:
        cells = np.full((_SIDE, _SIDE), ".")
        for stand, place in zip(_STANDS, scene.env.locs, strict=True):
            cells[place] = stand
        tiles = {stand: Tile(name=stand) for stand in _STANDS}
        super().__init__(scene, Grid(cells.tolist(), tiles, ("south", "north", "east", "west")))
        self._trip = (-1, -1)  # the passenger's stand, or one past the last if aboard, and the destination

    @classmethod
    def suits(cls, scene: Scene) -> bool:
        return scene.env is not None and gymnasium_world(scene.env) == "TaxiEnv"

    def _variant(self, moment: Moment | None) -> Any:
        taxi = self.scene.env
        trip = tuple(taxi.decode(moment.state if moment else int(self.mdp.start.argmax())))[2:]
        if trip != self._trip:
            self._trip, self._layers = trip, {}
            self.states = self._has_number = taxi.encode(*np.indices((_SIDE, _SIDE)), *trip)
        return trip

    def _caption(self, moment: Moment | None) -> str:
        self._variant(moment)
        passenger, destination = self._trip
        where = f"at {_STANDS[passenger]}" if passenger < len(_STANDS) else "aboard"
        trip = f"passenger {where}, bound for {_STANDS[destination]}"
        return f"{super()._caption(moment)} · {trip}" if moment else trip

    def _box(self, state: int) -> Rect:
        return self._board.box(*tuple(self.scene.env.decode(state))[:2])

    def _paint_world(self, surface: Surface, area: Rect, overlay: Overlay) -> None:
        super()._paint_world(surface, area, overlay)
        board, taxi = self._board, self.scene.env
        for row, column in np.argwhere(taxi.desc[1:-1, 2:-1:2] == b"|").tolist():
            box = board.box(row, column)
            paint.stroke(surface, INK, [box.topright, box.bottomright], board.cell / 20)
        for stand, art in zip(self._trip, (_passenger, sprites.flag), strict=True):
            if stand < len(_STANDS) and (art is sprites.flag or stand != self._trip[1]):
                corner = part(board.box(*taxi.locs[stand]), 0.72, 0.03, 0.26, 0.26)
                sprites.stamp(surface, art, corner.center, corner.width)
        chosen = overlay.arrows(self.mdp.legal)[self.states, len(self.moves) :]
        for (row, column), which in np.ndenumerate((chosen == 1) @ [1, 2]):
            room = part(board.box(row, column), 0.04, 0.8, 0.24, 0.17)
            paint.write(surface, ("", "pick", "drop", "both")[which], room, board.cell * 0.13, bold=True)

    def _stamp_agent(self, surface: Surface, moment: Moment, centre: Point, size: float) -> None:
        sprites.stamp(surface, _cab, centre, size, self._trip[0] == len(_STANDS))


def _passenger(pen: sprites.Pen) -> None:
    pen.disc(paint.AGENT, 0, -0.5, 0.38)
    pen.box(paint.AGENT, -0.55, -0.04, 1.1, 0.95, 0.4)


def _cab(pen: sprites.Pen, occupied: bool) -> None:
    pen.box(INK, -0.2, -0.8, 0.4, 0.3, 0.06)
    for colour, inset in ((INK, 0.0), ((255, 204, 40), 0.06)):
        pen.box(colour, -0.6 + inset, -0.62 + inset, 1.2 - 2 * inset, 0.9, 0.26)
        pen.box(colour, -0.98 + inset, -0.08 + inset, 1.96 - 2 * inset, 0.64 - 2 * inset, 0.2)
    pen.box(paint.WHITE, -0.42, -0.46, 0.84, 0.42, 0.12)
    if occupied:
        pen.disc(paint.AGENT, -0.16, -0.23, 0.19)
    for side in sprites.SIDES:
        pen.disc(INK, side * 0.52, 0.54, 0.25)

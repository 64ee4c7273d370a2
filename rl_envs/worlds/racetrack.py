"""Sutton and Barto, exercise 5.12: drive round a right turn, as fast as you can without leaving the track."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rl_envs.mdp import MDP
from rl_envs.support.validation import number, of_type

TOP_SPEED = 4
MAX_CELLS = 10_000
_CHANGES = [(up, right) for up in (-1, 0, 1) for right in (-1, 0, 1)]
TRACK = """
####.......F
##.........F
#..........F
#..........F
.......#####
......######
......######
.....#######
.....#######
.....#######
#....#######
#....#######
#....#######
#SSSS#######
"""


class Car(NamedTuple):
    """A cell of the track, and the velocity in cells a step."""

    row: int
    column: int
    up: int
    right: int


def racetrack(*, track: str = TRACK, noise: float = 0.1, gamma: float = 1.0) -> MDP:
    """An action changes each part of the velocity by −1, 0 or 1, but has no effect with probability `noise`.

    In `track`, S is the starting line, F the finish, # the verge and . the road. Each step pays −1.
    A car that leaves the road goes back to the starting line, at rest.
    """
    noise, cells = number("noise", noise, 0, 1), _cells(track)
    starts = [Car(*cell, 0, 0) for cell, symbol in cells.items() if symbol == "S"]

    def accelerations(car: Car) -> list[tuple[int, int]]:
        """Those that keep the car moving forwards. There are none past the finish."""
        speeds = {change: (car.up + change[0], car.right + change[1]) for change in _CHANGES}
        legal = [change for change, new in speeds.items() if min(new) >= 0 and 0 < max(new) <= TOP_SPEED]
        return [] if cells[car.row, car.column] == "F" else legal

    def transitions(car: Car, change: tuple[int, int]) -> Iterator[tuple[float, Car, float]]:
        for probability, (up, right) in ((1 - noise, change), (noise, (0, 0))):
            moved = _drive(cells, car._replace(up=car.up + up, right=car.right + right))
            places = [moved] if moved else starts
            for place in places:
                yield probability / len(places), place, -1.0

    start = dict.fromkeys(starts, 1 / len(starts))
    return MDP.from_function(transitions, start=start, actions=accelerations, gamma=gamma)


def _drive(cells: dict[tuple[int, int], str], car: Car) -> Car | None:
    """The car after one step along a straight line, or None if it leaves the road before it finishes."""
    length, cell = max(car.up, car.right), (car.row, car.column)
    for gone in range(1, length + 1):
        cell = car.row - int(car.up * gone / length + 0.5), car.column + int(car.right * gone / length + 0.5)
        if cell not in cells:
            return None
        if cells[cell] == "F":
            return Car(*cell, 0, 0)
    return Car(*cell, car.up, car.right)


def _cells(track: str) -> dict[tuple[int, int], str]:
    """The symbol of each cell that a car can be in."""
    lines = ["".join(line.split()) for line in of_type("track", track, str, "text").upper().splitlines()]
    rows = enumerate(filter(None, lines))
    cells = {(row, column): s for row, line in rows for column, s in enumerate(line) if s != "#"}
    if not {"S", "F"} <= set(cells.values()) <= {"S", "F", "."}:
        raise ValueError("A track is drawn with . and #, and needs a starting line S and a finish F.")
    if len(cells) > MAX_CELLS:
        raise ValueError(f"The track has {len(cells):,} cells, which is past the limit of {MAX_CELLS:,}.")
    return cells

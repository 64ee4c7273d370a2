"""A maze as text, and what follows from it: cells, moves and walking distances."""

from __future__ import annotations

import inspect
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rl_envs.grid import MOVES
from rl_envs.support.names import unknown_name

ACTIONS = ("north", "east", "south", "west")
NO_HEADING = len(ACTIONS)  # of a ghost that has not moved yet
WALL, DOT, FLOOR, PLAYER, GHOST = "#.-PG"
MAX_SIDE = 100
MAX_GHOSTS = 32
FAR = 0xFFFF  # the distance between cells that no path joins

LAYOUTS = {
    "small": """
        ###########
        #....G....#
        #.##.#.##.#
        #.........#
        #.##.#.##.#
        #....P....#
        ###########
        """,
    "medium": """
        #################
        #G.............G#
        #.##.#..#..#.##.#
        #....#..#..#....#
        #.#...........#.#
        #...##.###.##...#
        #.#...........#.#
        #....#..#..#....#
        #.##.#..#..#.##.#
        #.......P.......#
        #################
        """,
}


@dataclass(frozen=True)
class Maze:
    """A parsed layout, from its text or the name of a built-in one.

    `#` is a wall, `.` a dot, `-` or a space bare floor, `P` the player and `G` a ghost.
    Cells are numbered row by row, skipping walls. The edge of the map is a wall too.
    """

    text: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", "\n".join(_rows(self.text)))
        self._check_pieces()

    @cached_property
    def rows(self) -> tuple[str, ...]:
        return tuple(self.text.split("\n"))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @cached_property
    def coordinates(self) -> tuple[tuple[int, int], ...]:
        """[cell]: its row and column."""
        return tuple(
            (r, c) for r, row in enumerate(self.rows) for c, symbol in enumerate(row) if symbol != WALL
        )

    @cached_property
    def player(self) -> int:
        return self._cells_with(PLAYER)[0]

    @cached_property
    def ghosts(self) -> tuple[int, ...]:
        return self._cells_with(GHOST)

    @cached_property
    def dots(self) -> tuple[int, ...]:
        return self._cells_with(DOT)

    @cached_property
    def dot_at(self) -> dict[int, int]:
        """By cell: which dot starts there."""
        return {cell: dot for dot, cell in enumerate(self.dots)}

    @cached_property
    def exits(self) -> tuple[dict[int, int], ...]:
        """[cell]: each legal action, and the cell that it leads to."""
        cell_at = {place: cell for cell, place in enumerate(self.coordinates)}
        steps = list(enumerate(MOVES[name] for name in ACTIONS))
        return tuple(
            {action: cell_at[r + dr, c + dc] for action, (dr, dc) in steps if (r + dr, c + dc) in cell_at}
            for r, c in self.coordinates
        )

    @cached_property
    def acts_as(self) -> tuple[tuple[int, ...], ...]:
        """[cell][action]: the action itself where it is legal, and otherwise the first legal one."""
        return tuple(
            tuple(action if action in exits else min(exits, default=0) for action in range(len(ACTIONS)))
            for exits in self.exits
        )

    @cached_property
    def ghost_moves(self) -> tuple[tuple[tuple[tuple[int, int], ...], ...], ...]:
        """[cell][heading]: each (cell, heading) that a ghost may have next. Only a dead end turns it back."""

        def onward(exits: dict[int, int], heading: int) -> tuple[tuple[int, int], ...]:
            back = (heading + 2) % len(ACTIONS) if heading != NO_HEADING and len(exits) > 1 else None
            return tuple((cell, action) for action, cell in exits.items() if action != back)

        return tuple(
            tuple(onward(exits, heading) for heading in range(NO_HEADING + 1)) for exits in self.exits
        )

    def distances(self, origin: int) -> Sequence[int]:
        """[cell]: the fewest moves from `origin`."""
        if origin not in self._distances:
            distance, queue = array("H", [FAR]) * len(self.exits), [origin]
            distance[origin] = 0
            for cell in queue:
                for neighbour in self.exits[cell].values():
                    if distance[neighbour] == FAR:
                        distance[neighbour] = distance[cell] + 1
                        queue.append(neighbour)
            self._distances[origin] = distance
        return self._distances[origin]

    def unpack(self, observation: list[int]) -> tuple[int, list[tuple[int, int]], list[int]]:
        """The player's cell, each ghost's (cell, heading), and for each dot whether it is still there."""
        first_dot = 1 + 2 * len(self.ghosts)
        if len(observation) != first_dot + len(self.dots):
            raise ValueError(
                f"Observations here have {first_dot + len(self.dots)} numbers, not {len(observation)}."
            )
        ghosts = zip(observation[1:first_dot:2], observation[2:first_dot:2], strict=True)
        return observation[0], list(ghosts), observation[first_dot:]

    def __reduce__(self) -> tuple[Any, ...]:
        return Maze, (self.text,)

    def __deepcopy__(self, memo: object) -> Maze:
        return self

    @cached_property
    def _distances(self) -> dict[int, Sequence[int]]:
        return {}

    def _cells_with(self, symbol: str) -> tuple[int, ...]:
        return tuple(cell for cell, (r, c) in enumerate(self.coordinates) if self.rows[r][c] == symbol)

    def _check_pieces(self) -> None:
        if (players := self.text.count(PLAYER)) != 1:
            found = f"{players} players" if players else "no player"
            raise ValueError(f"The maze has {found}. Mark exactly one cell with {PLAYER!r}.")
        if not self.dots:
            raise ValueError(f"The maze has no dots. Mark at least one cell with {DOT!r}.")
        if len(self.ghosts) > MAX_GHOSTS:
            raise ValueError(f"{len(self.ghosts)} ghosts is past the limit of {MAX_GHOSTS}.")
        for kind, cells in (("dot", self.dots), ("ghost", self.ghosts)):
            for cell in cells:
                if self.distances(self.player)[cell] == FAR:
                    row, column = self.coordinates[cell]
                    raise ValueError(
                        f"The {kind} in row {row + 1}, column {column + 1} is unreachable: "
                        "walls cut it off from the player."
                    )


def _rows(text: str) -> list[str]:
    if not isinstance(text, str):
        raise ValueError(f"A layout is a name or the maze's text, not {text!r}.")
    text = LAYOUTS.get(text.strip().lower(), text).removeprefix("\ufeff")
    if len(text) > 10 * MAX_SIDE**2:
        raise ValueError(f"The layout is past the limit of {MAX_SIDE} × {MAX_SIDE} cells.")
    rows = inspect.cleandoc("\n".join(row.rstrip() for row in text.splitlines())).split("\n")
    if len(rows) == 1 and rows[0][:1].islower():
        raise ValueError(f"{unknown_name('layout', rows[0], LAYOUTS)} Or give the maze itself, as text.")
    if not any(row[1::2].strip() for row in rows):  # typed like a grid's map, with spaces between symbols
        rows = [row[::2] for row in rows]
    rows = [row.replace(" ", FLOOR) for row in rows]
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        raise ValueError(
            f"A maze of {len(rows)} × {len(rows[0])} is past the limit of {MAX_SIDE} × {MAX_SIDE}."
        )
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"The maze is ragged: row {number} has {len(row)} cells, but row 1 has {len(rows[0])}."
            )
        if rest := row.lstrip(WALL + DOT + FLOOR + PLAYER + GHOST):
            raise ValueError(
                f"Unknown symbol {rest[0]!r} in row {number}, column {len(row) - len(rest) + 1} of the maze. "
                "Use # for a wall, . for a dot, - for bare floor, P for the player and G for a ghost."
            )
    return rows

"""A maze as text, and what follows from it: cells, moves and walking distances."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.files.text import read_text
from rl_envs.grid import MOVES
from rl_envs.maze.paths import ACTIONS, FAR, NO_HEADING, Paths
from rl_envs.support.names import unknown_name

WALL, DOT, FLOOR, PLAYER, GHOST = "#.-PG"
# As in the layouts of Berkeley's Pacman projects. A capsule counts as a dot, and digits are ghosts.
_OTHER_SYMBOLS = str.maketrans({"%": WALL, "o": DOT, " ": FLOOR, **dict.fromkeys("1234", GHOST)})
MAX_SIDE = 100
MAX_GHOSTS = 32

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

    `#` or `%` is a wall, `.` or `o` a dot, `-` or a space bare floor, `P` the player and `G` a ghost.
    Cells are numbered row by row, skipping walls. The edge of the map is a wall too.
    """

    text: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", "\n".join(_rows(self.text)))
        self._check_pieces()

    @cached_property
    def rows(self) -> tuple[str, ...]:
        """The map, a line for each row."""
        return tuple(self.text.split("\n"))

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns."""
        return len(self.rows), len(self.rows[0])

    @cached_property
    def coordinates(self) -> tuple[tuple[int, int], ...]:
        """[cell]: its row and column."""
        return tuple((r, c) for r, row in enumerate(self.rows) for c, s in enumerate(row) if s != WALL)

    @cached_property
    def player(self) -> int:
        """The cell that the player starts in."""
        return self._cells_with(PLAYER)[0]

    @cached_property
    def ghosts(self) -> tuple[int, ...]:
        """The cells that the ghosts start in."""
        return self._cells_with(GHOST)

    @cached_property
    def dots(self) -> tuple[int, ...]:
        """The cells that have a dot at the start."""
        return self._cells_with(DOT)

    @cached_property
    def start(self) -> tuple[int, ...]:
        """The first observation of a game."""
        ghosts = [number for cell in self.ghosts for number in (cell, NO_HEADING)]
        return self.player, *ghosts, *[1] * len(self.dots)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """How many values each entry of an observation can take."""
        cells = len(self.coordinates)
        return np.array([cells, *[cells, NO_HEADING + 1] * len(self.ghosts), *[2] * len(self.dots)])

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
    def paths(self) -> Paths:
        """The tables that the rules and the features read."""
        return Paths(self.exits, self.dots, len(self.ghosts))

    def distances(self, origin: int) -> list[int]:
        """[cell]: the fewest moves from `origin`."""
        self.paths.measure_from(origin)
        return np.asarray(self.paths.distance)[origin].tolist()

    def checked(self, observation: ArrayLike) -> NDArray[np.int64]:
        """An observation of this maze, as whole numbers. Anything else is refused."""
        numbers = np.ravel(observation)
        if len(numbers) != len(self.sizes):
            raise ValueError(f"Observations here have {len(self.sizes)} numbers, not {len(numbers)}.")
        if not ((numbers >= 0) & (numbers < self.sizes)).all():
            raise ValueError(f"{numbers.tolist()} is not an observation of this maze.")
        return numbers.astype(np.int64)

    def unpack(self, observation: ArrayLike) -> tuple[int, list[tuple[int, int]], list[int]]:
        """The player's cell, each ghost's (cell, heading), and for each dot whether it is still there."""
        numbers, first_dot = self.checked(observation).tolist(), self.paths.first_dot
        ghosts = zip(numbers[1:first_dot:2], numbers[2:first_dot:2], strict=True)
        return numbers[0], list(ghosts), numbers[first_dot:]

    def __reduce__(self) -> tuple[Any, ...]:
        return Maze, (self.text,)

    def __deepcopy__(self, memo: object) -> Maze:
        return self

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
        distances = self.distances(self.player)
        for kind, cells in (("dot", self.dots), ("ghost", self.ghosts)):
            for cell in cells:
                if distances[cell] == FAR:
                    row, column = self.coordinates[cell]
                    raise ValueError(
                        f"The {kind} in row {row + 1}, column {column + 1} is unreachable: "
                        "walls cut it off from the player."
                    )


def _rows(text: str) -> list[str]:
    if isinstance(text, Path) or (isinstance(text, str) and text.lower().endswith(".lay")):
        text = read_text(Path(text), 10 * MAX_SIDE**2)
    if not isinstance(text, str):
        raise ValueError(f"A layout is a name, a file or the maze's text, not {text!r}.")
    text = LAYOUTS.get(text.strip().lower(), text).removeprefix("\ufeff")
    if len(text) > 10 * MAX_SIDE**2:
        raise ValueError(f"The layout is past the limit of {MAX_SIDE} × {MAX_SIDE} cells.")
    rows = inspect.cleandoc("\n".join(row.rstrip() for row in text.splitlines())).split("\n")
    if len(rows) == 1 and rows[0][:1].islower() and PLAYER not in rows[0]:
        raise ValueError(f"{unknown_name('layout', rows[0], LAYOUTS)} Or give the maze itself, as text.")
    if not any(row[1::2].strip() for row in rows):  # typed like a grid's map, with spaces between symbols
        rows = [row[::2] for row in rows]
    rows = [row.translate(_OTHER_SYMBOLS) for row in rows]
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
                "Use # or % for a wall, . or o for a dot, - for floor, P for the player and G for a ghost."
            )
    return rows

"""A grid world as its author describes it: a map, and what each symbol does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, product
from string import ascii_letters
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rl_envs.grid.tiles import BUILT_IN, Tile, built_in_tile
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import FieldError, inside, number, of_type, one_of, typed_number, whole_number

__all__ = ["MOVES", "Grid", "Tile", "built_in_tile", "check_cell_count"]

MAX_CELLS = 4_000_000
AGENT_LOOKS = ("spider", "robot")
MOVES = {  # rows down, and columns to the right
    "north": (-1, 0),
    "east": (0, 1),
    "south": (1, 0),
    "west": (0, -1),
    "northeast": (-1, 1),
    "southeast": (1, 1),
    "southwest": (1, -1),
    "northwest": (-1, -1),
    "stay": (0, 0),
    "left": (0, -1),
    "right": (0, 1),
}


def check_cell_count(cells: int) -> None:
    """Refuse a map that is too large."""
    if cells > MAX_CELLS:
        raise FieldError(f"The map has {cells:,} cells, which is past the limit of {MAX_CELLS:,}.", "map")


@dataclass(frozen=True)
class Grid:
    """A rectangle of symbols, with a tile for each symbol that is used. Built-in symbols are filled in.

    Args:
        cells: The map, as rows of symbols.
        tiles: What each symbol means. ".", "#", "S" and numbers need no entry.
        actions: Compass directions such as "north" and "northeast", "stay", or "left" and "right".
        slip: The probability of slipping, for every tile that has none of its own.
        step_reward: Paid by each move.
        rewards: Whether an exit pays on "exit", an action of its own, or on "entry".
        gamma: The discount.
        look: The agent's picture: "spider" or "robot".
        gust: The probability that a tile's wind is one cell stronger or weaker, half each.
        bump_reward: Paid, in place of the step reward, by a move that a wall or an edge stops.

    Example:
        >>> Grid((("S", ".", "+1"),), step_reward=-0.1)
        Grid(1×3, slip=0, step_reward=-0.1)
    """

    cells: tuple[tuple[str, ...], ...]
    tiles: Mapping[str, Tile] = field(default_factory=dict, hash=False)
    actions: tuple[str, ...] = ("north", "east", "south", "west")
    slip: float = 0.0
    step_reward: float = 0.0
    rewards: Literal["exit", "entry"] = "exit"
    gamma: float | None = None
    look: str | None = None
    gust: float = 0.0
    bump_reward: float | None = None

    def __post_init__(self) -> None:
        moves = of_type("actions", self.actions, tuple | list, "a list of directions")
        vars(self).update(
            cells=tuple(map(tuple, self.cells)),
            actions=tuple(one_of("actions", move, MOVES) for move in moves),
            slip=number("slip", self.slip, 0, 1),
            step_reward=number("step_reward", self.step_reward),
            rewards=one_of("rewards", self.rewards, ("exit", "entry")),
            gamma=None if self.gamma is None else number("gamma", self.gamma, 0, 1),
            look=None if self.look is None else one_of("look", self.look, AGENT_LOOKS),
            gust=number("gust", self.gust, 0, 1),
            bump_reward=None if self.bump_reward is None else number("bump_reward", self.bump_reward),
        )
        if not self.actions or len(set(self.actions)) < len(self.actions):
            raise FieldError("actions must list at least one direction, and none twice.", "actions")
        self._check_rectangle()
        built_in = {symbol: self._built_in(symbol) for symbol in self.uses if symbol not in self.tiles}
        vars(self)["tiles"] = {**self.tiles, **built_in}
        self._check_tiles()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of columns."""
        return len(self.cells), len(self.cells[0])

    @property
    def changes(self) -> list[int]:
        """The steps of a run at which a door opens or closes, in order."""
        tiles = [self.tiles[symbol] for symbol in self.uses]
        return sorted({step for tile in tiles if (step := tile.opens_at or tile.closes_at)})

    def after(self, steps: int) -> Grid:
        """The grid as it stands when the run has taken `steps` steps."""
        return replace(self, tiles={symbol: tile.after(steps) for symbol, tile in self.tiles.items()})

    @cached_property
    def uses(self) -> Counter[str]:
        """How many cells have each symbol, in order of first use."""
        return Counter(chain.from_iterable(self.cells))

    @cached_property
    def symbol_at(self) -> NDArray[np.int32]:
        """[row, column]: the position of the cell's symbol in `uses`."""
        position = {symbol: index for index, symbol in enumerate(self.uses)}
        symbols = chain.from_iterable(self.cells)
        return np.fromiter(map(position.__getitem__, symbols), np.int32).reshape(self.shape)

    @cached_property
    def state_at(self) -> NDArray[np.int64]:
        """[row, column]: the state there, or −1 at a wall."""
        free = np.array([not self.tiles[symbol].wall for symbol in self.uses])[self.symbol_at]
        return np.where(free, free.cumsum().reshape(free.shape) - 1, -1)

    @cached_property
    def coordinates(self) -> NDArray[np.int64]:
        """[state]: its row and column."""
        return np.argwhere(self.state_at >= 0)

    def tile_at(self, row: int, column: int) -> Tile:
        """The tile of one cell. Rows and columns count from 0, at the top left."""
        return self.tiles[self.cells[row][column]]

    def with_tile(self, row: int, column: int, tile: Tile) -> Grid:
        """A copy in which one cell has `tile`. States are renumbered if a wall comes or goes."""
        row = whole_number("row", row, 0, self.shape[0] - 1)
        column = whole_number("column", column, 0, self.shape[1] - 1)
        symbol = self._symbol_for(tile, replacing=self.cells[row][column])
        cells = list(self.cells)
        cells[row] = (*cells[row][:column], symbol, *cells[row][column + 1 :])
        return replace(self, cells=tuple(cells), tiles={**self.tiles, symbol: tile})

    def __deepcopy__(self, memo: Any) -> Grid:
        return self

    def __repr__(self) -> str:
        return f"Grid({self.shape[0]}×{self.shape[1]}, slip={self.slip:g}, step_reward={self.step_reward:g})"

    def _symbol_for(self, tile: Tile, replacing: str) -> str:
        # Teleports and jumps find their target by its symbol, so that symbol must stay in that one cell.
        targets = {each.teleport or each.jump for each in (tile, *map(self.tiles.__getitem__, self.uses))}
        if replacing in targets or self.tiles[replacing] == tile:
            return replacing
        plain = {} if tile.exit is None else {f"{tile.exit:+g}": Tile(exit=float(f"{tile.exit:g}"))}
        for symbol, known in {**BUILT_IN, **plain, **self.tiles}.items():
            if known == tile and symbol not in targets:
                return symbol
        fresh = chain(ascii_letters, (f"t{index}" for index in count()))
        return next(symbol for symbol in fresh if symbol not in self.tiles and symbol not in BUILT_IN)

    def _check_rectangle(self) -> None:
        lengths = [len(row) for row in self.cells]
        if not any(lengths):
            raise FieldError("The map is empty.", "map")
        check_cell_count(sum(lengths))
        usual = Counter(lengths).most_common(1)[0][0]
        for row, length in enumerate(lengths):
            if length != usual:
                other = f"row {lengths.index(usual) + 1} has {usual}"
                hint = " Spaces part cells, and an empty cell is a full stop." if usual == 1 else ""
                message = f"The map is ragged: row {row + 1} has {length} cells, but {other}.{hint}"
                raise FieldError(message, "map", row)

    def _built_in(self, symbol: str) -> Tile:
        if tile := built_in_tile(symbol):
            return tile
        row = next(index for index, symbols in enumerate(self.cells) if symbol in symbols)
        with inside("map", row):
            if symbol.lstrip("+-−")[:1].isdigit():
                typed_number(symbol)  # says what is wrong with the number
            known = unknown_name("map symbol", symbol, {**BUILT_IN, **self.tiles})
            raise ValueError(f"{known} Other symbols are defined under [tiles].")

    def _check_tiles(self) -> None:
        for symbol in self.tiles:
            if not isinstance(symbol, str) or symbol.split() != [symbol]:
                raise FieldError(f"A symbol is text with no spaces in it, not {symbol!r}.", "tiles", symbol)
        if all(self.tiles[symbol].wall for symbol in self.uses):
            raise FieldError("The map is all walls.", "map")
        for symbol, key in product(self.uses, ("teleport", "jump")):
            if (target := getattr(self.tiles[symbol], key)) is None:
                continue
            with inside("tiles", symbol, key, label=f"Tile {symbol!r} {key}s to {target!r}, "):
                if self.uses[target] != 1:
                    raise ValueError(f"which must be on the map once, not {self.uses[target]} times.")
                if self.tiles[target].wall or self.tiles[target].is_door:
                    raise ValueError("which is a wall.")

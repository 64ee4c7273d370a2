"""A grid as the keys of a world file, and back."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import fields, replace
from itertools import chain
from typing import Any

from rl_envs.grid import Grid, Tile, built_in_tile, check_cell_count
from rl_envs.support.validation import FieldError, inside, known_keys, of_type

_SETTINGS = ("gamma", "slip", "gust", "step_reward", "bump_reward", "rewards", "actions", "look")
GRID_KEYS = (*_SETTINGS, "map", "tiles")
_TILE_KEYS = tuple(field.name for field in fields(Tile))
_OPTIONAL = tuple(field.name for field in fields(Tile) if field.default is None)
_UNSPACED_SYMBOL = re.compile(r"[+\-−]?[0-9]+|.")


def grid_from_keys(keys: dict[str, Any]) -> Grid:
    """The grid that a world file's keys describe."""
    settings = dict(keys)
    definitions = of_type("tiles", settings.pop("tiles", {}), dict, "a table of symbols")
    cells = _cells(settings.pop("map"), definitions)
    uses = Counter(chain.from_iterable(cells))
    tiles = {}
    for symbol, definition in definitions.items():
        with inside("tiles", symbol, label=f"Tile {symbol!r}: "):
            tiles[symbol] = _tile(str(symbol), definition, uses[symbol])
    return Grid(cells, tiles, **settings)


def grid_keys(grid: Grid) -> dict[str, Any]:
    """What `grid_from_keys` turns back into `grid`."""
    width = max(map(len, grid.uses))
    keys = {key: getattr(grid, key) for key in _SETTINGS if getattr(grid, key) is not None}
    if not grid.gust:  # releases that have no gusts can then read the file too
        del keys["gust"]
    rows = (" ".join(symbol.ljust(width) for symbol in row).rstrip() for row in grid.cells)
    keys["map"] = "\n".join(rows) + "\n"
    keys["tiles"] = {
        symbol: _definition(symbol, tile, grid.uses[symbol])
        for symbol, tile in grid.tiles.items()
        if tile != built_in_tile(symbol) or not grid.uses[symbol]
    }
    return keys


def _cells(drawn: Any, definitions: dict[str, Any]) -> tuple[tuple[str, ...], ...]:
    of_type("map", drawn, str | list | tuple, "text, or a list of rows")
    rows: list[tuple[str, ...]] = []
    size = 0
    for line in drawn.splitlines() if isinstance(drawn, str) else drawn:
        of_type("map", line, str | list | tuple, "rows of text or of symbols")
        if row := tuple(line.split() if isinstance(line, str) else map(str, line)):
            rows.append(row)
            check_cell_count(size := size + len(row))
    unspaced = size == len(rows) and any(s not in definitions and not built_in_tile(s) for (s,) in rows)
    if not unspaced:
        return tuple(rows)
    check_cell_count(sum(len(row[0]) for row in rows))
    return tuple(tuple(_UNSPACED_SYMBOL.findall(row[0])) for row in rows)


def _tile(symbol: str, definition: Any, uses: int) -> Tile:
    if isinstance(definition, Tile):
        return definition
    if not isinstance(definition, dict):
        hint = f" The world's own {symbol} goes above [tiles]." if symbol in GRID_KEYS else ""
        raise ValueError(f"Expected a table such as {{ exit = 10 }}, not {definition!r:.60}.{hint}")
    keys = known_keys(definition, _TILE_KEYS)
    # TOML has no null, so `false` stands for it.
    keys = {key: None if value is False and key in _OPTIONAL else value for key, value in keys.items()}
    tile = replace(built_in_tile(symbol) or Tile(), **keys)
    if tile.name and uses > 1:
        raise FieldError(f"A name is for one cell, but the symbol is on the map {uses} times.", "name")
    return replace(tile, **{k: v for k, v in _implied(symbol, tile, uses).items() if k not in keys})


def _implied(symbol: str, tile: Tile, uses: int) -> dict[str, Any]:
    """The look and the name of a tile whose definition gives none."""
    is_named = uses == 1 and symbol[0].isalpha() and symbol != "S" and not (tile.wall or tile.is_door)
    return {"look": "ice" if tile.slip else None, "name": symbol if is_named else None}


def _definition(symbol: str, tile: Tile, uses: int) -> dict[str, Any]:
    defaults = vars(built_in_tile(symbol) or Tile()) | _implied(symbol, tile, uses)
    values = vars(tile) | ({"name": None} if uses > 1 else {})
    return {key: False if value is None else value for key, value in values.items() if value != defaults[key]}

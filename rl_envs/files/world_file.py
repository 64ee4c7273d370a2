"""Reading and writing world files: TOML grids, TOML transition tables and CSV transition tables."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.building.inspection import FiniteWorld, finite_world, time_limit
from rl_envs.files.grid_format import GRID_KEYS, grid_from_keys, grid_keys
from rl_envs.files.table_format import NEW_IN_VERSION_2, TABLE_KEYS, mdp_from_keys, mdp_keys
from rl_envs.files.text import read_text
from rl_envs.files.toml_text import line_of, parse_toml
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.support.atomic import replacing
from rl_envs.support.validation import FieldError, checked_time_limit, known_keys, whole_number

VERSION = 2  # a file that needs nothing new in version 2 is still written as version 1
MAX_BYTES = 300_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_LIMIT = "max_episode_steps"
_TABLE_OPTIONS = ("gamma", "start", _LIMIT)


def is_world_file(name: str) -> bool:
    """Whether the name ends as a world file's does."""
    return Path(name).suffix.lower() in (".toml", *TABLE_SUFFIXES)


def default_time_limit(mdp: MDP) -> int:
    """Long enough to visit every state and come back, so that only a policy that loops meets it."""
    return max(1000, 2 * mdp.n_states)


def read_world(path: str | os.PathLike[str], /, **overrides: Any) -> FiniteWorld:
    """The world in a file. An override of None leaves the file's own value."""
    path = Path(path)
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if path.suffix.lower() in TABLE_SUFFIXES:
        from rl_envs.files.transition_table import read_transition_table

        options = known_keys(overrides, _TABLE_OPTIONS, "option")
        mdp = read_transition_table(path, gamma=options.get("gamma"), start=options.get("start"))
        return FiniteWorld(mdp, checked_time_limit(options.get(_LIMIT, default_time_limit(mdp))))
    text = re.sub("\r\n?", "\n", read_text(path, MAX_BYTES))
    try:
        return _world(parse_toml(text), overrides)
    except ValueError as error:
        where: tuple[Any, ...] = getattr(error, "path", ())
        if _is_overridden(where, overrides):
            raise ValueError(f"{path.name}, option {where[0]}: {error}") from None
        line = line_of(text, where)
        raise ValueError(f"{path.name}{f', line {line}' if line else ''}: {error}") from None


def parse_world(text: str) -> FiniteWorld:
    """The world in the text of a TOML file."""
    return _world(parse_toml(text), {})


def save(world: gym.Env | MDP | Grid, path: str | os.PathLike[str]) -> None:
    """Write any finite world as TOML that `load` reads back whole. A grid world is written as its grid.

    Args:
        world: An MDP, a grid or an env. An env with no table of its own is tabulated first.
        path: The file, whose name ends in .toml. A crash leaves either the old file or the new one.
    """
    if Path(path).suffix.lower() != ".toml":
        raise ValueError(
            f"Worlds are saved as TOML, so the name must end in .toml, unlike {Path(path).name!r}."
        )
    written: FiniteWorld | MDP | Grid
    if isinstance(world, MDP | Grid):
        written = world
    elif isinstance(world, gym.Env) and (grid := getattr(world.unwrapped, "first_grid", None)):
        written = FiniteWorld(grid_mdp(grid), time_limit(world), grid)  # a grid with doors, as it begins
    else:
        written = finite_world(world)
    content = world_text(written).encode()
    if len(content) > MAX_BYTES:
        raise ValueError(f"{Path(path).name} would be past the limit of {MAX_BYTES:,} bytes.")
    with replacing(path) as file:
        file.write(content)


def world_text(world: FiniteWorld | MDP | Grid) -> str:
    """The text of a world's TOML file."""
    import tomli_w

    keys: dict[str, Any] = {}
    if isinstance(world, FiniteWorld):
        mdp, limit, grid = world
        keys[_LIMIT], world = limit or -1, grid if grid and mdp.is_same_as(grid_mdp(grid)) else mdp
    keys |= grid_keys(world) if isinstance(world, Grid) else mdp_keys(world)
    keys = {key: value for key, value in keys.items() if value not in ([], {}) or key == "transitions"}
    version = 2 if keys.keys() & NEW_IN_VERSION_2 else 1
    return tomli_w.dumps({"version": version} | keys, multiline_strings="map" in keys)


def _world(written: dict[str, Any], overrides: dict[str, Any]) -> FiniteWorld:
    # The version comes first, since a newer file may well have keys that we do not know.
    folded = {key.casefold(): value for key, value in written.items()}
    version = whole_number("version", folded.get("version", VERSION), 1, 1_000_000)
    if version > VERSION:
        raise FieldError(
            f"The file is version {version}, but this course-rl reads {VERSION}. Upgrade it.", "version"
        )
    is_table = "transitions" in folded or "states" in folded
    keys = known_keys(written, ("version", _LIMIT, *(TABLE_KEYS if is_table else GRID_KEYS)))
    overrides = known_keys(overrides, _TABLE_OPTIONS if is_table else (*GRID_KEYS, _LIMIT), "option")
    if isinstance(keys.get("tiles"), dict) and isinstance(overrides.get("tiles"), dict):
        overrides["tiles"] = keys["tiles"] | overrides["tiles"]
    keys |= overrides
    keys.pop("version", None)
    limit = keys.pop(_LIMIT, None)
    if ("transitions" if is_table else "map") not in keys:
        raise ValueError("There is no map, and there are no transitions. A map goes above [tiles].")
    grid = None if is_table else grid_from_keys(keys)
    mdp = mdp_from_keys(keys) if grid is None else grid_mdp(grid)
    return FiniteWorld(mdp, checked_time_limit(default_time_limit(mdp) if limit is None else limit), grid)


def _is_overridden(where: tuple[Any, ...], overrides: dict[str, Any]) -> bool:
    """Whether the value at this path came from an option. Tiles are overridden one by one."""
    if not where or where[0] not in overrides:
        return False
    return where[0] != "tiles" or len(where) == 1 or where[1] in overrides["tiles"]

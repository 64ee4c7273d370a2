"""An env from whatever names a world: an id, a short name, a file, a grid or an MDP."""

from __future__ import annotations

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.building.inspection import FiniteWorld
from rl_envs.env import MDPEnv
from rl_envs.files.world_file import default_time_limit, is_world_file, read_world
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import checked_time_limit, known_keys


def make(world: str | os.PathLike[str] | MDP | Grid, /, **options: Any) -> gym.Env:
    """The env for a Gymnasium id, a short name such as "icy-spider", a file, an MDP or a grid."""
    if isinstance(world, MDP | Grid):
        options = known_keys(options, ("render_mode", "max_episode_steps"), "option")
        mdp, grid = (world, None) if isinstance(world, MDP) else (grid_mdp(world), world)
        time_limit = checked_time_limit(options.get("max_episode_steps", default_time_limit(mdp)))
        return _with_spec("World", FiniteWorld(mdp, time_limit, grid), options.get("render_mode"))
    if not isinstance(world, str | os.PathLike):
        raise ValueError(f"A world is an id, a path, an MDP or a Grid, not {type(world).__name__}.")
    if not isinstance(world, str) or is_world_file(world):
        return load(world, **options)
    if options.get("max_episode_steps") is not None:
        options["max_episode_steps"] = checked_time_limit(options["max_episode_steps"]) or -1
    try:
        return gym.make(resolve_id(world), **options)
    except (gym.error.Error, ImportError) as error:
        raise ValueError(f"Cannot make {world}: {error}") from error
    except TypeError as error:
        if unexpected := re.search(r"unexpected keyword argument ('\w+')", str(error)):
            raise ValueError(f"Unknown option {unexpected[1]} for {world}.") from None
        raise


def load(path: str | os.PathLike[str], /, render_mode: str | None = None, **overrides: Any) -> gym.Env:
    """The env for a TOML or CSV world file. Keywords take the place of the file's keys."""
    return _with_spec(Path(path).stem, read_world(path, **overrides), render_mode)


def grid_env(grid: Grid, render_mode: str | None = None) -> MDPEnv:
    """The bare env of a grid, with no time limit."""
    return MDPEnv(grid_mdp(grid), grid, render_mode)


def resolve_id(name: str) -> str:
    """The registered id that `name` stands for. Case, dashes, "Course/" and the version may be left out."""
    if name in gym.registry or ":" in name:
        return name
    ids: dict[str, str] = {}
    for spec in sorted(gym.registry.values(), key=_precedence):
        for spelling in (spec.name, f"{spec.namespace or ''}{spec.name}"):
            ids[_folded(spelling)] = ids[_folded(f"{spelling}v{spec.version}")] = spec.id
    if _folded(name) in ids:
        return ids[_folded(name)]
    # Short spellings are compared too, or the "Course/" of every id would hide which one is near.
    nearest = dict.fromkeys(ids[match] for match in get_close_matches(_folded(name), ids, n=5, cutoff=0.7))
    if nearest:
        raise ValueError(f"Unknown world {name!r}. Did you mean {' or '.join(map(repr, [*nearest][:3]))}?")
    ours = [known for known in gym.registry if known.startswith("Course/")]
    raise ValueError(f"{unknown_name('world', name, ours)} A world file's name ends in .toml or .csv.")


def _precedence(spec: EnvSpec) -> tuple[bool, bool, int]:
    """Our own worlds win over others of the same name, and then the newest version."""
    return spec.namespace == "Course", not spec.namespace, spec.version or 0


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _with_spec(name: str, world: FiniteWorld, render_mode: str | None) -> gym.Env:
    """The spec holds the world itself, so it makes the same env after the file has changed or gone."""
    spec = EnvSpec(
        re.sub(r"[^\w.-]", "_", name) or "World",
        entry_point="rl_envs.env:MDPEnv",
        vector_entry_point="rl_envs.vector:MDPVectorEnv",
        kwargs={"mdp": world.mdp, "grid": world.grid},
        max_episode_steps=world.time_limit,
        disable_env_checker=True,
        order_enforce=False,
    )
    return gym.make(spec, render_mode=render_mode)

"""The built-in worlds. Most are the files in this folder, and a few are generated from their options."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_envs.building.inspection import FiniteWorld
from rl_envs.env import MDPEnv
from rl_envs.files.world_file import read_world
from rl_envs.support.validation import known_keys
from rl_envs.worlds.generated import GENERATED

_LONGEST_CACHED = 1000


def make_env(source: str, render_mode: str | None = None, **options: Any) -> MDPEnv:
    world = built_in_world(source, **options)
    return MDPEnv(world.mdp, world.grid, render_mode)


make_env.metadata = MDPEnv.metadata  # type: ignore[attr-defined]  # gym.make looks here for the render modes


def make_vector_env(source: str, num_envs: int, **options: Any) -> gym.vector.VectorEnv:
    from rl_envs.vector import MDPVectorEnv

    own = ("max_episode_steps", "render_mode", "autoreset_mode")
    settings = {key: options.pop(key) for key in own if key in options}
    world = built_in_world(source, **options)
    return MDPVectorEnv(num_envs, world.mdp, world.grid, **settings)


def built_in_world(name: str, /, **options: Any) -> FiniteWorld:
    """Worlds cannot change, so small ones are shared: an experiment may make one for each of 10,000 runs."""
    is_plain = all(isinstance(value, int | float | str | None) for value in options.values())
    length = options.get("length")
    is_long = isinstance(length, int | float) and length > _LONGEST_CACHED
    is_small = is_plain and "map" not in options and not is_long
    return (_cached_build if is_small else _build)(name, **options)


def _build(name: str, /, **options: Any) -> FiniteWorld:
    if name not in GENERATED:
        return read_world(Path(__file__).with_name(f"{name}.toml"), **options)
    generate = GENERATED[name]
    options = known_keys(options, generate.__kwdefaults__ or (), "option")
    return generate(**{key: value for key, value in options.items() if value is not None})


_cached_build = lru_cache(maxsize=64, typed=True)(_build)

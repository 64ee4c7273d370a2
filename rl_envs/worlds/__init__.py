"""The built-in worlds. Each is a world file in this folder, or a function of its options."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_envs.building.inspection import FiniteWorld
from rl_envs.env import MDPEnv
from rl_envs.files.world_file import read_world
from rl_envs.mdp import MDP
from rl_envs.support.validation import known_keys, number
from rl_envs.worlds import bandits, chains, deep_sea, operations, racetrack, textbook
from rl_envs.worlds.changing import DriftingBandit, env_for

GENERATED: dict[str, Callable[..., FiniteWorld | MDP]] = {
    "Chain": chains.chain,
    "RandomWalk": chains.random_walk,
    "TenArmedBandit": bandits.ten_armed_bandit,
    "AdBandit": bandits.ad_bandit,
    "Gambler": textbook.gambler,
    "AccessControl": textbook.access_control,
    "Baird": textbook.baird,
    "Racetrack": racetrack.racetrack,
    "CarRental": operations.car_rental,
    "Forest": operations.forest,
    "Inventory": operations.inventory,
    "DeepSea": deep_sea.deep_sea,
}
_MOST_OUTCOMES_KEPT = 2_500_000


def make_env(source: str, render_mode: str | None = None, **options: Any) -> MDPEnv:
    """The entry point that `gym.make` calls for the world named `source`."""
    drift = number("drift", options.pop("drift", None) or 0, 0) if source == "TenArmedBandit" else 0
    world = built_in_world(source, **options)
    if drift:
        return DriftingBandit(world.mdp, drift, render_mode)
    return env_for(world.mdp, world.grid, render_mode)


make_env.metadata = MDPEnv.metadata  # type: ignore[attr-defined]  # gym.make looks here for the render modes


def make_vector_env(source: str, num_envs: int, **options: Any) -> gym.vector.VectorEnv:
    """The entry point that `gym.make_vec` calls for the world named `source`."""
    from rl_envs.vector import MDPVectorEnv

    own = ("max_episode_steps", "render_mode", "autoreset_mode")
    settings = {key: options.pop(key) for key in own if key in options}
    env = make_env(source, **options)
    if type(env) is not MDPEnv:
        raise ValueError('Copies of a world that changes cannot share it. Pass vectorization_mode="sync".')
    return MDPVectorEnv(num_envs, env.mdp, env.grid, **settings)


def built_in_world(name: str, /, **options: Any) -> FiniteWorld:
    """The world of that name. It is immutable, so it is shared: an experiment may ask for it 10,000 times."""
    if not all(isinstance(value, int | float | str | None) for value in options.values()):
        return _build(name, **options)  # lists and dicts cannot be looked up
    world = _shared(name, **options)
    if len(world.mdp.reward) > _MOST_OUTCOMES_KEPT:
        _shared.cache_clear()  # so that its memory is freed once its user is done
    return world


def _build(name: str, /, **options: Any) -> FiniteWorld:
    if name not in GENERATED:
        return read_world(Path(__file__).with_name(f"{name}.toml"), **options)
    generate = GENERATED[name]
    options = known_keys(options, generate.__kwdefaults__ or (), "option")
    world = generate(**{key: value for key, value in options.items() if value is not None})
    return FiniteWorld(world) if isinstance(world, MDP) else world


_shared = lru_cache(maxsize=16, typed=True)(_build)

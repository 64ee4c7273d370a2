"""Telling whether anyone has reset or stepped an env since training left it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.inspection import layers

# The sure signs, and for an env that has none but its generator, its attributes by path.
Footprint = dict[str, Any]
SURE_SIGNS = ""
_STEP_COUNTERS = ("_elapsed_steps", "total_steps")  # TimeLimit's and Monitor's
_DEPTH, _MOST_ITEMS, _MOST_BYTES = 3, 100, 100_000


def changes(before: Footprint, after: Footprint) -> set[str]:
    return {key for key, value in before.items() if after.get(key, value) != value}


def footprint_of(env: gym.Env, lane: int = 0) -> Footprint:
    core = env.unwrapped
    signs = [vars(layer)[name] for layer in layers(env) for name in _STEP_COUNTERS if name in vars(layer)]
    signs += [state] if np.isscalar(state := vars(core).get("s")) else []
    attributes = () if signs else _attributes(core, str(lane), _DEPTH)
    return {SURE_SIGNS: [_place_of(core.np_random), *signs], **dict(attributes)}


def footprint_of_all(vec_env: Any) -> Footprint:
    inner = vec_env.unwrapped
    if hasattr(inner, "envs"):
        each = [footprint_of(env, lane) for lane, env in enumerate(inner.envs)]
        merged = {key: value for footprint in each for key, value in footprint.items()}
        return merged | {SURE_SIGNS: [footprint[SURE_SIGNS] for footprint in each]}
    if hasattr(inner, "remotes"):  # SubprocVecEnv gets new infos with each reset and step
        return {SURE_SIGNS: _ByIdentity(inner.reset_infos)}
    counters = [inner.get_attr(name) for name in _STEP_COUNTERS if inner.has_attr(name)]
    return {SURE_SIGNS: [*map(_place_of, inner.get_attr("np_random")), *counters]}


class _ByIdentity:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, _ByIdentity) and self.value is other.value


def _place_of(rng: Any) -> str:
    """How far a generator has come, in a form that compares whatever its kind."""
    return repr(rng.bit_generator.state if isinstance(rng, np.random.Generator) else None)


def _attributes(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        yield path, value.tobytes() if value.nbytes <= _MOST_BYTES else None
    elif isinstance(value, int | float | str | np.generic):
        yield path, str(value)  # unlike NaN, its text equals itself
    elif depth and not isinstance(value, gym.Space):
        parts = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        items = enumerate(value) if isinstance(value, list | tuple) else parts.items()
        for key, item in islice(items, _MOST_ITEMS):
            yield from _attributes(item, f"{path}.{key}", depth - 1)

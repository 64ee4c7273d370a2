"""Telling whether anyone has reset or stepped an env since training left it."""

from __future__ import annotations

from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.inspection import layers

_STEP_COUNTERS = ("_elapsed_steps", "total_steps")  # TimeLimit's and Monitor's
_DEPTH, _MOST_ITEMS, _MOST_BYTES = 3, 100, 100_000


def footprint_of(env: gym.Env) -> list[Any]:
    core = env.unwrapped
    counters = [vars(layer)[name] for layer in layers(env) for name in _STEP_COUNTERS if name in vars(layer)]
    state = vars(core).get("s")
    if not np.isscalar(state):
        # Drawing an env can change its attributes too, so they are looked at only if nothing counts steps.
        state = None if counters else _contents(core, _DEPTH)
    return [_place_of(core.np_random), counters, state]


def footprint_of_all(vec_env: Any) -> list[Any]:
    inner = vec_env.unwrapped
    if hasattr(inner, "envs"):
        return list(map(footprint_of, inner.envs))
    if hasattr(inner, "remotes"):  # SubprocVecEnv gets new infos with each reset and step
        return [_ByIdentity(inner.reset_infos)]
    generators = list(map(_place_of, inner.get_attr("np_random")))
    return [generators, *(inner.get_attr(name) for name in _STEP_COUNTERS if inner.has_attr(name))]


class _ByIdentity:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, _ByIdentity) and self.value is other.value


def _place_of(rng: Any) -> str:
    """How far a generator has come, in a form that compares whatever its kind."""
    return repr(rng.bit_generator.state if isinstance(rng, np.random.Generator) else None)


def _contents(value: Any, depth: int) -> Any:
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.nbytes <= _MOST_BYTES else None
    if isinstance(value, int | float | str | np.generic):
        return str(value)  # unlike NaN, its text equals itself
    if not depth or isinstance(value, gym.Space):
        return None
    value = value if isinstance(value, dict | list | tuple | set) else getattr(value, "__dict__", ())
    items = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple | set) else ()
    )
    return [_contents(item, depth - 1) for item in islice(items, _MOST_ITEMS)]

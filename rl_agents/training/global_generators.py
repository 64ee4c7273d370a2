"""Making a seeded run repeat where a user's env or agent draws from `random` or `np.random`."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from rl_agents.tasks.envs import inner_envs
from rl_envs.building.wrappers import layers
from rl_envs.support.tripwire import is_patched

_STOCK = ("rl_envs.", "rl_agents.", "gymnasium.envs.", "gymnasium.wrappers.common", "stable_baselines3.")


class GlobalGenerators:
    """Seeded states for the two, which are swapped in for a `with` block. The caller's are then put back."""

    def __init__(self, seed: int) -> None:
        self._states: Any = random.Random(seed).getstate(), np.random.RandomState(seed % 2**32).get_state()

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *error: object) -> None:
        self._swap()

    def _swap(self) -> None:
        (pythons, numpys), self._states = self._states, (random.getstate(), np.random.get_state())  # noqa: NPY002
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002


def may_draw_from_them(env: Any) -> bool:
    """False for a stock env with stock wrappers, whose many short runs would be slowed by the swaps."""
    parts = [part for each in inner_envs(env) for part in (*layers(each), each.unwrapped)]
    return not parts or any(
        not type(part).__module__.startswith(_STOCK) or is_patched(part) for part in parts
    )

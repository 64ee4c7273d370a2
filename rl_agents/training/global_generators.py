"""Making a seeded run repeat where a user's env or agent draws from `random` or `np.random`."""

from __future__ import annotations

import random
from typing import Any

import numpy as np

from rl_agents.tasks.envs import inner_envs
from rl_agents.training.watchers import acting_wrappers

_USE_THEIR_OWN = ("rl_envs.", "gymnasium.envs.")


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
    envs = inner_envs(env)
    return not envs or any(
        not type(each.unwrapped).__module__.startswith(_USE_THEIR_OWN) or acting_wrappers(each)
        for each in envs
    )

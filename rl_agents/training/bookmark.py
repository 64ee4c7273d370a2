"""Telling whether anyone has used an env since training left it. If so, its episode cannot go on."""

from __future__ import annotations

import operator
from typing import Any

from rl_agents.tasks.envs import is_vec_env
from rl_envs.support.tripwire import Tripwire

_POSITIONS = ("s", "state")  # where Gymnasium's own envs keep their state, which people sometimes assign to


class Bookmark:
    """Tripwires on `reset` and `step`, at the very inside of an env or of each env of a VecEnv."""

    def __init__(self, env: Any) -> None:
        inner = env.unwrapped
        self.cores = (
            [each.unwrapped for each in inner.envs]
            if is_vec_env(inner) and hasattr(inner, "envs")
            else [inner]
        )
        self._wires = [
            Tripwire(core, name)
            for core in self.cores
            for name in ("reset", "step_async" if is_vec_env(core) else "step")
        ]
        self._places = [(core, name) for core in self.cores for name in _POSITIONS]
        self._positions: list[object] = []

    def is_for(self, other: Bookmark) -> bool:
        """Whether both are for the same env, whatever wraps it."""
        return len(self.cores) == len(other.cores) and all(map(operator.is_, self.cores, other.cores))

    def place(self) -> None:
        for wire in self._wires:
            wire.set()
        self._positions = [vars(core).get(name) for core, name in self._places]

    def remove(self) -> bool:
        """True if the env is just where it was when the bookmark was placed."""
        were_set = [wire.lift() for wire in self._wires]
        positions = [vars(core).get(name) for core, name in self._places]
        return all(were_set) and all(map(operator.is_, positions, self._positions))

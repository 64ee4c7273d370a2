"""DeepSea (Osband and others): a test of deep exploration, where dithering needs 2ᴺ episodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rl_envs.mdp import MDP
from rl_envs.support.validation import whole_number
from rl_envs.worlds.bandits import world_generator


class Diver(NamedTuple):
    """Where the diver is. Each step goes one deeper."""

    depth: int
    column: int


def deep_sea(*, size: int = 10, world_seed: int = 0, gamma: float = 1.0) -> MDP:
    """Going right costs 0.01 / size, and doing so every time pays 1. Which action goes right varies."""
    size = whole_number("size", size, 1, 1000)
    goes_right = world_generator(world_seed).integers(2, size=(size, size))

    def transitions(diver: Diver, action: int) -> Iterator[tuple[float, Diver | None, float]]:
        if action == goes_right[diver]:
            column, reward = diver.column + 1, (diver.column == size - 1) - 0.01 / size
        else:
            column, reward = max(diver.column - 1, 0), 0.0
        yield 1.0, Diver(diver.depth + 1, column) if diver.depth + 1 < size else None, reward

    return MDP.from_function(transitions, start=Diver(0, 0), actions=[0, 1], gamma=gamma)

"""Worlds whose states lie in a row: the lecture's chain, and the textbook's random walk."""

from __future__ import annotations

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Literal

import numpy as np

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.building.inspection import FiniteWorld
from rl_envs.grid import Grid, Tile
from rl_envs.mdp import MDP, check_size
from rl_envs.outcomes.details import start_by_name
from rl_envs.support.names import index_finder
from rl_envs.support.validation import number, whole_number

MAX_LENGTH = 1_000_000


def chain(
    *,
    length: int = 4,
    slip: float = 0.0,
    step_reward: float = -1.0,
    gamma: float = 0.9,
    rewards: Literal["exit", "entry"] = "exit",
) -> FiniteWorld:
    """S1 - S2 - ... with an exit worth 10 at the far end. A slip is to the side, so it stays in place."""
    names = tuple(f"S{index + 1}" for index in range(whole_number("length", length, 2, MAX_LENGTH)))
    tiles = {
        name: Tile(name=name, start=name == "S1", exit=10 if name == names[-1] else None) for name in names
    }
    grid = Grid((names,), tiles, ("left", "right"), slip, step_reward, rewards, gamma)
    return FiniteWorld(grid_mdp(grid), grid=grid)


def random_walk(
    *,
    length: int = 5,
    jump: int = 1,
    left_reward: float = 0.0,
    start: str | Mapping[str, float] | None = None,
    gamma: float = 1.0,
) -> MDP:
    """Sutton and Barto, example 6.2. Each step goes up to `jump` states left or right, all equally likely.

    The walk starts in the middle. Leaving on the right pays 1, and leaving on the left `left_reward`.
    """
    length, jump = whole_number("length", length, 1, MAX_LENGTH), whole_number("jump", jump, 1, MAX_LENGTH)
    check_size(length + 2, 1, 2 * jump * length)
    inner = ascii_uppercase[:length] if length <= len(ascii_uppercase) else map(str, range(1, length + 1))
    names = ["left end", *inner, "right end"]
    state, move = np.meshgrid(np.arange(1, length + 1), np.r_[-jump:0, 1 : jump + 1], indexing="ij")
    next_state = (state + move).clip(0, length + 1)
    return MDP(
        len(names),
        1,
        state=state,
        action=0,
        next_state=next_state,
        probability=1 / (2 * jump),
        reward=np.where(next_state == 0, number("left_reward", left_reward), next_state > length),
        start=start_by_name(start or names[(length + 1) // 2], index_finder("state", names), len(names)),
        gamma=gamma,
        state_names=names,
        action_names=["walk"],
    )

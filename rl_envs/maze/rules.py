"""The rules of the ghost maze. The env runs these functions as they are, and training compiles them.

`state` is the observation: the player's cell, each ghost's cell and heading, and a bit for each dot.
"""

from typing import Any

import numpy as np

from rl_envs.maze.paths import NONE, Paths

STEP_REWARD = -0.05
DOT_REWARD = 1.0
WIN_REWARD = 5.0
CAUGHT_REWARD = -10.0
CHASE = 0.25  # how often a ghost heads for the player, and not down a random corridor


def play(paths: Paths, state: Any, action: int, rng: np.random.Generator) -> tuple[float, bool]:
    """Move the player by a legal action, and then each ghost. Gives the reward, and whether that ends it."""
    state[0] = player = paths.leads_to[state[0], action]
    if is_caught(paths, state):
        return STEP_REWARD + CAUGHT_REWARD, True
    reward, dot = STEP_REWARD, paths.dot_at[player]
    if dot != NONE and state[paths.first_dot + dot]:
        state[paths.first_dot + dot] = 0
        reward += DOT_REWARD
        if is_won(paths, state):
            return reward + WIN_REWARD, True
    for ghost in range(1, paths.first_dot, 2):
        heading = _ghosts_move(paths, state[ghost], state[ghost + 1], player, rng)
        state[ghost], state[ghost + 1] = paths.leads_to[state[ghost], heading], heading
    if is_caught(paths, state):
        return reward + CAUGHT_REWARD, True
    return reward, False


def is_caught(paths: Paths, state: Any) -> bool:
    """Whether a ghost shares the player's cell."""
    caught = False
    for ghost in range(1, paths.first_dot, 2):
        caught |= state[ghost] == state[0]
    return caught


def is_won(paths: Paths, state: Any) -> bool:
    """Whether every dot has been eaten."""
    dot = paths.first_dot
    while dot < len(state) and not state[dot]:
        dot += 1
    return dot == len(state)


def _ghosts_move(paths: Paths, cell: int, heading: int, player: int, rng: np.random.Generator) -> int:
    n_ways = paths.n_ways[cell, heading]
    if n_ways == 1:
        return paths.ways[cell, heading, 0]
    if rng.random() >= CHASE:
        return paths.ways[cell, heading, int(rng.random() * n_ways)]
    # It chases, by any of the ways that bring it nearest.
    paths.measure_from(player)
    least, ties = paths.least_distance_after(player, cell, heading), 0
    for k in range(n_ways):
        ties += paths.distance_after(player, cell, heading, k) == least
    skip, k = int(rng.random() * ties), -1
    while skip >= 0:
        k += 1
        skip -= paths.distance_after(player, cell, heading, k) == least
    return paths.ways[cell, heading, k]

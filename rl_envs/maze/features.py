"""The lecture's features f(s, a) for the ghost maze."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.maze.layout import Maze
from rl_envs.maze.paths import FAR, N_ACTIONS, NO_HEADING, NONE, Paths

FEATURE_NAMES = ("bias", "distance to ghost", "distance to dot", "ghosts near", "in a tunnel")
HALFWAY = 4  # the distance, in moves, that is scaled to 0.5


def lecture_features(maze: Maze, observation: ArrayLike) -> NDArray[np.float64]:
    """[action, feature], measured at the cell that the action leads to.

    A distance of d moves becomes d / (d + 4), whatever the size of the maze, so weights carry over
    between layouts. A ghost cannot turn back, so its distance is counted from where it can go next.
    It is near if it could catch the player on this turn. A tunnel has no side exit.
    """
    features = np.empty((N_ACTIONS, len(FEATURE_NAMES)))
    write_features(maze.paths, maze.checked(observation).tolist(), features.data)
    return features


def write_features(paths: Paths, state: Any, features: Any) -> None:
    """Put `lecture_features` into `features`."""
    for action in range(N_ACTIONS):
        cell = paths.leads_to[state[0], paths.acts_as[state[0], action]]
        paths.measure_from(cell)
        to_nearest_ghost, ghosts_near = FAR, 0
        for ghost in range(1, paths.first_dot, 2):
            onward = paths.least_distance_after(cell, state[ghost], state[ghost + 1])
            to_ghost = 0 if state[ghost] == cell else 1 + onward
            to_nearest_ghost = min(to_nearest_ghost, to_ghost)
            ghosts_near += to_ghost <= 1
        features[action, 0] = 1.0
        features[action, 1] = _scaled(to_nearest_ghost) if paths.n_ghosts else 1.0
        features[action, 2] = _scaled(_to_nearest_dot(paths, state, cell))
        features[action, 3] = float(ghosts_near)
        features[action, 4] = 1.0 if paths.n_ways[cell, NO_HEADING] <= 2 else 0.0


def _to_nearest_dot(paths: Paths, state: Any, origin: int) -> int:
    for k in range(paths.n_reached[origin]):
        cell = paths.by_distance[origin, k]
        dot = paths.dot_at[cell]
        if dot != NONE and state[paths.first_dot + dot]:
            return paths.distance[origin, cell]
    return 0


def _scaled(distance: int) -> float:
    return distance / (distance + HALFWAY)

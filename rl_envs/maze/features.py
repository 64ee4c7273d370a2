"""The lecture's features f(s, a) for the ghost maze."""

from __future__ import annotations

from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.maze.layout import Maze

FEATURE_NAMES = ("bias", "distance to ghost", "distance to dot", "ghosts near", "in a tunnel")
HALFWAY = 4  # the distance, in moves, that is scaled to 0.5


def lecture_features(maze: Maze, observation: ArrayLike) -> NDArray[np.float64]:
    """[action, feature], measured at the cell that the action leads to.

    A distance of d moves becomes d / (d + 4), whatever the size of the maze, so weights carry over
    between layouts. A ghost cannot turn back, so its distance is counted from where it can go next.
    It is near if it could catch the player on this turn. A tunnel has no side exit.
    """
    player, ghosts, present = maze.unpack(np.asarray(observation).tolist())
    dots = list(compress(maze.dots, present))
    by_action = {}
    for action, cell in maze.exits[player].items():
        moves_to = maze.distances(cell).__getitem__
        ghost_distances = []
        for ghost, heading in ghosts:
            onward = min([moves_to(ahead) for ahead, _ in maze.ghost_moves[ghost][heading]])
            ghost_distances.append(0 if ghost == cell else 1 + onward)
        by_action[action] = (
            1,
            _scaled(min(ghost_distances)) if ghosts else 1,
            _scaled(min(map(moves_to, dots), default=0)),
            ghost_distances.count(0) + ghost_distances.count(1),
            len(maze.exits[cell]) <= 2,
        )
    return np.array([by_action[action] for action in maze.acts_as[player]], float)


def _scaled(distance: int) -> float:
    return distance / (distance + HALFWAY)

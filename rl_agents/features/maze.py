"""Features for the ghost maze."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.exploration import EpsilonGreedy
from rl_agents.features.base import Encoder, Features, VectorEncoder
from rl_agents.tasks.task import Task
from rl_envs.maze.features import FEATURE_NAMES, write_features
from rl_envs.maze.layout import Maze
from rl_envs.maze.paths import N_ACTIONS, Paths


@dataclass
class MazeFeatures(Features):
    """The lecture's five features for the ghost maze. They mean the same in every layout."""

    def encoder(self, task: Task) -> Encoder:
        if task.maze is None:
            raise ValueError("The maze features need Course/GhostMaze-v0.")
        return _Lecture(Maze(task.maze))


@dataclass(init=False)
class _Lecture(VectorEncoder):
    paths: Paths

    count, of_action, shape = len(FEATURE_NAMES), True, (N_ACTIONS, len(FEATURE_NAMES))
    learning_rate, exploration = 0.05, EpsilonGreedy(0.05)

    def __init__(self, maze: Maze) -> None:
        self.maze, self.paths = maze, maze.paths

    def write(self, point: Array, index: Array, amount: Array) -> None:
        write_features(self.paths, point, amount)
        for action in range(N_ACTIONS):
            for feature in range(index.shape[1]):
                index[action, feature] = feature

    def points(self, rows: Sequence[int], observations: Sequence[Any]) -> Array:
        return np.array([self.maze.checked(observation) for observation in observations])

    def name(self, index: int) -> str:
        return FEATURE_NAMES[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lecture, (self.maze,)

"""Features for linear agents: a user's function, or one of the built-in kinds."""

from typing import Any

from gymnasium import spaces

from rl_agents.features.base import Encoder, Features
from rl_agents.features.built_in import GridTiles, MazeFeatures, OneHot, TileCoding
from rl_agents.features.function import Function
from rl_agents.tasks.states import can_enumerate
from rl_agents.tasks.task import Task

__all__ = ["Encoder", "Features", "GridTiles", "MazeFeatures", "OneHot", "TileCoding", "as_features"]


def as_features(features: Any, task: Task) -> Features:
    """What the user gave, or else what suits the world."""
    if isinstance(features, Features):
        return features
    if callable(features) and not isinstance(features, type):
        return Function(features)
    if features is not None:
        raise ValueError(
            f"features must be a function, or built-in features such as OneHot(), not {features!r}."
        )
    if task.maze is not None:
        return MazeFeatures()
    if task.coordinates is not None:
        return GridTiles()
    if isinstance(task.observation_space, spaces.Box):
        return TileCoding()
    if can_enumerate(task.observation_space, task.n_actions):
        return OneHot()
    raise ValueError(
        f'There are no default features for {task.observation_space}. Pass policy_kwargs={{"features": f}}.'
    )

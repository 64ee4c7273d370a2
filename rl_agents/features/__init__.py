"""Features for linear agents: a user's function, or one of the built-in kinds."""

from gymnasium import spaces

from rl_agents.features.base import Encoder, Features, VectorEncoder
from rl_agents.features.fourier import Fourier
from rl_agents.features.function import Function
from rl_agents.features.grid import GridTiles
from rl_agents.features.listed import FeatureTable, OneHot, StateAggregation
from rl_agents.features.maze import MazeFeatures
from rl_agents.features.tiles import TileCoding
from rl_agents.tasks.states import can_enumerate
from rl_agents.tasks.task import Task

__all__ = [
    "BUILT_IN",
    "Encoder",
    "FeatureTable",
    "Features",
    "Fourier",
    "GridTiles",
    "MazeFeatures",
    "OneHot",
    "StateAggregation",
    "TileCoding",
    "VectorEncoder",
    "as_features",
]
BUILT_IN = OneHot, GridTiles, TileCoding, MazeFeatures, StateAggregation, Fourier, FeatureTable


def as_features(features: object, task: Task) -> Features:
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

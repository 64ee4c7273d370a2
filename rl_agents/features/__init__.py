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
    "default_features",
    "unnamed_features",
]
BUILT_IN = OneHot, GridTiles, TileCoding, MazeFeatures, StateAggregation, Fourier, FeatureTable


def as_features(features: object) -> Features:
    """Built-in features as they are, or a user's function as features."""
    if isinstance(features, Features):
        return features
    if callable(features) and not isinstance(features, type):
        return Function(features)
    raise ValueError(f"features must be a function, or built-in features such as OneHot(), not {features!r}.")


def default_features(task: Task) -> Features:
    """The features that suit a world, judged by its spaces and its layout alone."""
    space = task.observation_space
    if task.maze is not None:
        return MazeFeatures()
    if task.coordinates is not None:
        return GridTiles(own_cell=True)
    if can_enumerate(space, task.n_actions):
        return OneHot()
    if isinstance(space, spaces.Box):
        # Tiles multiply with the dimensions, so each dimension gets fewer, and more tilings make up for it.
        dimensions = space.low.size
        return TileCoding(tilings=16 if dimensions <= 4 else 32, tiles=min(max(24 // dimensions, 3), 12))
    raise ValueError(f'There are no default features for {space}. Pass policy_kwargs={{"features": f}}.')


def unnamed_features(task: Task) -> Features:
    """Those of a saved linear agent whose file names none: the defaults of version 0.2."""
    if task.maze is not None:
        return MazeFeatures()
    if task.coordinates is not None:
        return GridTiles()
    return TileCoding() if isinstance(task.observation_space, spaces.Box) else OneHot()

"""Which kind of picture suits a world."""

from typing import Any

from rl_envs.drawing.bandit_view import BanditView
from rl_envs.drawing.card_views import MosaicView, RingView
from rl_envs.drawing.graph_view import GraphView
from rl_envs.drawing.grid_view import GridView
from rl_envs.drawing.lattice_view import LatticeView
from rl_envs.drawing.maze_view import MazeView
from rl_envs.drawing.scene import Scene
from rl_envs.drawing.taxi_view import TaxiView
from rl_envs.drawing.track_view import TrackView
from rl_envs.drawing.view import View
from rl_envs.maze.env import GhostMaze

_BEST_FIRST = (TaxiView, TrackView, GridView, BanditView, GraphView, LatticeView, RingView, MosaicView)


def choose_view(world: Any) -> View:
    """The first view that suits the world."""
    if isinstance(core := getattr(world, "unwrapped", None), GhostMaze):
        return MazeView(core)
    scene = Scene.of(world)
    return next(kind for kind in _BEST_FIRST if kind.suits(scene))(scene)

from .env import MDPEnv
from .files.world_file import save
from .grid import Grid, Tile
from .making import grid_env, load, make
from .mdp import MDP
from .tabulating import discretize, tabulate

__all__ = ["MDP", "Grid", "MDPEnv", "Tile", "discretize", "grid_env", "load", "make", "save", "tabulate"]

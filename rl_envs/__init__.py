"""Finite MDPs as data, and the Gymnasium environments that sample them."""

from rl_envs.env import MDPEnv
from rl_envs.grid import Grid, Tile
from rl_envs.mdp import MDP
from rl_envs.plugins import register_worlds

__all__ = ["MDP", "Grid", "MDPEnv", "Tile"]

register_worlds()

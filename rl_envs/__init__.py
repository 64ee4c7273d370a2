"""Finite MDPs as data, and the Gymnasium environments that sample them."""

from rl_envs.env import MDPEnv
from rl_envs.mdp import MDP

__all__ = ["MDP", "MDPEnv"]

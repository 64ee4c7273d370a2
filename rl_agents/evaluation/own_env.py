"""Finding the env that an agent trains in."""

from typing import Any

import gymnasium as gym

from rl_agents.tasks.envs import is_vec_env
from rl_agents.training.learner import Learner


def training_env(agent: Any) -> Any:
    """The env or VecEnv that one of our agents or of SB3's steps, or None."""
    return agent.given_env if isinstance(agent, Learner) else getattr(agent, "env", None)


def single_env(agent: Any) -> gym.Env:
    """The agent's env, or the first in its DummyVecEnv."""
    if is_vec_env(env := training_env(agent)):
        env = getattr(env.unwrapped, "envs", [None])[0]
    if env is None:
        raise ValueError("This agent has no env of its own at hand. Pass the world too.")
    return env

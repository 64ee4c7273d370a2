"""Sutton and Barto, figure 4.1: the value of the random policy on a 4×4 grid."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side
from rl_envs.drawing import greedy


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/SmallGrid-v0")
    at_random = rl_agents.policy_evaluation(env, np.full((16, 4), 0.25))
    policy = greedy(at_random.q_values)
    figure = side_by_side({"The random policy's values, and greedy actions": (env, at_random.values, policy)})
    return [exactly("top row", at_random.values[:4], "0 -14 -20 -22")], figure

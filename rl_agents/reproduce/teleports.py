"""Sutton and Barto, figures 3.2 and 3.5: the grid with two teleports, played at random and at its best."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side
from rl_envs.drawing import greedy


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/Teleports-v0")
    at_random, best = rl_agents.policy_values(env, np.full((25, 4), 0.25)), rl_agents.solve(env)
    checks = [
        exactly("the random policy: top row", at_random[:5], "3.309 8.789 4.428 5.322 1.492"),
        exactly("V*: top row", best.values[:5], "21.977 24.419 21.977 19.419 17.477"),
    ]
    maps = {"the random policy": (env, at_random, None), "V*": (env, best.values, greedy(best.q_values))}
    return checks, side_by_side(maps)

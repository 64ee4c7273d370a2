"""Gymnasium's FrozenLake 8×8 and CliffWalking, solved at γ = 0.99."""

import gymnasium as gym

import rl_agents
from rl_agents.reproduce.checks import Reproduction, exactly
from rl_agents.reproduce.figures import side_by_side

START_VALUES = {"FrozenLake8x8-v1": "0.414640", "CliffWalking-v1": "-12.247898"}


def reproduce() -> Reproduction:
    checks, maps = [], {}
    for name, reference in START_VALUES.items():
        env = gym.make(name)
        solution = rl_agents.solve(env, gamma=0.99)
        checks.append(exactly(f"{name}: V*(start)", solution.start_value, reference))
        maps[name] = env, solution.values, solution.policy
    return checks, side_by_side(maps)

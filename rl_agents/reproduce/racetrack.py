"""Sutton and Barto, exercise 5.12: Monte Carlo control on a racetrack, against the exact optimum."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, about
from rl_agents.reproduce.figures import side_by_side


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/Racetrack-v0")
    best = rl_agents.solve(env)
    agents = [rl_agents.make_learner("monte-carlo", env, seed).learn(5_000_000) for seed in range(5)]
    policies = [rl_agents.greedy_policy(agent) for agent in agents]
    steps = [-rl_agents.start_value(env, policy, horizon=1000) for policy in policies]
    fewest = -best.start_value
    checks = [about("steps to finish, median seed", float(np.median(steps)), f"{fewest:.2f}", fewest / 5)]
    maps = {
        "Monte Carlo control": (best.mdp, None, policies[int(np.argsort(steps)[2])]),
        "the optimum": (best.mdp, best.values, best.policy),
    }
    return checks, side_by_side(maps)

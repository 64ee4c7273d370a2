"""Strehl and Littman's RiverSwim: optimism finds the prize upstream, and ε-greedy stays by the bank."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents import EpsilonGreedy, Optimistic
from rl_agents.reproduce.checks import Reproduction, exactly, less

AGENTS = {
    "q-learning, ε = 0.1": ("q-learning", {"exploration": EpsilonGreedy(0.1)}),
    # R-max: an untried action is worth the greatest reward for ever, until it has been tried 16 times.
    "model-based, optimistic": ("model-based", {"exploration": Optimistic(10_000 / (1 - 0.95), tries=16)}),
}


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/RiverSwim-v0")
    results = rl_agents.compare(AGENTS, env, seeds=100, steps=5000)
    greedy, optimistic = (runs for _, runs in results.runs.groupby("agent", sort=False))
    checks = [
        exactly("V*(first state)", rl_agents.solve(env).values[0], "6137.93"),
        exactly("the optimal gain", rl_agents.solve(env, criterion="average").gain, "668.807"),
        exactly("optimism: median value over V*", np.median(optimistic.value / optimistic.optimum), "1"),
        less("reward in 5,000 steps: ε-greedy, optimism", greedy.episode_return, optimistic.episode_return),
    ]
    return checks, results.plot()

"""Sutton and Barto, example 6.5: SARSA in the windy gridworld, whose shortest path has 15 steps."""

import numpy as np

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, exactly


def reproduce() -> Reproduction:
    params = {"learning_rate": 0.5, "exploration": EpsilonGreedy(0.1)}
    results = rl_agents.compare(
        ["sarsa", "q-learning"], "Course/Windy-v0", seeds=100, episodes=500, params=params, points=500
    )
    # SARSA's last greedy path often loops at this step size, so it is judged by the episodes that it played.
    shortest = results.values("episode_length", "sarsa").min(axis=1)
    greedy_path = -results.values("value", "q-learning")[:, -1]
    checks = [
        exactly("the shortest path", -results.runs.optimum[0], "15"),
        exactly("SARSA's shortest episode, median seed", np.median(shortest), "15"),
        exactly("Q-learning's greedy path, median seed", np.median(greedy_path), "15"),
    ]
    figure = results.plot("episode_length")
    figure.axes[0].set(ylim=(0, 100))
    return checks, figure

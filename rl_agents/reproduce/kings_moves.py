"""Sutton and Barto, exercise 6.9: with a king's eight moves, the windy gridworld takes 7 steps."""

import numpy as np

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, exactly

MOVES = ["north", "east", "south", "west", "northeast", "southeast", "southwest", "northwest"]


def reproduce() -> Reproduction:
    params = {"learning_rate": 0.5, "exploration": EpsilonGreedy(0.1)}
    world = {"the windy grid with king's moves": ("Course/Windy-v0", {"actions": MOVES})}
    results = rl_agents.compare("sarsa", world, seeds=50, episodes=500, params=params, points=500)
    shortest = results.values("episode_length").min(axis=1)
    checks = [
        exactly("the shortest path", -results.runs.optimum[0], "7"),
        exactly("SARSA's shortest episode, median seed", np.median(shortest), "7"),
    ]
    figure = results.plot("episode_length")
    figure.axes[0].set(ylim=(0, 100))
    return checks, figure

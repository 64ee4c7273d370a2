"""Sutton and Barto, example 6.7: Q-learning is lured by noisy rewards, and Double Q-learning is not."""

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, mean_is


def reproduce() -> Reproduction:
    results = rl_agents.compare(
        ["q-learning", "double-q"],
        "Course/MaximizationBias-v0",
        seeds=10_000,
        episodes=300,
        params={"learning_rate": 0.1, "exploration": EpsilonGreedy(0.1)},
        points=300,
        evaluations=1,
    )
    # An episode has two steps if it goes left, and one if it goes right.
    single, double = (100 * (results.values("episode_length", agent) - 1) for agent in results.summary.agent)
    checks = [
        mean_is("Q-learning: % left at its peak", single[:, single.mean(axis=0).argmax()], "94"),
        mean_is("Q-learning: % left at episode 300", single[:, -1], "11.6"),
        mean_is("Double Q: % left at episode 300", double[:, -1], "7.1"),
    ]
    figure = results.plot("episode_length")
    figure.axes[0].set(ylabel="Episodes that go left", ylim=(1, 2))
    figure.axes[0].set_yticks([1, 1.05, 1.25, 1.5, 1.75, 2], ["0%", "best: 5%", "25%", "50%", "75%", "100%"])
    return checks, figure

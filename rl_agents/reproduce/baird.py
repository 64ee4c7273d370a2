"""Sutton and Barto, figure 11.2: on Baird's counterexample, off-policy TD makes the weights diverge."""

import numpy as np

import rl_agents
from rl_agents import FeatureTable
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.checks import Reproduction, less

# An upper state is worth 2wᵢ + w₈, and the lower one w₇ + 2w₈.
FEATURES = np.column_stack([np.diag([2, 2, 2, 2, 2, 2, 1]), [1, 1, 1, 1, 1, 1, 2]])
SETTINGS = {
    "policy": "LinearPolicy",
    "policy_kwargs": {"features": FeatureTable(FEATURES)},
    "target_policy": lambda state: "solid",
    "behaviour_policy": lambda state: {"dashed": 6 / 7, "solid": 1 / 7},
    "learning_rate": 0.01,
}


def weights_over_time(seed: int) -> list[list[float]]:
    """The weights after every tenth of 1,000 steps."""
    agent = rl_agents.make_learner("td", "Course/Baird-v0", seed, **SETTINGS)
    agent.weights = [1, 1, 1, 1, 1, 1, 10, 1]
    run, weights = agent.start(1000), [list(agent.weights.values())]
    while not run.finished:
        run.advance(steps=10)
        weights.append(list(agent.weights.values()))
    return weights


def reproduce() -> Reproduction:
    weights = np.array([weights_over_time(seed) for seed in range(20)])  # [seed, time, weight]
    size = np.linalg.norm(weights, axis=2)
    checks = [
        less("the weights' length: twice that after 500 steps, after 1,000", 2 * size[:, 50], size[:, -1])
    ]
    figure, [[axes]] = panels()
    for index, curve in enumerate(weights[0].T):
        axes.plot(range(0, 1001, 10), curve, label=f"w{index + 1}", **line_style(index))
    axes.set(xlabel="steps", ylabel="weight")
    axes.legend(ncols=2)
    return checks, figure

"""Sutton and Barto, exercise 2.5: a constant α tracks a drifting bandit, and the sample mean does not."""

import rl_agents
from rl_agents import EpsilonGreedy, VisitDecay
from rl_agents.reproduce.checks import Reproduction, less

AGENTS = {
    "α = 0.1": ("q-learning", {"learning_rate": 0.1}),
    "the sample mean": ("q-learning", {"learning_rate": VisitDecay(1.0)}),
}


def reproduce() -> Reproduction:
    world = "Course/TenArmedBandit-v0", {"spread": 0, "drift": 0.01}
    params = {"exploration": EpsilonGreedy(0.1)}
    results = rl_agents.compare(AGENTS, world, seeds=50, steps=10_000, params=params, evaluations=20)
    # The arms' means differ between seeds, so each run is set against the best arm that it has at the time.
    lost = {label: results.values("best_value", label) - results.values("value", label) for label in AGENTS}
    late = [lost[label][:, 10:].mean(axis=1) for label in AGENTS]
    checks = [less("the best mean less the greedy arm's: α = 0.1, the sample mean", *late)]
    return checks, results.plot("reward")

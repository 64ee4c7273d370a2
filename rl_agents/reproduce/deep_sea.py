"""Osband and others' DeepSea: posterior sampling finds the one path in 1,024 that pays."""

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, exactly, less

AGENTS = {
    "PSRL, a unit prior": ("psrl", {"prior_mean": 0, "prior_std": 1}),
    "PSRL, its default prior": "psrl",
    "Q-learning, ε = 0.1": ("q-learning", {"exploration": EpsilonGreedy(0.1)}),
}


def reproduce() -> Reproduction:
    results = rl_agents.compare(AGENTS, "Course/DeepSea-v0", seeds=20, episodes=5000)
    unit, default, dithering = (results.values("value", label)[:, -1] for label in AGENTS)
    checks = [
        exactly("V*", results.runs.optimum[0], "0.99"),
        exactly("seeds of 20 that PSRL solves with a unit prior", (unit > 0.98).sum(), "20"),
        less("final value: ε-greedy, PSRL with its default prior", dithering, default),
    ]
    return checks, results.plot("regret")

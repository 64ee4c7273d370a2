"""Sutton and Barto, figures 2.2 and 2.4: ε-greedy and UCB on the ten-armed testbed."""

import rl_agents
from rl_agents import UCB, EpsilonGreedy, VisitDecay
from rl_agents.reproduce.checks import Reproduction, mean_is

# The mean reward over steps 901 to 1,000 of 2,000 runs, whose standard deviation is 0.6.
STRATEGIES = {
    "ε = 0": (EpsilonGreedy(0), "1.02"),
    "ε = 0.01": (EpsilonGreedy(0.01), "1.31"),
    "ε = 0.1": (EpsilonGreedy(0.1), "1.39"),
    "UCB, c = 2": (UCB(2), "1.48"),
}


def reproduce() -> Reproduction:
    results = rl_agents.compare(
        {label: ("q-learning", {"exploration": strategy}) for label, (strategy, _) in STRATEGIES.items()},
        "Course/TenArmedBandit-v0",  # each seed draws its own arms
        seeds=2000,
        steps=1000,
        params={"learning_rate": VisitDecay(1.0)},  # the sample mean
        evaluations=1,
    )
    checks = []
    for label, (_, mean) in STRATEGIES.items():
        late = results.values("reward", label)[:, 90:].mean(axis=1)
        checks.append(mean_is(f"{label}: steps 901 to 1,000", late, mean, spread=0.6, reference_runs=2000))
    return checks, results.plot("reward")

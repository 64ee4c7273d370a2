"""Sutton and Barto, figure 2.5: where all rewards are near +4, a gradient bandit needs a baseline."""

import rl_agents
from rl_agents.reproduce.checks import Reproduction, less

AGENTS = {
    f"α = {alpha}, {'with' if baseline else 'no'} baseline": (
        "gradient-bandit",
        {"learning_rate": alpha, "baseline": baseline},
    )
    for baseline in (True, False)
    for alpha in (0.1, 0.4)
}


def reproduce() -> Reproduction:
    world = "Course/TenArmedBandit-v0", {"offset": 4}
    results = rl_agents.compare(AGENTS, world, seeds=500, steps=1000, evaluations=1)
    late = {label: results.values("optimal_share", label)[:, 90:].mean(axis=1) for label in AGENTS}
    checks = []
    for alpha in (0.1, 0.4):
        what = f"α = {alpha}: share of optimal actions without a baseline, and with one"
        checks.append(less(what, late[f"α = {alpha}, no baseline"], late[f"α = {alpha}, with baseline"]))
    return checks, results.plot("optimal_share")

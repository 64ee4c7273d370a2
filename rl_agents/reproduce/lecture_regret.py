"""The lecture's regret comparison: ε-greedy and an exploration function, on the icy spider."""

import numpy as np

import rl_agents
from rl_agents import CountBonus, EpsilonGreedy, LinearDecay, VisitDecay
from rl_agents.reproduce.checks import Reproduction, exactly, less

FIXED, DECAYING, BONUS = "fixed ε = 0.1", "ε from 1 to 0.1 by half-way", "bonus 10/(n+1)"
AGENTS = {
    FIXED: ("q-learning", {"exploration": EpsilonGreedy(0.1)}),
    DECAYING: ("q-learning", {"exploration": EpsilonGreedy(LinearDecay(1.0, 0.1, fraction=0.5))}),
    BONUS: ("q-learning", {"exploration": CountBonus(10)}),
}


def reproduce() -> Reproduction:
    params = {"learning_rate": VisitDecay(0.8)}
    results = rl_agents.compare(AGENTS, "Course/IcySpider-v0", 100, 500_000, params=params, evaluations=50)
    regret = {label: results.values("regret", label)[:, -1] for label in AGENTS}
    value = {label: np.median(results.values("value", label), axis=0) for label in AGENTS}
    reached = [value[label][-1] / results.runs.optimum[0] for label in (DECAYING, BONUS)]
    checks = [
        less("order of regret: bonus, decaying ε", regret[BONUS], regret[DECAYING]),
        less("order of regret: decaying ε, fixed ε", regret[DECAYING], regret[FIXED]),
        exactly("fixed ε at 50,000 steps: median value (the crumb)", value[FIXED][4], "0.71"),
        exactly("decaying ε, bonus: median final value over V*", reached, "1 1"),
    ]
    return checks, results.plot()

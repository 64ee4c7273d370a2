"""The lecture's regret comparison: ε-greedy and an exploration function, on the icy spider."""

from typing import Any

import numpy as np

import rl_agents
from rl_agents import CountBonus, EpsilonGreedy, LinearDecay, VisitDecay
from rl_agents.reproduce.checks import Check, exactly, less, mean_is

STRATEGIES = {
    "fixed ε = 0.1": EpsilonGreedy(0.1),
    "ε from 1 to 0.1": EpsilonGreedy(LinearDecay(1.0, 0.1)),
    "bonus 10/(n+1)": CountBonus(10),
}
CRUMB = 0.71  # the value of heading for the crumb, and not the fly


def reproduce() -> tuple[list[Check], Any]:
    agents = {label: ("q-learning", {"exploration": strategy}) for label, strategy in STRATEGIES.items()}
    params = {"learning_rate": VisitDecay(0.8)}
    results = rl_agents.compare(
        agents, "Course/IcySpider-v0", seeds=50, steps=500_000, params=params, evaluations=50
    )
    fixed, decaying, bonus = (results.values("regret", label)[:, -1] for label in STRATEGIES)
    early = results.values("value", "fixed ε = 0.1")[:, 4]  # after 50,000 steps
    final = results.runs.groupby("agent", sort=False).value.median()
    checks = [
        mean_is("regret of fixed ε", fixed, "580,000", reference_runs=10),
        mean_is("regret of decaying ε", decaying, "150,000", reference_runs=10),
        mean_is("regret of the bonus", bonus, "8,000", reference_runs=10),
        less("the bonus pays less than decaying ε", bonus, decaying),
        less("decaying ε pays less than fixed ε", decaying, fixed),
        exactly("fixed ε at 50,000 steps: the median seed's value", np.median(early), str(CRUMB)),
        exactly(
            "decaying ε and the bonus: median value over V*", final.iloc[1:] / results.runs.optimum[0], "1 1"
        ),
    ]
    return checks, results.plot()

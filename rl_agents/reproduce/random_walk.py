"""Sutton and Barto, example 6.2: on the random walk, TD's error falls faster than Monte Carlo's."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.reproduce.checks import Reproduction, exactly, less

AGENTS = {
    "TD": {"agent": "td", "grid": {"learning_rate": [0.05, 0.1, 0.15]}},
    "Monte Carlo": {"agent": "direct-evaluation", "grid": {"learning_rate": [0.01, 0.02, 0.03, 0.04]}},
}


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/RandomWalk-v0")
    start_at_half = {"policy_kwargs": {"initial_value": 0.5}}
    results = rl_agents.compare(
        AGENTS, env, seeds=100, episodes=100, params=start_at_half, evaluations=50, best_by=None
    )
    errors = {label: results.values("value_error", label).mean(axis=1) for label in results.summary.agent}
    worst_td = max((runs for label, runs in errors.items() if label.startswith("TD")), key=np.mean)
    best_other = min((runs for label, runs in errors.items() if not label.startswith("TD")), key=np.mean)
    checks = [
        exactly("true values, in sixths", 6 * rl_agents.solve(env).values[1:6], "1 2 3 4 5"),
        less("mean error: TD's worst α, Monte Carlo's best", worst_td, best_other),
    ]
    return checks, results.plot("value_error")

"""Backward induction: the k-th sweep of value iteration from zero is optimal with k steps left."""

import numpy as np

from rl_agents.planning.arrays import Indices
from rl_agents.planning.converging import Plan
from rl_agents.planning.history import Recorder
from rl_agents.planning.model import Model
from rl_agents.planning.sweeper import Sweeper

Stages = tuple[tuple[int, Indices], ...]  # (steps left, the policy from there up), at each change of policy


def plan_backwards(
    model: Model, gamma: float, horizon: int, preferred: Indices, recorder: Recorder
) -> tuple[Plan, Stages]:
    """The first step's plan, and every step's policy. A state keeps its `preferred` action until it loses."""
    sweeper, size = Sweeper(model, gamma, preferred, recorder), 0.0
    stages: list[tuple[int, Indices]] = []
    compact = np.min_scalar_type(model.n_actions)
    while len(recorder) < horizon and not (stages and sweeper.change == 0):
        sweeper.run(horizon - len(recorder) if stages else 1, until_switch=True)
        size = max(size, sweeper.size)
        if sweeper.switched or not stages:
            stages.append((len(recorder), sweeper.policy.astype(compact)))
    error = model.relative_rounding * size * (horizon if gamma == 1 else min(horizon, 1 / (1 - gamma)))
    return Plan(sweeper.values, sweeper.policy, sweeper.earlier, error, error), tuple(stages)

"""Exact answers for a known MDP: optimal values and policies, and the value of any policy."""

from rl_agents.planning.evaluation import may_never_end, policy_gain, policy_values, start_value
from rl_agents.planning.history import History
from rl_agents.planning.loops import UnboundedValuesError
from rl_agents.planning.methods import Sweep, extract_policy, sweeps
from rl_agents.planning.solution import Solution
from rl_agents.planning.solver import (
    METHODS,
    modified_policy_iteration,
    policy_evaluation,
    policy_iteration,
    q_value_iteration,
    solve,
    value_iteration,
)

__all__ = [
    "METHODS",
    "History",
    "Solution",
    "Sweep",
    "UnboundedValuesError",
    "extract_policy",
    "may_never_end",
    "modified_policy_iteration",
    "policy_evaluation",
    "policy_gain",
    "policy_iteration",
    "policy_values",
    "q_value_iteration",
    "solve",
    "start_value",
    "sweeps",
    "value_iteration",
]

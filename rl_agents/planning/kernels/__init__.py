"""The planner's inner loops, which Numba compiles. `with_numpy` stands in for them until that pays.

A loop that takes `first` and `last` works on those rows alone, so that threads can share it.
Indices are unsigned because Numba checks each signed one for being negative.
"""

from rl_agents.planning.kernels.backups import (
    FEW,
    ONE,
    Problem,
    average,
    compare_sweeps,
    evaluate,
    fill_q_kernel,
    gather,
    maximise,
)
from rl_agents.planning.kernels.eliminating import solve_in_one_call
from rl_agents.planning.kernels.improving import climb, drifted, improve_repeatedly, sweep_in_place

__all__ = [
    "FEW",
    "IMPROVE",
    "ONE",
    "USE_ACTIONS",
    "USE_OUTCOMES",
    "Problem",
    "average",
    "climb",
    "compare_sweeps",
    "drifted",
    "evaluate",
    "fill_q_kernel",
    "gather",
    "improve_repeatedly",
    "maximise",
    "solve_in_one_call",
    "sweep_in_place",
]

IMPROVE = improve_repeatedly, solve_in_one_call
# A loop is compiled anew for each length of a short range, so only these are told the lengths.
USE_ACTIONS, USE_OUTCOMES = (maximise, *IMPROVE), (fill_q_kernel, evaluate, *IMPROVE)

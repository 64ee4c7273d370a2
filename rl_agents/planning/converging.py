"""Running a method until its answer is provably close enough.

If one backup moves no value by more than δ, the backed-up values are within γδ/(1 − γ) of the exact ones,
whichever method found them. At γ = 1 there is no such test, so every method ends with policy iteration.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from rl_agents.planning.adaptive import far_sighted, iterate_adaptively
from rl_agents.planning.arrays import Floats, Indices, PolicyArray, best, chosen, largest
from rl_agents.planning.chains import effective_horizon, ending_chain
from rl_agents.planning.history import Recorder
from rl_agents.planning.loops import finite_policy, refuse_balanced_loops, surely_ends
from rl_agents.planning.methods import policy_iteration_sweeps, starting_policy, sweeps_from
from rl_agents.planning.model import Model
from rl_agents.planning.stopping import change_to_come, has_settled, settled_change, still_to_gain
from rl_agents.planning.sweeper import Stages, Sweeper
from rl_agents.planning.undiscounted import hidden_gain, highest_return

# A method that has not settled by then hands over to policy iteration.
_MOST_SWEEPS, _MOST_UNDISCOUNTED_SWEEPS = 50_000, 5000


class Plan(NamedTuple):
    values: Floats
    policy: Indices
    backed_up: Floats  # the values whose backup gave `values`. Q is worked out from them
    error: float  # of `values`, as the values of `policy`
    error_bound: float  # of `values`, as V*


def converge(model: Model, gamma: float, method: str, tolerance: float, recorder: Recorder) -> Plan:
    """The optimal values for an endless horizon, to within `tolerance` if floating point allows."""
    allowed = tolerance * (1 - gamma) if gamma < 1 else tolerance
    if method == "policy-iteration":
        zeros = np.zeros(model.n_states)
        return _iterate_policies(model, gamma, allowed, starting_policy(model, gamma, zeros), zeros, recorder)
    if method == "auto":
        last = (
            iterate_adaptively(model, gamma, allowed, recorder) if gamma < 1 else far_sighted(model, recorder)
        )
    else:
        last = _iterate_values(model, gamma, method, allowed, recorder)
    rounding = model.relative_rounding * last.size
    if gamma < 1 and has_settled(last.change, 0.0, allowed, rounding):
        error = (gamma * last.change + 2 * rounding) / (1 - gamma)
        return Plan(last.values, last.policy, last.earlier, error, error)
    policy = last.policy
    if gamma == 1 and (method != "auto" or not surely_ends(model.following(policy))):
        policy = finite_policy(model, model.q_values(last.values, last.gamma), 2 * rounding)
    # Policy iteration's rounds count as sweeps of the method only if the method had not settled by itself.
    is_a_check = method != "auto" and gamma == 1 and last.change <= allowed + 4 * rounding
    return _iterate_policies(
        model, gamma, allowed, policy, last.values, Recorder() if is_a_check else recorder
    )


def plan_backwards(
    model: Model, gamma: float, horizon: int, preferred: Indices, recorder: Recorder
) -> tuple[Plan, Stages]:
    """Backward induction: the k-th sweep of value iteration from zero is optimal with k steps left.

    Returns the first step's plan and every step's policy. A state keeps its `preferred` action until beaten.
    """
    sweeper = Sweeper(model, gamma, preferred, recorder)
    stages: Stages = []
    sweeper.run(horizon, stages=stages)
    error = (
        model.relative_rounding * sweeper.size * (horizon if gamma == 1 else min(horizon, 1 / (1 - gamma)))
    )
    return Plan(sweeper.values, sweeper.policy, sweeper.earlier, error, error), stages


def _iterate_values(model: Model, gamma: float, method: str, allowed: float, recorder: Recorder) -> Sweeper:
    """Run a method of the lecture until it settles. The result's last sweep shows how near it has come."""
    values, most = np.zeros(model.n_states), _MOST_SWEEPS if gamma < 1 else _MOST_UNDISCOUNTED_SWEEPS
    policy = None
    for sweep in islice(sweeps_from(model, method, gamma, values), most):
        earlier = sweep.policy if policy is None else policy
        low, high, size, switched = model.compare(values, sweep.values, earlier, sweep.policy)
        recorder.add(high if high >= -low else -low, switched)
        values, policy, rounding = sweep.values, sweep.policy, model.relative_rounding * size
        is_near = high - low <= 2 * (allowed + rounding)  # quicker to test, and implied by what follows
        if is_near and change_to_come(model.can_end, gamma, low, high) <= settled_change(allowed, rounding):
            break
    check = Sweeper(model, gamma, model.greedy(sweep.q_values), Recorder())
    check.values[:] = sweep.values
    check.run()
    check.values[:] += still_to_gain(model.can_end, gamma, check.low, check.high)
    check.run()
    return check


def _switched(policy: PolicyArray, improved: Indices) -> int:
    return int(np.count_nonzero(policy != improved if policy.ndim == 1 else chosen(policy, improved) < 1))


def _iterate_policies(
    model: Model, gamma: float, allowed: float, policy: PolicyArray, values: Floats, recorder: Recorder
) -> Plan:
    """Policy iteration from `policy`. `values` are a guess at its values."""
    error = None
    while True:
        for sweep in policy_iteration_sweeps(model, gamma, policy, values):
            left = largest(best(sweep.q_values) - sweep.values)
            recorder.add(left, _switched(policy, sweep.policy))
            policy = sweep.policy
        rounding = model.rounding(sweep.values)
        reached = (left + rounding) * _steps_counted(model, gamma, sweep.policy)
        if error is not None and reached >= error:
            break
        (values, q, last), noise, error = sweep, left + rounding, reached
        if has_settled(left, 0.0, allowed if gamma < 1 else 0.0, rounding):
            break
        # Policy iteration passes over gains that might be rounding. Take them for as long as that helps.
        policy = model.greedy(q) if gamma < 1 else finite_policy(model, q, 2 * rounding)
    top, greedy = model.maximise(q)
    if gamma < 1 or error == np.inf:
        return Plan(top, greedy, values, error, error)
    refuse_balanced_loops(model, q, values, 2 * error)
    bound = max(error, hidden_gain(model, values, q, last, noise, error, highest_return(model)))
    # Of tied actions take the first, as at other discounts, unless that would make episodes much longer.
    if (greedy != last).any() and surely_ends(model.following(greedy)):
        last = greedy if noise * _steps_counted(model, gamma, greedy) <= min(bound, 4 * error) else last
    return Plan(top, last, values, error, bound)


def _steps_counted(model: Model, gamma: float, policy: Indices) -> float:
    return 1 / (1 - gamma) if gamma < 1 else effective_horizon(ending_chain(model.following(policy)), gamma)

"""Running a method until its answer is provably close enough.

If one backup moves no value by more than δ, the backed-up values are within γδ/(1 − γ) of the exact ones,
whichever method found them. At γ = 1 there is no such test, so every method ends with policy iteration.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rl_agents.planning.adaptive import NEARLY_ONE, iterate_adaptively
from rl_agents.planning.arrays import Floats, Indices, best, largest
from rl_agents.planning.chains import effective_horizon, ending_chain
from rl_agents.planning.history import Recorder
from rl_agents.planning.loops import finite_policy, refuse_balanced_loops, surely_ends
from rl_agents.planning.methods import Sweep, policy_iteration_sweeps, starting_policy, sweeps_from
from rl_agents.planning.model import Model
from rl_agents.planning.sweeper import Sweeper, change_to_come, settled_change, still_to_gain
from rl_agents.planning.undiscounted import hidden_gain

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
    allowed, values = tolerance * (1 - gamma) if gamma < 1 else tolerance, np.zeros(model.n_states)
    if method == "policy-iteration":
        return _iterate_policies(
            model, gamma, allowed, starting_policy(model, gamma, values), values, recorder
        )
    if method == "auto":
        last = iterate_adaptively(model, gamma if gamma < 1 else NEARLY_ONE, allowed, recorder)
    else:
        last = _iterate_values(model, gamma, method, allowed, recorder)
    rounding = model.relative_rounding * last.size
    if gamma < 1 and last.change <= settled_change(allowed, rounding):
        error = (gamma * last.change + 2 * rounding) / (1 - gamma)
        return Plan(last.values, last.policy, last.earlier, error, error)
    policy = last.policy
    if gamma == 1 and not surely_ends(model.following(policy)):
        policy = finite_policy(model, model.q_values(last.values, last.gamma), 2 * rounding)
    return _iterate_policies(model, gamma, allowed, policy, last.values, recorder)


def _iterate_values(model: Model, gamma: float, method: str, allowed: float, recorder: Recorder) -> Sweeper:
    """Run a method of the lecture until it settles. The result's last sweep shows how near it has come."""
    values, most = np.zeros(model.n_states), _MOST_SWEEPS if gamma < 1 else _MOST_UNDISCOUNTED_SWEEPS
    iterates = _recorded(model, sweeps_from(model, method, gamma, values), values, None, recorder)
    for sweep, (low, high, size) in islice(iterates, most):  # noqa: B007
        if change_to_come(model, gamma, low, high) <= settled_change(allowed, model.relative_rounding * size):
            break
    check = Sweeper(model, gamma, sweep.policy, Recorder())
    check.values[:] = sweep.values
    check.run()
    check.values[:] += still_to_gain(model, gamma, check.low, check.high)
    check.run()
    return check


def _recorded(
    model: Model, iterates: Iterator[Sweep], values: Floats, policy: Indices | None, recorder: Recorder
) -> Iterator[tuple[Sweep, tuple[float, float, float]]]:
    """Each sweep, with `Model.compare` of it and the one before."""
    for sweep in iterates:
        low, high, size = model.compare(values, sweep.values)
        recorder.add([max(high, -low)], [0 if policy is None else np.count_nonzero(sweep.policy != policy)])
        values, policy = sweep.values, sweep.policy
        yield sweep, (low, high, size)


def _iterate_policies(
    model: Model, gamma: float, allowed: float, policy: Indices | Floats, values: Floats, recorder: Recorder
) -> Plan:
    """Policy iteration from `policy`. `values` are a guess at its values."""
    change = np.inf
    while True:
        actions = policy if policy.ndim == 1 else np.where(policy.max(axis=1) == 1, policy.argmax(axis=1), -1)
        iterates = policy_iteration_sweeps(model, gamma, policy, values)
        for sweep, _ in _recorded(model, iterates, values, actions, recorder):  # noqa: B007
            pass
        if (left := largest(best(sweep.q_values) - sweep.values)) >= change:
            break
        (values, q, last), change, rounding = sweep, left, model.rounding(sweep.values)
        if change <= settled_change(allowed if gamma < 1 else 0.0, rounding):
            break
        # Policy iteration passes over gains that might be rounding. Take them for as long as that helps.
        policy = model.greedy(q) if gamma < 1 else finite_policy(model, q, 2 * rounding)
    top, greedy = model.maximise(q)
    change += rounding
    if gamma < 1:
        return Plan(top, greedy, values, change / (1 - gamma), change / (1 - gamma))
    error = change * effective_horizon(ending_chain(model.following(last)), gamma)
    refuse_balanced_loops(model, q, values, 2 * error)
    bound = max(error, hidden_gain(model, values, q, last, change, 2 * error))
    # Of tied actions take the first, as at other discounts, unless that would make episodes much longer.
    if (greedy != last).any() and surely_ends(chain := model.following(greedy)):
        last = greedy if change * effective_horizon(chain, gamma) <= min(bound, 4 * error) else last
    return Plan(top, last, values, error, bound)

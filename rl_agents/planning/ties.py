"""Choosing well among actions whose values are too close to tell apart.

Far along a corridor whose moves cost 1, every action is worth −1/(1 − γ) to the last digit, and the exit adds
only a trace such as 1e-20. Any action then meets the tolerance, but the first may never reach the exit.
So the constant is taken away, and the traces are worked out by themselves, to full relative precision.
"""

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Flags, Floats, Indices, best, chosen, largest
from rl_agents.planning.chains import chain_error, chain_values
from rl_agents.planning.converging import Plan
from rl_agents.planning.loops import NEVER, can_reach, ending_policy, steps_to
from rl_agents.planning.model import Model

_CLEAR = 1000  # a trace this many times the error is known well enough to start from
_TINY = 1e-200  # below this, traces are scaled up before they underflow
_MOST_LEVELS, _MOST_ADDED_ERROR = 16, 4


def break_ties(model: Model, gamma: float, plan: Plan, most_sweeps: int) -> Plan:
    """The plan, with the best of the tied actions in each state."""
    policy, values, error = plan.policy, plan.values, plan.error
    reward = chosen(model.reward, policy)
    # A state is flat if it is worth what its own reward would be, earned for ever.
    surplus = values - reward / (1 - gamma) if gamma < 1 else np.where(reward == 0, values, np.inf)
    flat = abs(surplus) <= 4 * error
    if np.count_nonzero(flat):  # there is no trace to follow with no choice, or where every action ends
        flat[flat] = (model.reward[flat] > -np.inf).sum(axis=1) > 1
    if np.count_nonzero(flat):
        flat &= np.add.reduceat(model.weight, model.moves[0][: -1 : model.n_actions]) > 0
    # Every loop has a state whose reward is at least the loop's average, and whose surplus is below 0.
    stuck = surplus < (-4 * error if gamma < 1 and model.can_end else -np.inf)
    if np.count_nonzero(stuck):
        stuck &= ~chosen(model.ends, policy)
    if np.count_nonzero(stuck):
        chain = model.following(policy)
        trapped = ~can_reach(chain, chain.ends)
        stuck &= trapped
    if not np.count_nonzero(flat | stuck):
        return plan
    q, policy = model.q_values(plan.backed_up, gamma), policy.copy()
    tied = q >= best(q)[:, None] - 2 * error
    # Rewards that vary leave no constant to take away. But where ending ties with looping, it is as good.
    if stuck.any() and tied[trapped].sum() > trapped.sum():
        ending = ending_policy(model, tied, np.zeros_like(tied))
        policy = np.where(trapped & (ending >= 0), ending, policy)
    flat[flat] = tied[flat].sum(axis=1) > 1
    for _ in range(_MOST_LEVELS):
        if not flat.any():
            break
        level = float(np.median(reward[flat][: (flat.sum() - 1) | 1]))  # of an odd number, so one of them
        flat &= ~_follow_traces(model, gamma, level, plan, tied, policy, most_sweeps) & (reward != level)
    return plan._replace(policy=policy) if gamma == 1 else _if_as_good(model, gamma, plan, q, policy)


def _if_as_good(model: Model, gamma: float, plan: Plan, q: Floats, policy: Indices) -> Plan:
    """Under a loose tolerance, actions that seem tied can lose a little at every step, which adds up."""
    error = plan.error + largest(plan.values - chosen(q, policy)) / (1 - gamma)
    if error > _MOST_ADDED_ERROR * plan.error:
        chain = model.following(policy)
        values = chain_values(chain, gamma, plan.values, (1 - gamma) * plan.error / 4)
        error = largest(plan.values - values) + chain_error(chain, gamma, values)
    if error > _MOST_ADDED_ERROR * plan.error:
        return plan
    return plan._replace(policy=policy, error=max(error, plan.error))


def _follow_traces(
    model: Model, gamma: float, level: float, plan: Plan, tied: Flags, policy: Indices, most_sweeps: int
) -> Flags:
    """Improve `policy` in the states that are worth nearly `level` for ever, and return those."""
    constant = level / (1 - gamma) if gamma < 1 else 0.0
    extra = model.reward - level
    extra[abs(extra) <= model.relative_rounding * abs(level)] = 0
    extra -= gamma * constant * model.chance_of_ending()
    trace = plan.values - constant
    region = (abs(trace) <= _CLEAR * plan.error) & (chosen(extra, policy) == 0)
    trace[region] = 0
    # Nearest first, so that one sweep carries the traces all the way.
    steps = steps_to(model, ~region[:, None] | (extra != 0), tied)
    order = np.flatnonzero(region & (steps < NEVER))
    order = order[steps[order].argsort(kind="stable")]
    shifted = model.paying(np.where(tied, extra, -np.inf))
    while order.size:
        _settle(shifted, gamma, trace, policy, order, most_sweeps)
        faint = abs(trace[order]) < _TINY
        if faint.all() or not faint.any():
            break
        order = order[faint]
        trace[order] = 0
        trace[:] = np.clip(trace, -1, 1) / _TINY
        shifted.reward[tied] = np.clip(shifted.reward[tied], -1, 1) / _TINY
    return region


def _settle(model: Model, gamma: float, trace: Floats, policy: Indices, order: Indices, most: int) -> None:
    for _ in range(most):
        before = trace[order]
        _, switched = model.runner(kernels.sweep_in_place).call(gamma, trace, policy, order)
        if not switched and np.allclose(before, trace[order], rtol=1e-3, atol=_TINY / 1000):
            return

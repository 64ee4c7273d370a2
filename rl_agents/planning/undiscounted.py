"""The error bound at γ = 1, where no discount limits how often the error of one backup can add up."""

import math
from contextlib import suppress

import numpy as np

from rl_agents.planning.arrays import Flags, Floats, Indices, best, largest
from rl_agents.planning.chains import chain_values, ending_chain
from rl_agents.planning.loops import end_components
from rl_agents.planning.model import Model

_MOST_ROUNDS = 100
_NEAR_THE_CEILING = (0.0, 1e-10, 1e-7, 1e-4)  # relative to the largest value


def hidden_gain(
    model: Model, values: Floats, q: Floats, policy: Indices, noise: float, error: float, ceiling: float
) -> float:
    """The most by which any policy can beat `values`, which are those of `policy` to within `error`.

    Each Q-value may be `noise` too low, and a policy that lasts far longer could collect that at every step.
    The most that it can collect is itself the value of an MDP. No return is above `ceiling`.
    """
    if noise == 0:
        return 0.0
    advantage = q - values[:, None]
    tied = advantage >= -2 * error
    if tied.sum() == len(q):
        return error
    bound = ceiling - values.min()
    # Among states that are nearly sure of the ceiling, tied policies can linger for ages, and to no avail.
    for nearness in _NEAR_THE_CEILING:
        final = values >= ceiling - (slack := 2 * error + nearness * largest(values))
        if slack < bound and (final.any() or not nearness):
            gain = noise * _most_collected(model, advantage / noise, tied, policy, final)
            bound = min(bound, gain + slack * final.any())
    return bound


def _most_collected(model: Model, advantage: Floats, tied: Flags, policy: Indices, final: Flags) -> float:
    """A bound on any policy's sum of `advantage` + 1 until a `final` state, or inf if none can be shown.

    Loops of tied actions add nothing: their true advantages cancel, or the values would be unbounded.
    """
    model = model.stopped_at(np.broadcast_to(final[:, None], tied.shape))
    looping, _ = end_components(model, tied)
    # One more is added for each step, to pay for the rounding of this search itself.
    collecting = model.paying(np.where(looping, 0, advantage + 2))
    with suppress(ValueError):  # raised where the sums are too large for floating point
        for _ in range(_MOST_ROUNDS):  # policy iteration
            sums = chain_values(ending_chain(collecting.following(policy)), 1.0)
            q = collecting.q_values(sums, 1.0)
            missed = q - sums[:, None] + collecting.rounding(sums)
            if not (switches := best(missed - np.where(looping, 1e-9 * largest(sums), 1)) > 0).any():
                return largest(sums)
            if collecting.rounding(sums) > 0.1:
                break
            policy = np.where(switches, q.argmax(axis=1), policy)
    return math.inf


def highest_return(model: Model) -> float:
    """A bound on every return. It is finite if only actions that can end the episode pay more than 0."""
    paying = model.reward > 0
    if not model.ends[paying].all():
        return math.inf
    with np.errstate(divide="ignore"):
        return float((model.reward[paying] / model.chance_of_ending()[paying]).max(initial=0.0))

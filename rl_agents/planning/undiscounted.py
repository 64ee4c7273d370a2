"""The error bound at γ = 1, where no discount limits how often an error of one backup can add up."""

import math
from contextlib import suppress
from itertools import islice

import numpy as np

from rl_agents.planning.arrays import Flags, Floats, Indices, best, largest
from rl_agents.planning.loops import end_components
from rl_agents.planning.methods import policy_iteration_sweeps
from rl_agents.planning.model import Model

_MOST_ROUNDS = 100


def hidden_gain(
    model: Model, values: Floats, q: Floats, policy: Indices, noise: float, margin: float
) -> float:
    """The most by which any policy can beat `values`, when no action seems better by more than `noise`.

    An action that is within `margin` of the best may gain up to `noise` each time that it is taken,
    so the bound is `noise` times the most such steps that any policy can take.
    """
    ceiling = _highest_return(model)
    at_ceiling = values >= ceiling - margin
    while (near := q >= values[:, None] - margin).sum() > len(q):
        gain = noise * most_steps(model, near, policy, at_ceiling)
        if gain >= ceiling - values.min():
            return ceiling - values.min()
        if gain <= margin:
            return gain + (margin if at_ceiling.any() else 0.0)
        margin = 2 * gain  # so much may hide behind an action that looked clearly worse
    return 0.0


def most_steps(model: Model, allowed: Flags, policy: Indices, final: Flags) -> float:
    """A bound on the expected steps of any policy of `allowed` actions, up to a `final` state. It may be inf.

    Steps in loops that can go on for ever do not count: their gains cancel, or the values would be unbounded.
    """
    allowed = allowed.copy()
    allowed[np.arange(len(policy)), policy] = True
    model = model.stopped_at(np.broadcast_to(final[:, None], allowed.shape))
    looping, _ = end_components(model, allowed)
    counting = model.paying(np.where(allowed, ~looping, -np.inf))
    with suppress(ValueError):  # raised where the count is too large for floating point
        for steps, q, _ in islice(policy_iteration_sweeps(counting, 1.0, policy), _MOST_ROUNDS):
            miscount = best(q) - steps + counting.rounding(steps)
            in_loops = np.where(looping, q - steps[:, None], 0).max() if looping.any() else 0.0
            if miscount.max() <= 0.5 and in_loops <= 1e-9 * largest(steps) and steps.min() > -0.5:
                return 2 * largest(steps)
    return math.inf


def _highest_return(model: Model) -> float:
    """A bound on every return. It is finite if only actions that can end the episode pay more than 0."""
    paying = model.reward > 0
    if not model.ends[paying].all():
        return math.inf
    with np.errstate(divide="ignore"):
        return float((model.reward[paying] / model.chance_of_ending()[paying]).max(initial=0.0))

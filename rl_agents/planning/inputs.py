"""Checks on what callers hand to the planner."""

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rl_agents.planning.model import Floats, Indices, chosen
from rl_envs.fields import whole_number
from rl_envs.inspection import finite_world
from rl_envs.mdp import MDP, PROBABILITY_TOLERANCE, checked_gamma

World = gym.Env | MDP

MAX_HORIZON = 10_000_000


def mdp_and_gamma(world: World, gamma: float | None) -> tuple[MDP, float]:
    mdp = finite_world(world).mdp
    return mdp, mdp.gamma if gamma is None else checked_gamma(gamma)


def checked_horizon(horizon: int) -> int:
    return whole_number("horizon", horizon, 1, MAX_HORIZON)


def checked_values(mdp: MDP, values: ArrayLike, *, by_action: bool = False) -> Floats:
    array = np.array(values, float)
    shape = mdp.legal.shape if by_action else (mdp.n_states,)
    if array.shape != shape:
        raise ValueError(f"The values must have shape {shape}, not {array.shape}.")
    if not np.isfinite(array[mdp.legal] if by_action else array).all():
        raise ValueError("The values must be finite numbers.")
    return array


def checked_policy(mdp: MDP, policy: ArrayLike) -> Indices | Floats:
    """Actions [s] or probabilities [s, a], with each illegal action replaced by the one that it acts as."""
    array = np.asarray(policy)
    if array.shape == (mdp.n_states,) and array.dtype.kind in "iu":
        if array.min() < 0 or array.max() >= mdp.n_actions:
            state = ((array < 0) | (array >= mdp.n_actions)).argmax()
            raise ValueError(
                f"The policy's action {array[state]} in state {mdp.state_names[state]!r} is out of range: "
                f"it must be from 0 to {mdp.n_actions - 1}."
            )
        return chosen(mdp.acts_as, array.astype(np.int64, copy=False))
    if array.shape != mdp.legal.shape or array.dtype.kind not in "biuf":
        raise ValueError(
            f"A policy is {mdp.n_states} whole-number actions, or probabilities of shape {mdp.legal.shape}. "
            f"This is {array.dtype} of shape {array.shape}."
        )
    totals = array.sum(axis=1, dtype=float)
    valid = (array >= 0).all(axis=1) & (abs(totals - 1) <= PROBABILITY_TOLERANCE)
    if not valid.all():
        state = valid.argmin()
        raise ValueError(
            f"In state {mdp.state_names[state]!r}, the policy's probabilities must be at least 0 and sum "
            f"to 1, but they are {array[state]}."
        )
    pairs = mdp.acts_as + np.arange(0, array.size, mdp.n_actions)[:, None]
    return np.bincount(pairs.ravel(), (array / totals[:, None]).ravel(), array.size).reshape(array.shape)

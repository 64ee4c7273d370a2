"""Checks on what callers hand to the planner."""

import os
from collections.abc import Mapping
from contextlib import closing
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import rl_envs
from rl_agents.planning.arrays import Floats, Indices, chosen
from rl_envs.building.inspection import FiniteWorld, finite_world
from rl_envs.grid import Grid
from rl_envs.mdp import MDP, PROBABILITY_TOLERANCE, checked_gamma
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

World = gym.Env | MDP | Grid | str | os.PathLike[str]
Policy = ArrayLike | Mapping[Any, Any]

MAX_HORIZON = 10_000_000


def opened(world: World) -> FiniteWorld:
    """An id, a short name, a file or a grid is first made into its env."""
    if isinstance(world, str | os.PathLike | Grid):
        with closing(rl_envs.make(world)) as env:
            return finite_world(env)
    return finite_world(world)


def mdp_and_gamma(world: World, gamma: float | None) -> tuple[MDP, float]:
    mdp = opened(world).mdp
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


def checked_policy(mdp: MDP, policy: Policy) -> Indices | Floats:
    """Actions [s] or probabilities [s, a], with each illegal action replaced by the one that it acts as."""
    array = _named_policy(mdp, policy) if isinstance(policy, Mapping) else np.asarray(policy)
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
            f"A policy is {mdp.n_states} whole-number actions, probabilities of shape {mdp.legal.shape}, "
            f"or a dict by state. This is {array.dtype} of shape {array.shape}."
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


def _named_policy(mdp: MDP, policy: Mapping[Any, Any]) -> Floats:
    """[s, a]: from {state: action} or {state: {action: probability}}, by names or by indices."""
    chances = np.zeros(mdp.legal.shape)
    left_out = np.ones(mdp.n_states, bool)
    for name, choice in policy.items():
        state = mdp.state_index(name)
        if not left_out[state]:
            raise ValueError(f"The policy gives state {mdp.state_names[state]!r} twice.")
        left_out[state] = False
        if np.shape(choice) == (mdp.n_actions,):
            choice = dict(enumerate(choice))
        for action, chance in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
            if not isinstance(chance, Real):
                raise ValueError(f"In state {name!r}, the probability {chance!r} is not a number.")
            chances[state, _action_index(mdp, state, action)] += chance
    undecided = np.flatnonzero(left_out & ~mdp.terminal & (mdp.legal.sum(axis=1) > 1)).tolist()
    if undecided:
        others = f", nor for {len(undecided) - 1:,} more" if len(undecided) > 1 else ""
        raise ValueError(
            f"The policy gives no action for state {mdp.state_names[undecided[0]]!r}{others}. "
            "Only a state with no choice of action may be left out."
        )
    chances[left_out, mdp.acts_as[left_out, 0]] = 1
    return chances


def _action_index(mdp: MDP, state: int, action: Any) -> int:
    if not isinstance(action, str):
        return whole_number(f"The action in state {mdp.state_names[state]!r}", action, 0, mdp.n_actions - 1)
    if action == mdp.action_name(state, 0):  # which may be the exit
        return 0
    if action not in mdp.action_names:
        raise ValueError(unknown_name("action", action, mdp.action_names))
    return mdp.action_names.index(action)

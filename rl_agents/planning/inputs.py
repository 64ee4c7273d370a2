"""Checks on what callers hand to the planner."""

import os
from collections.abc import Mapping
from contextlib import closing
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import rl_envs
from rl_agents.planning.arrays import Floats, PolicyArray, chosen
from rl_envs.building.inspection import FiniteWorld, finite_world, gymnasium_world, why_no_model
from rl_envs.building.toy_text import ToyText
from rl_envs.grid import Grid
from rl_envs.mdp import MDP, PROBABILITY_TOLERANCE, checked_gamma
from rl_envs.support.validation import whole_number

MAX_HORIZON = 10_000_000


class Opened(NamedTuple):
    """A world's model, and what pictures of it are drawn from."""

    mdp: MDP
    grid: Grid | None = None
    toy_text: gym.Env | None = None  # FrozenLake, CliffWalking and Taxi have pictures of their own
    env: gym.Env | None = None  # if the model is only an estimate of it

    @property
    def has_map(self) -> bool:
        return self.grid is not None or self.toy_text is not None

    @property
    def drawn(self) -> gym.Env | FiniteWorld:
        """What to give `rl_envs.picture`."""
        return self.toy_text or FiniteWorld(self.mdp, grid=self.grid)


World = gym.Env | MDP | Grid | Opened | str | os.PathLike[str] | ToyText
Policy = ArrayLike | Mapping[Any, Any]


def opened(world: World) -> Opened:
    """An id, a short name, a file, a grid or an env's class is first made into its env."""
    if isinstance(world, Opened):
        return world
    if isinstance(world, MDP):
        return Opened(world)
    if isinstance(world, str | os.PathLike | Grid) or callable(world):
        with closing(rl_envs.make(world)) as env:
            return opened(env)
    mdp, _, grid = world if isinstance(world, FiniteWorld) else finite_world(world)
    if not isinstance(world, gym.Env):
        return Opened(mdp, grid)
    is_toy_text = gymnasium_world(world.unwrapped) and not why_no_model(world)
    is_estimate = not mdp.exact and getattr(world.unwrapped, "mdp", None) is not mdp
    return Opened(mdp, grid, world.unwrapped if is_toy_text else None, world if is_estimate else None)


def mdp_and_gamma(world: World, gamma: float | None) -> tuple[MDP, float]:
    """The world's model, and `gamma` or else the world's own."""
    mdp = world if isinstance(world, MDP) else opened(world).mdp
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


def checked_policy(mdp: MDP, policy: Policy) -> PolicyArray:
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
    """[s, a]: from {state: action} or {state: {action: probability}}, by values, names or indices."""
    chances = np.zeros(mdp.legal.shape)
    left_out = np.ones(mdp.n_states, bool)
    for name, choice in policy.items():
        state = mdp.state_index(name)
        if not left_out[state]:
            raise ValueError(f"The policy gives state {mdp.state_names[state]!r} twice.")
        left_out[state] = False
        is_listed = isinstance(choice, list | tuple | np.ndarray) and np.shape(choice) == (mdp.n_actions,)
        if is_listed and not (isinstance(choice, tuple) and choice in mdp.actions):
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
    if isinstance(action, str) and action == mdp.action_name(state, 0):  # which may be the exit
        return 0
    try:
        return mdp.action_index(action)
    except ValueError as error:
        raise ValueError(
            f"The policy's action in state {mdp.state_names[state]!r} is wrong: {error}"
        ) from None

"""Checks on what callers hand to the planner."""

import os
from contextlib import closing
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import rl_envs
from rl_agents.planning.arrays import Floats
from rl_envs.building.inspection import FiniteWorld, finite_world, gymnasium_world, why_no_model
from rl_envs.building.toy_text import ToyText
from rl_envs.grid import Grid
from rl_envs.mdp import MDP, checked_gamma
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

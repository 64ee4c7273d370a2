"""The envs that agents take: one Gymnasium env, or an SB3 VecEnv, which is known here by its methods."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium as gym
import numpy as np

import rl_envs
from rl_envs.building.discretizing import discretizer_of
from rl_envs.building.inspection import finite_world, gymnasium_world, layers, time_limit, why_no_model
from rl_envs.building.toy_text import ACTION_NAMES
from rl_envs.building.wrappers import keeps_numbers
from rl_envs.maze.layout import Maze
from rl_envs.mdp import DEFAULT_GAMMA, MDP
from rl_envs.support.tripwire import is_patched

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

Env: TypeAlias = "gym.Env | VecEnv"
World: TypeAlias = "gym.Env | VecEnv | MDP | str | os.PathLike[str]"  # an env, or what makes one
# MiniGrid pays less the longer an episode takes, by a count that it does not show. At γ = 0.99 that noise
# outweighs the cost of a wasted step, and Q-learning comes to prefer standing still.
_MINIGRID_GAMMA = 0.95


def is_vec_env(env: object) -> bool:
    """Whether this is an SB3 VecEnv. Asking `isinstance` would import torch."""
    return hasattr(type(env), "env_is_wrapped")


def is_dummy_vec_env(env: object) -> bool:
    """Whether this is SB3's own DummyVecEnv, unchanged, which does nothing but step its envs in turn."""
    is_sb3s = type(env).__module__ == "stable_baselines3.common.vec_env.dummy_vec_env"
    return is_sb3s and not is_patched(env) and vars(env).keys().isdisjoint(("step_async", "step_wait"))


def was_given_a_seed(env: Any) -> bool:
    """Whether a VecEnv has a seed of the user's for its next reset.

    `make_vec_env` draws a large one if it is given none, and then leaves the action space unseeded.
    """
    seed = env.unwrapped._seeds[0] if is_vec_env(env) else None
    return seed is not None and (seed < 2**16 or env.unwrapped.action_space._np_random is not None)


def inner_envs(env: Any) -> list[gym.Env]:
    """The env itself, or the envs of a DummyVecEnv. Those of any other VecEnv are out of reach."""
    return [env] if isinstance(env, gym.Env) else env.envs if is_dummy_vec_env(env) else []


def envs_in_process(env: Any) -> list[gym.Env]:
    """As `inner_envs`, but also through a VecEnv's wrappers, for looking at them and not for stepping."""
    return getattr(env.unwrapped, "envs", []) if is_vec_env(env) else [env]


def usable_env(world: Any) -> Any:
    """The env or VecEnv itself, or else a new env for an id, a file or an MDP."""
    if isinstance(world, gym.Env) or is_vec_env(world):
        return world
    if isinstance(world, gym.vector.VectorEnv):
        raise ValueError("Agents take one env or an SB3 VecEnv (make_vec_env), not a Gymnasium vector env.")
    return rl_envs.make(world)


def attribute_of(env: Any, name: str) -> Any:
    """An attribute of an env inside its wrappers, or of a VecEnv's first env, or None."""
    if isinstance(env, gym.Env):
        return getattr(env.unwrapped, name, None)
    return env.get_attr(name, 0)[0] if env.has_attr(name) else None


def known_mdp(env: Any) -> MDP | None:
    """The env's MDP, if it has one. A learner uses it only for the masks and endings that the env shows."""
    if is_vec_env(env):
        mdp = attribute_of(env, "mdp")
        is_whole = isinstance(mdp, MDP) and env.observation_space == gym.spaces.Discrete(mdp.n_states)
        return mdp if is_whole else None
    return None if why_no_model(env) else finite_world(env).mdp


def bins_of(env: Any) -> str | None:
    """In words, how `discretize` has cut the observations of an env, or those of a VecEnv's first."""
    envs = envs_in_process(env)
    cut = discretizer_of(envs[0]) if envs else None
    if cut is None:
        return None
    return f"bins {cut.n_bins.tolist()} from {cut.low.tolist()} to {cut.high.tolist()}"


def has_masks(env: Any) -> bool:
    """Whether an env or a VecEnv says which actions are legal."""
    from rl_envs.building.playing import has_a_mask_in_info  # most programs never need it

    has_attribute = env.has_attr if is_vec_env(env) else env.has_wrapper_attr
    return has_attribute("action_masks") or any(map(has_a_mask_in_info, envs_in_process(env)))


def never_ends(env: Any) -> bool:
    """Whether it is known that no episode of this env can end."""
    return why_no_model(env) is None and not time_limit(env) and not finite_world(env).mdp.terminated.any()


def is_translated(env: Any) -> bool:
    """Whether a wrapper may stand between the agent's numbers and the world's."""
    if is_vec_env(env):
        return any(any(env.env_is_wrapped(kind)) for kind in (gym.ActionWrapper, gym.ObservationWrapper))
    return not all(map(keeps_numbers, layers(env)))


def world_gamma(env: Any) -> float:
    """The world's own γ, or the default. An attribute named gamma in another env could mean anything."""
    if isinstance(mdp := attribute_of(env, "mdp"), MDP):
        return mdp.gamma
    if isinstance(attribute_of(env, "maze"), Maze):
        return attribute_of(env, "gamma")
    is_minigrid = type(attribute_of(env, "grid")).__module__.startswith("minigrid.")
    return _MINIGRID_GAMMA if is_minigrid else DEFAULT_GAMMA


def gymnasium_layout(env: Any, n_states: int) -> dict[str, Any]:
    """The action names and the grid of FrozenLake, CliffWalking and Taxi."""
    if not isinstance(env, gym.Env) and not env.has_attr("initial_state_distrib"):
        return {}  # asking a worker process for a stranger's env could fail to pickle it
    core = attribute_of(env, "unwrapped")
    names = ACTION_NAMES.get(gymnasium_world(core) or "", ())
    if not names or env.action_space != core.action_space:
        return {}
    shape = getattr(core, "shape", (getattr(core, "nrow", 0), getattr(core, "ncol", 0)))
    is_a_grid = shape[0] * shape[1] == n_states
    return {"action_names": names, "coordinates": np.argwhere(np.ones(shape)) if is_a_grid else None}

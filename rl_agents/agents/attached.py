"""An agent's env: taking one on, and choosing how to step it."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

import rl_envs
from rl_agents.agents.configured import Configured
from rl_agents.features import TileCoding
from rl_agents.tasks.states import Passing
from rl_agents.tasks.task import Task
from rl_agents.training.drivers import Driver, Listener, Simulating, Stepping, VecStepping
from rl_agents.values.choice import LINEAR, MLP
from rl_envs.building.inspection import can_be_simulated, finite_world, layers, time_limit, why_no_model
from rl_envs.mdp import MDP

_STANDARD_DEVIATIONS_TILED = 3.0


class Attached(Configured):
    _given_env: Any = None
    _vec_env: VecEnv | None = None

    @property
    def env(self) -> VecEnv | None:
        """The VecEnv that SB3's tools expect. One env is stepped directly, and wrapped only on demand."""
        if self._vec_env is None and (env := self._given_env) is not None:
            is_monitored = any(isinstance(wrapper, Monitor) for wrapper in layers(env))
            self._vec_env = DummyVecEnv([lambda: env if is_monitored else Monitor(env)])
        return self._vec_env

    @env.setter
    def env(self, env: Any) -> None:
        self._given_env = self._vec_env = None
        vars(self).pop("_kept_mdp", None)
        if env is not None:
            self.set_env(env)

    @env.deleter
    def env(self) -> None:
        self.env = None

    @property
    def given_env(self) -> Any:
        """The env or VecEnv that training steps, as it was given."""
        return self._given_env

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        env = usable_env(env)
        lanes = getattr(env, "num_envs", 1)
        task = Task.of(env)
        if self._learner is None:
            self._fit_tiles_to(env)
            self._build(task, lanes)
        elif self._is_another_maze(task):
            self._move_to(task)
        else:
            _check_spaces(env, self.task)
            if not _is_translated(env):
                self.task.check_numbering(task)
        if force_reset or lanes != self.n_envs:
            self.learner.abandon_episodes(lanes)
        if self.seed is not None and self.num_timesteps:  # repeatable, without replaying the first episodes
            self._env_seed = int(np.random.SeedSequence([self.seed, self.num_timesteps]).generate_state(1)[0])
        is_vectorised = isinstance(env, VecEnv)
        self._given_env, self._vec_env, self.n_envs = env, env if is_vectorised else None, lanes
        vars(self).pop("_kept_mdp", None)
        self._vec_normalize_env = unwrap_vec_normalize(env) if is_vectorised else None

    def _driver(self, listener: Listener | None) -> Driver:
        env = self._given_env
        if isinstance(env, VecEnv):
            driver: Driver = VecStepping(self.learner, env, listener)
        elif listener is None and can_be_simulated(env):
            driver = Simulating(self.learner, env)
        else:
            driver = Stepping(self.learner, env, listener)
        self.ep_success_buffer = driver.successes = deque(
            self.ep_success_buffer or (), self._stats_window_size
        )
        return driver

    @cached_property
    def _kept_mdp(self) -> MDP | None:
        """For single steps, since reading a toy-text table takes as long as a hundred of them."""
        return self._known_mdp()

    def _known_mdp(self) -> MDP | None:
        """For the masks that the env would show."""
        env = self._given_env
        if isinstance(env, VecEnv):
            return env.get_attr("mdp", 0)[0] if self.task.state_names else None
        return finite_world(env).mdp if why_no_model(env) is None else None

    def _never_ends(self) -> bool:
        env = self._given_env
        return (
            why_no_model(env) is None and not time_limit(env) and not finite_world(env).mdp.terminated.any()
        )

    def _fit_tiles_to(self, env: Any) -> None:
        """VecNormalize shows standard scores, yet keeps the bounds of the raw observations."""
        normalizer = unwrap_vec_normalize(env) if isinstance(env, VecEnv) else None
        tiles, space = self.policy_kwargs.get("features") or TileCoding(), env.observation_space
        has_tiles = isinstance(space, gym.spaces.Box) and LINEAR in self.policies and self.policy_name != MLP
        is_unbounded = isinstance(tiles, TileCoding) and tiles.low is None and tiles.high is None
        if normalizer and normalizer.norm_obs and has_tiles and is_unbounded:
            reach = np.full(space.low.size, _STANDARD_DEVIATIONS_TILED)
            self.policy_kwargs["features"] = replace(tiles, low=(-reach).tolist(), high=reach.tolist())

    def _is_another_maze(self, task: Task) -> bool:
        """The maze's features mean the same in every layout, so an agent with only weights can move."""
        can_move = self.task.maze and self.policy_name == LINEAR and isinstance(self.learner.states, Passing)
        return bool(can_move) and task.maze not in (None, self.task.maze)

    def _move_to(self, task: Task) -> None:
        learned, self._learner = self.learner.snapshot(), None
        self._build(task)
        self.learner.restore(learned)
        self.policy.learner = self.learner


def usable_env(env: Any) -> gym.Env | VecEnv:
    if isinstance(env, rl_envs.MDP):
        return rl_envs.MDPEnv(env)
    if isinstance(env, gym.Env | VecEnv):
        return env
    if isinstance(env, gym.vector.VectorEnv):
        raise ValueError("Agents take one env or an SB3 VecEnv (make_vec_env), not a Gymnasium vector env.")
    return rl_envs.make(env)


def _is_translated(env: Any) -> bool:
    """Whether a wrapper may stand between the agent's numbers and the world's."""
    kinds = gym.ActionWrapper, gym.ObservationWrapper
    if isinstance(env, VecEnv):
        return any(any(env.env_is_wrapped(kind)) for kind in kinds)
    return any(isinstance(layer, kinds) for layer in layers(env))


def _check_spaces(env: Any, task: Task) -> None:
    for kind in ("observation_space", "action_space"):
        if getattr(env, kind) != getattr(task, kind):
            raise ValueError(
                f"The env's {kind} is {getattr(env, kind)}, but this agent's is {getattr(task, kind)}."
            )

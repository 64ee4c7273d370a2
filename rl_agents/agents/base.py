"""SB3's interface on a Learner: its VecEnv, callbacks and logger."""

from __future__ import annotations

import sys
import time
from collections import deque
from contextlib import suppress
from copy import copy
from typing import Any, Self

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import HumanOutputFormat, Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import configure_logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from rl_agents.agents.callbacks import CallbackListener
from rl_agents.agents.monitor import LazyMonitor
from rl_agents.exploration import EpsilonGreedy
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.tasks.envs import World
from rl_agents.training.drivers import Listener
from rl_agents.training.learner import Learner
from rl_agents.training.policy import Policy
from rl_agents.training.run import Run
from rl_envs.building.inspection import layers
from rl_envs.support.validation import whole_number

_DUMPS_PER_RUN = 50


class Agent(Learner, BaseAlgorithm):  # type: ignore[misc]
    """A `Learner` that is also an SB3 algorithm, so that SB3's callbacks, logger and tools work on it.

    It takes a Learner's arguments. To make an agent of your own rule, subclass it and set `rule = YourRule`.
    """

    policy: Policy  # type: ignore[assignment]
    _vec_env: VecEnv | None = None
    _monitored: Any = None  # the given env, inside a Monitor if it came without one
    _listener: CallbackListener | None = None  # while it learns with a callback
    _episode_num = Learner.episodes  # type: ignore[assignment]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = cls.__doc__ or cls.__bases__[0].__doc__

    def __init__(self, policy: str | None = None, env: World | None = None, *args: Any, **settings: Any):
        Learner.__init__(self, policy, None, *args, **settings)
        BaseAlgorithm.__init__(
            self,
            Policy,  # type: ignore[arg-type]
            None,
            self.learning_rate,
            self.policy_kwargs,
            self.stats_window_size,
            self.tensorboard_log,
            self.verbose,
            self.device,
            seed=self.seed,
        )
        if env is not None:
            self.set_env(env)

    @property
    def env(self) -> VecEnv | None:
        """The VecEnv that SB3's tools expect. One env is stepped directly, and wrapped only on demand."""
        if self._vec_env is None and self.given_env is not None:
            self._vec_env = DummyVecEnv([self._training_env])
            if self._env_seed is not None:
                self._vec_env.seed(self._env_seed)
        return self._vec_env

    @env.setter
    def env(self, env: World | None) -> None:
        self.given_env = self._vec_env = self._monitored = None
        vars(self).pop("_mdp", None)
        if env is not None:
            self.set_env(env)

    @env.deleter
    def env(self) -> None:
        self.env = None

    @property
    def n_envs(self) -> int:  # type: ignore[override]
        """How many envs it trains on side by side."""
        return self.engine.lanes

    @property
    def ep_info_buffer(self) -> deque[dict[str, Any]]:
        """Monitor's record of the latest episodes. Where there is no Monitor, their returns and lengths."""
        if self.engine.episode_infos:
            return self.engine.episode_infos
        latest = self.statistics.latest(self.rule.clock, self.stats_window_size).tolist()
        return deque({"r": earned, "l": int(length)} for earned, length in latest)

    @ep_info_buffer.setter
    def ep_info_buffer(self, ignored: object) -> None:
        """SB3's constructor sets this, but the Learner keeps the record."""

    @property
    def ep_success_buffer(self) -> deque[bool]:
        """`info["is_success"]` of the latest episodes."""
        return self.engine.successes

    @ep_success_buffer.setter
    def ep_success_buffer(self, ignored: object) -> None:
        """SB3's constructor sets this, but the Learner keeps the record."""

    @property
    def exploration_rate(self) -> float:
        """ε now, as DQN has it. Only where ε is the same in every state."""
        strategy = self.exploration
        if not isinstance(strategy, EpsilonGreedy) or strategy.needs_counts:
            raise AttributeError(f"An agent that explores by {strategy} has no one exploration_rate.")
        return float(strategy.epsilon.at(self.rule.clock, 1))

    @exploration_rate.setter
    def exploration_rate(self, epsilon: float) -> None:
        self.exploration = EpsilonGreedy(epsilon)

    def lr_schedule(self, progress_remaining: float) -> float:  # type: ignore[override]
        """The step size of a first visit, with this share of the run still to come."""
        clock = copy(self.rule.clock)
        done = 1 - progress_remaining
        clock.counts, clock.pace = np.array([1, self.episodes]), np.array([done, 0.0])
        return float(self.rule.learning_rate.at(clock, 1))

    @property
    def _current_progress_remaining(self) -> float:
        return 1 - self.rule.clock.progress() if self.knows_its_world else 1.0

    @_current_progress_remaining.setter
    def _current_progress_remaining(self, ignored: float) -> None:
        """SB3's constructor sets this, but the rule's clock tells the progress."""

    @property
    def _last_obs(self) -> Any:
        """For callbacks: what the latest actions were chosen from."""
        return self._listener and self._listener.last_observations

    @_last_obs.setter
    def _last_obs(self, observations: object) -> None:
        """As in SB3, None has the next run reset the env."""
        if observations is None and self.knows_its_world:
            self.engine.rows = None

    def set_env(self, env: World, force_reset: bool = True) -> None:
        if env is self._vec_env and self.given_env is not None:  # as from get_env()
            env = self.given_env
        is_the_same = env is self.given_env
        super().set_env(env, force_reset or not is_the_same)
        if not is_the_same:
            self._vec_env = self.given_env if isinstance(self.given_env, VecEnv) else None
            self._vec_normalize_env = unwrap_vec_normalize(self._vec_env) if self._vec_env else None
            self._monitored = None
        self._seed_env()

    def set_random_seed(self, seed: int | None = None) -> None:
        super().set_random_seed(seed)
        self._seed_env()

    def start(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        reset_num_timesteps: bool = True,
        listener: Listener | None = None,
    ) -> Run:
        own = None if self._vec_env is self.given_env else self._vec_env
        if own is not None and own._seeds[0] is not None:  # it is meant for the next reset, whoever does that
            self._env_seed = own._seeds[0]
        run = super().start(steps, episodes, reset_num_timesteps, listener)
        if own is not None and self._env_seed is None:
            own._reset_seeds()
        self.start_time, self._num_timesteps_at_start = time.time_ns(), self.num_timesteps
        self._total_timesteps = run.end if run.unit == STEPS else sys.maxsize
        return run

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int | None = None,
        callback: MaybeCallback = None,
        log_interval: int | str | None = "auto",
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
        *,
        episodes: int | None = None,
    ) -> Self:
        """Train in the env, and return the agent itself.

        Args:
            total_timesteps: How many steps to take.
            callback: An SB3 callback, a list of them, or a function of (locals, globals).
            log_interval: Episodes between reports to the logger. "auto" is 50 a run, and None is none.
            tb_log_name: The run's name in TensorBoard.
            reset_num_timesteps: Whether to restart the counts, the schedules and the episode.
            progress_bar: Whether to show one.
            episodes: How many episodes to finish, in place of a number of steps.
        """
        tb_log_name = tb_log_name or type(self).__name__
        if not self._custom_logger:
            self._logger = self._new_logger(tb_log_name, reset_num_timesteps)
        listener = self._listener = CallbackListener(self) if callback else None
        run = self.start(total_timesteps, episodes, reset_num_timesteps, listener)
        if listener:
            hook = self._init_callback(callback)
            shown = {
                "self": self,
                "callback": hook,
                "total_timesteps": self._total_timesteps,
            }
            shown |= {"log_interval": log_interval, "tb_log_name": tb_log_name, "progress_bar": progress_bar}
            with suppress(TypeError, AssertionError):  # how a DummyVecEnv refuses text or nested spaces
                shown["env"] = self.env
            listener.begin(hook, run, shown | {"reset_num_timesteps": reset_num_timesteps})
        title, report = (
            type(self).__name__ if progress_bar else None,
            listener.report if listener else self.dump_logs,
        )
        if log_interval is None or not self._logger.output_formats:
            run.finish(title)
        elif log_interval == "auto":
            run.finish(title, report, run.unit, max(1, (run.end - run.position) // _DUMPS_PER_RUN))
        else:
            run.finish(title, report, EPISODES, whole_number("log_interval", log_interval, 1))
        self._warn_if_no_episode_ended()
        if listener:
            listener.end(was_stopped=run.stopped)
        self._listener = None
        return self

    def dump_logs(self) -> None:
        """Report the recent episodes, the settings' present values and the speed to the logger."""
        rule, record = self.rule, self.logger.record
        seconds = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        if episodes := self.ep_info_buffer:
            record("rollout/ep_rew_mean", float(np.mean([episode["r"] for episode in episodes])))
            record("rollout/ep_len_mean", float(np.mean([episode["l"] for episode in episodes])))
        if self.ep_success_buffer:
            record("rollout/success_rate", float(np.mean(self.ep_success_buffer)))
        if hasattr(self, "exploration_rate"):
            record("rollout/exploration_rate", self.exploration_rate)
        if not rule.learning_rate.needs_counts:
            record("train/learning_rate", float(rule.learning_rate.at(rule.clock, 1)))
        record("time/episodes", self.episodes, exclude="tensorboard")
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/time_elapsed", int(seconds), exclude="tensorboard")
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(step=self.num_timesteps)

    def __getstate__(self) -> dict[str, Any]:
        """A copy that a callback makes of the agent leaves the callback out."""
        return {name: value for name, value in vars(self).items() if name != "_listener"}

    def _training_env(self) -> Any:
        """As in SB3, an env that has no Monitor gets one."""
        env = self.given_env
        if self._monitored is None:
            self._monitored = env
            if isinstance(env, gym.Env) and not any(isinstance(layer, Monitor) for layer in layers(env)):
                self._monitored = LazyMonitor(env)
        return self._monitored

    def _seed_env(self) -> None:
        """As in SB3, the seed reaches the env and the action space at once, before any training."""
        if self._vec_env is not None and self._env_seed is not None:
            self._vec_env.seed(self._env_seed)
        if self.knows_its_world and self.seed is not None:
            self.action_space.seed(self.seed)

    def _new_logger(self, tb_log_name: str, reset_num_timesteps: bool) -> Logger:
        if self.tensorboard_log is not None:
            return configure_logger(self.verbose, str(self.tensorboard_log), tb_log_name, reset_num_timesteps)
        # SB3's own way would leave a temporary folder behind.
        return Logger(None, [HumanOutputFormat(sys.stdout)] if self.verbose else [])

    def _setup_model(self) -> None:
        """Nothing to do: the Learner is built as soon as its world is known."""

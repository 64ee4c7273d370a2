"""SB3's interface on a Learner: its VecEnv, callbacks and logger."""

from __future__ import annotations

import operator
import sys
import time
from collections import deque
from typing import Any, Self

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import HumanOutputFormat, Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import configure_logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from rl_agents.exploration import EpsilonGreedy
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.tasks.envs import World
from rl_agents.training.learner import Learner
from rl_agents.training.policy import Policy
from rl_envs.building.inspection import layers
from rl_envs.support.validation import whole_number

_DUMPS_PER_RUN = 50


class Agent(Learner, BaseAlgorithm):  # type: ignore[misc]
    """A `Learner` that is also an SB3 algorithm, so that SB3's callbacks, logger and tools work on it.

    It takes a Learner's arguments. To make an agent of your own rule, subclass it and set `rule = YourRule`.
    """

    _vec_env: VecEnv | None = None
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
        if self._vec_env is None and (env := self.given_env) is not None:
            is_monitored = any(isinstance(wrapper, Monitor) for wrapper in layers(env))
            self._vec_env = DummyVecEnv([lambda: env if is_monitored else Monitor(env)])
        return self._vec_env

    @env.setter
    def env(self, env: World | None) -> None:
        self.given_env = self._vec_env = None
        vars(self).pop("_mdp", None)
        if env is not None:
            self.set_env(env)

    @env.deleter
    def env(self) -> None:
        self.env = None

    @property
    def n_envs(self) -> int:  # type: ignore[override]
        return self.engine.lanes

    @property
    def ep_info_buffer(self) -> deque[dict[str, float]]:
        latest = self.statistics.latest(self.rule.clock, self.stats_window_size).tolist()
        return deque({"r": earned, "l": int(length)} for earned, length in latest)

    @ep_info_buffer.setter
    def ep_info_buffer(self, ignored: object) -> None:
        """SB3's constructor sets this, but the Learner's statistics are the one record."""

    def set_env(self, env: World, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self._vec_env = self.given_env if isinstance(self.given_env, VecEnv) else None
        self._vec_normalize_env = self._vec_env and unwrap_vec_normalize(self._vec_env)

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
        hook: BaseCallback | None = None

        def tell_callback(step_locals: dict[str, Any]) -> bool:
            assert hook is not None
            self._current_progress_remaining = 1 - self.rule.clock.progress()
            hook.update_locals(step_locals)
            strategy = list(vars(self.exploration).values())
            goes_on = hook.on_step()
            if any(map(operator.is_not, strategy, vars(self.exploration).values())):
                self.refresh()  # compiled code has its own copy of ε and the like
            return goes_on

        run = self.start(total_timesteps, episodes, reset_num_timesteps, tell_callback if callback else None)
        self.start_time, self._num_timesteps_at_start = time.time_ns(), self.num_timesteps
        self._total_timesteps = run.end if run.unit == STEPS else sys.maxsize
        self.ep_success_buffer = run.driver.successes = deque(
            self.ep_success_buffer or (), self.stats_window_size
        )
        if callback:
            hook = self._init_callback(callback)
            hook.on_training_start(
                {"self": self, "total_timesteps": self._total_timesteps, "tb_log_name": tb_log_name},
                globals(),
            )
            hook.on_rollout_start()
        title = type(self).__name__ if progress_bar else None
        if log_interval is None or not self._logger.output_formats:
            run.finish(title)
        elif log_interval == "auto":
            run.finish(title, self.dump_logs, run.unit, max(1, (run.end - run.position) // _DUMPS_PER_RUN))
        else:
            run.finish(title, self.dump_logs, EPISODES, whole_number("log_interval", log_interval, 1))
        self._warn_if_no_episode_ended()
        self._current_progress_remaining = 1 - self.rule.clock.progress()
        if hook:
            hook.on_rollout_end()
            hook.on_training_end()
        return self

    def dump_logs(self) -> None:
        """Report the recent episodes, the settings' present values and the speed to the logger."""
        rule, record = self.rule, self.logger.record
        seconds = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        if len(latest := self.statistics.latest(rule.clock, self.stats_window_size)):
            record("rollout/ep_rew_mean", float(latest[:, 0].mean()))
            record("rollout/ep_len_mean", float(latest[:, 1].mean()))
        if self.ep_success_buffer:
            record("rollout/success_rate", float(np.mean(self.ep_success_buffer)))
        if isinstance(rule.exploration, EpsilonGreedy) and not rule.exploration.needs_counts:
            record("rollout/exploration_rate", float(rule.exploration.epsilon.at(rule.clock, 1)))
        if not rule.learning_rate.needs_counts:
            record("train/learning_rate", float(rule.learning_rate.at(rule.clock, 1)))
        record("time/episodes", self.episodes, exclude="tensorboard")
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/time_elapsed", int(seconds), exclude="tensorboard")
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(step=self.num_timesteps)

    def _new_logger(self, tb_log_name: str, reset_num_timesteps: bool) -> Logger:
        if self.tensorboard_log is not None:
            return configure_logger(self.verbose, str(self.tensorboard_log), tb_log_name, reset_num_timesteps)
        # SB3's own way would leave a temporary folder behind.
        return Logger(None, [HumanOutputFormat(sys.stdout)] if self.verbose else [])

    def _setup_model(self) -> None:
        """Nothing to do: the Learner is built as soon as its world is known."""

"""Telling SB3's logger and a progress bar how training goes, without leaving the compiled path."""

from __future__ import annotations

import sys
import time
from collections import deque
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from stable_baselines3.common.logger import HumanOutputFormat, Logger
from stable_baselines3.common.utils import configure_logger

from rl_agents.agents.attached import Attached
from rl_agents.exploration import EpsilonGreedy
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.training.run import Run
from rl_agents.training.statistics import NEVER
from rl_envs.support.validation import whole_number

_DUMPS_PER_RUN = 50
_SECONDS_PER_REFRESH = 0.1


class Reporting(Attached):
    @property
    def ep_info_buffer(self) -> deque[dict[str, float]]:
        latest = self.learner.statistics.latest(self.learner.rule.clock, self._stats_window_size).tolist()
        return deque({"r": earned, "l": int(length)} for earned, length in latest)

    @ep_info_buffer.setter
    def ep_info_buffer(self, ignored: Any) -> None:
        """SB3's constructor sets this. The statistics is the one record."""

    def dump_logs(self) -> None:
        rule, record = self.learner.rule, self.logger.record
        seconds = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        if len(latest := self.learner.statistics.latest(rule.clock, self._stats_window_size)):
            record("rollout/ep_rew_mean", float(latest[:, 0].mean()))
            record("rollout/ep_len_mean", float(latest[:, 1].mean()))
        if self.ep_success_buffer:
            record("rollout/success_rate", float(np.mean(self.ep_success_buffer)))
        if isinstance(rule.exploration, EpsilonGreedy) and not rule.exploration.needs_counts:
            record("rollout/exploration_rate", float(rule.exploration.epsilon.at(rule.clock, 1)))
        if not rule.learning_rate.needs_counts:
            record("train/learning_rate", float(rule.learning_rate.at(rule.clock, 1)))
        record("time/episodes", self._episode_num, exclude="tensorboard")
        record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / seconds))
        record("time/time_elapsed", int(seconds), exclude="tensorboard")
        record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(step=self.num_timesteps)

    def _new_logger(self, tb_log_name: str, reset_num_timesteps: bool) -> Logger:
        if self.tensorboard_log is not None:
            return configure_logger(self.verbose, str(self.tensorboard_log), tb_log_name, reset_num_timesteps)
        # SB3's own way would leave a temporary folder behind.
        return Logger(None, [HumanOutputFormat(sys.stdout)] if self.verbose else [])

    def _finish(self, run: Run, log_interval: int | str | None, progress_bar: bool) -> None:
        """Take the run to its end, pausing wherever a report is due."""
        if not self._logger.output_formats:
            log_interval = None
        if log_interval is None and not progress_bar:
            return run.advance()
        first, counts = run.position, self.learner.rule.clock.counts
        if log_interval == "auto":
            unit, every = run.unit, max(1, (run.end - first) // _DUMPS_PER_RUN)
        else:
            unit, every = (
                EPISODES,
                whole_number("log_interval", NEVER if log_interval is None else log_interval, 1),
            )
        with Progress(console=Console(stderr=True), disable=not progress_bar) as bar:
            bar_task = bar.add_task(type(self).__name__, total=run.end - first)
            while not run.finished:
                left = every - int(counts[unit]) % every
                due = int(counts[unit]) + left
                run.advance(
                    left if unit == STEPS else None, left if unit == EPISODES else None, _SECONDS_PER_REFRESH
                )
                if counts[unit] >= due or (run.finished and log_interval == "auto"):
                    self.dump_logs()
                bar.update(bar_task, completed=run.position - first)

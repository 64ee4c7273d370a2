"""The Monitor that an agent puts around an env that has none."""

from __future__ import annotations

from collections import deque
from typing import Any

import gymnasium as gym
from stable_baselines3.common.monitor import Monitor

from rl_agents.component import Array

MOST_EPISODES = 1_000_000  # of compiled training that it is sure to keep, so that its memory is bounded


def _record(name: str) -> Any:
    """One of Monitor's lists, which is brought up to date whenever it is read."""

    def read(monitor: LazyMonitor) -> list[float]:
        if monitor.waiting:
            monitor.catch_up()
        return monitor.lists[name]

    return property(read, lambda monitor, values: monitor.lists.update({name: values}))


class LazyMonitor(Monitor):
    """Keeps a compiled loop's episodes as arrays until they are read. Listing them would halve its speed."""

    episode_returns = _record("episode_returns")
    episode_lengths = _record("episode_lengths")
    episode_times = _record("episode_times")

    def __init__(self, env: gym.Env) -> None:
        self.lists: dict[str, list[float]] = {}
        self.waiting: deque[tuple[Array, Array, float]] = deque()
        self._n_waiting = 0
        super().__init__(env)

    def add_later(self, returns: Array, lengths: Array, seconds: float) -> None:
        """Take episodes that had all ended by this time."""
        self.waiting.append((returns, lengths, seconds))
        self._n_waiting += len(returns)
        while self._n_waiting - len(self.waiting[0][0]) >= MOST_EPISODES:
            self._n_waiting -= len(self.waiting.popleft()[0])
            self.episode_returns, self.episode_lengths, self.episode_times = [], [], []

    def catch_up(self) -> None:
        lists = self.lists
        while self.waiting:
            returns, lengths, seconds = self.waiting.popleft()
            lists["episode_returns"] += returns.tolist()
            lists["episode_lengths"] += lengths.astype(int).tolist()
            lists["episode_times"] += [seconds] * len(returns)
        self._n_waiting = 0

"""Wrappers that only keep a record of episodes. A compiled loop goes round them, and then fills them in."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.tasks.envs import inner_envs
from rl_agents.training.engine import Engine
from rl_envs.building.stock_code import has_own_dynamics
from rl_envs.building.wrappers import INVISIBLE_WRAPPERS, full_name, layers

_MONITORS = ("stable_baselines3.common.monitor.Monitor", "rl_agents.agents.monitor.LazyMonitor")
_TICK = 1e-6  # a Monitor's file has times in microseconds, and SB3 sorts its rows by them


def acting_wrappers(env: gym.Env) -> list[gym.Wrapper]:
    """The wrappers that have to see every step, and so rule out a compiled loop."""
    acting, is_inside_a_limit = [], False
    for wrapper in layers(env):
        kind = type(wrapper)
        # Inside a time limit, a record would miss the episodes that the limit ends.
        is_filled_in = _is_a_record(wrapper) and not is_inside_a_limit
        stepped_as = next(base for base in kind.__mro__ if "step" in vars(base))  # our Monitor steps as SB3's
        if not (kind in INVISIBLE_WRAPPERS or is_filled_in) or has_own_dynamics(wrapper, stepped_as):
            acting.append(wrapper)
        is_inside_a_limit |= kind is gym.wrappers.TimeLimit
    return acting


class Watchers:
    """The Monitor and RecordEpisodeStatistics wrappers of an env, or of each env of a DummyVecEnv."""

    def __init__(self, engine: Engine, env: Any) -> None:
        self.engine = engine
        self.records = [
            (lane, record) for lane, each in enumerate(inner_envs(env)) for record in _records(each)
        ]
        self.outermost = dict(reversed(self.records))  # by lane: the one whose `info["episode"]` is seen

    def note_start(self) -> None:
        """Call this before a compiled stretch."""
        self._steps, self._episodes, self._began = self.engine.steps, self.engine.episodes, time.time()

    def fill_in(self) -> None:
        """Tell each wrapper of the episodes since `note_start`, as if it had seen their steps."""
        engine, statistics = self.engine, self.engine.statistics
        ended = statistics.ended_since(engine.rule.clock, self._episodes)
        for lane, record in self.records:
            returns, lengths, _ = (ended if engine.lanes == 1 else ended[ended[:, 2] == lane]).T
            earned, steps = float(statistics.running_return[lane]), int(statistics.running_length[lane])
            if _is_monitor(record):
                record.total_steps += (engine.steps - self._steps) // engine.lanes
                # Of the episode under way, a Monitor uses only the rewards' sum and their number.
                record.rewards = [earned] + [0.0] * (steps - 1) if steps else []
            else:
                record.episode_returns, record.episode_lengths = earned, steps
            if len(returns):
                (_add_to_monitor if _is_monitor(record) else _add_to_statistics)(
                    record, returns, lengths, self._began
                )
        now = time.time()
        makers = {
            lane: _info_maker(record, now, (now - self._began) / max(len(ended), 1))
            for lane, record in self.outermost.items()
        }
        latest = ended[-(engine.episode_infos.maxlen or 0) :].tolist()
        engine.episode_infos += [
            makers[lane](earned, int(length)) for earned, length, lane in latest if lane in makers
        ]


def _add_to_monitor(monitor: Any, returns: Array, lengths: Array, began: float) -> None:
    first, last = began - monitor.t_start, time.time() - monitor.t_start
    if hasattr(type(monitor), "add_later"):
        return monitor.add_later(returns, lengths, last)
    earned, steps, times = returns.tolist(), lengths.astype(int).tolist(), [last] * len(returns)
    if writer := monitor.results_writer:
        times = (
            (first + max((last - first) / len(earned), _TICK) * np.arange(1, len(earned) + 1))
            .round(6)
            .tolist()
        )
        rounded = {value: str(round(value, 6)) for value in set(earned)}
        writer.logger.writer.writerows(zip(map(rounded.get, earned), steps, times, strict=True))
        writer.file_handler.flush()
    monitor.episode_returns += earned
    monitor.episode_lengths += steps
    monitor.episode_times += times


def _add_to_statistics(wrapper: Any, returns: Array, lengths: Array, began: float) -> None:
    wrapper.return_queue += returns.tolist()
    wrapper.length_queue += lengths.astype(int).tolist()
    wrapper.time_queue += [(time.time() - began) / len(returns)] * len(returns)
    wrapper.episode_count += len(returns)
    wrapper.episode_start_time = time.perf_counter()


def _info_maker(record: Any, now: float, duration: float) -> Callable[[float, int], dict[str, Any]]:
    """From an episode's return and length to the `info["episode"]` that this wrapper would give."""
    if not _is_monitor(record):
        return lambda earned, length: {"r": earned, "l": length, "t": duration}
    seconds = round(now - record.t_start, 6)
    return lambda earned, length: {"r": round(earned, 6), "l": length, "t": seconds}


def _records(env: gym.Env) -> Iterator[Any]:
    return filter(_is_a_record, layers(env))


def _is_a_record(wrapper: Any) -> bool:
    if _is_monitor(wrapper):
        return not (wrapper.info_keywords or wrapper.reset_keywords)
    return type(wrapper) is gym.wrappers.RecordEpisodeStatistics and wrapper._stats_key == "episode"


def _is_monitor(wrapper: object) -> bool:
    """Known by its name, since importing SB3 would bring in torch."""
    return full_name(type(wrapper)) in _MONITORS

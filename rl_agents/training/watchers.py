"""Wrappers that only keep a record of episodes. A compiled loop goes round them, and then fills them in."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.tasks.envs import inner_envs
from rl_agents.training.engine import Engine
from rl_envs.building.inspection import layers
from rl_envs.support.tripwire import is_patched

_INVISIBLE = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_TICK = 1e-6  # a Monitor's file has times in microseconds, and SB3 sorts its rows by them


def acting_wrappers(env: gym.Env) -> list[gym.Wrapper]:
    """The wrappers that have to see every step, and so rule out a compiled loop."""
    acting, is_inside_a_limit = [], False
    for wrapper in layers(env):
        kind = type(wrapper)
        # Inside a time limit, a record would miss the episodes that the limit ends.
        is_filled_in = _is_a_record(wrapper) and not is_inside_a_limit
        if is_patched(wrapper) or not (kind in _INVISIBLE or is_filled_in):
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
        returns, lengths, lanes = statistics.ended_since(engine.rule.clock, self._episodes).T
        span = max(time.time() - self._began, _TICK * len(returns))
        ends = span * np.arange(1, len(returns) + 1) / max(len(returns), 1)  # evenly spread, in seconds
        for lane, record in self.records:
            own = slice(None) if engine.lanes == 1 else lanes == lane
            episodes = returns[own].tolist(), lengths[own].astype(int).tolist()
            running = float(statistics.running_return[lane]), int(statistics.running_length[lane])
            if _is_monitor(record):
                record.total_steps += (engine.steps - self._steps) // engine.lanes
                _fill_in_monitor(record, *episodes, ends[own] + (self._began - record.t_start), *running)
            else:
                _fill_in_statistics(record, *episodes, np.diff(ends[own], prepend=0), *running)
        window = slice(-(engine.episode_infos.maxlen or 0), None)
        for earned, length, lane, end in zip(
            *(a[window].tolist() for a in (returns, lengths, lanes, ends)), strict=True
        ):
            if _is_monitor(record := self.outermost.get(lane)):
                seconds = round(end + (self._began - record.t_start), 6)  # type: ignore[union-attr]
                engine.episode_infos.append({"r": round(earned, 6), "l": int(length), "t": seconds})
            elif record:
                engine.episode_infos.append({"r": earned, "l": int(length), "t": span / len(returns)})


def _fill_in_monitor(
    monitor: Any, returns: list[float], lengths: list[int], times: Array, earned: float, steps: int
) -> None:
    monitor.episode_returns += returns
    monitor.episode_lengths += lengths
    # Unless they go in a file, a stretch's episodes share the time of its end, which saves making floats.
    monitor.episode_times += times.tolist() if monitor.results_writer else times[-1:].tolist() * len(times)
    # Of the episode under way, a Monitor uses only the rewards' sum and their number.
    monitor.rewards = [earned] + [0.0] * (steps - 1) if steps else []
    if writer := monitor.results_writer:
        rounded = {value: str(round(value, 6)) for value in set(returns)}
        rows = zip(map(rounded.get, returns), lengths, times.round(6).tolist(), strict=True)
        writer.logger.writer.writerows(rows)
        writer.file_handler.flush()
    if len(monitor.episode_returns) > 2 * (most := vars(monitor).get("most_episodes", np.inf)):
        for record in (monitor.episode_returns, monitor.episode_lengths, monitor.episode_times):
            del record[:-most]


def _fill_in_statistics(
    wrapper: Any, returns: list[float], lengths: list[int], durations: Array, earned: float, steps: int
) -> None:
    wrapper.return_queue += returns
    wrapper.length_queue += lengths
    wrapper.time_queue += durations.tolist()
    wrapper.episode_count += len(returns)
    wrapper.episode_returns, wrapper.episode_lengths = earned, steps
    if returns:
        wrapper.episode_start_time = time.perf_counter()


def _records(env: gym.Env) -> Iterator[Any]:
    return filter(_is_a_record, layers(env))


def _is_a_record(wrapper: Any) -> bool:
    if _is_monitor(wrapper):
        return not (wrapper.info_keywords or wrapper.reset_keywords)
    return type(wrapper) is gym.wrappers.RecordEpisodeStatistics and wrapper._stats_key == "episode"


def _is_monitor(wrapper: object) -> bool:
    """Known by its name, since importing SB3 would bring in torch."""
    return (type(wrapper).__module__, type(wrapper).__name__) == (
        "stable_baselines3.common.monitor",
        "Monitor",
    )

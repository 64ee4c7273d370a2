"""The running totals of a run, in memory that does not grow with its length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import Step
from rl_agents.schedules import EPISODES, STEPS, Clock
from rl_envs.support.jit import Part

# A row of `curve`: totals since the run began. Returns and `episode_steps` are of finished episodes.
CURVE_COLUMNS = (
    *("steps", "episodes", "reward", "regret", "episode_returns", "episode_steps"),
    *("optimal_steps", "discounted_returns"),
)
_REGRET, _RETURNS, _LENGTHS, _ABANDONED, _OPTIMAL, _DISCOUNTED = range(6)
_NEGLIGIBLE_DISCOUNT = 1e-30  # going on down to the smallest floats would make each step far slower
_LEAST_RING_BITS = 8
NEVER = 2**62


@dataclass(init=False)
class Statistics(Part):
    totals: Array
    running_return: Array  # by lane
    running_length: Array
    running_discounted: Array  # [lane, 2]: the discounted return so far, and γᵗ
    gamma: float
    recent: Array  # a ring of (return, length, lane), whose newest entry is that of the last episode
    gap: Array  # [stage, row, action]: V*(s) − Q*(s, a). Empty if regret is not tracked
    horizon: int  # stage k holds with k + 1 of these steps left, and the last stage from there up
    unit: int  # STEPS or EPISODES: what `marks` count
    marks: Array
    marks_passed: Array
    curve: Array  # a row for each mark

    def __init__(self, lanes: int, window: int) -> None:
        self.totals, self.recent = np.zeros(6), np.zeros((1 << max(window.bit_length(), _LEAST_RING_BITS), 3))
        self._begin_episodes(lanes)
        self.track()

    def track(
        self,
        marks: Array | None = None,
        unit: int = STEPS,
        gap: Array | None = None,
        horizon: int = 0,
        gamma: float = 1.0,
    ) -> None:
        """From now on add up regret by `gap`, and note the totals as the clock reaches each of `marks`."""
        self.marks, self.unit = np.array([*([] if marks is None else marks.tolist()), NEVER], np.int64), unit
        self.marks_passed, self.curve = (
            np.zeros(1, np.int64),
            np.zeros((len(self.marks) - 1, len(CURVE_COLUMNS))),
        )
        gap = np.zeros((0, 0, 0)) if gap is None else np.require(gap, float, ["C", "W"])
        self.gap, self.horizon, self.gamma = gap if gap.ndim == 3 else gap[None], int(horizon), float(gamma)

    def record(self, clock: Clock, step: Step) -> None:
        lane = step.lane
        clock.counts[STEPS] += 1
        self.running_return[lane] += step.reward
        if len(self.gap) > 0:
            stage = 0
            if self.horizon > 0:
                stage = max(0, min(self.horizon - int(self.running_length[lane]), len(self.gap)) - 1)
            gap = self.gap[stage, step.state, step.action]
            self.totals[_REGRET] += gap
            self.totals[_OPTIMAL] += gap == 0
        self.running_length[lane] += 1
        if len(self.curve) > 0 and self.running_discounted[lane, 1] > _NEGLIGIBLE_DISCOUNT:
            self.running_discounted[lane, 0] += self.running_discounted[lane, 1] * step.reward
            self.running_discounted[lane, 1] *= self.gamma
        if step.terminated or step.truncated:
            slot = clock.counts[EPISODES] & (len(self.recent) - 1)
            self.recent[slot, 0], self.recent[slot, 1] = self.running_return[lane], self.running_length[lane]
            self.recent[slot, 2] = lane
            self.totals[_RETURNS] += self.running_return[lane]
            self.totals[_LENGTHS] += self.running_length[lane]
            self.totals[_DISCOUNTED] += self.running_discounted[lane, 0]
            self.running_return[lane], self.running_length[lane] = 0.0, 0.0
            self.running_discounted[lane, 0], self.running_discounted[lane, 1] = 0.0, 1.0
            clock.counts[EPISODES] += 1
        if len(self.curve) > 0 and clock.counts[self.unit] >= self.marks[self.marks_passed[0]]:
            self.mark(clock)

    def mark(self, clock: Clock) -> None:
        row, reward = self.marks_passed[0], self.totals[_RETURNS] + self.totals[_ABANDONED]
        for lane in range(len(self.running_return)):
            reward += self.running_return[lane]
        self.curve[row, 0], self.curve[row, 1], self.curve[row, 2] = (
            clock.counts[STEPS],
            clock.counts[EPISODES],
            reward,
        )
        self.curve[row, 3], self.curve[row, 4] = self.totals[_REGRET], self.totals[_RETURNS]
        self.curve[row, 5], self.curve[row, 6] = self.totals[_LENGTHS], self.totals[_OPTIMAL]
        self.curve[row, 7] = self.totals[_DISCOUNTED]
        self.marks_passed[0] += 1

    @property
    def regret(self) -> float:
        return float(self.totals[_REGRET])

    @property
    def returns(self) -> float:
        """Summed over finished episodes."""
        return float(self.totals[_RETURNS])

    def abandon(self, lanes: int) -> None:
        """Drop the episodes under way, and go on with this many envs."""
        self.totals[_ABANDONED] += self.running_return.sum()
        self._begin_episodes(lanes)

    def _begin_episodes(self, lanes: int) -> None:
        self.running_return, self.running_length = np.zeros(lanes), np.zeros(lanes)
        self.running_discounted = np.array([[0.0, 1.0]] * lanes)

    def latest(self, clock: Clock, count: int) -> Array:
        """(return, length) of up to `count` of the last episodes, oldest first."""
        rows = self.ended_since(clock, max(0, int(clock.counts[EPISODES]) - min(count, len(self.recent))))
        return rows[rows[:, 1] > 0, :2]

    def keep_more(self, clock: Clock, episodes: int) -> None:
        """Make the ring hold at least that many episodes. Compiled code then has to be bound again."""
        kept = np.arange(max(0, clock.counts[EPISODES] - len(self.recent)), clock.counts[EPISODES])
        ring = np.zeros((1 << (episodes - 1).bit_length(), 3))
        ring[kept % len(ring)] = self.recent[kept % len(self.recent)]
        self.recent = ring

    def ended_since(self, clock: Clock, episodes: int) -> Array:
        """(return, length, lane) of each episode since the clock showed `episodes`, oldest first."""
        first, count = episodes % len(self.recent), int(clock.counts[EPISODES]) - episodes
        rows = self.recent[first : first + count]
        return np.concatenate([rows, self.recent[: count - len(rows)]])  # round the end of the ring

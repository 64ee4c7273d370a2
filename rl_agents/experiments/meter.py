"""Measuring an agent from the env's side, which works whatever its training loop is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from rl_agents.component import Array
from rl_agents.experiments.design import Budget
from rl_agents.rules.base import Step
from rl_agents.schedules import EPISODES, STEPS, Clock
from rl_agents.training.statistics import Statistics


class Meter(gym.Wrapper):
    """Keeps a statistics of the steps taken through it, in the world's own units."""

    def __init__(self, env: gym.Env, budget: Budget, gap: Array | None) -> None:
        super().__init__(env)
        self.unit = STEPS if budget.unit == "steps" else EPISODES
        self.clock, self.statistics = Clock(), Statistics(1, 1)
        self.clock.fit({})
        self.statistics.track(budget.marks, self.unit, gap)
        self.before_step: Callable[[], None] = lambda: None
        self._has_gap = gap is not None
        self._observation: Any = None

    @property
    def position(self) -> int:
        return int(self.clock.counts[self.unit])

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.statistics.abandon(1)
        self._observation, info = self.env.reset(**options)
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self.before_step()
        state = chosen = 0
        if self._has_gap:
            state = int(self._observation - self.observation_space.start)  # type: ignore[attr-defined]
            chosen = int(action - self.action_space.start)  # type: ignore[attr-defined]
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        self.statistics.record(self.clock, Step(0, state, chosen, float(reward), 0, terminated, truncated))
        return self._observation, reward, terminated, truncated, info

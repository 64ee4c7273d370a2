"""Measuring a run from the env's side, which works whatever the agent's training loop is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from rl_agents.experiments.budget import Budget
from rl_agents.experiments.scoring import Scorer
from rl_agents.rules.base import Step
from rl_agents.schedules import EPISODES, STEPS, Clock
from rl_agents.training.statistics import Statistics
from rl_envs.building.checking import ModelCheck


class Recorder(gym.Wrapper):
    """Keeps the running totals of the steps taken through it, in the world's own units.

    Where the model has only been tested against the env, it goes on testing it with those steps.
    """

    def __init__(self, env: gym.Env, budget: Budget, scorer: Scorer) -> None:
        super().__init__(env)
        self.unit = STEPS if budget.unit == "steps" else EPISODES
        self.clock, self.statistics = Clock(), Statistics(1, 1)
        self.clock.fit({})
        self.before_step: Callable[[], None] = lambda: None
        self._translation, self._check, self._state = None, None, 0
        gaps, horizon = None, 0
        if objective := scorer.objective:
            if objective.gaps is not None:
                gaps, horizon = scorer.reader.gaps_by_state(objective.gaps), objective.horizon or 0
                self._translation = scorer.reader.translation
            if not objective.mdp.exact and objective.mdp.samples is None:
                self._check = ModelCheck(objective.mdp, env)
        self.statistics.track(budget.marks, self.unit, gaps, horizon, scorer.gamma)

    @property
    def position(self) -> int:
        """The steps or the episodes so far, whichever the run is counted in."""
        return int(self.clock.counts[self.unit])

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.statistics.abandon(1)
        observation, info = self.env.reset(**options)
        if self._check:
            self._check.start(observation)
        self._arrive(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self.before_step()
        chosen = self._translation.action_of(action) if self._translation else 0
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.statistics.record(
            self.clock, Step(0, self._state, chosen, float(reward), 0, terminated, truncated)
        )
        if self._check:
            self._check.step(action, observation, float(reward), terminated)
        if not terminated:
            self._arrive(observation)
        return observation, reward, terminated, truncated, info

    def finish(self) -> None:
        """Raise `NoModelError` if the steps seen are too unlikely under the model."""
        if self._check:
            self._check.finish()

    def _arrive(self, observation: Any) -> None:
        if self._translation:
            self._state = self._translation.state_in(self.env, observation)

"""Measuring a run from the env's side, which works whatever the agent's training loop is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.experiments.budget import Budget
from rl_agents.experiments.scoring import Scorer
from rl_agents.rules.base import Step
from rl_agents.schedules import EPISODES, STEPS, Clock
from rl_agents.training.statistics import Statistics
from rl_envs.building.checking import ModelCheck
from rl_envs.support.labels import as_key

WRAP_THE_WORLD = "Wrap the world where it is given to compare, so that the policy can be scored."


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
        self._latest: tuple[Any, Any, Any] = None, None, None  # the action, observation and reward
        self.rewards_are_changed = False  # by a wrapper round this one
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
        self._latest = action, observation, reward
        self.statistics.record(
            self.clock, Step(0, self._state, chosen, float(reward), 0, terminated, truncated)
        )
        if self._check:
            self._check.step(action, observation, float(reward), terminated)
        if not terminated:
            self._arrive(observation)
        return observation, reward, terminated, truncated, info

    def check_wrappers(self, outermost: gym.Env) -> None:
        """From now on, refuse wrappers round this one that change anything but rewards and endings.

        The policy is scored without them, so it has to see and do the same in the world itself.
        """
        if outermost.unwrapped is not self.unwrapped:
            raise ValueError("The agent has another env than the one that the function was given.")
        step, counts = outermost.step, self.clock.counts
        shows_the_same = outermost.observation_space == self.observation_space  # SB3 sees tuples as arrays

        def checked_step(action: Any) -> Any:
            before, result = counts[STEPS], step(action)
            taken, shown, paid = self._latest
            self.rewards_are_changed |= result[1] != paid
            if counts[STEPS] != before + 1 or not np.array_equal(action, taken):
                raise ValueError(f"The agent's own wrapper changes its actions. {WRAP_THE_WORLD}")
            if shows_the_same and result[0] is not shown and as_key(result[0]) != as_key(shown):
                raise ValueError(f"The agent's own wrapper changes its observations. {WRAP_THE_WORLD}")
            return result

        outermost.step = checked_step  # type: ignore[method-assign]

    def finish(self) -> None:
        """Raise `NoModelError` if the steps seen are too unlikely under the model."""
        if self._check:
            self._check.finish()

    def _arrive(self, observation: Any) -> None:
        if self._translation:
            self._state = self._translation.state_in(self.env, observation)

"""The base of every agent: SB3's `learn` and `predict` on top of a rule."""

from __future__ import annotations

import operator
import os
import sys
import time
import warnings
from collections.abc import Iterable
from typing import Any, Self

from stable_baselines3.common.callbacks import BaseCallback

from rl_agents.agents.reporting import Reporting
from rl_agents.agents.saving import Saving
from rl_agents.component import Array
from rl_agents.episodes import Episodes, read_episodes
from rl_agents.rules.base import UNDECIDED
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.training.drivers import Listener
from rl_agents.training.logged import Replay, task_of_log
from rl_agents.training.run import Run
from rl_agents.values.linear import Linear
from rl_envs.building.inspection import why_no_model
from rl_envs.drawing import Overlay, png
from rl_envs.support.validation import number, whole_number


class Agent(Reporting, Saving):
    """A subclass names its `rule`. The rule's options become its keywords."""

    def learn(
        self,
        total_timesteps: int | None = None,
        callback: Any = None,
        log_interval: int | str | None = "auto",
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
        *,
        episodes: int | None = None,
    ) -> Self:
        """Train for a number of steps or of episodes.

        The logger hears of progress every `log_interval` episodes.
        By default that is 50 times a run, and for None it is never.
        """
        tb_log_name = tb_log_name or type(self).__name__
        if not self._custom_logger:
            self._logger = self._new_logger(tb_log_name, reset_num_timesteps)
        hook: BaseCallback | None = None

        def tell_callback(step_locals: dict[str, Any]) -> bool:
            assert hook is not None
            self._current_progress_remaining = 1 - self.learner.rule.clock.progress()
            hook.update_locals(step_locals)
            strategy = list(vars(self.learner.rule.exploration).values())
            goes_on = hook.on_step()
            if any(map(operator.is_not, strategy, vars(self.learner.rule.exploration).values())):
                self.learner.refresh()  # compiled code has its own copy of ε and the like
            return goes_on

        run = self.start(total_timesteps, episodes, reset_num_timesteps, tell_callback if callback else None)
        if callback:
            hook = self._init_callback(callback)
            hook.on_training_start(
                {"self": self, "total_timesteps": self._total_timesteps, "tb_log_name": tb_log_name},
                globals(),
            )
            hook.on_rollout_start()
        self._finish(run, log_interval, progress_bar)
        if self.learner.rule.waits_for_the_end and self.num_timesteps and not self.learner.episodes:
            warnings.warn(
                f"{type(self).__name__} learns from whole episodes, and none has ended in "
                f"{self.num_timesteps:,} steps. Train for longer, or give the env a shorter time limit.",
                RuntimeWarning,
                stacklevel=2,
            )
        self._current_progress_remaining = 1 - self.learner.rule.clock.progress()
        if hook:
            hook.on_rollout_end()
            hook.on_training_end()
        return self

    def start(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        reset_num_timesteps: bool = True,
        listener: Listener | None = None,
    ) -> Run:
        """Begin what `learn` does, as a `Run` that the caller advances a stretch at a time."""
        if (steps is None) == (episodes is None):
            raise ValueError("Give either a number of steps or episodes=, and not both.")
        unit, length = (
            (STEPS, whole_number("The number of steps", steps))
            if episodes is None
            else (EPISODES, whole_number("episodes", episodes))
        )
        if self._given_env is None:
            raise ValueError(
                "learn() needs an env. Pass one when the agent is made or loaded, or call set_env()."
            )
        learner = self.learner
        self._tune(learner.rule)
        driver = self._driver(listener)
        if unit == EPISODES and self._never_ends():
            raise ValueError(
                "No episode of this world can end. Train for steps, or give the env a time limit."
            )
        if reset_num_timesteps or not driver.can_resume():
            driver.restart(self._env_seed)
            self._env_seed = None
        if reset_num_timesteps:
            learner.restart_clock()
        run = Run(driver, unit, int(learner.rule.clock.counts[unit]) + length)
        self.start_time, self._num_timesteps_at_start = time.time_ns(), learner.steps
        self._total_timesteps = run.end if unit == STEPS else sys.maxsize
        return run

    def learn_from(self, episodes: Episodes | Iterable[Any] | os.PathLike[str], passes: int = 1) -> Self:
        """Learn from logged episodes, in order, `passes` times over. With no env, the log is the world."""
        if isinstance(episodes, str | os.PathLike):
            episodes = read_episodes(episodes)
        log = episodes if isinstance(episodes, Episodes) else Episodes.from_steps(episodes)
        passes = whole_number("passes", passes, 1)
        if self._learner is None:
            self.set_task(task_of_log(log))
        replay = Replay(self.learner, log, self._known_mdp())
        self._check_log(replay)
        replay.learn(passes)
        return self

    def observe(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        *,
        next_action: Any = None,
        action_mask: Any = None,
        next_action_mask: Any = None,
    ) -> Self:
        """Learn from one step that was taken elsewhere. States and actions may be given by name."""
        learner, task = self.learner, self.task
        here = task.observation_named(observation)
        there = here if next_observation is None else task.observation_named(next_observation)
        taken = task.action_named(here, action)
        if mdp := self._kept_mdp:
            state, next_state = learner.states.find(here), learner.states.find(there)
            taken = int(mdp.acts_as[state, taken])
            terminated = terminated or mdp.terminal[next_state]
            action_mask = mdp.mask[state] if action_mask is None else action_mask
            next_action_mask = mdp.mask[next_state] if next_action_mask is None else next_action_mask
        following = UNDECIDED if next_action is None else task.action_named(there, next_action)
        ended = bool(terminated or next_observation is None), bool(truncated)
        reward = number("reward", int(reward) if isinstance(reward, bool) else reward)
        learner.observe(here, taken, reward, there, ended, following, (action_mask, next_action_mask))
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """As in SB3. `action_masks` replaces the masks that the agent remembers."""
        return self.policy.predict(observation, state, episode_start, deterministic, action_masks)

    def action_probabilities(self, observation: Any, action_masks: Any = None) -> Array:
        """The chance that training would now take each action, in a state given by observation or name."""
        return self.policy.probabilities(self.task.observation_named(observation), action_masks)

    @property
    def weights(self) -> dict[str, float]:
        """A linear agent's weights, by feature name. Assign a dict to set some of them."""
        tables = [function.by_name(self.task.all_action_names) for function in self._linear_functions()]
        return {name: sum(table[name] for table in tables) / len(tables) for name in tables[0]}

    @weights.setter
    def weights(self, weights: dict[str, float]) -> None:
        kind = type(self._linear_functions()[0])
        for _, function in self.learner.rule.children():
            if type(function) is kind:  # working copies too, but not a critic
                function.assign(weights, self.task.all_action_names)
        self.learner.refresh()

    def _repr_png_(self) -> bytes | None:
        """Values and greedy actions, drawn inline in a notebook. None where the world has no such picture."""
        env = self._given_env
        if why_no_model(env) is not None:
            return None
        title = f"{type(self).__name__} after {self.num_timesteps:,} steps"
        return png(env, Overlay(self.policy.state_values(), policy=self.policy.greedy_actions(), title=title))

    def _check_log(self, replay: Replay) -> None:
        """Refuse a log that this method would draw a wrong answer from."""

    def _linear_functions(self) -> list[Linear]:
        functions = [function for function in self.learner.rule.learned() if isinstance(function, Linear)]
        if not functions:
            raise AttributeError(
                'Only an agent with "LinearPolicy" has weights. Use rl_agents.q_values(agent).'
            )
        return functions

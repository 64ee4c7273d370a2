"""Calling an SB3 callback as DQN does, and knowing when one of SB3's own is only counting."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common import callbacks as sb3

from rl_agents.agents.evaluating import QuickEvaluation
from rl_agents.tasks.spaces import as_batch
from rl_agents.training.drivers import Listener
from rl_agents.training.statistics import NEVER

if TYPE_CHECKING:
    from rl_agents.agents.base import Agent

_STEPS_PER_ROLLOUT = 4  # DQN's default. Our rules learn at every step, so a rollout is only a hook
_COUNTING = (
    *(sb3.CallbackList, sb3.EvalCallback, sb3.CheckpointCallback, sb3.ProgressBarCallback),
    *(sb3.EveryNTimesteps, sb3.LogEveryNTimesteps, sb3.StopTrainingOnMaxEpisodes),
)
_HOOKS = frozenset(name for name in dir(sb3.BaseCallback) if name.startswith(("on_", "_on_", "update_")))
_DONE, _NOT_DONE = np.array([True]), np.array([False])


class CallbackListener(Listener):
    """Gives a callback the hooks and the `locals` that it would get from DQN."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._steps_in_rollout = 0
        self._rollout_has_ended = False  # since the last report

    def begin(self, callback: sb3.BaseCallback, training_locals: dict[str, Any]) -> None:
        """Call this once the env has been reset."""
        self.callback, self.parts = callback, _parts_of(callback)
        self.only_counts = all(
            type(part) in _COUNTING and _HOOKS.isdisjoint(vars(part)) for part in self.parts
        )
        self._is_plain = isinstance(self.agent.observation_space, spaces.Discrete | spaces.Box)
        self._evaluations = [
            QuickEvaluation(self.agent, part)
            for part in (self.parts if self.only_counts else ())
            if isinstance(part, sb3.EvalCallback) and QuickEvaluation.suits(self.agent, part)
        ]
        self._note_last_obs()
        callback.on_training_start(training_locals, globals())

    def end(self, was_stopped: bool) -> None:
        """As with DQN, a rollout that the callback has stopped has no end."""
        if not was_stopped:
            self.end_rollout()
        self.callback.on_training_end()

    def after_step(self, action: int, result: tuple[Any, ...], observation: Any) -> bool:
        """Shows the step as a VecEnv of one would."""
        last, reward, terminated, truncated, info = result
        info, dones = {**info, "TimeLimit.truncated": truncated and not terminated}, _NOT_DONE
        if terminated or truncated:
            info["terminal_observation"], dones = last, _DONE
        space = self.agent.observation_space
        new_obs = np.array((observation,)) if self._is_plain else as_batch(space, [observation])
        rewards = np.array((reward,), np.float32)
        return self.after_vec_step(np.array((action,)), (new_obs, rewards, dones.copy(), [info]))

    def after_vec_step(self, actions: Any, result: tuple[Any, ...]) -> bool:
        callback = self.callback
        new_obs, rewards, dones, infos = result
        if self._steps_in_rollout == 0:
            callback.on_rollout_start()
        self._steps_in_rollout += 1
        callback.update_locals(
            {
                "actions": actions,
                "buffer_actions": actions,
                "new_obs": new_obs,
                "rewards": rewards,
                "dones": dones,
                "infos": infos,
            }
        )
        goes_on = self._on_step_evaluating_quickly() if self._evaluations else callback.on_step()
        if self._steps_in_rollout == _STEPS_PER_ROLLOUT and goes_on:
            self.end_rollout()
        self.agent._last_obs = new_obs
        return goes_on

    def end_rollout(self) -> None:
        """End the rollout under way, if there is one."""
        if self._steps_in_rollout:
            self._steps_in_rollout, self._rollout_has_ended = 0, True
            self.callback.on_rollout_end()

    def report(self) -> None:
        """Dump the logs. Whatever the callback records at the end of a rollout is in every report."""
        if not self._rollout_has_ended:
            self.end_rollout()
        self._rollout_has_ended = False
        self.agent.dump_logs()

    def quiet_for(self) -> tuple[int, int] | None:
        if not self.only_counts:
            return None
        calls, episodes = NEVER, NEVER
        for part in self.parts:
            if every := getattr(part, "eval_freq", 0) or getattr(part, "save_freq", 0):
                calls = min(calls, _calls_before_multiple(part.n_calls, every))
            elif isinstance(part, sb3.EveryNTimesteps):
                steps_left = part.last_time_trigger + part.n_steps - self.agent.num_timesteps
                calls = min(calls, max(0, int(-(-steps_left // self.agent.n_envs)) - 1))
            elif isinstance(part, sb3.StopTrainingOnMaxEpisodes):
                episodes = min(episodes, part._total_max_episodes - part.n_episodes - 1)
        return calls, int(episodes)

    def skip(self, calls: int, episodes: int) -> None:
        for part in self.parts:
            part.n_calls += calls
            part.num_timesteps = self.agent.num_timesteps
            if isinstance(part, sb3.StopTrainingOnMaxEpisodes):
                part.n_episodes += episodes
            elif isinstance(part, sb3.ProgressBarCallback):
                part.pbar.update(calls * self.agent.n_envs)
        self._note_last_obs()

    def _on_step_evaluating_quickly(self) -> bool:
        due = [
            quick
            for quick in self._evaluations
            if quick.callback.eval_env is quick.venv
            and quick.callback.eval_freq > 0
            and (quick.callback.n_calls + 1) % quick.callback.eval_freq == 0
            and QuickEvaluation.suits(self.agent, quick.callback)
        ]
        for quick in due:
            quick.callback.eval_env = quick
        try:
            return self.callback.on_step()
        finally:
            for quick in due:
                if quick.callback.eval_env is quick:
                    quick.callback.eval_env = quick.venv

    def _note_last_obs(self) -> None:
        engine = self.agent.engine
        observations = [engine.states.observation(row) for row in engine.rows or ()]
        self.agent._last_obs = as_batch(engine.task.observation_space, observations)


def _calls_before_multiple(calls: int, every: float) -> int:
    if every < 0:
        return NEVER
    return int(every - calls % every - 1) if every % 1 == 0 else 0


def _parts_of(callback: sb3.BaseCallback) -> list[sb3.BaseCallback]:
    """The callbacks that are called at every step: this one and, if it is a list, those in it."""
    inside = callback.callbacks if isinstance(callback, sb3.CallbackList) else []
    return [callback, *(part for each in inside for part in _parts_of(each))]

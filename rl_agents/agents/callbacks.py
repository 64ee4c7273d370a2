"""Calling an SB3 callback as DQN does, and knowing when one of SB3's own is only counting."""

from __future__ import annotations

from collections import UserDict
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common import callbacks as sb3

from rl_agents.agents.evaluating import QuickEvaluation
from rl_agents.tasks.keys import Keyed
from rl_agents.tasks.spaces import as_batch
from rl_agents.training.drivers import Listener
from rl_agents.training.run import Run
from rl_agents.training.statistics import NEVER

if TYPE_CHECKING:
    from rl_agents.agents.base import Agent

_STEPS_PER_ROLLOUT = 4  # DQN's default. Our rules learn at every step, so a rollout is only a hook
_COUNTING = (
    *(sb3.CallbackList, sb3.EvalCallback, sb3.CheckpointCallback, sb3.ProgressBarCallback),
    *(sb3.EveryNTimesteps, sb3.LogEveryNTimesteps, sb3.StopTrainingOnMaxEpisodes),
)
_HOOKS = frozenset(name for name in dir(sb3.BaseCallback) if name.startswith(("on_", "_on_", "update_")))


class StepLocals(UserDict[str, Any]):
    """A callback's `locals`. One env's step is shown as a VecEnv's, but only if the callback looks."""

    def __init__(self, space: spaces.Space, training_locals: dict[str, Any]) -> None:
        self.space, self._data = space, training_locals
        self.step: tuple[int, tuple[Any, ...], Any] | None = (
            None  # as `after_step` gets it, until it is shown
        )

    @property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        if self.step is not None:
            (action, (last, reward, terminated, truncated, info), observation), self.step = self.step, None
            info = {**info, "TimeLimit.truncated": truncated and not terminated}
            if done := bool(terminated or truncated):
                info["terminal_observation"] = last
            rewards, new_obs = np.array([reward], np.float32), as_batch(self.space, [observation])
            self.show(np.array([action]), new_obs, rewards, np.array([done]), [info])
        return self._data

    def show(self, actions: Any, new_obs: Any, rewards: Any, dones: Any, infos: Any) -> None:
        self._data.update(
            actions=actions,
            buffer_actions=actions,
            new_obs=new_obs,
            rewards=rewards,
            dones=dones,
            infos=infos,
        )

    def __getitem__(self, name: str) -> Any:
        return self.data[name]

    def __or__(self, other: Any) -> dict[str, Any]:  # type: ignore[override]
        return self.data | other

    def copy(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(self.data)

    __copy__ = copy  # type: ignore[assignment]


class CallbackListener(Listener):
    """Gives a callback the hooks and the `locals` that it would get from DQN."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._steps_in_rollout = 0
        self._rollout_has_ended = False  # since the last report

    def begin(self, callback: sb3.BaseCallback, run: Run, training_locals: dict[str, Any]) -> None:
        """Call this once the env has been reset."""
        self.callback, self.parts, self.run = callback, _parts_of(callback), run
        self.only_counts = all(
            type(part) in _COUNTING and _HOOKS.isdisjoint(vars(part)) for part in self.parts
        )
        self._locals: Any = StepLocals(self.agent.observation_space, training_locals)
        self._evaluations = [
            QuickEvaluation(self.agent, part)
            for part in (self.parts if self.only_counts else ())
            if isinstance(part, sb3.EvalCallback) and QuickEvaluation.suits(self.agent, part)
        ]
        self._note_last_obs()
        callback.on_training_start(self._locals, globals())  # type: ignore[arg-type]
        self._passes_locals_on = not all(_only_shares(part, self._locals) for part in self.parts)
        self._rollout_length = _STEPS_PER_ROLLOUT if any(map(_hears_of_rollouts, self.parts)) else NEVER
        self._start_rollout()

    def end(self, was_stopped: bool) -> None:
        """As with DQN, a rollout that the callback has stopped has no end."""
        if self._steps_in_rollout and not was_stopped:
            self._end_rollout()
        self.callback.on_training_end()

    def after_step(self, action: int, result: tuple[Any, ...], observation: Any) -> bool:
        self._locals.step = action, result, observation
        goes_on = self._call_on_step()
        self._observation = observation
        return goes_on

    def after_vec_step(self, actions: Any, result: tuple[Any, ...]) -> bool:
        self._locals.show(actions, *result)
        goes_on = self._call_on_step()
        self._observations = result[0]
        return goes_on

    @property
    def last_observations(self) -> Any:
        """What the latest actions were chosen from, as a batch."""
        if self._observation is None:
            return self._observations
        return as_batch(self.agent.observation_space, [self._observation])

    def report(self) -> None:
        """Dump the logs. Whatever the callback records at the end of a rollout is in every report."""
        if self._steps_in_rollout and not self._rollout_has_ended:
            self._end_rollout()
            self._start_rollout()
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

    def _call_on_step(self) -> bool:
        callback = self.callback
        self._steps_in_rollout += 1
        if self._passes_locals_on:
            callback.update_locals(self._locals.data)
        goes_on = self._on_step_evaluating_quickly() if self._evaluations else callback.on_step()
        if self._steps_in_rollout == self._rollout_length and goes_on:
            self._end_rollout()
            self._start_rollout()
        return goes_on

    def _start_rollout(self) -> None:
        if not self.run.finished:
            self.callback.on_rollout_start()

    def _end_rollout(self) -> None:
        self._steps_in_rollout, self._rollout_has_ended = 0, True
        self.callback.on_rollout_end()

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
        if isinstance(engine.states, Keyed):  # which keeps no observations
            self._observation = self._observations = None
            return
        observations = [engine.states.observation(row) for row in engine.rows or ()]
        self._observation, self._observations = None, as_batch(engine.task.observation_space, observations)


def _calls_before_multiple(calls: int, every: float) -> int:
    if every < 0:
        return NEVER
    return int(every - calls % every - 1) if every % 1 == 0 else 0


def _only_shares(callback: sb3.BaseCallback, shared: StepLocals) -> bool:
    """Whether a callback has the shared `locals`, and would do nothing with an update but store it there."""
    methods = callback.update_locals, callback.update_child_locals
    has_child = isinstance(callback, sb3.EventCallback) and callback.callback is not None
    return (
        callback.locals is shared
        and not has_child
        and all(each.__module__ == sb3.__name__ for each in methods)
    )


def _hears_of_rollouts(callback: sb3.BaseCallback) -> bool:
    """SB3's own callbacks do nothing at either end of a rollout, and calling them is not free."""
    hooks = [getattr(callback, name) for name in _HOOKS if "rollout" in name]
    return any(getattr(hook, "__module__", None) != sb3.__name__ for hook in hooks)


def _parts_of(callback: sb3.BaseCallback) -> list[sb3.BaseCallback]:
    """The callbacks that are called at every step: this one and, if it is a list, those in it."""
    inside = callback.callbacks if isinstance(callback, sb3.CallbackList) else []
    return [callback, *(part for each in inside for part in _parts_of(each))]

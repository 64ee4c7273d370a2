"""Taking live steps by calling an env's `step` from Python, and the base of the loops that avoid that."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.tasks.envs import is_dummy_vec_env, is_vec_env
from rl_agents.tasks.spaces import unbatch
from rl_agents.training.engine import Engine
from rl_envs.building.inspection import mask_reader
from rl_envs.building.interface import checked_reset
from rl_envs.support.tripwire import Tripwire

MaskReader = Callable[[dict[str, Any]], Any]


class Listener:
    """Hears of each step as soon as it has been learned from. Returning False stops the run."""

    def after_step(self, action: int, result: tuple[Any, ...], observation: Any) -> bool:
        """For one env. `result` is what its `step` returned, and `observation` is the one to act on next."""
        return True

    def after_vec_step(self, actions: Any, result: tuple[Any, ...]) -> bool:
        """For a VecEnv. `result` is what its `step` returned."""
        return True

    def quiet_for(self) -> tuple[int, int] | None:
        """The calls and the episodes through which it will only count. None if it has to see every step."""
        return None

    def skip(self, calls: int, episodes: int) -> None:
        """Count these calls, which were quiet and so were never made."""


class Driver:
    """A way of taking steps in an env."""

    compiled = False  # whether the whole loop is machine code

    def __init__(self, engine: Engine, env: Any) -> None:
        self.engine, self.env = engine, env

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        """Take up to `steps` steps, and stop early once the clock shows `last_episode` episodes.

        `seconds` is how long the rest of the whole run would take if it were interpreted.
        """
        raise NotImplementedError


class Shortcut(Driver):
    """A loop that never calls the env, yet learns just what stepping would, and ends in the same place.

    It is made after the env has been reset, and made again whenever the agent or the env may have changed.
    """

    @classmethod
    def suits(cls, engine: Engine, env: Any) -> bool:
        """Whether this loop is certain to equal stepping this env."""
        raise NotImplementedError


class Stepping(Driver):
    """Steps one Gymnasium env."""

    def __init__(self, engine: Engine, env: gym.Env, listener: Listener | None = None) -> None:
        super().__init__(engine, env)
        self.listener, self.stopped = listener, False
        self.first_action = int(engine.task.action_space.start)
        self.mask_readers = self._mask_readers()  # by lane: from its info to its legal actions, or None

    def restart(self, seed: int | None) -> None:
        """Begin a new episode in every lane."""
        self.reset(seed)

    def reset(self, seed: int | None) -> Any:
        """Begin the next episode, and return its first observation."""
        self.engine.rows = None  # should the env fail or be interrupted, the next run resets it
        observation, info = checked_reset(self.env, seed)
        self.engine.rows = [self.engine.enter(0, observation, self.mask_readers[0](info))]
        return observation

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine, step, listener, first = self.engine, self.env.step, self.listener, self.first_action
        engine.bind(steps, seconds)
        # To use the env, a listener has to reset it. This is far cheaper than a bookmark at every step.
        bookmark, reset_wire = engine.bookmark, Tripwire(self.env.unwrapped, "reset")
        if listener:
            reset_wire.set()
        try:
            for _ in range(steps):
                action = int(engine.act(0, engine.rows[0])) + first  # type: ignore[index]
                observation, _, terminated, truncated, _ = result = step(action)
                self.finish_step(0, action - first, result)
                if done := terminated or truncated:
                    observation = self.reset(None)
                if listener:
                    if done:
                        reset_wire.set()
                    self.stopped = not listener.after_step(action, result, observation)
                    engine.follow_settings()
                    if reset_wire.was_tripped or engine.bookmark is not bookmark:
                        engine.rows = (
                            None  # it has used the env or taught other steps, so the episode is over
                        )
                    if self.stopped or engine.rows is None:
                        break
                if done and engine.episodes >= last_episode:
                    break
        finally:
            reset_wire.lift()

    def finish_step(self, lane: int, action: int, result: tuple[Any, ...]) -> None:
        """Learn from a step that one lane has taken. `result` is what a Gymnasium env's `step` returns."""
        observation, reward, terminated, truncated, info = result
        engine = self.engine
        rows: Any = engine.rows
        if not math.isfinite(reward):
            raise ValueError(f"The env gave a reward of {reward}. Rewards must be finite numbers.")
        row = engine.enter(lane, observation, None if terminated else self.mask_readers[lane](info))
        engine.learn_step(lane, rows[lane], action, float(reward), row, bool(terminated), bool(truncated))
        rows[lane] = row
        if engine.lends_rows:
            engine.leave(lane, terminated or truncated)
        if terminated or truncated:
            if "episode" in info:
                engine.episode_infos.append(info["episode"])
            if info.get("is_success") is not None:
                engine.successes.append(info["is_success"])

    def _mask_readers(self) -> list[MaskReader]:
        return [mask_reader(self.env)]


class SingleStepping(Stepping):
    """Steps the one env of a DummyVecEnv directly, which is several times faster than going through that."""

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        super().__init__(engine, env.envs[0], listener)
        self.restart = VecStepping(engine, env).restart  # type: ignore[method-assign]

    def finish_step(self, lane: int, action: int, result: tuple[Any, ...]) -> None:
        """A VecEnv shows rewards in single precision."""
        observation, reward, terminated, truncated, info = result
        Stepping.finish_step(
            self, lane, action, (observation, np.float32(float(reward)), terminated, truncated, info)
        )


class VecStepping(Stepping):
    """Steps an SB3 VecEnv, which resets its envs within the step that ends an episode."""

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        super().__init__(engine, env, listener)
        self.has_masks = env.has_attr("action_masks")

    def restart(self, seed: int | None) -> None:
        self.engine.rows = None
        if seed is not None:
            self.env.seed(seed)
        observations = unbatch(self.env.observation_space, self.env.reset())
        self.engine.rows = [self._begin(lane, observation) for lane, observation in enumerate(observations)]

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        """When a VecEnv returns an episode's last step, `action_masks()` is already about the next one.

        So for as long as this takes, each env that is in reach puts that last mask in its `info`.
        """
        inner = self.env.unwrapped
        if not (self.has_masks and hasattr(inner, "envs")) or "action_mask" in inner.reset_infos[0]:
            return self._run(steps, last_episode, seconds)
        envs, inner.envs = inner.envs, [_ShowingLastMask(env) for env in inner.envs]
        try:
            self._run(steps, last_episode, seconds)
        finally:
            inner.envs = envs

    def _run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine = self.engine
        engine.bind(steps + engine.lanes, seconds)
        bookmark: Any = engine.bookmark
        for _ in range(0, steps, engine.lanes):
            assert engine.rows is not None
            chosen = [int(engine.act(lane, row)) for lane, row in enumerate(engine.rows)]
            actions = np.array(chosen) + self.first_action
            observations, rewards, dones, infos = result = self.env.step(actions)
            for lane, observation in enumerate(unbatch(self.env.observation_space, observations)):
                action, reward, info = chosen[lane], rewards[lane], infos[lane]
                if dones[lane]:
                    truncated = bool(info.get("TimeLimit.truncated"))
                    last = info["terminal_observation"]
                    if truncated and self.has_masks and "action_mask" not in info:
                        self._check_last_mask_is_known()
                        info = {**info, "action_mask": None}
                    self.finish_step(lane, action, (last, reward, not truncated, truncated, info))
                    engine.rows[lane] = self._begin(lane, observation)
                else:
                    self.finish_step(lane, action, (observation, reward, False, False, info))
            if self.listener:
                bookmark.place()
                self.stopped = not self.listener.after_vec_step(actions, result)
                engine.follow_settings()
                if not bookmark.remove() or engine.bookmark is not bookmark:
                    engine.rows = None
                if self.stopped or engine.rows is None:
                    break
            if engine.episodes >= last_episode:
                break

    def _mask_readers(self) -> list[MaskReader]:
        return [partial(self._mask, lane) for lane in range(self.env.num_envs)]

    def _mask(self, lane: int, info: dict[str, Any]) -> Any:
        if "action_mask" in info or not self.has_masks:
            return info.get("action_mask")
        return self.env.env_method("action_masks", indices=lane)[0]

    def _check_last_mask_is_known(self) -> None:
        """A listed state keeps the mask that it last showed. One that is only passed through has none."""
        if self.engine.lends_rows:
            raise ValueError(
                "A time limit ended an episode in another process, which reset the env before its last "
                'action_masks() could be read. Return the mask from step as info["action_mask"] too, '
                "or use DummyVecEnv."
            )

    def _begin(self, lane: int, observation: Any) -> int:
        return self.engine.enter(lane, observation, self._mask(lane, self.env.unwrapped.reset_infos[lane]))


class _ShowingLastMask(gym.Wrapper):
    def step(self, action: Any) -> Any:
        *result, truncated, info = self.env.step(action)
        if truncated and not result[2] and "action_mask" not in info:
            info = {**info, "action_mask": self.env.get_wrapper_attr("action_masks")()}
        return *result, truncated, info


def stepping_for(engine: Engine, env: Any, listener: Listener | None) -> Stepping:
    """The driver that steps this env or VecEnv."""
    if not is_vec_env(env):
        return Stepping(engine, env, listener)
    # A DummyVecEnv converts observations to the space's type, which leaves a state's number as it is.
    is_single = (
        is_dummy_vec_env(env) and env.num_envs == 1 and isinstance(env.observation_space, gym.spaces.Discrete)
    )
    return (SingleStepping if is_single else VecStepping)(engine, env, listener)

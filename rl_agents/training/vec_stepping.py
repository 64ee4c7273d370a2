"""Taking live steps in an SB3 VecEnv."""

from __future__ import annotations

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.tasks.envs import envs_in_process, is_dummy_vec_env, is_vec_env
from rl_agents.tasks.spaces import is_finite, unbatch
from rl_agents.training.drivers import Listener, MaskReader, Stepping
from rl_agents.training.engine import Engine
from rl_envs.building.wrappers import is_our_mask, mask_reader


class VecStepping(Stepping):
    """Steps an SB3 VecEnv, which resets its envs within the step that ends an episode."""

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        super().__init__(engine, env, listener)
        self.has_masks = env.has_attr("action_masks")
        # Where the info has a mask too, a user's `action_masks` may rule out more.
        envs = envs_in_process(env)
        self.asks_too = self.has_masks and not (
            envs and all(is_our_mask(each.get_wrapper_attr("action_masks")) for each in envs)
        )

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
        is_in_the_info = "action_mask" in inner.reset_infos[0] and not self.asks_too
        if is_in_the_info or not (self.has_masks and hasattr(inner, "envs")):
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
        is_last = "terminal_observation" in info
        if not self.has_masks or ("action_mask" in info and (is_last or not self.asks_too)):
            return info.get("action_mask")
        asked = self.env.env_method("action_masks", indices=lane)[0]
        return np.logical_and(asked, info["action_mask"]) if "action_mask" in info else asked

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
        if truncated and not result[2]:
            info = {**info, "action_mask": mask_reader(self.env)(info)}
        return *result, truncated, info


class SingleStepping(Stepping):
    """Steps the one env of a DummyVecEnv directly, which is several times faster than going through that."""

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        super().__init__(engine, _Rounded(env.envs[0]), listener)
        self.restart = VecStepping(engine, env).restart  # type: ignore[method-assign]


class _Rounded(gym.Wrapper):
    """As a DummyVecEnv does, gives rewards single precision, and all but last observations their space's."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.dtype = None if is_finite(env.observation_space) else env.observation_space.dtype

    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        return (observation if self.dtype is None else np.asarray(observation, self.dtype)), info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self.dtype is not None and not (terminated or truncated):
            observation = np.asarray(observation, self.dtype)
        return observation, np.float32(float(reward)), terminated, truncated, info


def stepping_for(engine: Engine, env: Any, listener: Listener | None) -> Stepping:
    """The driver that steps this env or VecEnv."""
    if not is_vec_env(env):
        return Stepping(engine, env, listener)
    space = env.observation_space
    is_single = (
        is_dummy_vec_env(env) and env.num_envs == 1 and (is_finite(space) or type(space) is gym.spaces.Box)
    )
    return (SingleStepping if is_single else VecStepping)(engine, env, listener)

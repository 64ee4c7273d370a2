"""Taking live steps by calling an env's `step` from Python, and the base of the loops that avoid that."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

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

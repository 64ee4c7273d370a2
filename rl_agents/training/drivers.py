"""Taking live steps: by sampling a known MDP inside the kernel, or by stepping envs from Python."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium as gym
import numpy as np

from rl_agents.tasks.spaces import as_batch, unbatch
from rl_agents.tasks.states import Passing
from rl_agents.training.engine import Engine
from rl_agents.training.footprints import SURE_SIGNS, Footprint, changes, footprint_of, footprint_of_all
from rl_agents.training.kernels import ELAPSED, SIMULATE, STATE, Simulation
from rl_agents.training.statistics import NEVER
from rl_envs.building.inspection import (
    FiniteWorld,
    can_be_simulated,
    finite_world,
    mask_reader,
    time_limits,
    why_no_model,
)
from rl_envs.support.jit import is_compiled

# Called after each step with what SB3's callbacks find in `locals`. Returning False stops training.
Listener = Callable[[dict[str, Any]], bool]
# Envs whose owner will not edit them, so that a toy-text table need not be read again for each run.
UNCHANGING_WORLDS: WeakKeyDictionary[gym.Env, FiniteWorld] = WeakKeyDictionary()
_MOST_ROOM = 1 << 18  # steps that one binding of the kernel is made to last for


class Driver:
    """Takes up to a given number of steps, stopping early once the clock shows `last_episode`."""

    compiled = False
    stopped = False  # by the listener
    is_undisturbed = False  # a promise that between stretches nobody changes the agent or uses the env

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        self.engine, self.env, self.listener = engine, env, listener
        self.learner = engine  # TEMPORARY
        self.first_action = int(engine.task.action_space.start)
        self.successes: deque[bool] = deque(maxlen=100)

    def reset(self, seed: int | None) -> None:
        raise NotImplementedError

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        raise NotImplementedError

    def restart(self, seed: int | None) -> None:
        """Drop the episodes under way, and begin new ones."""
        self.engine.abandon_episodes()
        self.reset(seed)
        self.engine.footprint = self.footprint()

    def footprint(self) -> Footprint:
        """What changes when anyone resets or steps the env."""
        raise NotImplementedError

    def can_resume(self) -> bool:
        """Whether the episodes under way can go on. Not if someone else has used the env since."""
        engine = self.engine
        if engine.rows is None or engine.footprint is None:
            return False
        if changes(engine.footprint, now := self.footprint()) & {SURE_SIGNS, *engine.moving_attributes}:
            return False
        engine.footprint = now
        return True

    def note_footprint(self) -> None:
        """At the end of a stretch. Only what training itself is seen to change counts as the env's state."""
        engine = self.engine
        before, engine.footprint = engine.footprint, self.footprint()
        engine.moving_attributes |= changes(before or engine.footprint, engine.footprint)

    def finish_step(
        self,
        lane: int,
        action: int,
        observation: Any,
        reward: Any,
        ended: tuple[Any, Any],
        info: dict[str, Any],
    ) -> None:
        """Learn from a step of one lane. `ended` is (terminated, truncated)."""
        engine, terminated, truncated = self.engine, bool(ended[0]), bool(ended[1])
        assert engine.rows is not None
        if not math.isfinite(reward):
            raise ValueError(f"The env gave a reward of {reward}. Rewards must be finite numbers.")
        row = engine.enter(lane, observation, None if terminated else self.mask(lane, info))
        engine.learn_step(lane, engine.rows[lane], action, float(reward), row, terminated, truncated)
        engine.rows[lane] = row
        engine.leave(lane, terminated or truncated)
        if (terminated or truncated) and "is_success" in info:
            self.successes.append(info["is_success"])

    def tell(self, step_locals: dict[str, Any]) -> None:
        assert self.listener
        steps = self.engine.steps
        self.stopped = not self.listener(step_locals)
        if self.engine.steps != steps:  # it has taught other steps, which leave the engine elsewhere
            self.engine.rows = None

    def mask(self, lane: int, info: dict[str, Any]) -> Any:
        return info.get("action_mask")


class Stepping(Driver):
    """Steps one Gymnasium env directly."""

    def __init__(self, engine: Engine, env: gym.Env, listener: Listener | None = None) -> None:
        super().__init__(engine, env, listener)
        self._mask_of = mask_reader(env)

    def reset(self, seed: int | None) -> Any:
        self.engine.rows = None  # should the env fail or be interrupted, the next run resets it
        observation, info = self.env.reset(seed=seed)
        self.engine.rows = [self.engine.enter(0, observation, self.mask(0, info))]
        return observation

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine, step = self.engine, self.env.step
        engine.bind(steps, seconds)
        for _ in range(steps):
            assert engine.rows is not None
            action = int(engine.act(0, engine.rows[0]))
            observation, reward, terminated, truncated, info = result = step(action + self.first_action)
            self.finish_step(0, action, observation, reward, (terminated, truncated), info)
            done = terminated or truncated
            shown = self.reset(None) if done else observation
            if self.listener:
                self.tell(self._as_locals(action, result, shown))
            if self.stopped or engine.rows is None or (done and engine.episodes >= last_episode):
                break

    def _as_locals(self, action: int, result: tuple[Any, ...], shown: Any) -> dict[str, Any]:
        """A step as a VecEnv of one Monitor would report it. `shown` is the observation to act on next."""
        engine, (observation, reward, terminated, truncated, info) = self.engine, result
        info = {**info, "TimeLimit.truncated": truncated and not terminated}
        if done := terminated or truncated:
            earned, length = engine.statistics.latest(engine.rule.clock, 1)[0].tolist()
            info = {"episode": {"r": earned, "l": int(length)}, **info, "terminal_observation": observation}
        actions, rewards, dones = (np.array([each]) for each in (action + self.first_action, reward, done))
        return _locals(actions, as_batch(engine.task.observation_space, [shown]), rewards, dones, [info])

    def footprint(self) -> Footprint:
        return footprint_of(self.env)

    def can_resume(self) -> bool:
        engine = self.engine
        if engine.footprint is not None or engine.rows is None or why_no_model(self.env):
            return super().can_resume()
        # The last steps were observed, and the env may well be where they led.
        elapsed = {limit._elapsed_steps for limit in time_limits(self.env)}
        state = getattr(self.env.unwrapped, "s", None)
        is_there = state is not None and [engine.states.find(state)] == engine.rows
        return is_there and elapsed <= {engine.statistics.running_length[0]}

    def mask(self, lane: int, info: dict[str, Any]) -> Any:
        return self._mask_of(info)


class VecStepping(Driver):
    """Steps an SB3 VecEnv, which resets its envs within the step that ends an episode."""

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        super().__init__(engine, env, listener)
        self.has_masks = env.has_attr("action_masks")

    def reset(self, seed: int | None) -> None:
        if seed is not None:
            self.env.seed(seed)
        observations = unbatch(self.env.observation_space, self.env.reset())
        self.engine.rows = [self._begin(lane, observation) for lane, observation in enumerate(observations)]

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine = self.engine
        engine.bind(steps + engine.lanes, seconds)
        for _ in range(0, steps, engine.lanes):
            assert engine.rows is not None
            chosen = [int(engine.act(lane, row)) for lane, row in enumerate(engine.rows)]
            actions = np.array(chosen) + self.first_action
            new_obs, rewards, dones, infos = self.env.step(actions)
            for lane, observation in enumerate(unbatch(self.env.observation_space, new_obs)):
                info = infos[lane]
                if not dones[lane]:
                    self.finish_step(lane, chosen[lane], observation, rewards[lane], (False, False), info)
                    continue
                truncated = info.get("TimeLimit.truncated", False)
                last_info = {"action_mask": self._mask_before_reset(lane), **info}
                self.finish_step(
                    lane,
                    chosen[lane],
                    info["terminal_observation"],
                    rewards[lane],
                    (not truncated, truncated),
                    last_info,
                )
                if "episode" in info:  # Monitor's return is in the env's own units, whatever wraps it
                    recent = engine.statistics.recent
                    recent[(engine.episodes - 1) % len(recent), 0] = info["episode"]["r"]
                engine.rows[lane] = self._begin(lane, observation)
            if self.listener:
                self.tell(_locals(actions, new_obs, rewards, dones, infos))
            if self.stopped or engine.rows is None or engine.episodes >= last_episode:
                break

    def mask(self, lane: int, info: dict[str, Any]) -> Any:
        if "action_mask" in info or not self.has_masks:
            return info.get("action_mask")
        return self.env.env_method("action_masks", indices=lane)[0]

    def footprint(self) -> Footprint:
        return footprint_of_all(self.env)

    def _mask_before_reset(self, lane: int) -> Any:
        """By now `action_masks()` speaks of the next episode. If none is remembered, the last stands in."""
        engine = self.engine
        assert engine.rows is not None
        return engine.rule.legal[engine.rows[lane]] if isinstance(engine.states, Passing) else None

    def _begin(self, lane: int, observation: Any) -> int:
        return self.engine.enter(lane, observation, self.mask(lane, self.env.unwrapped.reset_infos[lane]))


class Simulating(Stepping):
    """Samples the env's MDP with the env's own generator, and leaves the env where stepping would have."""

    @classmethod
    def suits(cls, engine: Engine, env: gym.Env) -> bool:
        return can_be_simulated(env)

    def __init__(self, engine: Engine, env: gym.Env) -> None:
        super().__init__(engine, env)
        self.world, self.limits = UNCHANGING_WORLDS.get(env) or finite_world(env), time_limits(env)
        self.seen = np.zeros(self.world.mdp.n_states, bool)
        self._position, self._room = np.zeros(2, np.int64), 0
        if self.world.mdp.mask.shape != (len(engine.all_rows()), engine.task.n_actions):
            raise ValueError("The env's spaces are not the size of its transition table.")

    def run(self, steps: int, last_episode: int, seconds: float) -> None:
        engine, position = self.engine, self._position
        core: Any = self.env.unwrapped
        position[:] = core.s, max([limit._elapsed_steps or 0 for limit in self.limits], default=0)
        if steps > self._room or not (self.is_undisturbed and self.compiled):
            self._bind(max(steps, min(8 * steps, _MOST_ROOM)) if self.is_undisturbed else steps, seconds)
        self._room -= steps
        try:
            self._simulate(steps, last_episode)
        finally:
            core.s = int(position[STATE])
            engine.rows = [core.s]
            if hasattr(core, "last_move"):
                core.last_move = None
            for limit in self.limits:
                limit._elapsed_steps = int(position[ELAPSED])  # type: ignore[assignment]

    def _bind(self, room: int, seconds: float) -> None:
        engine, mdp, rng = self.engine, self.world.mdp, self.env.unwrapped.np_random
        limit = self.world.time_limit or NEVER
        simulation = Simulation(mdp.dynamics, mdp.mask, limit, rng, self._position, self.seen)
        engine.make_room(room)
        began = time.perf_counter()
        self._simulate = SIMULATE.bind(
            engine.rule, engine.statistics, simulation, then=(0, 0), seconds=seconds
        )
        engine.seconds_binding += time.perf_counter() - began
        self._room, self.compiled = room, is_compiled(self._simulate)


def _locals(actions: Any, new_obs: Any, rewards: Any, dones: Any, infos: Any) -> dict[str, Any]:
    return {"actions": actions, "new_obs": new_obs, "rewards": rewards, "dones": dones, "infos": infos}

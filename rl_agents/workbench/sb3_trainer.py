"""Training one of SB3's agents a step at a time."""

from __future__ import annotations

import math
import threading
import time
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.utils import ConstantSchedule

from rl_agents.training.statistics import NEVER
from rl_agents.workbench.trainers import Setting, Totals, Trainer
from rl_agents.workbench.world import World


class SB3Trainer(Trainer):
    """`learn` cannot be paused, so it runs in a thread that takes turns with the caller."""

    def __init__(self, agent: Any, world: World, steps: int) -> None:
        super().__init__(agent, world, steps)
        self.learns_by_hand = isinstance(agent, OffPolicyAlgorithm)
        self.visits = np.zeros(world.scene.mdp.legal.shape) if world.scene else None
        self._round, self._earned = max(steps, 1), 0.0
        self._limits = (0.0, 0.0, 0.0)  # the step, the episode and the time at which its turn ends
        self._thread: threading.Thread | None = None
        self._learners_turn, self._callers_turn = threading.Semaphore(0), threading.Semaphore(0)
        self._stopping = False
        self._error: BaseException | None = None

    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        if steps:
            self.begin()
            done = self.totals
            self._limits = done.steps + steps, done.episodes + episodes, time.monotonic() + seconds
            self._take_turn()

    def set(self, name: str, value: float | None) -> None:
        super().set(name, value)
        if hasattr(self.agent, "rollout_buffer"):
            self.agent.rollout_buffer.gamma = self.agent.gamma

    def begin(self) -> None:
        if self._thread is None:
            self._stopping, self._earned = False, 0.0
            self._thread = threading.Thread(target=self._learn, daemon=True)
            self._thread.start()
            self._take_turn()

    def release(self) -> None:
        if self._thread is not None:
            self._stopping = True
            self._take_turn()

    def enter(self, world: World) -> None:
        self.release()
        if self.agent.n_envs != 1 or self.agent.get_vec_normalize_env():
            raise ValueError(
                "The workbench steps one env, with no VecNormalize. Save this agent and load it."
            )
        self.agent.set_env(_as_agent_sees(world, self.agent))
        # The env's seed was waiting in the VecEnv that has just been replaced.
        if self.agent.seed is not None:
            self.agent.env.seed(self.agent.seed + self.agent.num_timesteps)
        self.world = world

    def _take_turn(self) -> None:
        self._learners_turn.release()
        self._callers_turn.acquire()
        error, self._error = self._error, None
        if error:
            raise error

    def _wait(self) -> bool:
        self._callers_turn.release()
        self._learners_turn.acquire()
        return not self._stopping

    def _learn(self) -> None:
        self._learners_turn.acquire()
        try:
            self.agent._last_obs = None  # has SB3 reset the env
            callback = _Turns(self)
            while not self._stopping:
                self.agent.learn(self._steps_left or self._round, callback, reset_num_timesteps=False)
        except _Stopped:
            pass
        except BaseException as error:
            self._error = error
        self._thread = None
        self._callers_turn.release()

    def _after_step(self, observations: Any) -> bool:
        move, (steps, episodes, returns, regret) = self.world.move, self.totals
        assert move
        self._earned += float(move.reward)
        if move.ends:
            episodes, returns, self._earned = episodes + 1, returns + self._earned, 0.0
        if self.visits is not None and (reader := self.world.reader):
            pair = reader.translation.state_of(observations[0]), reader.translation.action_of(move.action)
            self.visits[pair] += 1
            regret += 0 if self.gaps is None else self.gaps[pair]
        self.totals = Totals(steps + 1, episodes, returns, regret)
        last_step, last_episode, deadline = self._limits
        goes_on = steps + 1 < last_step and episodes < last_episode and time.monotonic() < deadline
        return not self._stopping and (goes_on or self._wait())

    def _settings(self) -> dict[str, Setting]:
        agent = self.agent
        settings = {
            "gamma": Setting(agent, "gamma"),
            "alpha": Setting(agent, "lr_schedule", ConstantSchedule),
        }
        if hasattr(agent, "exploration_schedule"):
            settings["epsilon"] = Setting(agent, "exploration_schedule", ConstantSchedule)
        return settings


class _Stopped(Exception):
    pass


class _Turns(BaseCallback):
    def __init__(self, trainer: SB3Trainer) -> None:
        super().__init__()
        self.trainer = trainer

    def _on_training_start(self) -> None:
        if self.n_calls == 0 and not self.trainer._wait():
            raise _Stopped

    def _on_step(self) -> bool:
        move = self.trainer.world.move
        if move and self.trainer.learns_by_hand and self.trainer.world.n_actions:
            self.locals["buffer_actions"][0] = move.action  # it may have been taken by hand
        return self.trainer._after_step(self.model._last_obs)


def _as_agent_sees(world: World, agent: Any) -> Any:
    """SB3 takes no tuples, so its agents see Blackjack's as arrays."""
    if isinstance(world.observation_space, spaces.Tuple):
        return TransformObservation(world, np.array, agent.observation_space)
    return world

"""Training that can be taken a step at a time, or by hand: for our agents, and for SB3's."""

from __future__ import annotations

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.utils import ConstantSchedule

from rl_agents.agents.base import Agent
from rl_agents.exploration import EpsilonGreedy
from rl_agents.rules.base import UNDECIDED
from rl_agents.rules.control import SarsaRule
from rl_agents.rules.given_policy import GivenPolicy
from rl_agents.rules.hill_climb import HillClimbRule
from rl_agents.rules.n_step_sarsa import NStepSarsaRule
from rl_agents.rules.plain import PlainRule
from rl_agents.schedules import Schedule
from rl_agents.training.drivers import Stepping
from rl_agents.training.ledger import NEVER
from rl_agents.training.run import Run
from rl_agents.workbench.world import Move, World


class Totals(NamedTuple):
    steps: float = 0
    episodes: float = 0
    returns: float = 0  # summed over finished episodes
    regret: float = 0


class Knob(NamedTuple):
    """A setting that can be changed while the agent learns."""

    owner: Any
    attribute: str
    from_number: Callable[[float], Any] = float


class Trainer(ABC):
    """Schedules run their course over `steps`, and training can go on past that."""

    learns_by_hand: bool
    visits: Any = None  # [s, a], for an agent that keeps no count of its own
    is_waiting = False  # for the next move by hand, without which it cannot learn from the last

    def __init__(self, agent: Any, world: World, steps: int) -> None:
        self.agent, self.world, self.totals = agent, world, Totals()
        self.gap: Any = None  # [s, a]: V* − Q*
        self._end = agent.num_timesteps + steps
        self.knobs = self._knobs()
        self._own = {name: getattr(*knob[:2]) for name, knob in self.knobs.items()}

    def turn(self, name: str, value: float | None) -> None:
        """None brings back the agent's own setting."""
        owner, attribute, from_number = self.knobs[name]
        setattr(owner, attribute, self._own[name] if value is None else from_number(value))

    def reading(self, name: str) -> float | None:
        """A setting's value now, or None if it is not one number, as when it depends on the state."""
        setting = getattr(*self.knobs[name][:2])
        setting = setting.epsilon if isinstance(setting, EpsilonGreedy) else setting
        if isinstance(setting, Schedule):
            return None if setting.needs_counts else setting.at(self.agent.learner.rule.clock, 1)
        if callable(setting):
            return setting(self.agent._current_progress_remaining)
        return setting if isinstance(setting, int | float) else None

    @abstractmethod
    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        """Learn until the first of these limits."""

    @abstractmethod
    def drive(self, action: int) -> None:
        """Learn from this move."""

    @abstractmethod
    def begin(self) -> None:
        """Start an episode, unless one is under way."""

    @abstractmethod
    def release(self) -> None:
        """Give up the episode under way, so that the world can be used for something else."""

    @abstractmethod
    def enter(self, world: World) -> None:
        """Go on learning in another world with the same spaces."""

    @abstractmethod
    def _knobs(self) -> dict[str, Knob]: ...

    @property
    def _steps_left(self) -> int:
        return max(self._end - self.agent.num_timesteps, 0)


def trainer_for(agent: Any, world: World, steps: int) -> Trainer:
    trainer = (_Ours if isinstance(agent, Agent) else _SB3)(agent, world, steps)
    trainer.enter(world)
    return trainer


class _Ours(Trainer):
    def __init__(self, agent: Agent, world: World, steps: int) -> None:
        super().__init__(agent, world, steps)
        self._held: tuple[int, Move] | None = None
        self._looks_ahead = isinstance(agent.learner.rule, SarsaRule | NStepSarsaRule | PlainRule)
        self.learns_by_hand = not isinstance(agent.learner.rule, HillClimbRule)
        self._counted = self._ledger()
        self._runs: tuple[Run, Run] | None = None

    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        self._learn_held(UNDECIDED)
        watched, unseen = self._started()
        if not self.world.shows_endings:
            self.world.move = self.world.ending = None
        try:
            (watched if self.world.shows_endings else unseen).advance(steps, episodes, min(seconds, NEVER))
        finally:
            self._count()

    def drive(self, action: int) -> None:
        self._started()
        self._learn_held(action)
        self.world.step(action + int(self.agent.action_space.start))
        assert self.world.move
        self._held, self.is_waiting = (action, self.world.move), True
        if self.world.move.ends or not self._looks_ahead:
            self._learn_held(UNDECIDED)

    def turn(self, name: str, value: float | None) -> None:
        self._learn_held(UNDECIDED)
        super().turn(name, value)
        if name == "gamma":
            self.agent.gamma = getattr(*self.knobs[name][:2])
        self._runs = None

    def begin(self) -> None:
        self._started()

    def release(self) -> None:
        self._learn_held(UNDECIDED)
        self.agent.learner.abandon_episodes()
        self._runs = None

    def enter(self, world: World) -> None:
        self.release()
        self.agent.set_env(world.env)
        self.world = world

    def _started(self) -> tuple[Run, Run]:
        """A run whose every move passes through the world's wrapper, and one that may be simulated."""
        if self._runs is None or any(run.driver.stopped for run in self._runs):  # as after an error
            unseen = self.agent.start(self._steps_left, reset_num_timesteps=False)
            watched = Run(Stepping(unseen.learner, self.world), unseen.unit, unseen.end)
            watched.end = unseen.end = NEVER
            watched.stride = unseen.stride = 1  # it grows to fit a frame, however slow the steps are
            unseen.track(gap=self.gap)
            self._runs = watched, unseen
        return self._runs

    def _learn_held(self, next_action: int) -> None:
        if self._held is None:
            return
        (action, move), self._held, self.is_waiting = self._held, None, False
        driver, learner = self._started()[0].driver, self.agent.learner
        learner.bind(1, 0.0)
        learner.rule.committed[0] = next_action
        driver.finish_step(
            0, action, move.observation, move.reward, (move.terminated, move.truncated), move.info
        )
        if move.ends:
            driver.reset(None)
        self._count()

    def _ledger(self) -> Any:
        learner = self.agent.learner
        return np.array([learner.steps, learner.episodes, learner.ledger.returns, learner.ledger.regret])

    def _count(self) -> None:
        self.totals = Totals(*(self._ledger() - self._counted).tolist())

    def _knobs(self) -> dict[str, Knob]:
        agent = self.agent
        if (plain := getattr(agent, "plain", None)) is not None:
            names = {"gamma": "gamma", "alpha": "alpha", "learning_rate": "alpha", "epsilon": "epsilon"}
            own = {name: a for a, name in names.items() if isinstance(getattr(plain, a, None), int | float)}
            return {name: Knob(plain, attribute) for name, attribute in own.items()}
        knobs = {"gamma": Knob(agent, "gamma"), "alpha": Knob(agent, "learning_rate")}
        if agent.takes_exploration and not isinstance(agent.exploration, GivenPolicy):
            knobs["epsilon"] = Knob(agent, "exploration", EpsilonGreedy)
        return knobs


class _SB3(Trainer):
    """`learn` cannot be paused, so it runs in a thread that takes turns with the caller."""

    def __init__(self, agent: Any, world: World, steps: int) -> None:
        super().__init__(agent, world, steps)
        self.learns_by_hand = isinstance(agent, OffPolicyAlgorithm)
        self.visits = np.zeros(world.scene.mdp.legal.shape) if world.scene else None
        self._round, self._earned = max(steps, 1), 0.0
        self._limits = (0.0, 0.0, 0.0)
        self._thread: threading.Thread | None = None
        self._learners_turn, self._callers_turn = threading.Semaphore(0), threading.Semaphore(0)
        self._stopping = False
        self._error: BaseException | None = None

    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        if steps:
            self.begin()
            self._limits = (
                self.totals.steps + steps,
                self.totals.episodes + episodes,
                time.monotonic() + seconds,
            )
            self._take_turn()

    def drive(self, action: int) -> None:
        self.world.forced = action
        self.advance(1)

    def turn(self, name: str, value: float | None) -> None:
        super().turn(name, value)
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
        if (
            self.agent.seed is not None
        ):  # the env's seed was waiting in the VecEnv that has just been replaced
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

    def _after_step(self, state: Any) -> bool:
        move, (steps, episodes, returns, regret) = self.world.move, self.totals
        assert move
        self._earned += float(move.reward)
        if move.ends:
            episodes, returns, self._earned = episodes + 1, returns + self._earned, 0.0
        if self.visits is not None:
            self.visits[state[0], move.action] += 1
        if self.gap is not None:
            regret += self.gap[state[0], move.action]
        self.totals = Totals(steps + 1, episodes, returns, regret)
        last_step, last_episode, deadline = self._limits
        goes_on = steps + 1 < last_step and episodes < last_episode and time.monotonic() < deadline
        return not self._stopping and (goes_on or self._wait())

    def _knobs(self) -> dict[str, Knob]:
        agent = self.agent
        knobs = {"gamma": Knob(agent, "gamma"), "alpha": Knob(agent, "lr_schedule", ConstantSchedule)}
        if hasattr(agent, "exploration_schedule"):
            knobs["epsilon"] = Knob(agent, "exploration_schedule", ConstantSchedule)
        return knobs


class _Stopped(Exception):
    pass


class _Turns(BaseCallback):
    def __init__(self, trainer: _SB3) -> None:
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

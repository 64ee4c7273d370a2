"""One run: train an agent with one seed, and measure it without changing what it learns."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any
from weakref import WeakKeyDictionary

import gymnasium as gym
import numpy as np

from rl_agents.agents.base import Agent
from rl_agents.component import Array
from rl_agents.experiments.building import Builder
from rl_agents.experiments.chance import seeded_globals
from rl_agents.experiments.design import Cell
from rl_agents.experiments.meter import Meter
from rl_agents.experiments.scoring import Score, Yardstick, longest_evaluation, score_by_playing
from rl_agents.experiments.worlds import World
from rl_agents.schedules import STEPS
from rl_agents.training.drivers import UNCHANGING_WORLDS
from rl_agents.training.statistics import CURVE_COLUMNS, Statistics
from rl_envs.building.inspection import finite_world

SB3_SECONDS_PER_STEP = 3e-4
_TYPICAL_EPISODE = 50
_REGRET = CURVE_COLUMNS.index("regret")
_YARDSTICKS: WeakKeyDictionary[World, Yardstick] = WeakKeyDictionary()


class _BudgetSpentError(Exception):
    """Ends a `learn` that cannot count episodes."""


class Trial:
    """The runs of one cell in this process."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.world, self.budget = cell, cell.world, cell.budget
        self.build = Builder(cell.agent, cell.world)
        self.cancelled = threading.Event()
        self.is_compiled = False
        self._record_type = cell.record_type
        self._is_metered: bool | None = None  # known after the rehearsal
        self._seconds = 0.0
        self._kept = threading.local()

    def expected_seconds(self) -> float:
        """Roughly how long one run trains for."""
        if not self.build.is_sb3:
            self._rehearse()
        return self._seconds or self._typical_steps() * SB3_SECONDS_PER_STEP

    def run(self, seed: int) -> Array:
        """One row of the cell's `record_type`."""
        self._rehearse(seed)
        with self._seeded(seed), self._env(seed) as env:
            yardstick = self._yardstick(env)
            gap = yardstick.gap if yardstick else None
            meter = Meter(env, self.budget, gap) if self._is_metered else None
            began = time.perf_counter()
            agent = self.build(meter or env, seed)
            scores: list[Score] = []
            paused = 0.0

            def evaluate() -> None:
                nonlocal paused
                paused -= time.perf_counter()
                with self._seeded(seed):
                    is_last = len(scores) + 1 == self.budget.evaluations
                    scores.append(self._score(agent, yardstick, seed, is_last))
                paused += time.perf_counter()

            if isinstance(agent, Agent):
                statistics = self._train(agent, None if meter else gap, evaluate)
                paused += agent.learner.seconds_binding
            else:
                assert meter is not None
                self._train_sb3(agent, meter, evaluate)
            seconds = time.perf_counter() - began - paused
            record = self._record(meter.statistics if meter else statistics, scores, yardstick)
            record["seed"], record["seconds"] = seed, seconds
            record["steps_taken"] = meter.clock.counts[STEPS] if meter else agent.num_timesteps
            return record

    def _train(self, agent: Agent, gap: Array | None, evaluate: Any) -> Statistics:
        unit, marks = self.budget.unit, self.budget.marks
        run = agent.start(**{unit: self.budget.length})  # type: ignore[arg-type]
        run.track(marks, gap)
        run.driver.is_undisturbed = self.build.is_self_contained
        for mark in marks[self.budget.evaluated].tolist():
            while (left := mark - run.position) > 0:
                if self.cancelled.is_set():  # Ctrl-C reaches only the main thread
                    raise InterruptedError("The experiment was stopped.")
                run.advance(**{unit: left}, seconds=0.2)
            evaluate()
        return agent.learner.statistics

    def _train_sb3(self, agent: Any, meter: Meter, evaluate: Any) -> None:
        length, by_episodes = self.budget.length, self.budget.unit == "episodes"
        due = self.budget.marks[self.budget.evaluated[:-1]].tolist()[::-1]

        def before_step() -> None:
            while due and meter.position >= due[-1]:
                due.pop()
                evaluate()
            if by_episodes and meter.position >= length:
                raise _BudgetSpentError

        def count_episodes(*steps: int) -> None:
            agent._current_progress_remaining = 1 - meter.position / length

        meter.before_step = before_step
        if by_episodes:  # or SB3's schedules would run over the endless steps asked for below
            agent._update_current_progress_remaining = count_episodes
        with suppress(_BudgetSpentError):
            agent.learn(sys.maxsize if by_episodes else length)
        evaluate()

    def _record(self, statistics: Statistics, scores: list[Score], yardstick: Yardstick | None) -> Array:
        if statistics.marks_passed[0] < self.budget.points:
            raise ValueError(f"The agent did not take its {self.budget.unit} in the env that it was given.")
        record, last = np.zeros(1, self._record_type), scores[-1]
        record["totals"], record["scores"] = statistics.curve[:, :6], [score[:3] for score in scores]
        record["cut_at"] = max(score.cut_at for score in scores)
        record["optimum"] = yardstick.optimum if yardstick else math.nan
        record["loops"] = yardstick.loops(last.policy) if yardstick and last.policy is not None else math.nan
        if not yardstick or yardstick.gap is None:
            record["totals"][..., _REGRET] = math.nan
        if self.world.mapped_states:
            record["policy"], record["values"] = last.policy, math.nan if last.values is None else last.values
        return record

    def _rehearse(self, seed: int = 0) -> None:
        """Import and compile on an agent that is thrown away, so that no seed is charged for it."""
        if self._is_metered is not None:
            return
        unit, length = self.budget.unit, self.budget.length
        with self._seeded(seed), self._env(seed) as env:
            agent = self.build(env, seed)
            # An agent's own statistics would count rewards as any wrappers of its own have changed them.
            self._is_metered = not isinstance(agent, Agent) or agent.given_env is not env
            if isinstance(agent, Agent):
                with suppress(Exception):  # a real run will report it, and other seeds may not meet it
                    run = agent.start(**{unit: min(length * self.cell.runs, 2**60)})  # type: ignore[arg-type]
                    run.advance(steps=1)
                    began = time.perf_counter()
                    run.advance(**{unit: length}, seconds=0.003)
                    self._seconds = (time.perf_counter() - began) * length / max(run.position, 1)
                    self.is_compiled = run.driver.compiled

    def _typical_steps(self) -> int:
        per_unit = _TYPICAL_EPISODE if self.budget.unit == "episodes" else 1
        return self.budget.length * per_unit

    def _score(self, agent: Any, yardstick: Yardstick | None, seed: int, is_last: bool) -> Score:
        if yardstick is None:
            return self._play(agent, seed, is_last)
        score = yardstick.score(agent)
        if hasattr(getattr(agent, "policy", None), "lstm_actor"):  # its action is no function of the state
            played = self._play(agent, seed, is_last)
            return score._replace(value=played.value, eval_return=played.eval_return, cut_at=played.cut_at)
        return score

    def _play(self, agent: Any, seed: int, is_last: bool) -> Score:
        episodes = self.budget.eval_episodes if is_last else math.ceil(self.budget.eval_episodes / 5)
        most = self.world.time_limit or longest_evaluation(self.world.gamma, self._typical_steps())
        with closing(self.world.make(seed)) as env:
            return score_by_playing(agent, env, self.world.gamma, episodes, seed, most)

    def _yardstick(self, env: gym.Env) -> Yardstick | None:
        if self.world.why_not_exact:
            return None
        if not self.world.is_fixed:
            return Yardstick(finite_world(env), self.world.gamma)
        if self.world not in _YARDSTICKS:
            _YARDSTICKS[self.world] = Yardstick(finite_world(env), self.world.gamma)
        return _YARDSTICKS[self.world]

    def _seeded(self, seed: int) -> AbstractContextManager[None]:
        return nullcontext() if self.build.is_self_contained else seeded_globals(seed)

    @contextmanager
    def _env(self, seed: int) -> Iterator[gym.Env]:
        if self.build.is_self_contained and self.world.is_fixed:  # a seeded reset leaves nothing behind
            if not hasattr(self._kept, "env"):
                self._kept.env = self.world.make(seed)
                UNCHANGING_WORLDS[self._kept.env] = finite_world(self._kept.env)
            yield self._kept.env
        else:
            with closing(self.world.make(seed)) as env:
                yield env

"""Running an agent in a world with one seed, and measuring it without changing what it learns."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.own_env import single_env
from rl_agents.evaluation.playing import Player
from rl_agents.experiments.agents import AgentMaker
from rl_agents.experiments.budget import Budget
from rl_agents.experiments.evaluations import Evaluations
from rl_agents.experiments.recorder import Recorder
from rl_agents.experiments.records import ANOTHER_WORLD, SCORES, TOTALS, record_type
from rl_agents.experiments.scoring import Scorer
from rl_agents.experiments.seeding import one_thread, seeded_globals
from rl_agents.experiments.worlds import World
from rl_agents.planning import Solution
from rl_agents.schedules import STEPS
from rl_agents.training.learner import Learner
from rl_agents.training.statistics import Statistics

_NEED_A_SOLUTION = [TOTALS.index("regret"), TOTALS.index("optimal_steps")]
_FROM_THE_FINAL_SCORE = (
    *("optimum", "loops", "exact", "follows_policy", "episodes"),
    *("value_interval", "return_interval", "value_limits", "return_limits"),
)
_SAMPLE_LENGTH = {"steps": 300, "episodes": 3}
_SECONDS_BETWEEN_LOOKS = 0.2  # at whether the experiment has been stopped


@dataclass
class Batch:
    """Some runs of one cell."""

    seeds: list[int]
    records: Array  # one for each seed
    errors: dict[int, str]  # by seed, of the runs that failed
    seconds: float

    @property
    def finished(self) -> Array:
        """The records of the runs that did not fail."""
        return self.records[[seed not in self.errors for seed in self.seeds]] if self.errors else self.records


@dataclass(eq=False)
class Cell:
    """One agent in one world, to be run with many seeds."""

    agent: AgentMaker
    world: World
    budget: Budget

    @property
    def label(self) -> str:
        return f"{self.agent.choice.label} on {self.world.label}"

    @property
    def is_built_in(self) -> bool:
        """Whether a run involves none of a user's code."""
        return self.agent.is_built_in and self.world.is_built_in

    @property
    def is_reusable(self) -> bool:
        """Whether its settings and its world's data decide its runs, so that stored ones must be right."""
        return self.is_built_in and not self.world.is_made_by_code

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether a run is all our compiled code, which draws from no global generator."""
        return self.is_built_in and self.world.is_simulated and not self.agent.has_network

    @cached_property
    def record_type(self) -> np.dtype:
        return record_type(self.budget, self.world.mapped_states)

    @property
    def steps(self) -> int:
        """About how many steps a run takes."""
        return self.budget.typical_steps

    @property
    def users_objects(self) -> list[object]:
        """What a user has given, through which one run could reach another."""
        return [self.agent.source, self.agent.settings, self.world.maker]

    def sample(self, seed: int) -> bytes | None:
        """The outcome of a very short run, or None if it fails. Our compiled code needs no such trial."""
        if self.is_self_contained:
            return b""
        length = min(self.budget.length, _SAMPLE_LENGTH[self.budget.unit])
        [batch] = run_in_order([(replace(self, budget=Budget(self.budget.unit, length, length, 1, 1)), seed)])
        batch.records["seconds"] = 0
        return None if batch.errors else batch.records.tobytes()

    def failed(self, seeds: Iterable[int], cause: str) -> Batch:
        """A batch in which every run has failed."""
        errors = dict.fromkeys(seeds, cause)
        return Batch(list(errors), np.zeros(len(errors), self.record_type), errors, math.inf)


Runs = list[tuple[Cell, int]]  # each with its seed


def run_in_order(runs: Runs, stop: threading.Event | None = None) -> list[Batch]:
    """A batch for each cell, in the order that they come. A run that fails is noted, and the rest go on."""
    counts = Counter(cell for cell, _ in runs)
    batches = {cell: Batch([], np.zeros(count, cell.record_type), {}, 0.0) for cell, count in counts.items()}
    for cell, seed in runs:
        batch, began = batches[cell], time.perf_counter()
        try:
            _Run(cell, seed, stop).fill(batch.records[len(batch.seeds)])
        except (Exception, SystemExit) as error:
            # Our own errors are ValueErrors, and speak for themselves.
            kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
            batch.errors[seed] = f"{kind}{error}"
        batch.seeds.append(seed)
        batch.seconds += time.perf_counter() - began
    return list(batches.values())


class _BudgetSpentError(Exception):
    """Ends a `learn` that cannot count episodes."""


class _Run:
    env: gym.Env
    evaluations: Evaluations
    scorer: Scorer
    agent: Any
    recorder: Recorder | None  # None where the agent's own totals can be used
    gaps: tuple[Array | None, int] | None  # then, by the agent's rows, with their horizon

    def __init__(self, cell: Cell, seed: int, stop: threading.Event | None) -> None:
        self.cell, self.world, self.budget, self.seed, self.stop = cell, cell.world, cell.budget, seed, stop
        self.seconds_paused = 0.0

    def fill(self, record: Any) -> None:
        """Train and score the agent, and write the outcome into `record`."""
        maker = self.cell.agent
        maker.prepare()
        # An agent's own totals cost nothing, but whether they can serve is known only once it is made.
        for is_recorded in (False, True) if maker.is_learner or maker.is_function else (True,):
            with ExitStack() as stack:
                if not self.cell.is_self_contained:
                    stack.enter_context(seeded_globals(self.seed))
                    stack.enter_context(one_thread())
                self.evaluations = Evaluations(
                    self.world, self.budget, self.seed, self.cell.is_self_contained, stack
                )
                self.env, self.scorer = self.evaluations.env, self.evaluations.scorer
                self.recorder = Recorder(self.env, self.budget, self.scorer) if is_recorded else None
                began = time.perf_counter()
                world = self.world
                self.agent = maker.make(
                    self.recorder or self.env, self.seed, world.gamma, world.gamma_was_given
                )
                if is_recorded or self._can_count_for_itself():
                    if maker.is_function:
                        stack.enter_context(one_thread())  # it may just have imported torch
                        if self.recorder and not isinstance(self.agent, Solution):
                            self.recorder.check_wrappers(single_env(self.agent))
                    statistics = self._train()
                    record["seconds"] = time.perf_counter() - began - self.seconds_paused
                    return self._write(record, statistics)

    def _can_count_for_itself(self) -> bool:
        # An agent would count the rewards as any wrappers of its own have changed them.
        if not isinstance(self.agent, Learner) or self.agent.given_env is not self.env:
            return False
        objective, self.gaps = self.scorer.objective, (None, 0)
        if objective is None or objective.gaps is None:
            return True
        self.gaps = self.scorer.reader.gaps_by_row(objective.gaps, objective.horizon or 0, self.agent)
        return self.gaps is not None

    def _train(self) -> Statistics:
        if isinstance(self.agent, Learner):
            self._train_learner(self.agent)
        else:
            assert self.recorder
            self._train_by_recorder(
                self.recorder, self._follow if isinstance(self.agent, Solution) else self._learn_sb3
            )
        if self.recorder:
            self.recorder.finish()
        return (self.recorder or self.agent).statistics

    def _train_learner(self, agent: Learner) -> None:
        unit, marks = self.budget.unit, self.budget.marks
        run = agent.start(**{unit: self.budget.length})  # type: ignore[arg-type]
        if self.recorder is None and self.gaps:
            run.track(marks, *self.gaps, self.world.gamma)
        run.is_undisturbed = self.cell.is_self_contained
        for mark in marks[self.budget.evaluated].tolist():
            while (left := mark - run.position) > 0:
                if self.stop and self.stop.is_set():
                    raise InterruptedError("The experiment was stopped.")
                run.advance(**{unit: left}, seconds=_SECONDS_BETWEEN_LOOKS)
            self._evaluate()
        self.seconds_paused += agent.engine.seconds_binding

    def _train_by_recorder(self, recorder: Recorder, learn: Callable[[Recorder], None]) -> None:
        """For an agent whose loop cannot be paused. It is scored from inside the env's `step`."""
        due = self.budget.marks[self.budget.evaluated[:-1]].tolist()[::-1]

        def before_step() -> None:
            while due and recorder.position >= due[-1]:
                due.pop()
                self._evaluate()
            if self.budget.unit == "episodes" and recorder.position >= self.budget.length:
                raise _BudgetSpentError

        recorder.before_step = before_step
        with suppress(_BudgetSpentError):
            learn(recorder)
        self._evaluate()

    def _learn_sb3(self, recorder: Recorder) -> None:
        if self.budget.unit == "steps":
            self.agent.learn(self.budget.length)
            return

        def count_episodes(*steps: int) -> None:
            self.agent._current_progress_remaining = 1 - recorder.position / self.budget.length

        # Otherwise SB3's schedules would be spread over the endless steps that are asked for.
        self.agent._update_current_progress_remaining = count_episodes
        self.agent.learn(sys.maxsize)

    def _follow(self, recorder: Recorder) -> None:
        """A Solution learns nothing, and only acts."""
        player, seed = Player(self.agent, recorder, deterministic=False), self.seed
        while recorder.position < self.budget.length:
            for _ in player.episode(None if recorder.clock.counts[STEPS] else seed):
                if recorder.position >= self.budget.length:
                    break

    def _evaluate(self) -> None:
        began = time.perf_counter()
        self.evaluations.add(self.agent)
        self.seconds_paused += time.perf_counter() - began

    def _write(self, record: Any, statistics: Statistics) -> None:
        if statistics.marks_passed[0] < self.budget.points:
            raise ValueError(f"The agent did not take its {self.budget.unit} in the env that it was given.")
        scores = self.evaluations.scores
        if self.recorder and self.recorder.rewards_are_changed:  # its estimates are in other units
            scores = [score._replace(value_error=math.nan) for score in scores]
        final = scores[-1]
        record["seed"], record["totals"] = self.seed, statistics.curve
        record["steps_taken"] = (
            self.recorder.clock.counts[STEPS] if self.recorder else self.agent.num_timesteps
        )
        record["scores"] = [[getattr(score, name) for name in SCORES] for score in scores]
        record["cut_at"] = max(score.cut_at for score in scores)
        for name in _FROM_THE_FINAL_SCORE:
            record[name] = getattr(final, name)
        if not len(statistics.gap):
            record["totals"][:, _NEED_A_SOLUTION] = math.nan
        if self.world.mapped_states:
            fits = final.policy is not None and self.world.is_first(self.scorer)
            record["policy"] = final.policy if fits else ANOTHER_WORLD
            record["values"] = final.values if fits and final.values is not None else math.nan

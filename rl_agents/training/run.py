"""A training run that can be taken a stretch at a time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rl_agents.component import Array
from rl_agents.rules.base import StateError
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.training.drivers import Driver
from rl_agents.training.engine import INTERPRETED_SECONDS_PER_UPDATE, Engine
from rl_agents.training.statistics import NEVER

# Python sees Ctrl-C only between kernel calls, so a call is kept about this short.
_SECONDS_PER_CALL = 0.05
_FIRST_UPDATES, _MOST_STEPS = 4096, 1 << 18
_TYPICAL_EPISODE = 20
_SECONDS_PER_REFRESH = 0.1


class Run:
    """Ends when the engine's clock shows `end`, counted in `unit`. Pausing never changes what is learned."""

    def __init__(self, driver: Driver, unit: int, end: int) -> None:
        self.driver, self.engine, self.unit, self.end = driver, driver.engine, unit, end
        self.engine.rule.clock.pace[:] = 0
        self.engine.rule.clock.pace[unit] = 1 / max(end, 1)
        self.stride = first_stride(self.engine)

    @property
    def position(self) -> int:
        return int(self.engine.rule.clock.counts[self.unit])

    @property
    def finished(self) -> bool:
        return self.driver.stopped or self.position >= self.end

    def track(
        self, marks: Array | None = None, gap: Array | None = None, horizon: int = 0, gamma: float = 1.0
    ) -> None:
        """Add up regret by `gap[s, a]`, and note the totals as the run passes each of the rising `marks`.

        With a `horizon`, `gap[k, s, a]` holds with k + 1 steps left. Returns are also discounted by `gamma`.
        """
        expected = (self.engine.states.count, self.engine.task.n_actions)
        if gap is not None and gap.shape[-2:] != expected:
            raise ValueError(f"gap has shape {gap.shape}, but this agent's table has shape {expected}.")
        self.engine.statistics.track(marks, self.unit, gap, horizon, gamma)

    @property
    def curve(self) -> Array:
        """A row of `statistics.CURVE_COLUMNS` for each mark passed."""
        return self.engine.statistics.curve[: self.engine.statistics.marks_passed[0]]

    def advance(
        self, steps: int | None = None, episodes: int | None = None, seconds: float | None = None
    ) -> None:
        """Go on until the first of these limits, or the run's end."""
        engine, deadline = self.engine, time.perf_counter() + (NEVER if seconds is None else seconds)
        ends = [
            NEVER if steps is None else engine.steps + steps,
            NEVER if episodes is None else engine.episodes + episodes,
        ]
        ends[self.unit] = min(ends[self.unit], self.end)
        if not (self.driver.is_undisturbed or self.driver.can_resume()):
            engine.rows = None
        while engine.steps < ends[STEPS] and engine.episodes < ends[EPISODES] and not self.driver.stopped:
            began = time.perf_counter()
            if began >= deadline:
                break
            stride = min(self.stride, ends[STEPS] - engine.steps)
            with self._naming_states():
                if engine.rows is None:
                    self.driver.restart(None)
                self.driver.run(stride, ends[EPISODES], self._interpreted_seconds_left())
            if stride == self.stride:
                self.stride = next_stride(
                    stride, time.perf_counter() - began, min(_SECONDS_PER_CALL, seconds or NEVER)
                )
        if not self.driver.is_undisturbed:
            self.driver.note_footprint()

    def finish(
        self,
        title: str | None = None,
        report: Callable[[], None] | None = None,
        unit: int = STEPS,
        every: int = NEVER,
    ) -> None:
        """Go on to the end, calling `report` `every` so many units. A `title` shows a progress bar."""
        if title is None and report is None:
            return self.advance()
        from rich.console import Console
        from rich.progress import Progress

        first, counts = self.position, self.engine.rule.clock.counts
        with Progress(console=Console(stderr=True), disable=title is None) as bar:
            bar_task = bar.add_task(title or "", total=self.end - first)
            while not self.finished:
                left = every - int(counts[unit]) % every
                due = int(counts[unit]) + left
                self.advance(
                    left if unit == STEPS else None, left if unit == EPISODES else None, _SECONDS_PER_REFRESH
                )
                if report and (counts[unit] >= due or (self.finished and unit == self.unit == STEPS)):
                    report()
                bar.update(bar_task, completed=self.position - first)

    def _interpreted_seconds_left(self) -> float:
        if self.end >= NEVER:
            return 0.0
        left = (self.end - self.position) * (_TYPICAL_EPISODE if self.unit == EPISODES else 1)
        return left * self.engine.rule.effort() * INTERPRETED_SECONDS_PER_UPDATE

    @contextmanager
    def _naming_states(self) -> Iterator[None]:
        try:
            yield
        except StateError as error:
            engine = self.engine
            names = [engine.task.state_name(engine.states.observation(row)) for row in engine.rows or ()]
            raise ValueError(f"{error} in state {' or '.join(map(repr, dict.fromkeys(names)))}.") from None
        except BaseException:
            # The env may be a step ahead of the engine, so the next run starts a new episode.
            self.engine.abandon_episodes()
            self.engine.mend()
            self.driver.stopped = True
            raise


def first_stride(engine: Engine) -> int:
    return max(1, int(_FIRST_UPDATES / engine.rule.effort()))


def next_stride(stride: int, took: float, aim: float = _SECONDS_PER_CALL) -> int:
    return max(1, min(int(stride * aim / max(took, 1e-6)), 8 * stride, _MOST_STEPS))

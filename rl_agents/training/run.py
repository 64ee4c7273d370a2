"""A training run that can be taken a stretch at a time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rl_agents.component import INTERPRETED_SECONDS_PER_UPDATE, Array
from rl_agents.rules.base import StateError
from rl_agents.schedules import EPISODES, STEPS
from rl_agents.training.bookmark import Bookmark
from rl_agents.training.choosing import choose_shortcut
from rl_agents.training.drivers import Driver, Listener, Shortcut
from rl_agents.training.engine import Engine
from rl_agents.training.env_faults import env_fault
from rl_agents.training.global_generators import GlobalGenerators, may_draw_from_them
from rl_agents.training.statistics import NEVER
from rl_agents.training.vec_stepping import stepping_for
from rl_agents.training.watchers import Watchers
from rl_envs.support.jit.parts import is_ours

# Python sees Ctrl-C only between kernel calls, so a call is kept about this short.
_SECONDS_PER_CALL = 0.05
_SECONDS_PER_REFRESH = 0.1  # of the progress bar
_FIRST_UPDATES, _MOST_STEPS = 4096, 1 << 18
_TYPICAL_EPISODE = 20
_MOST_EPISODES = 1 << 15  # that a Monitor is told of at once
_FEWEST_QUIET_CALLS = 16  # to take fewer steps than this, stepping is quicker than readying a shortcut


class Run:
    """Training that ends when the clock shows `end`. Pausing it never changes what is learned.

    Attributes:
        is_undisturbed: Set this to promise that nobody changes the agent or uses the env between stretches.
            Pauses are then cheaper.
    """

    def __init__(self, engine: Engine, env: Any, listener: Listener | None = None) -> None:
        self.engine, self.env, self.listener = engine, env, listener
        self.stepping = stepping_for(engine, env, listener)
        self.unit, self.end = STEPS, NEVER
        self.stride = first_stride(engine)  # the steps in one call of a driver
        self.is_undisturbed = False
        self._seconds_per_step = _effort(engine) * INTERPRETED_SECONDS_PER_UPDATE  # if it is interpreted
        self._bookmark = Bookmark(env)
        self._shortcut: Shortcut | None = None
        self._has_chosen = False

    @property
    def position(self) -> int:
        """The steps or the episodes so far, whichever the run is counted in."""
        return int(self.engine.rule.clock.counts[self.unit])

    @property
    def stopped(self) -> bool:
        """Whether a callback or an error has ended the run early."""
        return self.stepping.stopped

    @property
    def finished(self) -> bool:
        return self.stepping.stopped or self.engine.rule.clock.counts.item(self.unit) >= self.end

    @property
    def driver(self) -> Driver:
        """The shortcut that stands in for stepping the env, or else the driver that steps it."""
        is_watched = self.listener and self.listener.quiet_for() is None
        return (None if is_watched else self._find_shortcut()) or self.stepping

    @property
    def curve(self) -> Array:
        """A row of `statistics.CURVE_COLUMNS` for each mark passed."""
        return self.engine.statistics.curve[: self.engine.statistics.marks_passed[0]]

    def begin(self, unit: int, length: int, afresh: bool, seed: int | None) -> bool:
        """Ready a run of `length` more steps or episodes. Returns whether the env was reset, with `seed`."""
        clock = self.engine.rule.clock
        self.engine.read_schedules()
        if is_reset := not self._pick_up() or afresh:
            if seed is not None and (_has_users_code(self.engine) or may_draw_from_them(self.env)):
                self.engine.global_generators = GlobalGenerators(seed)
            self._guarded(self._restart, seed)
        if afresh:
            self.engine.restart_clock()
        self.unit, self.end = unit, int(clock.counts[unit]) + length
        clock.pace[:] = 0
        clock.pace[unit] = 1 / max(self.end, 1)
        self._bookmark.place()
        return is_reset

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
        self._has_chosen = False

    def advance(
        self, steps: int | None = None, episodes: int | None = None, seconds: float | None = None
    ) -> None:
        """Go on until the first of these limits, or the run's end."""
        engine = self.engine
        ends = [
            NEVER if steps is None else engine.steps + steps,
            NEVER if episodes is None else engine.episodes + episodes,
        ]
        ends[self.unit] = min(ends[self.unit], self.end)
        if not self._pick_up():
            engine.rows = None
        self._has_chosen &= self.is_undisturbed
        if not self.is_undisturbed:
            engine.follow_schedules()
        self._guarded(self._go_on, *ends, NEVER if seconds is None else seconds)
        self._bookmark.place()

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

    def learn_from_own_step(self, action: int, result: tuple[Any, ...], next_action: int) -> None:
        """Learn from a step that the caller has just taken in the env, and let its episode go on."""
        self._pick_up()
        self.engine.bind(1, 0.0)
        self.engine.rule.committed[0] = next_action
        self.stepping.finish_step(0, action, result)
        if any(result[2:4]):  # terminated or truncated
            self.stepping.reset(None)
        self._bookmark.place()

    def _pick_up(self) -> bool:
        """Take the env over. True if the episodes that the engine has under way can go on in it."""
        left, self.engine.bookmark = self.engine.bookmark, self._bookmark
        if left is None or not left.remove():
            return False
        return self.engine.rows is not None and (left is self._bookmark or left.is_for(self._bookmark))

    def _restart(self, seed: int | None) -> None:
        self.engine.abandon_episodes()
        self.engine.bookmark = self._bookmark
        self.stepping.restart(seed)
        self._has_chosen = False

    def _go_on(self, last_step: int, last_episode: int, seconds: float) -> None:
        engine, deadline = self.engine, time.perf_counter() + seconds
        while engine.steps < last_step and engine.episodes < last_episode and not self.stopped:
            began, first = time.perf_counter(), engine.steps
            if began >= deadline:
                break
            if engine.rows is None:
                self._restart(None)
            self._take(min(self.stride, last_step - first), last_episode)
            if engine.steps - first >= self.stride:
                took = time.perf_counter() - began
                self.stride = next_stride(self.stride, took, min(_SECONDS_PER_CALL, seconds))

    def _take(self, steps: int, last_episode: int) -> None:
        """Take up to so many steps: by a shortcut, for as long as the listener has no need to see them."""
        engine, seconds = self.engine, self._interpreted_seconds_left()
        quiet = self.listener.quiet_for() if self.listener else (NEVER, NEVER)
        if quiet is None or not (shortcut := self._find_shortcut()):
            return self.stepping.run(steps, last_episode, seconds)
        # All lanes may end an episode at once, so a shortcut can pass its last episode by that many less one.
        calls, episodes = quiet[0], quiet[1] - (engine.lanes - 1)
        if calls < _FEWEST_QUIET_CALLS or episodes <= 0:
            self._has_chosen = False  # the listener is about to act, and may change anything
            return self.stepping.run(min(steps, (calls + 1) * engine.lanes), last_episode, seconds)
        first_step, first_episode = engine.steps, engine.episodes
        if self._watchers.records:
            if len(engine.statistics.recent) < (wanted := min(steps + engine.lanes, _MOST_EPISODES)):
                engine.statistics.keep_more(engine.rule.clock, wanted)
                self._has_chosen = False
                return
            episodes = min(episodes, len(engine.statistics.recent) - engine.lanes + 1)  # all that it can hold
            self._watchers.note_start()
        try:
            shortcut.run(
                min(steps, calls * engine.lanes), min(last_episode, first_episode + episodes), seconds
            )
        finally:
            if self._watchers.records:
                self._watchers.fill_in()
            if self.listener:
                self.listener.skip(
                    (engine.steps - first_step) // engine.lanes, engine.episodes - first_episode
                )

    def _find_shortcut(self) -> Shortcut | None:
        if not self._has_chosen:
            self._shortcut, self._has_chosen = choose_shortcut(self.engine, self.env), True
            if self._shortcut:
                self._watchers = Watchers(self.engine, self.env)
        return self._shortcut

    def _interpreted_seconds_left(self) -> float:
        if self.end >= NEVER:
            return 0.0
        left = (self.end - self.position) * (_TYPICAL_EPISODE if self.unit == EPISODES else 1)
        return left * self._seconds_per_step

    def _guarded(self, job: Callable[..., None], *args: Any) -> None:
        """Do a job that uses the env. After an error or Ctrl-C, leave the agent whole and name the cause."""
        engine = self.engine
        try:
            with engine.global_generators:
                job(*args)
        except StateError as error:
            names = [engine.task.state_name(engine.states.observation(row)) for row in engine.rows or ()]
            raise ValueError(f"{error} in state {' or '.join(map(repr, dict.fromkeys(names)))}.") from None
        except BaseException as error:
            # The env may be a step ahead of the agent, so the next run starts a new episode.
            engine.abandon_episodes()
            engine.mend()
            self.stepping.stopped = True
            if cause := env_fault(error):
                raise ValueError(cause) from error
            raise


def _has_users_code(engine: Engine) -> bool:
    rule = engine.rule
    return not (rule.compilable and all(is_ours(type(part).__module__) for part in (rule, rule.exploration)))


def _effort(engine: Engine) -> float:
    """Roughly how many updates of a table one step costs."""
    return engine.rule.effort() * engine.rule.cost_of_a_value()


def first_stride(engine: Engine) -> int:
    """How many steps to take in the first call of a kernel, before its speed is known."""
    return max(1, int(_FIRST_UPDATES / _effort(engine)))


def next_stride(stride: int, took: float, aim: float = _SECONDS_PER_CALL) -> int:
    """How many steps would take `aim` seconds, given that `stride` steps `took` so long."""
    return max(1, min(int(stride * aim / max(took, 1e-6)), 8 * stride, _MOST_STEPS))

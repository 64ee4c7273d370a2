"""The inside of a Learner: a rule with a row for each state, as the training loops use it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from rl_agents.component import Array, Sizes
from rl_agents.rules.base import UNDECIDED, Rule
from rl_agents.schedules import EPISODES, STEPS, Sampled, Schedule
from rl_agents.tasks.spaces import to_digits
from rl_agents.tasks.states import SPARE_ROW, Enumerated, Passing, States
from rl_agents.tasks.task import Task
from rl_agents.training.bookmark import Bookmark
from rl_agents.training.kernels import ACT, LEARN_STEP
from rl_agents.training.statistics import Statistics

_BOUND = ("act", "learn_step", "_settings", "_bound_settings")  # what `bind` makes, which a copy makes anew
_DESCRIBED_AT_ONCE = 4096
_EFFORT_OF_BINDING = 4  # readying a kernel takes about as long as this many interpreted updates


class Engine:
    """Gives each observation a row of the rule's arrays, and keeps track of the episodes under way.

    A lane is one env of a VecEnv. A single env is lane 0.
    """

    act: Callable[[int, int], int]  # lane, row
    learn_step: Callable[..., None]  # the fields of a `Step`
    global_generators: AbstractContextManager[None] = nullcontext()  # a seeded run's, if it may need them
    seconds_binding = 0.0  # spent on readying kernels, compiling included, and not on learning

    def __init__(self, task: Task, states: States, rule: Rule, lanes: int, window: int = 100) -> None:
        self.task, self.states, self.rule, self.lanes = task, states, rule, lanes
        self.statistics = Statistics(lanes, window)
        self.rows: list[int] | None = None  # where each lane is, if episodes are under way
        self.bookmark: Bookmark | None = None  # in the env where those episodes are
        self.episode_infos: deque[dict[str, Any]] = deque(maxlen=window)  # the latest `info["episode"]`
        self.successes: deque[bool] = deque(maxlen=window)  # the latest `info["is_success"]`
        self.lends_rows = isinstance(states, Passing)  # and so has to take them back
        self._masks_seen: dict[int, bytes] = {}  # by row: the latest mask, to save storing it again
        self._held: list[list[int]] = [[] for _ in range(lanes)]
        self._most_needed = 16  # of the rows held, by any lane at any time
        self._describes, self._described = rule.reads_observations(), set[int]()
        self._settled: tuple[int, Rule] | None = None
        self._bound_for: tuple[int, float] | None = None
        self.make_room(0)

    @property
    def steps(self) -> int:
        return self.rule.clock.counts.item(STEPS)

    @property
    def episodes(self) -> int:
        return self.rule.clock.counts.item(EPISODES)

    def restart_clock(self) -> None:
        """Count steps and episodes from zero, which also restarts the schedules."""
        self.rule.clock.counts[:] = 0
        self.statistics = Statistics(self.lanes, self.episode_infos.maxlen or 1)
        self.episode_infos.clear()
        self.successes.clear()
        self._settled = self._bound_for = None

    def make_room(self, steps: int, spare_rows: int = 0) -> None:
        """Compiled code cannot grow an array, so this comes before any steps are taken."""
        self.rule.fit(self._sizes(self.states.count + spare_rows, steps))
        self._bound_for = None
        self._masks_seen.clear()

    def bind(self, steps: int, seconds: float) -> None:
        """Ready `act` and `learn_step` for that many steps. `seconds` is the whole job's interpreted cost."""
        self.make_room(steps)
        began = time.perf_counter()
        self.act = ACT.bind(self.rule, then=(0, 0), seconds=seconds)
        self.learn_step = LEARN_STEP.bind(
            self.rule, self.statistics, then=(0, 0, 0, 0.0, 0, False, False), seconds=seconds
        )
        self.seconds_binding += time.perf_counter() - began
        self._bound_for = steps, seconds
        strategy = self.rule.exploration
        schedules = [value for value in vars(strategy).values() if isinstance(value, Schedule)]
        self._settings = [vars(part) for part in (strategy, self.rule.learning_rate, *schedules)]
        self._bound_settings = [dict(fields) for fields in self._settings]
        self._functions = self._schedule_functions()

    def follow_settings(self) -> None:
        """Compiled code has its own copy of ε and the like, so bind it again if one was edited in place."""
        for schedule in self._functions:  # found at `bind`, as this runs at every step
            schedule.read_if_changed(self.rule.clock)
        try:
            is_edited = self._settings != self._bound_settings
        except ValueError:  # an array was replaced
            is_edited = True
        if is_edited:
            self.refresh()

    def read_schedules(self) -> None:
        """Read anew the schedules that are a user's own functions."""
        for schedule in self._schedule_functions():
            schedule.read()

    def follow_schedules(self) -> None:
        """Do so only for those that now give another value, which is far cheaper."""
        for schedule in self._schedule_functions():
            schedule.read_if_changed(self.rule.clock)

    def enter(self, lane: int, observation: Any, mask: Any = None) -> int:
        """The row of the state that a lane has come to. Its mask is stored, and its features worked out."""
        row = self.states.row(observation)
        if self.lends_rows:
            self._held[lane].append(row)
        if row >= len(self.rule.legal):
            self._regrow()
        if self._describes and (self.lends_rows or row not in self._described):
            self._describe([row], [observation])
        if mask is None:
            if self.lends_rows:
                self.rule.legal[row] = True
        elif type(mask) is not np.ndarray or self._masks_seen.get(row) != mask.tobytes():
            self.rule.legal[row] = checked_mask(mask, self.task.n_actions)
            self._masks_seen[row] = (
                mask.tobytes() if type(mask) is np.ndarray and not self.lends_rows else b""
            )
        return row

    def observe(
        self,
        observation: Any,
        action: int,
        reward: float,
        next_observation: Any,
        ended: tuple[bool, bool],
        next_action: int = UNDECIDED,
        masks: tuple[Any, Any] = (None, None),
        seconds: float = 0.0,
    ) -> None:
        """Learn from a step that was taken elsewhere. `ended` is (terminated, truncated)."""
        if not self._is_at(observation):
            self.abandon_episodes()
        self.make_room(1)
        row = self.enter(0, observation, masks[0])
        next_row = self.enter(0, next_observation, None if ended[0] else masks[1])
        self.rule.committed[0] = next_action
        step = 0, row, action, reward, next_row, *ended
        if self.rule.effort() < _EFFORT_OF_BINDING:
            LEARN_STEP.function(self.rule, self.statistics, *step)
        else:
            LEARN_STEP.bind(self.rule, self.statistics, *step, seconds=seconds)()
        self.leave(0, any(ended))
        self.rows = None if any(ended) else [next_row]
        if self.bookmark:  # the agent is no longer where its env is
            self.bookmark.remove()
            self.bookmark = None

    def leave(self, lane: int, episode_over: bool) -> None:
        """After a step: hand back the rows of passing states that the rule is done with."""
        held = self._held[lane]
        # Asking the rule only when their number has doubled keeps the average cost of a step constant.
        if isinstance(self.states, Passing) and (episode_over or len(held) > 2 * self._most_needed):
            needed = set() if episode_over else {held[-1], *self.rule.remembered_rows(lane)}
            self.states.free += [row for row in held if row not in needed]
            held[:] = [row for row in held if row in needed]
            self._most_needed = max(self._most_needed, len(needed))

    def free_rows(self, count: int) -> list[int]:
        """That many rows of passing states, which a compiled loop may use and then `hold`."""
        assert isinstance(self.states, Passing)
        free, self.states.free = self.states.free, []
        self.states.free = [self.states.row(None) for _ in range(count - len(free))] + free
        return self.states.free[-count:]

    def hold(self, lane: int, rows: list[int], observation: Any) -> None:
        """A compiled loop has entered these free rows, in order. The last stands for `observation`."""
        assert isinstance(self.states, Passing)
        taken = set(rows)
        self.states.free = [row for row in self.states.free if row not in taken] + rows[-1:]
        self.states.row(observation)  # takes the row that was freed last
        self._held[lane] += rows
        self.leave(lane, episode_over=False)

    def abandon_episodes(self, lanes: int | None = None) -> None:
        """Drop the episodes under way, and go on with this many lanes."""
        for lane in range(self.lanes):
            self.rule.committed[lane] = UNDECIDED
            self.rule.forget(lane)
            self.leave(lane, episode_over=True)
        self.rows, self.lanes = None, lanes or self.lanes
        self._held = [[] for _ in range(self.lanes)]
        self.statistics.abandon(self.lanes)
        if self.lanes > len(self.rule.committed):
            self.make_room(0)

    def find(self, observation: Any) -> int:
        """The row to ask about. For a state with none of its own, it holds only until the next call."""
        row = self.states.find(observation)
        if self._describes and row not in self._described:
            self._describe([row], [observation])
        return row

    def all_rows(self) -> Array:
        """Every state's row, ready to be asked about."""
        if not isinstance(self.states, Enumerated):
            space = self.task.observation_space
            raise ValueError(
                f"The states of {space} cannot be listed. Pass the observations that you want values for."
            )
        if self._describes and len(self._described) < self.states.count:
            for first in range(0, self.states.count, _DESCRIBED_AT_ONCE):
                rows = list(range(first, min(first + _DESCRIBED_AT_ONCE, self.states.count)))
                self._describe(rows, [self.states.observation(row) for row in rows])
        return np.arange(self.states.count)

    def settled(self) -> Rule:
        """The rule to put questions to. A model-based one has then finished planning."""
        if self._settled is None or self._settled[0] != self.steps:
            self._settled = self.steps, self.rule.settled()
        return self._settled[1]

    def refresh(self) -> None:
        """The rule has changed in some way other than by taking steps."""
        self._settled = None
        self._regrow()

    def mend(self) -> None:
        """Make the rule consistent again after an error or Ctrl-C in the middle of a step."""
        self.rule.mend(self._sizes(self._lasting_rows, 0))
        self._settled = self._bound_for = None

    def snapshot(self) -> dict[str, Array]:
        """Copies of all that has been learned, by name."""
        return {**self.states.snapshot(), **self.rule.snapshot(self._sizes(self._lasting_rows, 0))}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take the contents of a snapshot."""
        self.abandon_episodes()
        self.states.restore(arrays)
        self._regrow()
        self.rule.restore(arrays, self._sizes(self._lasting_rows, 0))
        self._described.clear()
        self.refresh()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _BOUND}

    @property
    def _lasting_rows(self) -> int:
        return 0 if self.lends_rows else self.states.count

    def _schedule_functions(self) -> list[Sampled]:
        settings = [self.rule.learning_rate, *vars(self.rule.exploration).values()]
        return [setting for setting in settings if isinstance(setting, Sampled)]

    def _is_at(self, observation: Any) -> bool:
        """Whether a step from this state would continue the episode under way."""
        if self.rows is None or len(self.rows) > 1:
            return False
        if self.lends_rows:
            space, present = self.task.observation_space, self.states.observation(self.rows[0])
            return to_digits(space, present) == to_digits(space, observation)
        return self.states.find(observation) == self.rows[0]

    def _sizes(self, rows: int, steps: int) -> Sizes:
        return {"rows": rows, "actions": self.task.n_actions, "lanes": self.lanes, "steps": steps}

    def _describe(self, rows: Sequence[int], observations: Sequence[Any]) -> None:
        if self.rule.describe(rows, observations):
            self._regrow()
        if isinstance(self.states, Enumerated) or not (self.lends_rows or rows[0] == SPARE_ROW):
            self._described.update(rows)

    def _regrow(self) -> None:
        if self._bound_for:
            self.bind(*self._bound_for)
        else:
            self.make_room(0)


def checked_mask(mask: Any, n_actions: int) -> Any:
    if np.shape(mask) != (n_actions,) or not np.count_nonzero(mask):
        raise ValueError(
            f"An action mask needs {n_actions} entries, and at least one legal action: {mask!r}."
        )
    return mask

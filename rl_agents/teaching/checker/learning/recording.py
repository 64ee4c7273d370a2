"""An env that writes down each step of a learner, and the learner's table as it went along."""

from __future__ import annotations

import operator
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission.guessing import Meanings
from rl_agents.teaching.checker.submission.habits import Habits
from rl_agents.teaching.checker.submission.roles import part_of_a_step, role_of
from rl_agents.teaching.checker.worlds import N_ACTIONS, TERMINALS, GridLike, Stop, World


class Api(NamedTuple):
    """What `step` returns, whether `reset` adds an info, and whether states are (row, column)."""

    results: tuple[str, ...]
    reset_has_info: bool = False
    has_cells: bool = False
    is_column_first: bool = False


GYMNASIUM = Api(("state", "reward", "terminated", "truncated", "info"), reset_has_info=True)
OLD_GYM = Api(("state", "reward", "terminated", "info"))


def apis_for(habits: Habits) -> list[Api]:
    """Those that a file may be written for, the likeliest first."""
    orders = [GYMNASIUM.results, OLD_GYM.results, OLD_GYM.results[:3]]
    most = 4 if habits.imports.isdisjoint({"gym", "gymnasium"}) else 3
    for names in habits.step_results:
        # An env of its own may return things in any order, which their names show.
        parts = [part if (part := part_of_a_step(name)) in ("reward", "terminated") else "" for name in names]
        others = iter(["state", *["terminated"] * ("terminated" not in parts), *["info"] * len(parts)])
        if len(parts) <= most and parts.count("reward") == 1:
            orders.insert(0, tuple(part or next(others) for part in parts))
    return [
        Api(order, (len(order) == 5) == is_usual, *cells)
        for cells in ((False, False), (True, False), (True, True))
        for is_usual in (True, False)
        for order in dict.fromkeys(orders)
    ]


EACH_STEP = 0  # for `read_every`
_ALL_LEGAL = np.ones(N_ACTIONS, np.int8)
_MOST_STEPS_PER_EPISODE = 15  # on average


@dataclass
class Step:
    """One step, and the table as it was last read before it and first read after it."""

    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool
    before: Any
    after: Any = None
    previous: Step | None = None  # in the same episode
    next_action: int | None = None


class Recorder(GridLike):
    """Stops the learner after `episodes`. It calls `read()` for its table as every so many episodes begin.

    An episode that changes nothing is taken for an evaluation, and is left out.
    """

    def __init__(self, world: World, api: Api, episodes: int, read_every: int, meanings: Meanings) -> None:
        super().__init__(meanings)
        self.world, self.api, self.episodes, self.read_every = world, api, episodes, read_every
        self.read: Callable[[], Any] = lambda: None
        self.table: Any = None
        self.steps: list[Step] = []
        self.idle_steps: list[Step] = []
        self.illegal: tuple[int, object] | None = None  # the first state and action that was not legal
        self.stepped_past_end = self.has_returned = False
        self.result: Any = None  # what the learner's own loop returned
        self.n_episodes = self.n_steps = self.n_resets = self.n_starts = self._length = 0
        self.s = world.starts[0]
        self.parts |= {
            "current_state": lambda: self.state,
            "start": self.state,
            "goal": self._as_observed(TERMINALS[-1]),
        }
        self._rng = random.Random(random.getrandbits(32))
        self._unread: list[Step] = []
        self._last: Step | None = None

    @property
    def has_ended(self) -> bool:
        """Whether the last step ended its episode."""
        return self._last is not None and (self._last.terminated or self._last.truncated)

    @property
    def state(self) -> int | tuple[int, int]:
        """Where the learner is."""
        return self._as_observed(self.s)

    current_state = state

    def __getattr__(self, name: str) -> Any:
        if role_of(name) == "start":  # code that passes its state to `step` may begin so, and never reset
            if self.has_ended or not self.n_resets:
                self.reset()
            return (lambda: self.state) if name.startswith("get") else self.state
        return super().__getattr__(name)

    def reset(self, *arguments: object, **keywords: object) -> Any:
        self.s = self._rng.choice(self.world.starts)
        self._last, self._length = None, 0
        self.n_resets += 1
        return (self.state, self._info()) if self.api.reset_has_info else self.state

    def step(self, action: Any, *rest: Any) -> Any:
        if rest:  # it is step(state, action)
            state, action = action, rest[0]
            if self.has_ended or (self._last is None and state != self.state):
                raise Untestable("It chooses where an episode starts, as it may only in an env of its own.")
        last = self._last
        self.stepped_past_end = bool(last and last.terminated)
        must_stop = self.stepped_past_end or self.n_steps > _MOST_STEPS_PER_EPISODE * self.episodes + 1000
        is_due = self.read_every == EACH_STEP or (last is None and self.n_starts % self.read_every == 0)
        if must_stop or is_due:
            self._read_table()
        if must_stop or (last is None and self.n_episodes >= self.episodes):
            raise Stop
        self.n_steps += 1
        self.n_starts += last is None
        self._length += 1

        action = self.legal_form_of(action)
        if last:
            last.next_action = action
        next_state, reward, terminated, truncated = self.world.move(self.s, action, self._rng)
        reward *= self.world.reward_scale
        truncated = "truncated" in self.api.results and (truncated or self._length >= self.world.time_limit)
        self._last = Step(
            self.s, action, reward, next_state, terminated, truncated, self.table, previous=last
        )
        self._unread.append(self._last)
        self.s = next_state
        results = {"state": self.state, "info": self._info(), "reward": reward}
        results |= {"terminated": terminated, "truncated": truncated}
        return tuple(results[part] for part in self.api.results)

    def legal_form_of(self, action: Any) -> int:
        """As in a real world, an illegal action acts as the first legal one."""
        legal = self.world.legal(self.s)
        try:
            if (number := operator.index(int(action) if isinstance(action, float) else action)) in legal:
                return number
        except TypeError:
            pass
        self.illegal = self.illegal or (self.s, action)
        return legal[0]

    def _as_observed(self, state: int) -> int | tuple[int, int]:
        row, column = divmod(state, self.ncol)
        return ((column, row) if self.api.is_column_first else (row, column)) if self.api.has_cells else state

    def _info(self) -> dict[str, object]:
        return defaultdict(int, action_mask=_ALL_LEGAL.copy(), prob=1.0)

    def _read_table(self) -> None:
        before, self.table = self.table, self.read()
        steps, self._unread = self._unread, []
        for step in steps:
            step.after = self.table
        is_idle = isinstance(before, np.ndarray) and np.array_equal(before, self.table, equal_nan=True)
        if is_idle and self.read_every != EACH_STEP:
            self.idle_steps += steps
        else:
            self.steps += steps
            self.n_episodes += sum(step.previous is None for step in steps)

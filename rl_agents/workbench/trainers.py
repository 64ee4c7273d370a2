"""Training that can be taken a step at a time, or by hand."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rl_agents.exploration import EpsilonGreedy
from rl_agents.rules.base import UNDECIDED
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.hill_climb import HillClimbRule
from rl_agents.schedules import Schedule
from rl_agents.training.learner import Learner
from rl_agents.training.run import Run
from rl_agents.training.statistics import NEVER
from rl_agents.workbench.world import Move, World


class Totals(NamedTuple):
    """Since the agent was put on the bench."""

    steps: float = 0
    episodes: float = 0
    returns: float = 0  # summed over finished episodes
    regret: float = 0


class Setting(NamedTuple):
    """A setting that can be changed while the agent learns."""

    owner: Any
    attribute: str
    from_number: Callable[[float], Any] = float


class Trainer:
    """Schedules run their course over `steps`, and training can go on past that.

    This class itself serves a `Solution`, which can be shown and replayed, but has nothing to learn.
    """

    learns_by_hand = False
    visits: Any = None  # [s, a], for an agent that keeps no count of its own
    is_waiting = False  # for the next move by hand, without which it cannot learn from the last

    def __init__(self, agent: Any, world: World, steps: int) -> None:
        self.agent, self.world, self.totals = agent, world, Totals()
        self.gaps: Any = None  # V* − Q*: by [s, a] for SB3's agents, and as `Run.track` takes it for ours
        self._end = getattr(agent, "num_timesteps", 0) + steps
        self.settings = self._settings()
        self._own = {name: getattr(*setting[:2]) for name, setting in self.settings.items()}

    def set(self, name: str, value: float | None) -> None:
        """None brings back the agent's own setting."""
        owner, attribute, from_number = self.settings[name]
        setattr(owner, attribute, self._own[name] if value is None else from_number(value))

    def reading(self, name: str) -> float | None:
        """A setting's value now, or None if it is not one number, as when it depends on the state."""
        setting = getattr(*self.settings[name][:2])
        setting = setting.epsilon if isinstance(setting, EpsilonGreedy) else setting
        if isinstance(setting, Schedule):
            return None if setting.needs_counts else setting.at(self.agent.rule.clock, 1)
        if callable(setting):  # as in SB3, of the share of the run that is left
            if isinstance(self.agent, Learner):
                return setting(1 - self.agent.rule.clock.progress())
            return setting(self.agent._current_progress_remaining)
        return setting if isinstance(setting, int | float) else None

    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        """Learn until the first of these limits."""
        if steps:
            raise ValueError("A solution has nothing to learn. Replay it instead.")

    def drive(self, action: int) -> None:
        """Learn from this move."""
        self.world.forced = action
        self.advance(1)

    def begin(self) -> None:
        """Start an episode, unless one is under way."""
        self.world.reset()

    def release(self) -> None:
        """Give up the episode under way, so that the world can be used for something else."""
        self.world.move = None

    def enter(self, world: World) -> None:
        """Go on learning in another world with the same spaces."""
        self.world = world

    def _settings(self) -> dict[str, Setting]:
        return {}

    @property
    def _steps_left(self) -> int:
        return max(self._end - self.agent.num_timesteps, 0)


class OwnTrainer(Trainer):
    """Trains a Learner: one of our agents, or a plain-Python one."""

    def __init__(self, agent: Learner, world: World, steps: int) -> None:
        super().__init__(agent, world, steps)
        self._held: tuple[int, Move] | None = None  # a move by hand that is yet to be learned from
        self._looks_ahead = agent.rule.uses_next_action
        self.learns_by_hand = not isinstance(agent.rule, HillClimbRule)
        self._counted = self._totals_so_far()
        self._runs: tuple[Run, Run] | None = None

    def advance(self, steps: int, episodes: int = NEVER, seconds: float = math.inf) -> None:
        self._learn_held(UNDECIDED)
        watched, unseen = self._started()
        if not self.world.shows_endings:
            self.world.forget_last_move()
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

    def set(self, name: str, value: float | None) -> None:
        self._learn_held(UNDECIDED)
        super().set(name, value)
        if name == "gamma":
            self.agent.gamma = getattr(*self.settings[name][:2])
        self._runs = None

    def begin(self) -> None:
        self._started()

    def release(self) -> None:
        self._learn_held(UNDECIDED)
        self.agent.engine.abandon_episodes()
        self._runs = None

    def enter(self, world: World) -> None:
        self.release()
        self.agent.set_env(world.env)
        self.world = world

    def _started(self) -> tuple[Run, Run]:
        """A run whose every move passes through the world's wrapper, and one that may be simulated."""
        if self._runs is None or any(run.stopped for run in self._runs):  # as after an error
            unseen = self.agent.start(self._steps_left, reset_num_timesteps=False)
            watched = Run(self.agent.engine, self.world)
            watched.end = unseen.end = NEVER
            watched.stride = unseen.stride = 1  # it grows to fit a frame, however slow the steps are
            unseen.track(None, *self.gaps or ())
            self._runs = watched, unseen
        return self._runs

    def _learn_held(self, next_action: int) -> None:
        if self._held is None:
            return
        (action, move), self._held, self.is_waiting = self._held, None, False
        self._started()[0].learn_from_own_step(action, move[1:], next_action)
        self._count()

    def _totals_so_far(self) -> Any:
        engine = self.agent.engine
        return np.array([engine.steps, engine.episodes, engine.statistics.returns, engine.statistics.regret])

    def _count(self) -> None:
        self.totals = Totals(*(self._totals_so_far() - self._counted).tolist())

    def _settings(self) -> dict[str, Setting]:
        agent = self.agent
        if (plain := getattr(agent, "plain", None)) is not None:
            names = {"gamma": "gamma", "alpha": "alpha", "learning_rate": "alpha", "epsilon": "epsilon"}
            own = {name: a for a, name in names.items() if isinstance(getattr(plain, a, None), int | float)}
            return {name: Setting(plain, attribute) for name, attribute in own.items()}
        settings = {"gamma": Setting(agent, "gamma"), "alpha": Setting(agent, "learning_rate")}
        if agent.takes_exploration and not isinstance(agent.exploration, FixedPolicy):
            settings["epsilon"] = Setting(agent, "exploration", EpsilonGreedy)
        return settings

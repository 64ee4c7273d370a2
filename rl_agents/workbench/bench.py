"""The workbench without its window: a world, an agent, and all that the controls can do to them."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import rl_envs
from rl_agents.diagnosis import diagnose
from rl_agents.planning import Solution
from rl_agents.training.learner import Learner
from rl_agents.workbench import estimates
from rl_agents.workbench.activities import PLANNERS, Activity, Learning, Planning, Replaying
from rl_agents.workbench.estimates import Estimates
from rl_agents.workbench.playback import Playback
from rl_agents.workbench.snapshot import History, Snapshot, available_controls
from rl_agents.workbench.trainers import OwnTrainer, Trainer
from rl_agents.workbench.world import World, painted
from rl_envs.drawing import Moment
from rl_envs.grid import Grid, Tile
from rl_envs.support.atomic import free_path

MODES = ("learn", "replay", *PLANNERS)


class Bench:
    """Each control is a method, which raises ValueError if it cannot be done.

    `build` gives an agent for a world. It gives the same one again if it cannot make another.
    """

    def __init__(self, world: World, build: Callable[[World], Any], steps: int) -> None:
        self.world, self.steps, self._build = world, steps, build
        self.trainer = trainer_for(build(world), world, steps)
        self.name, self.gamma = type(self.trainer.agent).__name__, float(self.trainer.agent.gamma)
        self.shown, self.arrows, self.compares = "values", True, False
        speed = 5.0 if world.scene or world.is_maze else 30.0
        self.playback = Playback(speed, lambda: self.trainer.totals.episodes)
        self.message = ""
        self._changed: dict[str, float | None] = {}  # the agent's settings that the sliders have set
        self._history = History()
        self._current, self._ask_after = Estimates(), 0.0
        self._is_stale, self._undo = True, list[Grid]()
        self.trainer.gaps = self._gaps()
        self.activity: Activity = Learning(self.trainer)

    @property
    def exact(self) -> Solution | None:
        """The solution at the present γ, if there is one."""
        return self.world.exact(self.gamma)

    # The controls.

    def switch(self, mode: str) -> Any:
        """Pause in one of `MODES`, and return its activity."""
        self.playback.playing, self._is_stale = None, True
        if mode in PLANNERS and mode != self.mode:
            self._need_exact()
            self.activity = Planning(self.world, mode, self.gamma)
        elif mode != self.mode:
            self.world.forget_last_move()
            self.activity = (Learning if mode == "learn" else Replaying)(self.trainer)
        return self.activity

    @property
    def mode(self) -> str:
        """One of `MODES`."""
        if isinstance(self.activity, Planning):
            return self.activity.method
        return "learn" if isinstance(self.activity, Learning) else "replay"

    def step(self) -> None:
        """Learn from one move of the agent's own."""
        self.switch("learn")
        self.playback.step(self.activity)

    def drive(self, action: int | tuple[int, int]) -> None:
        """By an action's index, or by an arrow key's (down, right)."""
        if not self.trainer.learns_by_hand:
            raise ValueError(f"{self.name} learns only from moves of its own, so it cannot be driven.")
        learning, world = self.switch("learn"), self.world
        learning.trainer.begin()
        index = world.action_towards(action) if isinstance(action, tuple) else action
        if index is None or index >= world.n_actions:
            raise ValueError("This world has no such action.")
        if (taken := world.acts_as(index)) is not None or world.ending is not None:
            learning.step(taken)
            self.playback.moves += 1

    def run(self) -> None:
        """Start or pause whatever the bench is doing."""
        self.playback.play(None if self.playback.playing else "run")

    def episode(self) -> None:
        """Learn until this episode ends."""
        self.switch("learn")
        self.playback.play("episode")

    def fast_forward(self) -> None:
        """Learn from many episodes, without showing their moves."""
        if self.mode != "learn":
            self.switch("learn")
        self.playback.play("fast_forward")

    def replay(self) -> None:
        """Start or pause the greedy policy."""
        was_replaying = self.mode == "replay" and self.playback.playing
        self.switch("replay")
        self.playback.play(None if was_replaying else "run")

    def sweep(self, method: str) -> None:
        """Take the next sweep of a planner. One that has converged starts again."""
        is_next = self.mode == method and not self.activity.finished
        if not is_next and self.mode == method:
            self.switch("learn")
        self.switch(method)
        if is_next or method == "policy-iteration":
            self.playback.step(self.activity)

    def point_at(self, state: int) -> None:
        """While planning, write out this state's backup."""
        if isinstance(self.activity, Planning):
            self.activity.point_at(state)

    def restart(self) -> None:
        """Start with a new agent."""
        self._move_to(self.world, afresh=True)

    def show(self, shown: str) -> None:
        """Choose one of the overlays in `estimates.SHOWS`."""
        self._estimates().check_shows(shown, self.exact)
        self.shown = shown

    def toggle_arrows(self) -> None:
        """Show or hide the policy."""
        self.arrows = not self.arrows

    def diagnose(self) -> None:
        """Pause, and say in the notes why the agent is short of the optimum."""
        self._need_exact()
        found = diagnose(self.trainer.agent, self.world.env)
        self.playback.playing = None
        self.message = " ".join(found.findings[0][1:]) if found.findings else str(found).partition("\n")[0]

    def compare(self) -> None:
        """Show or hide the exact solution."""
        if not self.compares:
            self._need_exact()
        self.compares = not self.compares

    def set(self, name: str, value: Any) -> None:
        """One of the snapshot's `settings`."""
        if name == "speed":
            self.playback.speed = value
        elif name in ("slip", "step_reward"):
            self._edit(replace(self._grid(), **{name: value}))
        else:
            self.trainer.set(name, value)
            self._changed[name] = value
            if name == "gamma":
                self.gamma = value
                self._follow_change()

    def paint(self, cell: tuple[int, int], brush: Tile | float) -> None:
        """Change a cell of the grid, as `painted` does."""
        grid = self._grid()
        self._edit(painted(grid, cell, brush))
        self._undo.append(grid)
        self.compares = True

    def undo(self) -> None:
        """Take back the last `paint`."""
        grid = self._grid()
        if self._undo:
            self._edit(replace(self._undo.pop(), slip=grid.slip, step_reward=grid.step_reward))

    def save_world(self) -> None:
        """Write the grid to a new TOML file."""
        path = free_path(f"{self.world.name}-edited.toml")
        rl_envs.save(self.world.edited(replace(self._grid(), gamma=self.gamma)).env, path)
        self.message = f"Saved {path.resolve()}"

    def attempt(self, command: Callable[[], None]) -> bool:
        """Whether it could be done. If not, the reason is put on the screen."""
        try:
            command()
        except (ValueError, OSError) as error:
            self.message = str(error)
            return False
        return True

    def tick(self, elapsed: float, budget: float) -> None:
        """Do what is due after `elapsed` seconds, in about `budget` seconds."""

        def advance() -> None:
            self._is_stale |= self.playback.advance(self.activity, elapsed, budget)

        if self.playback.playing and not self.attempt(advance):
            self.playback.playing = None

    def snapshot(self) -> Snapshot:
        """What there is to draw now."""
        self.world.follow_changes()
        world, exact, current = self.world, self.exact, self._estimates()
        notes = self.activity.notes if exact or not world.model else [str(world.solution(self.gamma))]
        if self.message:
            notes = [self.message, *notes] if self.playback.playing else [self.message]
        settings, is_planning = self._settings(), self.mode in PLANNERS
        title = self.mode.replace("-", " ") if is_planning else self.name
        overlays = [current.overlay(self.shown, self.arrows, exact, title)]
        if self.compares and exact:
            shown = "values" if self.shown == "error" else self.shown
            overlays.append(estimates.of_solution(exact).overlay(shown, self.arrows, exact, "exact solution"))
        state = getattr(self.activity, "state", None)
        switches = {"toggle_arrows": self.arrows, "compare": self.compares}
        return Snapshot(
            world=world,
            pose=world.pose() if state is None else Moment(state),
            moves=self.playback.moves,
            overlays=overlays,
            heading=f"{world.name} · γ = {self.gamma:g}",
            progress=self.activity.progress,
            notes=notes,
            history=None if is_planning else self._history.up_to(self.trainer.totals),
            has_regret=self.trainer.gaps is not None,
            weights={} if world.scene else getattr(self.trainer.agent, "weights", {}),
            settings=settings,
            readings={name: self.trainer.reading(name) for name, value in settings.items() if value is None},
            available=available_controls(self.trainer, current, exact, can_undo=bool(self._undo)),
            active={self.shown, self.mode, self.playback.playing or "", *filter(switches.get, switches)},
        )

    def _settings(self) -> dict[str, float | None]:
        settings = {name: self._changed.get(name) for name in self.trainer.settings}
        settings["speed"] = self.playback.speed
        if "gamma" in settings:
            settings["gamma"] = self.gamma
        if grid := self.world.grid:
            settings |= {"slip": grid.slip, "step_reward": grid.step_reward}
        return settings

    def _estimates(self) -> Estimates:
        """Asking a network about 10,000 states is slow, so a running agent is asked a fifth of the time."""
        if isinstance(self.activity, Planning):
            return self.activity.estimates
        began = time.monotonic()
        if self._is_stale and (not self.playback.playing or began >= self._ask_after):
            self._current = estimates.of_agent(self.trainer.agent, self.world, self.trainer.visits)
            self._ask_after, self._is_stale = began + 5 * (time.monotonic() - began), False
        return self._current

    def _need_exact(self) -> None:
        if not self.exact:
            raise ValueError(self.world.solution(self.gamma))

    def _grid(self) -> Grid:
        if not self.world.grid:
            raise ValueError(f"{self.world.name} is not one of our grids, so it cannot be edited.")
        return self.world.grid

    def _gaps(self) -> Any:
        agent, reader = self.trainer.agent, self.world.reader
        if not (self.exact and reader):
            return None
        if not isinstance(agent, Learner):
            return self.exact.gaps
        return reader.gaps_by_row(self.exact.gaps[None], 0, agent)

    def _edit(self, grid: Grid) -> None:
        world = self.world.edited(grid)
        self._move_to(world, afresh=not world.has_states_of(self.world))

    def _move_to(self, world: World, afresh: bool) -> None:
        if afresh:
            if (agent := self._build(world)) is self.trainer.agent:
                raise ValueError("This agent was handed over ready-made, so it cannot start afresh.")
            self.trainer.release()
            self.trainer, self._history = trainer_for(agent, world, self.steps), History()
            for name, value in self._changed.items():
                self.trainer.set(name, value)
            self.message = "The agent starts afresh."
            self.playback.playing = "run" if self.playback.playing == "run" else None
        else:
            self.trainer.enter(world)
        self.world = world
        world.forget_last_move()
        self._follow_change()
        if self.mode not in PLANNERS:
            self.activity = (Learning if self.mode == "learn" else Replaying)(self.trainer)

    def _follow_change(self) -> None:
        self.trainer.gaps, self._is_stale, self._ask_after = self._gaps(), True, 0.0
        if self.mode in PLANNERS:
            mode = self.mode
            self.activity = Planning(self.world, mode, self.gamma) if self.exact else Learning(self.trainer)
        if self.mode != "replay":
            self.trainer.begin()


def trainer_for(agent: Any, world: World, steps: int) -> Trainer:
    """The trainer that can take this kind of agent a step at a time."""
    if isinstance(agent, Learner):
        trainer: Trainer = OwnTrainer(agent, world, steps)
    elif isinstance(agent, Solution):
        trainer = Trainer(agent, world, steps)
    else:
        from rl_agents.workbench.sb3_trainer import SB3Trainer  # it imports torch

        trainer = SB3Trainer(agent, world, steps)
    trainer.enter(world)
    return trainer

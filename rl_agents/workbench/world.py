"""The world on the bench: what can be known of it, where its agent is, and its edited copies."""

from __future__ import annotations

import copy
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rl_envs
from rl_agents.diagnosis.gathering import AgentReader
from rl_agents.experiments.scoring import SECONDS_TO_TABULATE
from rl_agents.planning import Solution, solve
from rl_agents.tasks.task import Task
from rl_envs.building.inspection import FiniteWorld, NoModelError, finite_world, gymnasium_world, time_limit
from rl_envs.drawing import Moment
from rl_envs.drawing.scene import Scene
from rl_envs.drawing.words import DIRECTIONS
from rl_envs.env import MDPEnv
from rl_envs.grid import Grid, Tile
from rl_envs.maze.env import GhostMaze
from rl_envs.worlds.changing import ChangingEnv

_MOST_BRUSHES = 8


class Move(NamedTuple):
    """An action, and what the env's `step` returned for it."""

    action: Any
    observation: Any
    reward: Any
    terminated: bool
    truncated: bool
    info: dict[str, Any]

    @property
    def ends(self) -> bool:
        return self.terminated or self.truncated


class World(gym.Wrapper):
    """Notes each move as it passes, since an agent resets its env before an episode's end can be seen."""

    def __init__(self, env: gym.Env, name: str | None = None) -> None:
        super().__init__(env)
        core = env.unwrapped
        self.name = name or (core.spec.name if core.spec else type(core).__name__)
        self.is_maze = isinstance(core, GhostMaze)
        self.model: FiniteWorld | None = None
        try:
            self.model = finite_world(env, seconds=SECONDS_TO_TABULATE)
        except NoModelError as reason:
            self._why_no_model = str(reason)
        self.scene = self._scene()  # None if its states cannot be drawn
        self.reader = self.scene and AgentReader(self.model.mdp if self.model else self.scene.mdp, env)
        self.grid = self.model.grid if self.model else None
        self._observation: Any = None
        self.move: Move | None = None
        self.forced: int | None = None  # takes the place of the next action
        self.shows_endings = False
        self.ending: Any = None  # the last pose of an episode, until the next step
        self._solved: dict[float, Solution | str] = {}

    def _scene(self) -> Scene | None:
        """A world with a map keeps it under wrappers that leave its states and actions as they are."""
        core = self.unwrapped
        is_alike = self.observation_space == core.observation_space and self.action_space == core.action_space
        if is_alike and (isinstance(core, MDPEnv) or gymnasium_world(core)):
            return Scene.of(core)
        return Scene(self.model.mdp, name=self.name) if self.model and self.n_actions else None

    def follow_changes(self) -> None:
        """Draw a world that changes as it stands now."""
        core = self.unwrapped
        if isinstance(core, ChangingEnv) and self.scene and core.present() is not self.scene.mdp:
            self.scene = self._scene()

    def reset(self, **keywords: Any) -> Any:
        self._observation, info = self.env.reset(**keywords)
        return self._observation, info

    def step(self, action: Any) -> Any:
        action, self.forced = action if self.forced is None else self.forced, None
        self.move, self.ending = Move(action, *self.env.step(action)), None
        self._observation = self.move.observation
        if self.shows_endings and self.move.ends:
            self.ending = self.pose()
        return self.move[1:]

    def forget_last_move(self) -> None:
        """So that it is no longer drawn."""
        self.move = self.ending = None

    def pose(self) -> Any:
        """A `Moment`, a copy of the maze game, the env's own frame, or None if there is nothing to draw."""
        if self.ending is not None:
            return self.ending
        if self.scene and self.reader and not self.scene.env:
            with suppress(NoModelError):  # as after an episode's last step, which need not show a state
                return Moment(self.reader.translation.state_of(self._observation)) if self.move else None
            return None
        if self.scene:
            moment = self.scene.moment()
            return moment if self.move or not moment else Moment(moment.state)
        if self.is_maze:
            return copy.copy(self.unwrapped)
        return self.env.render() if self.render_mode == "rgb_array" else None

    def solution(self, gamma: float) -> Solution | str:
        """The exact solution, or why there is none."""
        if self.model is None:
            return self._why_no_model
        if gamma not in self._solved:
            try:
                self._solved = {gamma: solve(self.model.mdp, gamma)}
            except ValueError as error:
                self._solved = {gamma: str(error)}
        return self._solved[gamma]

    def exact(self, gamma: float) -> Solution | None:
        """The exact solution, if there is one."""
        return solution if isinstance(solution := self.solution(gamma), Solution) else None

    @property
    def n_actions(self) -> int:
        """0 if the actions are not discrete."""
        return int(self.action_space.n) if isinstance(self.action_space, gym.spaces.Discrete) else 0

    def action_towards(self, heading: tuple[int, int]) -> int | None:
        """The action of an arrow key. Where no action is a direction, ← is the first and → the last."""
        names = Task.of(self.env).all_action_names if self.n_actions else ()
        by_heading = {DIRECTIONS[name]: action for action, name in enumerate(names) if name in DIRECTIONS}
        if names and not by_heading:
            by_heading = {DIRECTIONS["left"]: 0, DIRECTIONS["right"]: len(names) - 1}
        return by_heading.get(heading)

    def acts_as(self, action: int) -> int | None:
        """What a key's action does here, or None for a move into the maze's hedge."""
        core: Any = self.unwrapped
        if self.is_maze:
            return action if core.action_masks()[action] else None
        return int(self.scene.mdp.acts_as[core.s, action]) if self.scene and self.scene.env else action

    def edited(self, grid: Grid) -> World:
        """A world with that grid, and with this one's name and time limit."""
        return World(rl_envs.make(grid, max_episode_steps=time_limit(self.env) or -1), self.name)

    def has_states_of(self, other: World) -> bool:
        """Whether what an agent learned of the other grid's states and actions is about this one's too."""
        assert self.scene and other.scene
        mine, theirs = self.scene.mdp, other.scene.mdp
        return np.array_equal(mine.exits, theirs.exits) and np.array_equal(mine.terminal, theirs.terminal)


def brushes(grid: Grid) -> list[Tile]:
    """The tiles to paint with: first the floor, then the usual ones and the map's own."""
    floor = grid.tiles.get(".", Tile())
    own = [replace(tile, name=None) for tile in grid.tiles.values() if tile.look or any(tile.wind)]
    usual = [floor, Tile(wall=True), replace(floor, start=True), *own, Tile(exit=1), Tile(exit=-1)]
    return list(dict.fromkeys(usual))[:_MOST_BRUSHES]


def painted(grid: Grid, cell: tuple[int, int], brush: Tile | float) -> Grid:
    """A tile replaces the cell's, or turns its like into floor. A number is added to the cell's reward."""
    old = grid.tile_at(*cell)
    if isinstance(brush, Tile):
        new = brushes(grid)[0] if replace(old, name=None) == brush else brush
        return grid.with_tile(*cell, new if new.wall else replace(new, name=old.name))
    if old.exit is not None:
        return grid.with_tile(*cell, replace(old, exit=round(old.exit + brush, 9)))
    return grid.with_tile(*cell, replace(old, reward=round((old.reward or 0) + brush, 9) or None))

"""The rules of the ghost maze."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.env import DrawnEnv, checked_action
from rl_envs.maze.layout import ACTIONS, NO_HEADING, Maze
from rl_envs.support.names import unknown_name

STEP_REWARD = -0.05
DOT_REWARD = 1.0
WIN_REWARD = 5.0
CAUGHT_REWARD = -10.0
CHASE = 0.25  # how often a ghost heads for the player, and not down a random corridor

Observation = NDArray[np.int64]


class GhostMaze(DrawnEnv[Observation]):
    """Eat every dot before a ghost catches you. The player moves first, and then each ghost.

    An observation is the whole state: the player's cell, each ghost's cell and heading, and a bit per dot.
    """

    metadata = {**DrawnEnv.metadata, "render_fps": 8}  # noqa: RUF012
    gamma = 0.9
    action_names = ACTIONS
    last_move: tuple[int, float] | None  # action, reward

    def __init__(self, layout: str = "small", render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.maze = maze = Maze(layout)
        cells = len(maze.coordinates)
        sizes = [cells, *[cells, NO_HEADING + 1] * len(maze.ghosts), *[2] * len(maze.dots)]
        self.observation_space = gym.spaces.MultiDiscrete(sizes)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self._masks = np.array([[a in exits for a in range(len(ACTIONS))] for exits in maze.exits], np.int8)
        self._first_dot = len(sizes) - len(maze.dots)
        self._started = False
        self._set_up()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        for key in options or ():
            raise ValueError(unknown_name("reset option", key, []))
        self._started = True
        self._set_up()
        return self._report()

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        action = self.maze.acts_as[self.player][checked_action(action, len(ACTIONS))]
        reward = 0.0 if self.caught or self.won else self._play(action)
        self.score += reward
        self.last_move = (action, reward)
        observation, info = self._report()
        return observation, reward, self.caught or self.won, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions now, under the name that sb3-contrib looks for."""
        return self._masks[self.player].astype(bool)

    @property
    def won(self) -> bool:
        return self.dots_left == 0

    @property
    def dots(self) -> NDArray[np.int64]:
        """For each of `maze.dots`, 1 if it is still there."""
        return self._state[self._first_dot :]

    def _set_up(self) -> None:
        self.player = self.maze.player
        self.ghosts = [(cell, NO_HEADING) for cell in self.maze.ghosts]
        self.dots_left = len(self.maze.dots)
        self.caught = False
        self.score = 0.0
        self.last_move = None
        self._state = np.array([self.player, *sum(self.ghosts, ()), *[1] * self.dots_left], np.int64)

    def _play(self, action: int) -> float:
        reward = STEP_REWARD
        self._state[0] = self.player = self.maze.exits[self.player][action]
        self.caught = any(cell == self.player for cell, _ in self.ghosts)
        if self.caught:
            return reward + CAUGHT_REWARD
        dot = self.maze.dot_at.get(self.player)
        if dot is not None and self._state[self._first_dot + dot]:
            self._state[self._first_dot + dot] = 0
            self.dots_left -= 1
            reward += DOT_REWARD
            if self.won:
                return reward + WIN_REWARD
        for index, ghost in enumerate(self.ghosts):
            cell, heading = self.ghosts[index] = self._ghost_move(*ghost)
            self._state[1 + 2 * index], self._state[2 + 2 * index] = cell, heading
            self.caught |= cell == self.player
        return reward + CAUGHT_REWARD * self.caught

    def _ghost_move(self, cell: int, heading: int) -> tuple[int, int]:
        moves = self.maze.ghost_moves[cell][heading]
        if len(moves) == 1:
            return moves[0]
        if self.np_random.random() < CHASE:
            distance = self.maze.distances(self.player)
            nearest = min(distance[to] for to, _ in moves)
            moves = tuple(move for move in moves if distance[move[0]] == nearest)
        return moves[int(self.np_random.random() * len(moves))]

    def _report(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._state.copy(), {"action_mask": self._masks[self.player].copy(), "is_success": self.won}

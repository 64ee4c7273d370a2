"""The ghost maze as a Gymnasium env."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.env import DrawnEnv, checked_action
from rl_envs.maze import rules
from rl_envs.maze.layout import Maze
from rl_envs.maze.paths import ACTIONS
from rl_envs.support.names import unknown_name

Observation = NDArray[np.int64]


class GhostMaze(DrawnEnv[Observation]):
    """Eat every dot before a ghost catches you. The player moves first, and then each ghost.

    An observation is the whole state: the player's cell, each ghost's cell and heading, and a bit per dot.
    """

    metadata = {**DrawnEnv.metadata, "render_fps": 8}  # noqa: RUF012
    gamma = 0.9
    action_names = ACTIONS
    state: Observation
    score: float
    _is_over: bool
    last_move: tuple[int, float] | None  # action, reward

    def __init__(self, layout: str = "small", render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.maze = maze = Maze(layout)
        self.observation_space = gym.spaces.MultiDiscrete(maze.sizes)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self._masks = np.array([[a in exits for a in range(len(ACTIONS))] for exits in maze.exits], np.int8)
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
        paths, state, reward = self.maze.paths, self.state.data, 0.0
        action = paths.acts_as[state[0], checked_action(action, len(ACTIONS))]
        if not self._is_over:
            reward, self._is_over = rules.play(paths, state, action, self.np_random)
        self.score += reward
        self.last_move = (action, reward)
        observation, info = self._report()
        return observation, reward, self._is_over, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions now, under the name that sb3-contrib looks for."""
        return self._masks[self.player].astype(bool)

    @property
    def player(self) -> int:
        """The player's cell."""
        return int(self.state[0])

    @property
    def ghosts(self) -> list[tuple[int, int]]:
        """Each ghost's cell and heading."""
        return self.maze.unpack(self.state)[1]

    @property
    def dots(self) -> NDArray[np.int64]:
        """For each of `maze.dots`, 1 if it is still there."""
        return self.state[self.maze.paths.first_dot :]

    @property
    def dots_left(self) -> int:
        """How many dots have not been eaten."""
        return int(self.dots.sum())

    @property
    def won(self) -> bool:
        """Whether every dot has been eaten."""
        return rules.is_won(self.maze.paths, self.state.data)

    @property
    def caught(self) -> bool:
        """Whether a ghost shares the player's cell."""
        return rules.is_caught(self.maze.paths, self.state.data)

    def _set_up(self) -> None:
        self.state = np.array(self.maze.start, np.int64)
        self.score, self.last_move, self._is_over = 0.0, None, False

    def _report(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self._masks[self.state[0]].copy(), "is_success": self._is_over and self.won}
        return self.state.copy(), info

"""Worlds that change during a run: grids with doors, and bandits that drift. They have no single V*."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.env import MDPEnv
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.worlds.bandits import bandit

StepResult = tuple[int, float, bool, bool, dict[str, Any]]


class ChangingEnv(MDPEnv):
    """Its time runs on from one episode to the next. A reset with a seed takes it back to the beginning."""

    changes = True

    @abstractmethod
    def present(self) -> MDP:
        """The world as it stands now. Its states and actions keep their numbers."""

    @abstractmethod
    def _rewind(self) -> None: ...

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            self._rewind()
        return super().reset(seed=seed, options=options)


class GridWithDoors(ChangingEnv):
    """A grid with tiles that have `opens_at` or `closes_at`."""

    def __init__(self, mdp: MDP, grid: Grid, render_mode: str | None = None) -> None:
        super().__init__(mdp, grid, render_mode)
        self.first_grid, self.steps = grid, 0
        self._stages = {0: (mdp, grid)}
        for step in grid.changes:
            self._stages[step] = grid_mdp(later := grid.after(step)), later

    def present(self) -> MDP:
        return self.mdp

    def step(self, action: int) -> StepResult:
        result = super().step(action)
        self.steps += 1
        if self.steps in self._stages:
            self._enter_stage()
        return result

    def _rewind(self) -> None:
        self.steps = 0
        self._enter_stage()

    def _enter_stage(self) -> None:
        self.mdp, self.grid = self._stages[self.steps]
        self.last_move = None


class DriftingBandit(ChangingEnv):
    """After each pull, every arm's mean moves by a normal draw with the standard deviation `drift`."""

    def __init__(self, mdp: MDP, drift: float, render_mode: str | None = None) -> None:
        super().__init__(mdp, None, render_mode)
        self.drift, self._moved = drift, np.zeros(mdp.n_actions)

    def present(self) -> MDP:
        first, arms = self.mdp, np.arange(self.mdp.n_actions)
        return bandit(first.action_names, arms, 1.0, first.reward + self._moved, first.noise, first.gamma)

    def step(self, action: int) -> StepResult:
        state, reward, terminated, truncated, info = super().step(action)
        reward += float(self._moved[action])
        self._moved += self.np_random.normal(0, self.drift, len(self._moved))
        assert self.last_move
        self.last_move = (*self.last_move[:3], reward)
        return state, reward, terminated, truncated, info

    def _rewind(self) -> None:
        self._moved[:] = 0


def env_for(mdp: MDP, grid: Grid | None = None, render_mode: str | None = None) -> MDPEnv:
    """The bare env of a world, which follows the grid's doors if it has any."""
    if grid is not None and grid.changes:
        return GridWithDoors(mdp, grid, render_mode)
    return MDPEnv(mdp, grid, render_mode)


env_for.metadata = MDPEnv.metadata  # type: ignore[attr-defined]  # gym.make looks here for the render modes

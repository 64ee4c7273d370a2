"""A world's model, with the names and the places of its states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import rl_envs
from rl_agents.planning.arrays import Floats
from rl_agents.planning.inputs import Opened, World
from rl_agents.planning.policies import Policy, checked_policy
from rl_agents.tasks.task import Task
from rl_agents.teaching.documents.grid_picture import Cell, GridPicture
from rl_agents.teaching.state_names import shown_name
from rl_envs import MDP
from rl_envs.building.inspection import finite_world
from rl_envs.drawing.words import DIRECTIONS
from rl_envs.grid import Grid


@dataclass
class Layout:
    """A world as handouts and figures need it."""

    mdp: MDP
    grid: Grid | None = None
    coordinates: NDArray[np.int64] | None = None  # [state]: row and column, in a grid of any kind

    @cached_property
    def names(self) -> list[str]:
        """What a handout calls each state."""
        return [shown_name(name, s, self.coordinates) for s, name in enumerate(self.mdp.state_names)]

    @property
    def uses_coordinates(self) -> bool:
        """Whether some state is called by its row and column, which a handout then has to explain."""
        return self.names != list(self.mdp.state_names)

    @cached_property
    def finished(self) -> NDArray[np.bool_]:
        """[state]: whether it is terminal, which Gymnasium writes as a step that stays, pays 0 and ends."""
        mdp, state = self.mdp, self.mdp.pair // self.mdp.n_actions
        matters = ~mdp.terminated | (mdp.reward != 0) | (mdp.next_state != state)
        return (np.bincount(state, matters, mdp.n_states) == 0) & ~mdp.exits

    def exit_reward(self, state: int) -> float:
        """What a state pays whose only action is to exit."""
        _, _, reward, _ = self.mdp.outcomes(state, 0)[0]
        return reward

    def is_a_grid_within(self, cells: int) -> bool:
        """Whether it can be drawn as a grid of no more than so many cells."""
        if self.coordinates is None or not set(self.mdp.action_names) <= DIRECTIONS.keys():
            return False
        return int(np.prod(self.coordinates.max(axis=0) + 1)) <= cells

    def cell(self, state: int) -> Cell:
        """With only the state's name, if it has one, and whether an episode ends there."""
        name = self.mdp.state_names[state]
        ends = bool(self.finished[state] or self.mdp.exits[state])
        return Cell("" if name == str(state) else name, ends=ends)

    def grid_picture(
        self, cells: Sequence[Cell], numbered: bool = True, coloured: bool = False
    ) -> GridPicture:
        """With one of the `cells` for each state."""
        assert self.coordinates is not None
        rows, columns = self.grid.shape if self.grid else (self.coordinates.max(axis=0) + 1).tolist()
        places = [(row, column) for row, column in self.coordinates.tolist()]
        return GridPicture((rows, columns), dict(zip(places, cells, strict=True)), numbered, coloured)


def as_env(world: World) -> gym.Env:
    """The env that an id, a file, a grid or an MDP stands for."""
    if isinstance(world, gym.Env):
        return world
    return rl_envs.make(world.grid or world.mdp if isinstance(world, Opened) else world)


def laid_out(world: World) -> Layout:
    """A world's model, and where its states lie."""
    env = as_env(world)
    found, coordinates = finite_world(env), Task.of(env).coordinates
    fits = coordinates is not None and len(coordinates) == found.mdp.n_states
    return Layout(found.mdp, found.grid, coordinates if fits else None)


def as_probabilities(mdp: MDP, policy: Policy) -> Floats:
    """[s, a], from a policy in any form."""
    checked = checked_policy(mdp, policy)
    return np.eye(mdp.n_actions)[checked.astype(int)] if checked.ndim == 1 else checked.astype(float)


def best_actions(mdp: MDP, state: int, preferences: Floats) -> list[str]:
    """The names of the legal actions that tie for the greatest of `preferences[state]`."""
    legal = np.flatnonzero(mdp.legal[state])
    row = preferences[state, legal]
    ties = np.isclose(row, row.max(), rtol=1e-9, atol=1e-12)
    return [mdp.action_name(state, action) for action in legal[ties].tolist()]

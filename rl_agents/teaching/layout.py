"""A world's model with the places of its states, and its picture as a grid or a graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import rl_envs
from rl_agents.planning.inputs import Opened, Policy, World, checked_policy
from rl_agents.tasks.task import Task
from rl_agents.teaching.coordinates import shown_name
from rl_agents.teaching.documents.pictures import (
    Cell,
    Edge,
    GraphPicture,
    GridPicture,
    Picture,
    short_numeral,
    signed,
)
from rl_agents.teaching.documents.tables import DataTable
from rl_envs import MDP
from rl_envs.building.inspection import finite_world
from rl_envs.drawing.words import DIRECTIONS
from rl_envs.grid import Grid, Tile

Floats = NDArray[np.float64]
MOST_CELLS = 2500


@dataclass
class Layout:
    mdp: MDP
    grid: Grid | None = None
    coordinates: NDArray[np.int64] | None = None  # [state]: row and column, in a grid of any kind

    @cached_property
    def names(self) -> list[str]:
        return [shown_name(name, s, self.coordinates) for s, name in enumerate(self.mdp.state_names)]

    @cached_property
    def finished(self) -> NDArray[np.bool_]:
        """[state]: nothing more can happen. Gymnasium writes that as a free step that stays and ends."""
        mdp, state = self.mdp, self.mdp.pair // self.mdp.n_actions
        matters = ~mdp.terminated | (mdp.reward != 0) | (mdp.next_state != state)
        return (np.bincount(state, matters, mdp.n_states) == 0) & ~mdp.exits

    def is_a_grid_within(self, cells: int) -> bool:
        """Whether it can be drawn as a grid of no more than so many cells."""
        if self.coordinates is None or not set(self.mdp.action_names) <= DIRECTIONS.keys():
            return False
        return int(np.prod(self.coordinates.max(axis=0) + 1)) <= cells

    def cell(self, state: int) -> Cell:
        """With only the state's name, if it has one, and whether an episode ends there."""
        name = self.mdp.state_names[state]
        return Cell(name * (name != str(state)), ends=bool(self.finished[state] or self.mdp.exits[state]))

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


def world_picture(
    layout: Layout,
    values: Floats | None = None,
    q_values: Floats | None = None,
    preferences: Floats | None = None,
    numbered: bool = True,
) -> Picture:
    """The world with each of these that is given. `preferences` is [s, a], and its greatest get arrows."""
    mdp, cells = layout.mdp, []
    for state in range(mdp.n_states):
        cell, legal = layout.cell(state), np.flatnonzero(mdp.legal[state]).tolist()
        tile = layout.grid.tile_at(*layout.grid.coordinates[state]) if layout.grid else Tile()
        if tile.teleport:  # such as a cliff. The agent never stands here, so it has no value to show
            cells.append(Cell(tile.look or cell.name, note=_tile_note(tile)))
            continue
        if values is not None:
            cell.value = float(values[state])
        elif mdp.exits[state] and q_values is not None:
            cell.value = float(q_values[state, 0])
        elif mdp.exits[state]:
            cell.note = signed(mdp.outcomes(state, 0)[0][2])
        elif q_values is None and preferences is None:
            cell.note = "start" if mdp.start[state] == 1 else _tile_note(tile)
        if q_values is not None and not cell.ends:
            cell.q_values = {mdp.action_name(state, a): float(q_values[state, a]) for a in legal}
        if preferences is not None and not cell.ends:
            best = best_actions(mdp, state, preferences)
            # Beside numbers, arrows in every direction would say nothing.
            says_nothing = 1 < len(best) == len(legal) and (values is not None or q_values is not None)
            cell.actions = () if says_nothing else best
        cells.append(cell)
    is_a_grid = layout.is_a_grid_within(MOST_CELLS)
    picture = layout.grid_picture(cells, numbered, coloured=True) if is_a_grid else _graph(layout, cells)
    picture.footnote = "" if mdp.exact else f"The model is {mdp.caveat}."
    return picture


def _tile_note(tile: Tile) -> str:
    """What a cell pays, where it leads, and its wind."""
    reward, target = tile.jump_reward or tile.reward, tile.jump or tile.teleport
    notes = [signed(reward)] if reward else []
    notes += [f"to {target}"] if target else []
    notes += [f"wind {max(map(abs, tile.wind))}"] if any(tile.wind) else []
    return " ".join(notes)


def _graph(layout: Layout, cells: list[Cell]) -> GraphPicture:
    mdp, nodes, edges = layout.mdp, [], []
    for state, (name, cell) in enumerate(zip(layout.names, cells, strict=True)):
        value = [] if cell.value is None else [short_numeral(cell.value)]
        q = [f"{action}: {short_numeral(q)}" for action, q in cell.q_values.items()]
        nodes.append([name, *value, *q, *(["π: " + " or ".join(cell.actions)] if cell.actions else [])])
        for action in [] if mdp.terminal[state] else np.flatnonzero(mdp.legal[state]).tolist():
            for _, there, _, ends in mdp.outcomes(state, action):
                target = None if ends and not mdp.terminal[there] else there
                edges.append(Edge(state, target, mdp.action_name(state, action)))
    facts = DataTable(("state", ""), [(name, ", ".join(rest)) for name, *rest in nodes])
    return GraphPicture(nodes, list(dict.fromkeys(edges)), [facts])

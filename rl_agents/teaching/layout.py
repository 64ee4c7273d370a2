"""A world's model with the places of its states, and its picture as a grid or a graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import rl_envs
from rl_agents.planning.inputs import Opened, World
from rl_agents.planning.policies import Policy, checked_policy
from rl_agents.tasks.task import Task
from rl_agents.teaching.arithmetic import probability_text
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
ARROW_LEGEND = "Arrows are labelled “action: probability, reward”."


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
    is_bare = values is None and q_values is None and preferences is None
    for state in range(mdp.n_states):
        cell, legal = layout.cell(state), np.flatnonzero(mdp.legal[state]).tolist()
        tile = layout.grid.tile_at(*layout.grid.coordinates[state]) if layout.grid else Tile()
        if tile.teleport:  # such as a cliff. The agent never stands here, so it has no value to show
            cells.append(Cell(tile.look or cell.name, note=" ".join(_tile_notes(tile))))
            continue
        if values is not None:
            cell.value = float(values[state])
        elif mdp.exits[state] and q_values is not None:
            cell.value = float(q_values[state, 0])
        elif mdp.exits[state]:
            cell.note = signed(mdp.outcomes(state, 0)[0][2])
        elif is_bare and cell.ends and not layout.grid:  # such as FrozenLake's goal, which pays on arrival
            cell.note = " or ".join(
                map(signed, sorted({*mdp.reward[mdp.next_state == state].tolist()} - {0}))
            )
        elif is_bare:
            is_start = tile.start or mdp.start[state] == 1
            cell.note = ", ".join(["start"] * bool(is_start) + _tile_notes(tile))
        if q_values is not None and not cell.ends:
            cell.q_values = {mdp.action_name(state, a): float(q_values[state, a]) for a in legal}
        if preferences is not None and not cell.ends:
            best = best_actions(mdp, state, preferences)
            # Beside numbers, arrows in every direction would say nothing.
            says_nothing = 1 < len(best) == len(legal) and (values is not None or q_values is not None)
            cell.actions = () if says_nothing else best
        cells.append(cell)
    is_a_grid = layout.is_a_grid_within(MOST_CELLS)
    picture = layout.grid_picture(cells, numbered, True) if is_a_grid else _graph(layout, cells, is_bare)
    notes = [_grid_legend(layout.grid) if is_a_grid else ARROW_LEGEND] if is_bare else []
    picture.footnote = " ".join(notes + ([] if mdp.exact else [f"The model is {mdp.caveat}."]))
    return picture


def arrow_label(action: str, probability: float, reward: float) -> str:
    """As `ARROW_LEGEND` explains it."""
    return f"{action}: {probability_text(probability)}, {signed(reward)}"


def _grid_legend(grid: Grid | None) -> str:
    """The rules that hold wherever a cell does not say otherwise."""
    if grid is None:
        return ""
    rules = [f"A move pays {signed(grid.step_reward)}."]
    rules += [f"One that is blocked pays {signed(grid.bump_reward)}."] if grid.bump_reward is not None else []
    rules += [f"It slips sideways with probability {probability_text(grid.slip)}."] if grid.slip else []
    rules += [f"Wind is 1 more or less with probability {probability_text(grid.gust)}."] if grid.gust else []
    return " ".join(rules)


def _tile_notes(tile: Tile) -> list[str]:
    """What a cell pays, where it leads, and its wind and slip."""
    reward, target = tile.exit or tile.jump_reward or tile.reward, tile.jump or tile.teleport
    notes = [signed(reward)] if reward else []
    if target:
        return [*notes, f"to {target}"]
    notes += [f"wind {way[n > 0]}{abs(n)}" for n, way in zip(tile.wind, ("↑↓", "←→"), strict=True) if n]
    side = "" if tile.slip_to == "both" else f" {tile.slip_to}"
    notes += [] if tile.slip is None else [f"slip{side} {probability_text(tile.slip)}"]
    return notes


def _graph(layout: Layout, cells: list[Cell], with_numbers: bool) -> GraphPicture:
    mdp, nodes, edges = layout.mdp, [], []
    for state, (name, cell) in enumerate(zip(layout.names, cells, strict=True)):
        value = [] if cell.value is None else [short_numeral(cell.value)]
        q = [f"{action}: {short_numeral(q)}" for action, q in cell.q_values.items()]
        policy = ["π: " + " or ".join(cell.actions)] if cell.actions else []
        note = "terminal" if mdp.terminal[state] else cell.note * with_numbers
        nodes.append([name, *value, *q, *policy, *[f"({note})"] * bool(note)])
        for action in [] if mdp.terminal[state] else np.flatnonzero(mdp.legal[state]).tolist():
            shares: dict[tuple[int | None, float], float] = defaultdict(float)
            for p, there, reward, ends in mdp.outcomes(state, action):
                target = None if ends and not mdp.terminal[there] else there
                shares[target, reward] += p
            label = mdp.action_name(state, action)
            for (target, reward), p in shares.items():
                edges.append(Edge(state, target, arrow_label(label, p, reward) if with_numbers else label))
    facts = DataTable(("state", ""), [(name, ", ".join(rest)) for name, *rest in nodes])
    return GraphPicture(nodes, list(dict.fromkeys(edges)), [facts])

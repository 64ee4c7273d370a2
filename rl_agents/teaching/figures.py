"""`figure`: a world's values, Q-values or policy as a clean picture, for a slide or a handout."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

import rl_envs
from rl_agents import planning
from rl_agents.planning.inputs import Opened, Policy, World, checked_policy, checked_values
from rl_agents.tasks.task import Task
from rl_agents.teaching.coordinates import cell_finder, shown_names, with_cells_found
from rl_agents.teaching.documents.pictures import (
    DIRECTIONS,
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
from rl_envs.grid import Grid
from rl_envs.support.validation import one_of, whole_number

Floats = NDArray[np.float64]
LAYERS = ("values", "q-values", "policy", "world")
MOST_CELLS, MOST_NODES, MOST_SWEEPS = 2500, 25, 100_000


class Layout(NamedTuple):
    mdp: MDP
    grid: Grid | None
    coordinates: NDArray[np.int64] | None  # [state]: row and column, if the world is a grid of any kind

    @property
    def names(self) -> list[str]:
        return shown_names(self.mdp.state_names, self.coordinates)

    @property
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


def figure(
    world: World,
    show: str | Sequence[str] | None = None,
    *,
    sweep: int | None = None,
    method: str = "value-iteration",
    gamma: float | None = None,
    values: ArrayLike | None = None,
    q_values: ArrayLike | None = None,
    policy: Policy | None = None,
) -> Picture:
    """A picture with no agent and no caption on it, to `save` as SVG, PDF or PNG.

    Args:
        world: A grid of up to 2,500 cells, or any other world of up to 25 states.
        show: "values", "q-values" or "policy", a list of them, or "world" for the bare map. By default it is
            what you give below, or else the values and the policy.
        sweep: Show the state of `method` after so many sweeps. By default, the optimum.
        method: Any method of `sweeps`. "policy-evaluation" evaluates `policy`, or else uniform play.
        gamma: The discount, if it is not the world's own.
        values: Your own values by state, such as an agent's.
        q_values: Your own Q-values, by state and action.
        policy: Your own policy: actions by state, probabilities, or a dict of names.

    Example:
        >>> figure("book", "values", sweep=2).tables()[0].cells()[1]
        ['row 0', '0', '0', '0.72', '1']
    """
    layout = laid_out(world)
    mdp = layout.mdp
    if not layout.is_a_grid_within(MOST_CELLS) and mdp.n_states > MOST_NODES:
        raise ValueError(
            f"A figure shows a grid of up to {MOST_CELLS:,} cells, or another world of up to {MOST_NODES} "
            f"states. This one has {mdp.n_states:,} states. `solve` can plot larger ones."
        )
    own = {"values": values, "q-values": q_values, "policy": policy}
    evaluates = method == "policy-evaluation"
    given = [layer for layer, data in own.items() if data is not None and not evaluates]
    layers = [show] if isinstance(show, str) else list(show or given or ("values", "policy"))
    layers = [one_of("show", layer, LAYERS) for layer in layers]
    if layers == ["world"]:
        return world_picture(layout)

    v = None if values is None else checked_values(mdp, values)
    q = None if q_values is None else checked_values(mdp, q_values, by_action=True)
    policy = with_cells_found(policy, cell_finder(mdp.state_names, layout.coordinates))
    probabilities = None if policy is None else as_probabilities(mdp, policy)
    if (v is not None or q is not None) and sweep is not None:
        raise ValueError("Give your own values or a sweep, not both.")
    if q is not None:
        v = np.where(mdp.legal, q, -np.inf).max(axis=1) if v is None else v
    elif v is not None:
        q = next(planning.sweeps(mdp, "value-iteration", gamma, v)).q_values
    elif layers != ["policy"] or probabilities is None or sweep is not None:
        v, q = _planned(mdp, method, gamma, sweep, probabilities)
    preferences = probabilities if probabilities is not None and not evaluates and sweep is None else q
    return world_picture(
        layout,
        v if "values" in layers else None,
        q if "q-values" in layers else None,
        preferences if "policy" in layers else None,
        numbered=False,
    )


def as_probabilities(mdp: MDP, policy: Policy) -> Floats:
    """[s, a], from a policy in any form."""
    checked = checked_policy(mdp, policy)
    return np.eye(mdp.n_actions)[checked.astype(int)] if checked.ndim == 1 else checked.astype(float)


def _planned(
    mdp: MDP, method: str, gamma: float | None, sweep: int | None, policy: Floats | None
) -> tuple[Floats, Floats]:
    """V and Q after a sweep, or in the limit. With no sweep, a policy stands for its own values."""
    if method == "policy-evaluation" and policy is None:
        policy = mdp.legal / mdp.legal.sum(axis=1, keepdims=True)
    if sweep is None and policy is None:
        solution = planning.solve(mdp, gamma)
        return solution.values, solution.q_values
    if sweep is None and policy is not None:
        values = planning.policy_values(mdp, policy, gamma)
        return values, next(planning.sweeps(mdp, "value-iteration", gamma, values)).q_values
    iterates = planning.sweeps(mdp, method, gamma, policy=policy)
    last = deque(islice(iterates, whole_number("sweep", sweep, 0, MOST_SWEEPS)), maxlen=1)
    if not last:
        return np.zeros(mdp.n_states), np.zeros(mdp.legal.shape)
    if method == "policy-evaluation":  # as in the textbook: the policy that is greedy for these very values
        return last[0].values, next(planning.sweeps(mdp, "value-iteration", gamma, last[0].values)).q_values
    return last[0].values, last[0].q_values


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
    mdp, ends, cells = layout.mdp, layout.finished | layout.mdp.exits, []
    for state, name in enumerate(mdp.state_names):
        cell = Cell(name * (name != str(state)), ends=bool(ends[state]))
        legal = np.flatnonzero(mdp.legal[state]).tolist()
        if values is not None:
            cell.value = float(values[state])
        elif mdp.exits[state] and q_values is not None:
            cell.value = float(q_values[state, 0])
        elif mdp.exits[state]:
            cell.note = signed(mdp.outcomes(state, 0)[0][2])
        elif q_values is None and preferences is None and mdp.start[state] == 1:
            cell.note = "start"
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

"""A world as a picture, with any values and policy on it: a grid if it is one, and otherwise a graph."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from rl_agents.planning.arrays import Floats
from rl_agents.teaching.arithmetic import probability_text, short_numeral, signed
from rl_agents.teaching.documents.graph_picture import Edge, GraphPicture
from rl_agents.teaching.documents.grid_picture import Cell
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.layout import Layout, best_actions
from rl_envs.grid import Grid, Tile

MOST_CELLS = 2500
ARROW_LEGEND = "Arrows are labelled “action: probability, reward”."


def world_picture(
    layout: Layout,
    values: Floats | None = None,
    q_values: Floats | None = None,
    preferences: Floats | None = None,
    numbered: bool = True,
) -> Picture:
    """The world with each of these that is given. `preferences` is [s, a], and its greatest get arrows."""
    mdp, is_bare = layout.mdp, values is None and q_values is None and preferences is None
    cells = [_cell(layout, state, values, q_values, preferences) for state in range(mdp.n_states)]
    picture: Picture
    if layout.is_a_grid_within(MOST_CELLS):
        picture, legend = layout.grid_picture(cells, numbered, coloured=True), _grid_legend(layout.grid)
    else:
        picture, legend = _graph(layout, cells, with_numbers=is_bare), ARROW_LEGEND
    notes = [legend] if is_bare else []
    picture.footnote = " ".join(notes + ([] if mdp.exact else [f"The model is {mdp.caveat}."]))
    return picture


def _cell(
    layout: Layout, state: int, values: Floats | None, q_values: Floats | None, preferences: Floats | None
) -> Cell:
    """What the picture says of one state. With no numbers and no policy, it gives the state's rules."""
    mdp, cell = layout.mdp, layout.cell(state)
    tile = layout.grid.tile_at(*layout.grid.coordinates[state]) if layout.grid else Tile()
    if tile.teleport:  # such as a cliff. The agent never stands here, so it has no value to show
        return Cell(tile.look or cell.name, note=" ".join(_tile_notes(tile)))

    is_bare = values is None and q_values is None and preferences is None
    if values is not None:
        cell.value = float(values[state])
    elif mdp.exits[state] and q_values is not None:
        cell.value = float(q_values[state, 0])
    elif mdp.exits[state]:
        cell.note = signed(layout.exit_reward(state))
    elif is_bare and cell.ends and not layout.grid:  # such as FrozenLake's goal, which pays on arrival
        on_arrival = set(mdp.reward[mdp.next_state == state].tolist()) - {0}
        cell.note = " or ".join(map(signed, sorted(on_arrival)))
    elif is_bare:
        start = ["start"] if tile.start or mdp.start[state] == 1 else []
        cell.note = ", ".join(start + _tile_notes(tile))
    if cell.ends:
        return cell

    legal = np.flatnonzero(mdp.legal[state]).tolist()
    if q_values is not None:
        cell.q_values = {mdp.action_name(state, action): float(q_values[state, action]) for action in legal}
    if preferences is not None:
        best = best_actions(mdp, state, preferences)
        # Beside numbers, arrows in every direction would say nothing.
        says_nothing = 1 < len(best) == len(legal) and (values is not None or q_values is not None)
        cell.actions = () if says_nothing else best
    return cell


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
        note = "terminal" if mdp.terminal[state] else cell.note if with_numbers else ""
        nodes.append([name, *value, *q, *policy, *([f"({note})"] if note else [])])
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

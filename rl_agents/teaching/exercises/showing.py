"""How a problem shows its world: as a grid, as a graph, or as tables where neither fits a page."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from rl_agents.teaching.arithmetic import probability_text, signed
from rl_agents.teaching.documents.blocks import Beside, Block
from rl_agents.teaching.documents.graph_picture import Edge, GraphPicture
from rl_agents.teaching.documents.grid_picture import GridPicture
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.state_names import CELL_LEGEND, END
from rl_agents.teaching.world_picture import ARROW_LEGEND, arrow_label

END_LEGEND = f"“{END}” means that the episode is over, and nothing follows it."
_MOST_CELLS, _MOST_NODES, _MOST_EDGES, _MOST_ROWS = 150, 7, 24, 64  # that a page can show
_WIDEST_GRAPH = 640  # in points. A wider one would shrink on the page until it could not be read


def world_blocks(
    world: ProblemWorld,
    values: Mapping[int, float] | None = None,
    model_of: Collection[int] = (),
    policy: Mapping[int, str] | None = None,
) -> list[Block]:
    """The world with these `values` and this `policy`, and the transitions of the states `model_of`."""
    values, policy = values or {}, policy or {}
    transitions = [_transitions(world, model_of)] if model_of else []
    notes = [CELL_LEGEND] if world.uses_coordinates else []
    if world.is_a_grid_within(_MOST_CELLS):
        grid = grid_picture(world, values, policy, with_rewards=bool(model_of))
        if model_of and world.grid_rules:
            return [" ".join([world.grid_rules, *notes]), grid]
        return [*notes, *side_by_side([grid, *transitions])]
    columns: dict[str, Mapping[int, float | str]] = {"V": values, "π": policy}
    header = [name for name, column in columns.items() if column]
    rows = [(world.names[s], *(columns[name].get(s) for name in header)) for s in sorted({*values, *policy})]
    tables = [DataTable(("state", *header), rows)] if header else []
    graph = _graph_picture(world, bool(model_of), transitions)
    return [*notes, *side_by_side([*([graph] if graph else transitions), *tables])]


def fits_a_page(world: ProblemWorld, model_of: Collection[int]) -> bool:
    """Whether the transitions of these states do."""
    return sum(len(outcomes) for state in model_of for outcomes in world.model[state].values()) <= _MOST_ROWS


def side_by_side(blocks: Sequence[Block]) -> list[Block]:
    """The blocks, with the last two beside each other."""
    return [*blocks[:-2], Beside(*blocks[-2:])] if len(blocks) > 1 else list(blocks)


def grid_picture(
    world: ProblemWorld, values: Mapping[int, float], policy: Mapping[int, str], with_rewards: bool
) -> GridPicture:
    """With a cell for each state, in order."""
    cells = [world.cell(state) for state in range(world.mdp.n_states)]
    for state, cell in enumerate(cells):
        cell.value, cell.actions = values.get(state), [policy[state]] if state in policy else []
        if world.mdp.exits[state]:
            cell.note = f"exit {signed(world.exit_reward(state))}" if with_rewards else "exit"
        elif cell.ends:
            cell.note = END
    return world.grid_picture(cells)


def _transitions(world: ProblemWorld, states: Collection[int]) -> DataTable:
    rows = [
        (world.names[state], action, world.name(None if ends else there), probability_text(p), reward)
        for state in sorted(states)
        for action, outcomes in world.model[state].items()
        for p, there, reward, ends in outcomes
    ]
    return DataTable(("s", "a", "s′", "T", "R"), rows)


def _graph_picture(world: ProblemWorld, with_numbers: bool, facts: list[DataTable]) -> GraphPicture | None:
    """None if the form is a table, or if the graph would be too large to read."""
    if world.form == "table" or len(world.states) > _MOST_NODES:
        return None
    node, edges = {state: place for place, state in enumerate(world.states)}, []
    for state in world.states:
        for action, outcomes in world.model[state].items():
            for p, there, reward, ends in outcomes:
                label = arrow_label(action, p, reward) if with_numbers else action
                edges.append(Edge(node[state], None if ends else node[there], label))
    if len(edges) > _MOST_EDGES:
        return None
    nodes = [[world.names[state]] for state in world.states]
    picture = GraphPicture(nodes, list(dict.fromkeys(edges)), facts, ARROW_LEGEND if with_numbers else "")
    return picture if picture.drawing().width <= _WIDEST_GRAPH else None

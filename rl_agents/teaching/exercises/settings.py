"""The small world that a problem is set in: one that is drawn at random, or the instructor's own."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rl_agents.planning import solve
from rl_agents.teaching.arithmetic import numeral, probability_text, signed
from rl_agents.teaching.backups import merged
from rl_agents.teaching.documents.blocks import Beside, Block
from rl_agents.teaching.documents.graph_picture import Edge, GraphPicture
from rl_agents.teaching.documents.grid_picture import GridPicture
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.working import EXACT, ROUNDED, require
from rl_agents.teaching.layout import Layout
from rl_agents.teaching.slips import Outcome
from rl_agents.teaching.state_names import CELL_LEGEND, END
from rl_agents.teaching.world_picture import ARROW_LEGEND, arrow_label
from rl_envs import MDP
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.grid import Grid, Tile

MOST_OUTCOMES = 20_000
ENDING = f"“{END}” means that the episode is over, and nothing follows it."
_MOST_CELLS, _MOST_NODES, _MOST_EDGES, _MOST_ROWS = 150, 7, 24, 64  # that a page can show
_WIDEST_GRAPH = 640  # in points. A wider one would shrink on the page until it could not be read
_STATES, _ACTIONS = "ABC", ("left", "right")
_REWARDS = (-6, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 8, 10)
_MAPS = ("..+ #.-", "... -#+", "+.. #-.", "..+ .-#", "#.+ -..", "... #-+", "..- .+#")


class Step(NamedTuple):
    state: int
    action: str
    next_state: int | None  # None if the episode ended
    reward: float


@dataclass
class Setting(Layout):
    form: str = "own"  # "graph", "grid" or "table" for one of ours

    @cached_property
    def model(self) -> list[dict[str, list[Outcome]]]:
        """model[state][action], for the legal actions."""
        mdp = self.mdp
        actions = [np.flatnonzero(row).tolist() for row in mdp.legal & ~self.finished[:, None]]
        return [
            {mdp.action_name(state, action): merged(mdp.outcomes(state, action), state) for action in legal}
            for state, legal in enumerate(actions)
        ]

    @cached_property
    def states(self) -> list[int]:
        """Those in which an agent can act."""
        return [state for state in np.flatnonzero(self.mdp.reachable).tolist() if self.model[state]]

    @cached_property
    def optimal_policy(self) -> list[int]:
        return solve(self.mdp).policy.tolist()

    @property
    def tolerance(self) -> float:
        """Our own worlds are drawn until every number is exact. An instructor's cannot be."""
        return ROUNDED if self.form == "own" else EXACT

    def gamma(self, dice: Dice) -> float:
        """For learning from episodes: the instructor's own discount, or one that keeps the numbers short."""
        return self.mdp.gamma if self.form == "own" else dice.pick((0.5, 0.5, 0.8, 0.9))

    def successors(self, state: int) -> list[int]:
        outcomes = (outcome for listed in self.model[state].values() for outcome in listed)
        return sorted({next_state for _, next_state, _, ends in outcomes if not ends})

    def name(self, state: int | None) -> str:
        return END if state is None else self.names[state]

    def episode(self, dice: Dice, length: int, ends: bool = True) -> list[Step]:
        """Steps that could happen, from anywhere. They are cut short if no episode here ends in time."""
        allowed = self._continuations[ends and any(self._continuations[True][:length])]
        require(lengths := [count for count in range(length) if allowed[count]])
        state, steps = dice.pick(list(allowed[lengths[-1]])), []
        for left in range(lengths[-1], -1, -1):
            steps.append(dice.pick(allowed[left][state]))
            state = steps[-1].next_state or 0
        return steps

    @cached_property
    def _continuations(self) -> dict[bool, list[dict[int, list[Step]]]]:
        """[whether the last step ends the episode][steps after this one][state]: the steps that allow it."""
        steps = [
            Step(state, action, None if ends else next_state, reward)
            for state in self.states
            for action, outcomes in self.model[state].items()
            for probability, next_state, reward, ends in outcomes
            for _ in range(max(1, round(4 * probability)))  # likelier steps are drawn more often
        ]
        allowed: dict[bool, list[dict[int, list[Step]]]] = {True: [], False: []}
        for ends, by_count in allowed.items():
            for count in range(6):
                by_count.append({})
                for step in steps:
                    if step.next_state in by_count[-2] if count else (step.next_state is None) == ends:
                        by_count[-1].setdefault(step.state, []).append(step)
        return allowed

    def shown(
        self,
        values: Mapping[int, float] | None = None,
        model_of: Collection[int] = (),
        policy: Mapping[int, str] | None = None,
    ) -> list[Block]:
        """The world with these `values` and this `policy`, and the transitions of the states `model_of`."""
        values, policy = values or {}, policy or {}
        transitions = [self._transitions(model_of)] if model_of else []
        notes = [CELL_LEGEND] if self.names != list(self.mdp.state_names) else []
        if self.is_a_grid_within(_MOST_CELLS):
            picture = self.picture(values, policy, rewards=bool(model_of))
            rules = self._grid_rules if model_of else None
            if rules:
                return [" ".join([rules, *notes]), picture]
            return [*notes, *side_by_side([picture, *transitions])]
        columns: dict[str, Mapping[int, float | str]] = {"V": values, "π": policy}
        header = [name for name, column in columns.items() if column]
        rows = [
            (self.names[s], *(columns[name].get(s) for name in header)) for s in sorted({*values, *policy})
        ]
        tables = [DataTable(("state", *header), rows)] if header else []
        graph = None if self.form == "table" else self._graph_picture(bool(model_of), transitions)
        return [*notes, *side_by_side([*([graph] if graph else transitions), *tables])]

    def can_show(self, model_of: Collection[int]) -> bool:
        """Whether the transitions of these states fit on a page."""
        return (
            sum(len(outcomes) for state in model_of for outcomes in self.model[state].values()) <= _MOST_ROWS
        )

    def _transitions(self, states: Collection[int]) -> DataTable:
        rows = [
            (self.names[state], action, self.name(None if ends else there), probability_text(p), reward)
            for state in sorted(states)
            for action, outcomes in self.model[state].items()
            for p, there, reward, ends in outcomes
        ]
        return DataTable(("s", "a", "s′", "T", "R"), rows)

    def picture(self, values: Mapping[int, float], policy: Mapping[int, str], rewards: bool) -> GridPicture:
        """Of a grid."""
        cells = [self.cell(state) for state in range(self.mdp.n_states)]
        for state, cell in enumerate(cells):
            cell.value, cell.actions = values.get(state), [policy[state]] if state in policy else []
            if self.mdp.exits[state]:
                cell.note = f"exit {signed(self.model[state]['exit'][0][2])}" if rewards else "exit"
            elif cell.ends:
                cell.note = END
        return self.grid_picture(cells)

    @cached_property
    def _grid_rules(self) -> str | None:
        """The dynamics in words, if the grid has nothing but walls, exits and one kind of floor."""
        if (grid := self.grid) is None or grid.rewards != "exit":
            return None
        plain = {s: Tile(wall=tile.wall, start=tile.start, exit=tile.exit) for s, tile in grid.tiles.items()}
        simple = Grid(grid.cells, plain, grid.actions, grid.slip, grid.step_reward)
        if Setting(grid_mdp(simple)).model != self.model:
            return None
        moves = "always goes as intended"
        if grid.slip:
            ahead, aside = probability_text(1 - grid.slip), probability_text(grid.slip / 2)
            moves = (
                f"goes as intended with probability {ahead}, and at right angles with {aside} to each side"
            )
        return (
            f"A move ({', '.join(grid.actions)}) {moves}. A move into a wall or off the grid stays in place. "
            f"Every move pays {numeral(grid.step_reward)}. In an exit cell the only action is exit, which "
            "pays the reward shown and ends the episode."
        )

    def _graph_picture(self, with_numbers: bool, facts: list[DataTable]) -> Picture | None:
        if len(self.states) > _MOST_NODES:
            return None
        node, edges = {state: place for place, state in enumerate(self.states)}, []
        for state in self.states:
            for action, outcomes in self.model[state].items():
                for p, there, reward, ends in outcomes:
                    label = arrow_label(action, p, reward) if with_numbers else action
                    edges.append(Edge(node[state], None if ends else node[there], label))
        nodes = [[self.names[state]] for state in self.states]
        legend = ARROW_LEGEND * with_numbers
        if len(edges) > _MOST_EDGES:
            return None
        picture = GraphPicture(nodes, list(dict.fromkeys(edges)), facts, legend)
        return picture if picture.drawing().width <= _WIDEST_GRAPH else None


def side_by_side(blocks: Sequence[Block]) -> list[Block]:
    """The last two of the blocks beside each other."""
    return [*blocks[:-2], Beside(*blocks[-2:])] if len(blocks) > 1 else list(blocks)


def random_setting(dice: Dice, form: str) -> Setting:
    """A world of three states in which there is a choice, as a "grid", a "graph" or a "table"."""
    return _random_grid(dice) if form == "grid" else _random_graph(dice, form)


def _random_grid(dice: Dice) -> Setting:
    across, down = dice.pick((1, -1)), dice.pick((1, -1))  # which ways the map is mirrored
    rows = [row[::across] for row in dice.pick(_MAPS).split()[::down]]
    exits = {"+": dice.pick(range(5, 51, 5)), "-": -dice.pick(range(5, 41, 5))}
    letters, tiles, cells = iter("ABCDE"), {}, []
    for row in rows:
        cells.append(tuple(symbol if symbol == "#" else next(letters) for symbol in row))
        for symbol, letter in zip(row, cells[-1], strict=True):
            if symbol != "#":
                tiles[letter] = Tile(exit=exits.get(symbol), name=letter)
    grid = Grid(
        tuple(cells), tiles, slip=dice.pick((0.2, 0.4)), step_reward=dice.pick((-1, -2, -3, -4)), gamma=0.5
    )
    return Setting(grid_mdp(grid), grid, grid.coordinates, "grid")


def _random_graph(dice: Dice, form: str) -> Setting:
    """In each state one action is sure and the other is not. A graph's arrows join only neighbours."""
    end, rows = len(_STATES), []
    for state in range(end):
        unsure = dice.pick([(0.5, 0.5), (0.8, 0.2), (0.6, 0.4)])
        for action, probabilities in enumerate(dice.distinct([(1.0,), unsure], 2)):
            targets = [(state + (-1, 1)[action]) % (end + 1), state]
            if form == "table":
                targets = dice.distinct(range(end + 1), 2)
            for target, probability in zip(targets, probabilities, strict=False):
                rows.append((state, action, target, probability, dice.pick(_REWARDS)))
    states, actions, next_states, shares, rewards = zip(*rows, strict=True)
    mdp = MDP(
        end + 1,
        len(_ACTIONS),
        state=states,
        action=actions,
        next_state=next_states,
        probability=shares,
        reward=rewards,
        start=[1 / end] * end + [0],
        gamma=dice.pick((0.5, 0.5, 0.8, 0.9)),
        state_names=(*_STATES, END),
        action_names=_ACTIONS,
    )
    return Setting(mdp, form=form)

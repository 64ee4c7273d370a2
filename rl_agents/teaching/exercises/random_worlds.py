"""Our own small worlds, drawn at random: three states with a choice, and numbers that stay short."""

from __future__ import annotations

from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.state_names import END
from rl_envs import MDP
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.grid import Grid, Tile

_STATES, _ACTIONS = "ABC", ("left", "right")
_REWARDS = (-6, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 8, 10)
# The two rows of each map. + and - are the exits, and # is a wall.
_MAPS = ("..+ #.-", "... -#+", "+.. #-.", "..+ .-#", "#.+ -..", "... #-+", "..- .+#")


def random_world(dice: Dice, form: str) -> ProblemWorld:
    """A world of three states in which there is a choice, as a "grid", a "graph" or a "table"."""
    return _random_grid(dice) if form == "grid" else _random_graph(dice, form)


def _random_grid(dice: Dice) -> ProblemWorld:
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
    return ProblemWorld(grid_mdp(grid), grid, grid.coordinates, "grid")


def _random_graph(dice: Dice, form: str) -> ProblemWorld:
    """In each state one action has one outcome, and the other two. A graph's arrows join only neighbours."""
    end, rows = len(_STATES), []
    for state in range(end):
        uncertain = dice.pick([(0.5, 0.5), (0.8, 0.2), (0.6, 0.4)])
        for action, probabilities in enumerate(dice.distinct([(1.0,), uncertain], 2)):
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
    return ProblemWorld(mdp, form=form)

"""The MDP that a grid stands for, built with one array operation for all cells at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_envs.grid import MOVES, Grid, Tile
from rl_envs.mdp import MDP

_SHARE_TO_LEFT = {"both": 0.5, "left": 1.0, "right": 0.0}


def grid_mdp(grid: Grid) -> MDP:
    """A move has up to three outcomes, in this order: as intended, a slip to its left, one to its right."""
    tiles = [grid.tiles[symbol] for symbol in grid.uses]
    kind = grid.symbol_at[grid.state_at >= 0]  # [state]: an index into `tiles`
    is_exit = np.array([tile.exit is not None for tile in tiles])[kind]
    exits = np.flatnonzero(is_exit) if grid.rewards == "exit" else np.empty(0, np.int64)

    # These are indexed [state, action, slip], and an outcome that cannot happen has probability 0.
    entered = _entered(grid, np.array([tile.wind for tile in tiles])[kind])
    chances = np.array([_chances(grid, tile) for tile in tiles])[kind]
    probability = np.repeat(chances[:, None], len(grid.actions), axis=1)
    reward = np.array([_arrival_reward(grid, tile) for tile in tiles])[kind][entered]
    next_state = _after_teleport(grid, tiles, kind)[entered]
    terminated = np.zeros(entered.shape, bool)
    del entered, chances

    probability[exits, 0, 0] = 1
    reward[exits, 0, 0] = np.array([tile.exit or 0.0 for tile in tiles])[kind[exits]]
    next_state[exits, 0, 0] = exits
    terminated[exits, 0, 0] = True

    possible = probability > 0
    probability, reward, next_state = probability[possible], reward[possible], next_state[possible]
    state = np.broadcast_to(np.arange(len(kind), dtype=np.int32)[:, None, None], possible.shape)
    action = np.broadcast_to(np.arange(len(grid.actions), dtype=np.int8)[:, None], possible.shape)
    return MDP(
        len(kind),
        len(grid.actions),
        state=state[possible],
        action=action[possible],
        next_state=next_state,
        probability=probability,
        reward=reward,
        terminated=terminated[possible],
        start=_start(tiles, kind),
        gamma=grid.gamma,
        state_names=_names(grid, kind),
        action_names=grid.actions,
        exits=exits,
    )


def _chances(grid: Grid, tile: Tile) -> tuple[float, float, float]:
    if tile.exit is not None:
        return 0.0, 0.0, 0.0
    slip = grid.slip if tile.slip is None else tile.slip
    to_left = _SHARE_TO_LEFT[tile.slip_to]
    return 1 - slip, slip * to_left, slip * (1 - to_left)


def _entered(grid: Grid, wind: NDArray[np.int64]) -> NDArray[np.int32]:
    """[state, action, slip]: where the move ends, before any teleport."""
    moves = [MOVES[action] for action in grid.actions]
    headings = [[(down, right), (-right, down), (right, -down)] for down, right in moves]
    walled = np.pad(grid.state_at, 1, constant_values=-1)
    reached = {
        heading: _travel(walled, grid.coordinates + 1, wind + heading, first_axis=int(heading[0] == 0))
        for heading in {heading for three in headings for heading in three}
    }
    by_action = np.array([[reached[heading] for heading in three] for three in headings], np.int32)
    return by_action.transpose(2, 0, 1)


def _travel(walled: NDArray[Any], places: NDArray[Any], shift: NDArray[Any], first_axis: int) -> NDArray[Any]:
    """The states reached by going cell by cell along one axis and then the other, stopping at walls."""
    states = walled.ravel()
    at = places[:, 0] * walled.shape[1] + places[:, 1]
    for axis in (first_axis, 1 - first_axis):
        step = np.sign(shift[:, axis]) * (1 if axis else walled.shape[1])
        distance = abs(shift[:, axis])
        for gone in range(distance.max()):
            at += step * ((gone < distance) & (states[at + step] >= 0))
    return states[at]


def _arrival_reward(grid: Grid, tile: Tile) -> float:
    visited = [tile] if tile.teleport is None else [tile, grid.tiles[tile.teleport]]
    own = [each.reward for each in visited] + [each.exit for each in visited if grid.rewards == "entry"]
    paid = [reward for reward in own if reward is not None]
    return sum(paid) if paid else grid.step_reward


def _after_teleport(grid: Grid, tiles: list[Tile], kind: NDArray[np.int32]) -> NDArray[np.uint32]:
    """[state]: where entering it leaves the agent."""
    states = np.arange(len(kind))
    state_of_kind = np.zeros(len(tiles), np.int64)
    state_of_kind[kind] = states  # a teleport's target is the only cell of its kind
    state_of = dict(zip(grid.uses, state_of_kind.tolist(), strict=True))
    target = np.array([-1 if tile.teleport is None else state_of[tile.teleport] for tile in tiles])[kind]
    return np.where(target < 0, states, target).astype(np.uint32)


def _start(tiles: list[Tile], kind: NDArray[np.int32]) -> NDArray[np.float64]:
    """Uniform over the starts or, on a map with none, over the cells where an agent can linger."""
    starts = np.array([tile.start for tile in tiles])[kind]
    if not starts.any():
        starts = np.array([tile.exit is None and tile.teleport is None for tile in tiles])[kind]
    if not starts.any():
        starts = ~starts
    return starts / starts.sum()


def _names(grid: Grid, kind: NDArray[np.int32]) -> list[str] | None:
    names = [grid.tiles[symbol].name if uses == 1 else None for symbol, uses in grid.uses.items()]
    return [names[index] or str(state) for state, index in enumerate(kind.tolist())] if any(names) else None

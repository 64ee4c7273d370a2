"""The MDP that a grid stands for, built with one array operation for all cells at a time."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_envs.grid import MOVES, Grid, Tile
from rl_envs.mdp import MDP

_SHARE_TO_LEFT = {"both": 0.5, "left": 1.0, "right": 0.0}
SLIPS = (None, "left", "right")


def grid_mdp(grid: Grid) -> MDP:
    """The MDP of a grid as it stands now. A move's outcomes are in the order of `outcome_probabilities`."""
    tiles = [grid.tiles[symbol] for symbol in grid.uses]
    kind = grid.symbol_at[grid.state_at >= 0]  # [state]: an index into `tiles`
    is_exit = np.array([tile.exit is not None for tile in tiles])[kind]
    exits = np.flatnonzero(is_exit) if grid.rewards == "exit" else np.empty(0, np.int64)

    # These are indexed [state, action, outcome], and an outcome that cannot happen has probability 0.
    entered, bumped = _moves(grid, tiles, kind)
    by_tile = np.array([outcome_probabilities(grid, tile).ravel() for tile in tiles])
    probability = np.repeat(by_tile[kind][:, None], len(grid.actions), axis=1)
    reward = np.array([_arrival_reward(grid, tile, grid.step_reward) for tile in tiles])[kind][entered]
    if grid.bump_reward is not None:
        after_a_bump = np.array([_arrival_reward(grid, tile, grid.bump_reward) for tile in tiles])
        reward[bumped] = after_a_bump[kind[entered[bumped]]]
    teleports = _targets(grid, [tile.teleport for tile in tiles], kind)
    next_state = np.where(teleports < 0, np.arange(len(kind)), teleports).astype(np.uint32)[entered]
    terminated = np.zeros(entered.shape, bool)
    del entered, bumped

    jumps = _targets(grid, [tile.jump for tile in tiles], kind)
    jumpers = np.flatnonzero(jumps >= 0)
    next_state[jumpers] = jumps[jumpers, None, None]
    reward[jumpers] = np.array([_jump_reward(grid, tile) for tile in tiles])[kind[jumpers], None, None]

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


def outcome_probabilities(grid: Grid, tile: Tile) -> NDArray[np.float64]:
    """[slip, gust] for a move from this tile: each of `SLIPS`, in the usual wind, a weaker or a stronger."""
    slip = 0.0 if tile.jump else grid.slip if tile.slip is None else tile.slip
    gust = grid.gust if any(tile.wind) and not tile.jump else 0.0
    to_left = _SHARE_TO_LEFT[tile.slip_to]
    by_slip = [1 - slip, slip * to_left, slip * (1 - to_left)]
    by_gust = [1 - gust, gust / 2, gust / 2] if grid.gust else [1.0]
    return np.outer(by_slip, by_gust) * (tile.exit is None)


def _moves(grid: Grid, tiles: list[Tile], kind: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """[state, action, outcome]: where the move ends before any teleport, and whether it was stopped."""
    wind = np.array([tile.wind for tile in tiles])[kind]
    winds = [wind, wind - np.sign(wind), wind + np.sign(wind)] if grid.gust else [wind]
    is_shut = np.array([tile.wall or tile.is_shut for tile in tiles])[grid.symbol_at]
    # A border of walls stands for the edges. Cells are then numbered row by row, so a move is an addition.
    is_open, states = np.pad(~is_shut, 1), np.pad(grid.state_at, 1).ravel().astype(np.int32)
    origin = (grid.coordinates + 1) @ (is_open.shape[1], 1)

    @cache
    def move(heading: tuple[int, int], gust: int) -> tuple[NDArray[Any], NDArray[Any]]:
        cell, bumped = _travel(is_open, origin, heading, winds[gust])
        return states[cell], bumped

    entered = np.empty((len(kind), len(grid.actions), len(SLIPS) * len(winds)), np.int32)
    bumped = np.empty(entered.shape, bool)
    for action, (down, right) in enumerate(MOVES[name] for name in grid.actions):
        headings = (down, right), (-right, down), (right, -down)  # as intended, to its left, to its right
        for outcome, (heading, gust) in enumerate(product(headings, range(len(winds)))):
            entered[:, action, outcome], bumped[:, action, outcome] = move(heading, gust)
    return entered, bumped


def _travel(
    is_open: NDArray[np.bool_], origin: NDArray[Any], heading: tuple[int, int], wind: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The cells reached by going along one axis and then the other, and whether a wall was in the way."""
    strides, can_enter = (is_open.shape[1], 1), is_open.ravel()
    cell, shift, bumped = origin.copy(), wind + heading, np.zeros(len(origin), bool)
    if all(heading):  # a diagonal move cuts the corner where it can
        diagonal = np.dot(heading, strides)
        cuts = can_enter[cell + diagonal]
        cell[cuts] += diagonal
        shift[cuts] = wind[cuts]
    for axis in (1, 0) if heading[0] == 0 else (0, 1):
        step, distance = np.sign(shift[:, axis]) * strides[axis], abs(shift[:, axis])
        for gone in range(distance.max()):
            goes_on, is_free = gone < distance, can_enter[cell + step]
            cell += step * (goes_on & is_free)
            bumped |= goes_on & ~is_free
    return cell, bumped


def _arrival_reward(grid: Grid, tile: Tile, otherwise: float) -> float:
    visited = [tile] if tile.teleport is None else [tile, grid.tiles[tile.teleport]]
    own = [each.reward for each in visited] + [each.exit for each in visited if grid.rewards == "entry"]
    paid = [reward for reward in own if reward is not None]
    return sum(paid) if paid else otherwise


def _jump_reward(grid: Grid, tile: Tile) -> float:
    """The jump's own reward, and whatever its target pays on arrival."""
    if tile.jump is None:
        return 0.0
    target = replace(grid.tiles[tile.jump], teleport=None)
    if tile.jump_reward is None:
        return _arrival_reward(grid, target, grid.step_reward)
    return tile.jump_reward + _arrival_reward(grid, target, 0.0)


def _targets(grid: Grid, symbols: list[str | None], kind: NDArray[np.int32]) -> NDArray[np.int64]:
    """[state]: the state that has the symbol that its tile names, or −1 where the tile names none."""
    state_of_kind = np.zeros(len(symbols), np.int64)
    state_of_kind[kind] = np.arange(len(kind))  # a target is the only cell of its kind
    state_of = dict(zip(grid.uses, state_of_kind.tolist(), strict=True))
    return np.array([-1 if symbol is None else state_of[symbol] for symbol in symbols])[kind]


def _start(tiles: list[Tile], kind: NDArray[np.int32]) -> NDArray[np.float64]:
    """Uniform over the starts or, on a map with none, over the cells where an agent can linger."""
    starts = np.array([tile.start for tile in tiles])[kind]
    if not starts.any():
        starts = np.array([tile.exit is None and not (tile.teleport or tile.is_door) for tile in tiles])[kind]
    if not starts.any():
        starts = ~starts
    return starts / starts.sum()


def _names(grid: Grid, kind: NDArray[np.int32]) -> list[str] | None:
    names = [grid.tiles[symbol].name if uses == 1 else None for symbol, uses in grid.uses.items()]
    return [names[index] or str(state) for state, index in enumerate(kind.tolist())] if any(names) else None

"""Giving each observation its row inside a compiled loop, as `tasks.states` does from Python."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array, Component
from rl_agents.features import VectorEncoder
from rl_agents.training.engine import Engine
from rl_agents.values.linear import ActiveFeatures, Linear
from rl_envs.support.jit import Kernel, Part

MOST_LANES = 16  # the loop is compiled anew for each number of them, and more slowly for more
_BORROWED_AT_ONCE = 1024  # more than an episode of any stock world needs
_FEWEST_NEW_STATES = 4096
_SECONDS_TO_INDEX_A_STATE = 2e-5


class Rows(Part):
    """Made afresh for each call of the loop, from the engine and the number of steps to be taken."""

    def enter(self, lane: int, observation: Array) -> int:
        """The row of a state that the agent has come to."""
        raise NotImplementedError

    def has_room(self) -> bool:
        """For one more step of every lane, and the resets that may follow."""
        return True

    def end_episode(self, lane: int) -> None:
        pass

    def hand_back(self, engine: Engine, lane: int, observation: Array) -> None:
        """Tell the engine of the rows that were given out. `observation` is where the lane is now."""


@dataclass(init=False)
class Binned(Rows):
    """For states that are all listed: the row is the number of the observation's bin."""

    edges: Array  # those of all dimensions, end to end
    first_edge: Array  # by dimension, and then their total

    def __init__(self, engine: Engine, steps: int, bin_edges: Sequence[Sequence[float] | Array]) -> None:
        self.edges = np.concatenate(bin_edges, dtype=float)
        self.first_edge = np.cumsum([0, *map(len, bin_edges)])
        if math.prod(len(edges) + 1 for edges in bin_edges) != len(engine.all_rows()):
            raise ValueError("The env's observation space is not the size of its bins.")
        engine.make_room(steps)

    def enter(self, lane: int, observation: Array) -> int:
        row = 0
        for dimension in range(len(observation)):
            first, last = self.first_edge[dimension], self.first_edge[dimension + 1]
            passed = bisect_right(self.edges, float(observation[dimension]), first, last)
            row = row * (last - first + 1) + (passed - first)
        return row


_USED, _EPISODE_ENDED = 0, 1


@dataclass(init=False)
class Borrowed(Rows):
    """For features: each state takes the next of some free rows, and all are free again after an episode."""

    free: Array  # [lane, k]
    progress: Array  # [lane]: _USED and _EPISODE_ENDED
    encoder: VectorEncoder
    index: Array  # these two are the rule's `ActiveFeatures`
    amount: Array

    def __init__(self, engine: Engine, steps: int) -> None:
        each = min(steps, _BORROWED_AT_ONCE)
        self.free = np.reshape(engine.free_rows(engine.lanes * each), (engine.lanes, each))
        self.progress = np.zeros((engine.lanes, 2), np.int64)
        engine.make_room(steps)
        features: Any = compiled_features(engine.rule)
        self.encoder, self.index, self.amount = features.encoder, features.index, features.amount

    def enter(self, lane: int, observation: Array) -> int:
        row = self.free[lane, self.progress[lane, _USED]]
        self.progress[lane, _USED] += 1
        self.encoder.write(observation, self.index[row], self.amount[row])
        return row

    def has_room(self) -> bool:
        most_used = 0
        for lane in range(len(self.free)):
            most_used = max(most_used, self.progress[lane, _USED])
        return most_used < self.free.shape[1]

    def end_episode(self, lane: int) -> None:
        self.progress[lane, _USED], self.progress[lane, _EPISODE_ENDED] = 0, 1

    def hand_back(self, engine: Engine, lane: int, observation: Array) -> None:
        if self.progress[lane, _EPISODE_ENDED]:
            engine.leave(lane, episode_over=True)
        if used := self.progress[lane, _USED]:
            engine.hold(lane, self.free[lane, :used].tolist(), observation.copy())


@dataclass(init=False)
class Hashed(Rows):
    """For a table of the states visited: a hash table of their rows, which the engine's states keep."""

    keys: Array  # [row]: its observation
    slots: Array  # each holds a row, or 0. A power of two of them, and never more than half are used
    count: Array  # of rows in use, in an array of one

    def __init__(self, visited: Array) -> None:
        count = len(visited) + 1  # row 0 is the spare one
        capacity = 1 << (2 * (count + MOST_LANES) + _FEWEST_NEW_STATES).bit_length()
        self.keys = np.zeros((capacity, visited.shape[1]), visited.dtype)
        self.slots, self.count = np.zeros(2 * capacity, np.int32), np.ones(1, np.int64)
        _enter_each.bind(self, visited, seconds=count * _SECONDS_TO_INDEX_A_STATE)()

    @classmethod
    def of(cls, engine: Engine, steps: int) -> Hashed:
        states: Any = engine.states
        rows = states.compiled_index
        if rows is None or rows.count[0] != states.count:
            rows = states.compiled_index = cls(states.snapshot()["visited"].astype(states.dtype))
        elif not rows.has_room():
            rows = states.compiled_index = cls(rows.keys[1 : states.count])
        engine.make_room(steps, spare_rows=min(2 * steps, len(rows.keys) - states.count))
        return rows

    def enter(self, lane: int, observation: Array) -> int:
        code = 0
        for index in range(len(observation)):
            code = (code * 1_000_003 + int(observation[index])) & 0xFF_FFFF_FFFF
        slot = (code ^ code >> 17) & (len(self.slots) - 1)
        while self.slots[slot] and not self.holds(self.slots[slot], observation):
            slot = (slot + 1) & (len(self.slots) - 1)
        if not self.slots[slot]:
            for index in range(len(observation)):
                self.keys[self.count[0], index] = observation[index]
            self.slots[slot] = self.count[0]
            self.count[0] += 1
        return self.slots[slot]

    def holds(self, row: int, observation: Array) -> bool:
        differences = 0
        for index in range(len(observation)):
            differences += self.keys[row, index] != observation[index]
        return differences == 0

    def has_room(self) -> bool:
        return self.count[0] + 2 * MOST_LANES <= len(self.keys)

    def hand_back(self, engine: Engine, lane: int, observation: Array) -> None:
        states: Any = engine.states
        states.extend(self.keys[states.count : self.count[0]])


@Kernel
def _enter_each(rows: Hashed, observations: Array) -> None:
    for index in range(len(observations)):
        rows.enter(0, observations[index])


def compiled_features(rule: Component) -> ActiveFeatures | None:
    """The rule's features, if they compile and are all that it reads from an observation."""
    plain = Component.describe, Linear.describe
    readers = {id(each): each for each in components(rule) if type(each).describe not in plain}
    match list(readers.values()):
        case [ActiveFeatures(encoder=VectorEncoder()) as features]:
            return features
    return None


def components(component: Component) -> Iterator[Component]:
    """This one, and all that it holds."""
    yield component
    for _, child in component.children():
        yield from components(child)

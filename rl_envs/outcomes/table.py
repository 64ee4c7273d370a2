"""How an MDP stores its outcomes, and what follows from those alone."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_envs.outcomes.dense import nonzero_entries


class OutcomeTable:
    """The outcomes of pair s·A + a are entries `offsets[pair]:offsets[pair + 1]` of the arrays by outcome.

    A terminal state is stored with one outcome, which pays nothing and ends. Most MDPs are given those arrays
    when they are built. One that has a `matrix` makes them only when they are first asked for.
    """

    n_states: int
    n_actions: int
    start: NDArray[np.float64]
    legal: NDArray[np.bool_]  # [s, a]: the pair has outcomes of its own
    terminal: NDArray[np.bool_]  # [s]
    pair_reward: NDArray[np.float64] | None  # [s, a]: its mean reward, or −∞ if illegal. None if not known
    reward_size: float  # no legal pair's `pair_reward` is larger in size
    matrix: NDArray[np.float64] | None = None  # [row, s']: the probabilities, if they are dense
    matrix_row: NDArray[np.int64]  # then each legal pair's row, which others may share
    reward_matrix: NDArray[np.float64] | None  # and [legal pair, s'], if rewards were given by outcome

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """By pair: where its outcomes begin. The last entry is their number."""
        counts = np.zeros(self.legal.size + 1, np.int64)
        counts[1:][self.legal.ravel()] = self._entries[0]
        return read_only(counts.cumsum())

    @cached_property
    def next_state(self) -> NDArray[np.uint32]:
        """By outcome: the state that it leads to."""
        return read_only(self._entries[1])

    @cached_property
    def probability(self) -> NDArray[np.float64]:
        """By outcome: its probability."""
        return read_only(self._entries[2])

    @cached_property
    def terminated(self) -> NDArray[np.bool_]:
        """By outcome: whether it ends the episode."""
        return read_only(self.terminal.take(self.next_state))

    @cached_property
    def _entries(self) -> tuple[NDArray[Any], ...]:
        assert self.matrix is not None
        return nonzero_entries(self.matrix[self.matrix_row])

    @cached_property
    def reward(self) -> NDArray[np.float64]:
        """By outcome: its mean reward."""
        if self.matrix is not None and self.reward_matrix is not None:
            return read_only(self.reward_matrix[(self.matrix != 0)[self.matrix_row]])
        assert self.pair_reward is not None  # otherwise the rewards by outcome were stored
        return read_only(np.repeat(self.pair_reward.ravel(), np.diff(self.offsets)))

    @cached_property
    def noise(self) -> NDArray[np.float64]:
        """By outcome: the standard deviation of its reward."""
        return read_only(np.zeros(len(self.probability)))  # any other noise was stored

    @cached_property
    def reachable(self) -> NDArray[np.bool_]:
        """[s]: whether an episode can be in the state, or end in it."""
        first = self.offsets[:: self.n_actions].tolist()
        reached, queued = self.start > 0, self.start > 0
        queue = np.flatnonzero(queued).tolist()
        for state in queue:  # the list grows as states are found
            rows = slice(first[state], first[state + 1])
            there = self.next_state[rows]
            reached[there] = True
            new = there[~(queued[there] | self.terminated[rows])]
            queued[new] = True
            queue += set(new.tolist())
        return read_only(reached)

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """(probability, next state, mean reward, terminated) for what the action really does."""
        pair = self.acts_as[state, action] + state * self.n_actions
        rows = slice(self.offsets[pair], self.offsets[pair + 1])
        columns = (self.probability, self.next_state, self.reward, self.terminated)
        return list(zip(*(column[rows].tolist() for column in columns), strict=True))

    def surely_ends(self, state: int, action: int, next_state: int) -> bool:
        """Whether an episode cannot go on after this step."""
        ends = {ends for _, there, _, ends in self.outcomes(state, action) if there == next_state}
        return ends == {True} or bool(self.terminal[next_state])

    @cached_property
    def acts_as(self) -> NDArray[np.int64]:
        """[s, a]: the action itself where it is legal, and otherwise the state's first legal one."""
        return read_only(np.where(self.legal, np.arange(self.n_actions), self.legal.argmax(1)[:, None]))

    @property
    def pair(self) -> NDArray[np.int64]:
        """By outcome: `state * n_actions + action`."""
        return np.repeat(np.arange(self.legal.size), np.diff(self.offsets))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, which can no longer be changed."""
    array.setflags(write=False)
    return array

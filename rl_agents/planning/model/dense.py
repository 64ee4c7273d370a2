"""A model whose outcomes are the rows of a matrix. BLAS multiplies by that faster than any loop of ours."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Flags, Floats, Indices, PolicyArray
from rl_agents.planning.model.sparse import UNIT_ROUNDOFF, Model, Moves
from rl_agents.planning.running import Runner
from rl_envs.outcomes.dense import nonzero_entries
from rl_envs.outcomes.table import read_only
from rl_envs.support.jit import Kernel

_COST_OF_PICKING_A_ROW = 4  # out of a matrix, beside multiplying by it in its place
_NOTHING: Any = np.empty(0)

Rows = tuple[Floats, Indices]  # a matrix, and each pair's row. Illegal pairs have one past the last


class DenseModel(Model):
    """Each row is an afterstate, and NumPy's loops do the rest. `moves` are worked out only if needed."""

    def __init__(
        self, reward: Floats, ends: Flags, rows: Rows, terminal: Indices, name_of: Callable[[int], str]
    ) -> None:
        """A move to a `terminal` state ends the episode."""
        self.reward, self.ends, self._terminal, self.name_of = reward, ends, terminal, name_of
        self._matrix, self._row = rows
        self.is_small = self.is_compiled = False
        self.n_states, self.n_actions = reward.shape
        self.can_end = bool(np.count_nonzero(ends))
        self.n_outcomes, self.most_outcomes = self._matrix.size, self.n_states
        self.relative_rounding = (self.most_outcomes + 3) * UNIT_ROUNDOFF
        self._runners, self._last_chain = {}, (_NOTHING, self._matrix)

    def ahead(self, values: Floats) -> Floats:
        ahead = np.zeros(len(self._matrix) + 1)
        np.dot(self._matrix, self._going_on(values), out=ahead[:-1])
        return ahead

    def product(self, values: Floats) -> Floats:
        """[s]: PV, in a chain."""
        return self._matrix.dot(self._going_on(values)).take(self._row)

    def ahead_of_rivals(
        self, values: Floats, gamma: float, policy: Indices, ceilings: Floats, drift: float
    ) -> Floats:
        most = len(self._matrix) // _COST_OF_PICKING_A_ROW
        if most <= self.n_states or not gamma:
            return self.ahead(values)
        kept, going_on = np.arange(0, ceilings.size, self.n_actions) + policy, self._going_on(values)
        own = self._rows_of(kept).dot(going_on)
        to_beat = self.reward.take(kept) + gamma * own - drift
        is_rival = ceilings.reshape(self.reward.shape) >= to_beat[:, None]
        is_rival.put(kept, False)
        if np.count_nonzero(is_rival) > most:
            return self.ahead(values)
        ahead, rivals = np.full(len(self._matrix) + 1, -np.inf), self._row[is_rival.ravel()]
        ahead[rivals] = self._matrix.take(rivals, axis=0).dot(going_on)
        ahead[self._row[kept]] = own
        return ahead

    def as_matrix(self) -> Floats:
        return self._matrix[self._row] * self._going_on(np.ones(self.n_states))

    def _going_on(self, values: Floats) -> Floats:
        if len(self._terminal):
            values = np.array(values, float)
            values[self._terminal] = 0
        return values

    def _rows_of(self, pairs: Indices) -> Floats:
        """A policy is evaluated and then improved, so the last one's rows are kept."""
        if not np.array_equal(pairs, self._last_chain[0]):
            self._last_chain = pairs, self._matrix.take(self._row[pairs], axis=0)
        return self._last_chain[1]

    def _chain(self, reward: Floats, ends: Flags, policy: PolicyArray, pairs: Indices) -> Model:
        if policy.ndim == 2:
            shares = self._rows_of(pairs) * policy.take(pairs)[:, None]
            firsts = pairs.searchsorted(np.arange(0, policy.size, self.n_actions))
            rows = np.add.reduceat(shares, firsts), np.arange(self.n_states)
        elif len(self._matrix) <= self.n_states:
            rows = self._matrix, self._row[pairs]
        else:
            rows = self._rows_of(pairs), np.arange(self.n_states)
        return DenseModel(reward, ends, rows, self._terminal, self.name_of)

    def _new_runner(self, kernel: Kernel, work: int) -> Runner:
        if kernel is kernels.sweep_in_place:
            return super()._new_runner(kernel, work)
        problem = kernels.Problem(
            self.reward.reshape(-1),
            offsets=_NOTHING,
            next_state=_NOTHING,
            weight=_NOTHING,
            pair=_NOTHING,
            afterstate=self._row,
            actions=range(self.n_actions),
            outcomes=range(0),
            rounding=self.relative_rounding,
            can_end=self.can_end,
            is_small=False,
        )
        return Runner(kernel, problem, work, may_compile=False)

    @cached_property
    def moves(self) -> Moves:  # type: ignore[override]
        counts = np.zeros(self.reward.size + 1, np.uint32)
        pairs = np.flatnonzero(self._row < len(self._matrix))
        counts[pairs + 1], next_state, weight = nonzero_entries(self._matrix[self._row[pairs]])
        weight[np.isin(next_state, self._terminal)] = 0
        return read_only(counts.cumsum(dtype=np.uint32)), read_only(next_state), read_only(weight)

"""A model whose outcomes are the rows of a matrix."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Flags, Floats, Indices, PolicyArray
from rl_agents.planning.model.sparse import UNIT_ROUNDOFF, Model, Moves
from rl_agents.planning.running import Runner
from rl_envs.outcomes.dense import nonzero_entries
from rl_envs.outcomes.table import read_only
from rl_envs.support.jit import Kernel

_ENTRIES_PER_OUTCOME = 6  # this many in a row are summed as quickly as one listed outcome
_MOST_ENTRIES_IN_NUMPY = 250_000
_LEAST_PAIRS_EACH = 3  # on average, for rows to be worth backing up by themselves
_NO_INDICES = np.empty(0, np.uint32)

# The weights by row and next state, and each pair's row. That of an illegal pair is one past the last.
Rows = tuple[Floats, NDArray[np.uint32]]


class DenseModel(Model):
    """BLAS multiplies by the matrix, except in `kernels.improve`, which picks its rows.

    `moves` are worked out only if a search of the graph needs them.
    """

    is_dense, afterstates = True, None

    def __init__(
        self, reward: Floats, ends: Flags, rows: Rows, name_of: Callable[[int], str], is_small: bool
    ) -> None:
        self.reward, self.ends, self.name_of, self.is_small = reward, ends, name_of, is_small
        self._matrix, self._row = read_only(rows[0]), rows[1]
        self.n_states, self.n_actions = reward.shape
        self.can_end = bool(np.count_nonzero(ends))
        self.work, self.most_outcomes = 1 + self._matrix.size // _ENTRIES_PER_OUTCOME, self.n_states
        self.relative_rounding = (self.most_outcomes + 3) * UNIT_ROUNDOFF
        self._runners = {}

    def ahead(self, values: Floats) -> Floats:
        ahead = np.zeros(len(self._matrix) + 1)
        np.dot(self._matrix, values, out=ahead[:-1])
        return ahead

    def backed_up(self, values: Floats, gamma: float) -> Floats:
        return self.reward[:, 0] + gamma * self.product(values)

    def product(self, values: Floats) -> Floats:
        """[s]: PV, in a chain."""
        return self._matrix.dot(values).take(self._row)

    def as_matrix(self) -> Floats:
        return self._matrix[self._row]

    def _chain(self, reward: Floats, ends: Flags, policy: PolicyArray, pairs: Indices) -> Model:
        matrix, row = self._matrix, self._row[pairs]
        if policy.ndim == 2 or len(matrix) > 1.25 * self.n_states:
            matrix, row = matrix.take(row, axis=0), np.arange(self.n_states, dtype=np.uint32)
        if policy.ndim == 2:
            firsts = pairs.searchsorted(np.arange(0, policy.size, self.n_actions))
            matrix = np.add.reduceat(matrix * policy.take(pairs)[:, None], firsts)
        return DenseModel(reward, ends, (matrix, row), self.name_of, self.is_small)

    def _new_runner(self, kernel: Kernel, work: int) -> Runner:
        if kernel is kernels.sweep_in_place:
            return super()._new_runner(kernel, work)
        goes_by_row = kernel is kernels.fill_q_kernel or self.shares_rows
        problem = kernels.Problem(
            self.reward.reshape(-1),
            read_only(self._row % len(self._matrix) * self.n_states),
            read_only(_NO_INDICES.view()),
            self._matrix.reshape(-1),
            np.empty(0, np.int64),
            self._row if goes_by_row else _NO_INDICES,
            range(self.n_actions if kernel in kernels.USE_ACTIONS else 0),
            range(0),
            self.relative_rounding,
            self.can_end,
            self.is_small,
            True,
        )
        may_wait = self._matrix.size <= _MOST_ENTRIES_IN_NUMPY or kernel not in kernels.IMPROVE
        return Runner(kernel, problem, self.reward.size if goes_by_row else work, may_wait)

    @property
    def shares_rows(self) -> bool:
        return not self.is_small and _LEAST_PAIRS_EACH * len(self._matrix) <= self.reward.size

    @cached_property
    def moves(self) -> Moves:  # type: ignore[override]
        pairs = np.flatnonzero(self._row < len(self._matrix))
        rows, counts = self._matrix[self._row[pairs]], np.zeros(self.reward.size + 1, np.uint32)
        rows[~rows.any(axis=1), 0] = -1  # a pair that surely ends must still have an outcome, of weight 0
        counts[pairs + 1], next_state, weight = nonzero_entries(rows)
        return read_only(counts.cumsum(dtype=np.uint32)), read_only(next_state), read_only(weight.clip(min=0))

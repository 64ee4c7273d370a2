"""Keeping a large, dense P as the matrix that it is. Listing its outcomes would cost more than solving it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.outcomes.columns import MAX_OUTCOMES, PROBABILITY_TOLERANCE, ROUNDING

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_LEAST_ENTRIES = 20_000
_COLUMNS_IN_A_CHECKSUM, _ENTRIES_IN_CACHE = 12, 40_000
_LEAST_FILLED = 1 / 8  # of the entries, in a sample of rows


class DenseOutcomes(NamedTuple):
    """The fields of an MDP that is held as a matrix. `OutcomeTable` describes each."""

    matrix: Floats
    matrix_row: Indices
    reward_matrix: Floats | None
    pair_reward: Floats
    reward_size: float
    legal: NDArray[np.bool_]
    terminal: NDArray[np.bool_]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of states, and of actions."""
        return self.legal.shape

    def stored(self, describe: object, loops_end: bool) -> dict[str, Any]:
        """As `Outcomes.stored`, whose work has been done already."""
        return self._asdict()


def dense_outcomes(
    P: Any, R: Any, pair: Indices, pair_reward: Floats | None, shape: tuple[int, int]
) -> DenseOutcomes | None:
    """From P [row, s'], each row's pair, and `pair_reward` or else R [row, s'].

    None if P is small or sparse, or if anything is amiss. `Outcomes` then mends it, or names the fault.
    """
    if not _is_dense(P) or (pair_reward is None and not isinstance(R, np.ndarray)):
        return None
    with np.errstate(all="ignore"):
        means = _means(P, R) if pair_reward is None else pair_reward.take(pair)
        rows = np.flatnonzero(means != -np.inf)
        rows = rows[pair[rows].argsort(kind="stable")]
        matrix, matrix_row = _distinct_rows(P, rows)
        totals = matrix @ np.ones(shape[0])
    error = np.where(totals == 0, 0, abs(totals - 1))  # a row of zeros makes its action illegal
    if not (matrix.min(initial=0) >= 0 and error.max(initial=0) <= PROBABILITY_TOLERANCE):
        return None
    if error.max(initial=0) > ROUNDING:
        scale = np.where(error > ROUNDING, totals, 1)
        matrix /= scale[:, None]
        means[rows] /= scale[matrix_row] if pair_reward is None else 1
    is_legal = totals[matrix_row] > 0
    rows, matrix_row = rows[is_legal], matrix_row[is_legal]
    pair, means = pair[rows], means[rows]
    state, size = pair // shape[1], float(abs(means).max(initial=0))

    # As in `Outcomes.end_at_free_loops`, a state that only stays and pays nothing keeps one action.
    counts, is_free = np.bincount(state, minlength=shape[0]), means == 0
    is_free[is_free] = matrix[matrix_row[is_free], state[is_free]] > 0.5
    is_free[is_free] = np.count_nonzero(matrix[matrix_row[is_free]], axis=1) == 1
    terminal = np.bincount(state[is_free], minlength=shape[0]) == counts
    if terminal.all() or not (counts.all() and size < np.inf):
        return None
    if terminal.any():
        kept = ~terminal[state] | (np.diff(state, prepend=-1) > 0)
        pair = np.where(terminal[state], state * shape[1], pair)
        rows, pair, means, matrix_row = (array[kept] for array in (rows, pair, means, matrix_row))

    by_pair, reward_matrix = np.full(shape, -np.inf), R.take(rows, axis=0) if pair_reward is None else None
    by_pair.put(pair, means)
    return DenseOutcomes(matrix, matrix_row, reward_matrix, by_pair, size, by_pair > -np.inf, terminal)


def _distinct_rows(P: Floats, rows: Indices) -> tuple[Floats, Indices]:
    """A copy of those `rows` of P, and the place of each in it. If many are alike, each is kept once.

    That is the usual case: what follows an order depends only on the stock that it makes.
    """
    sample = P[:, :: 1 + P.shape[1] // _COLUMNS_IN_A_CHECKSUM]
    checksums = np.einsum("ij,j->i", sample, np.sqrt(np.arange(2, 2 + sample.shape[1])))[rows]
    ordered = np.sort(checksums)
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    if 2 * len(distinct) >= len(rows):
        return P.take(rows, axis=0), np.arange(len(rows))
    place, examples = distinct.searchsorted(checksums), np.zeros(len(distinct), np.int64)
    examples[place] = rows
    matrix, is_alike = P.take(examples, axis=0), np.ones(len(P), bool)
    place_by_row, step = np.zeros(len(P), np.int64), 1 + _ENTRIES_IN_CACHE // P.shape[1]
    place_by_row[rows] = place
    for first in range(0, len(P), step):  # equal checksums prove nothing
        block = slice(first, first + step)
        if not (are_equal := P[block] == matrix.take(place_by_row[block], axis=0)).all():
            is_alike[block] = are_equal.all(axis=1)
    if (odd := np.flatnonzero(~is_alike[rows])).size:
        place[odd] = len(matrix) + np.arange(len(odd))
        matrix = np.concatenate([matrix, P[rows[odd]]])
    return matrix, place


def _is_dense(P: Any) -> bool:
    if not isinstance(P, np.ndarray) or not _LEAST_ENTRIES < P.size <= MAX_OUTCOMES:
        return False
    sample = P[:: len(P) // 16 | 1]
    return bool(np.count_nonzero(sample > 0) >= _LEAST_FILLED * sample.size)


def _means(P: Floats, R: Floats) -> Floats:
    """Each row's expected reward, or NaN for a fair bet, whose rounding must not pass for a gain."""
    means = np.vecdot(P, R)
    return np.where((means != 0) & (abs(means) <= ROUNDING * max(R.max(), -R.min())), np.nan, means)


def nonzero_entries(matrix: Floats) -> tuple[Indices, NDArray[np.uint32], Floats]:
    """How many each row has, their columns, and copies of their values."""
    n_rows, width = matrix.shape
    if matrix[0].all() and matrix.min() > 0:
        return np.full(n_rows, width), np.tile(np.arange(width, dtype=np.uint32), n_rows), matrix.flatten()
    places, row_starts = np.flatnonzero(matrix != 0), np.arange(n_rows + 1) * width
    lengths = np.diff(places.searchsorted(row_starts))
    return lengths, (places - np.repeat(row_starts[:-1], lengths)).astype(np.uint32), matrix.take(places)

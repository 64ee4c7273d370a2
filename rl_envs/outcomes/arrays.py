"""Outcomes from transition and reward arrays, in the layouts that textbooks and other libraries use."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.outcomes.columns import ROUNDING, Outcomes, borrowed, check_size, indices_in_range
from rl_envs.outcomes.dense import DenseOutcomes, dense_outcomes, nonzero_entries
from rl_envs.support.validation import one_of

STATE_FIRST, ACTION_FIRST = "state-first", "action-first"
_MANY_ROWS, _SHORT_ROW = 2000, 25
_LAYOUTS = (
    'layout="state-first" is P[s, a, s\'], or (S·A, S) with row s·A + a. layout="action-first" is '
    "P[a, s, s'], a list of matrices, or (A·S, S) with row a·S + s. For one row for each legal pair, "
    "give pairs=(states, actions)."
)


class _Rows(NamedTuple):
    """What the rows of P stand for, once it is flattened to a matrix."""

    n_states: int
    n_actions: int
    pair: NDArray[np.int64]  # by row: s·A + a
    cube: tuple[int, ...] | None  # the shape of an R with three axes


def outcomes_from_arrays(
    P: Any, R: Any, layout: str | None, pairs: tuple[ArrayLike, ArrayLike] | None, **columns: NDArray[Any]
) -> Outcomes | DenseOutcomes:
    """See `MDP.from_arrays`. Each of `columns` is a scalar, or has an entry for each outcome."""
    if layout is not None:
        layout = one_of("layout", layout, (STATE_FIRST, ACTION_FIRST))
    elif _is_list_of_sparse(P) or _is_list_of_sparse(R):
        layout = ACTION_FIRST
    P, R = _array("P", P, hidden=0), _array("R", R, hidden=-np.inf)
    if P.ndim not in (2, 3) or 0 in P.shape:
        raise ValueError(f"P cannot have the shape {P.shape}. {_LAYOUTS}")
    if pairs is not None:
        readings = [_listed_pairs(P.shape, pairs)]
    else:
        layouts = [layout] if layout else [STATE_FIRST, ACTION_FIRST]
        readings = [rows for each in layouts if (rows := _every_pair(P.shape, each))]
    if not readings:
        raise ValueError(f"P's shape {P.shape} does not fit {layout or 'any layout'}. {_LAYOUTS}")
    rows, *others = readings
    flat, pair_reward = _as_matrix(P), _reward_by_pair(R, rows)
    columns = {name: column for name, column in columns.items() if np.count_nonzero(column)}
    may_be_dense = not (others or columns)
    if may_be_dense and (dense := dense_outcomes(flat, _as_matrix(R), rows.pair, pair_reward, rows[:2])):
        return dense
    outcomes = _outcomes(flat, R, rows, pair_reward)
    if others and not _are_equal(outcomes, _outcomes(flat, R, others[0], _reward_by_pair(R, others[0]))):
        raise ValueError(f"P's shape {P.shape} can be read in two ways, so give its layout. {_LAYOUTS}")
    outcomes.add_columns(**columns)
    return outcomes


def _as_matrix(array: Any) -> Any:
    return array.reshape(-1, array.shape[2]) if array.ndim == 3 and array.size else array


def _is_list_of_sparse(values: Any) -> bool:
    is_list = isinstance(values, list | tuple) or (getattr(values, "dtype", None) == "O" and values.ndim == 1)
    return is_list and any(hasattr(matrix, "tocsr") for matrix in values)


def _array(name: str, values: Any, hidden: float) -> Any:
    """A NumPy array, or a sparse matrix with two axes. Masked entries become `hidden`."""
    try:
        if isinstance(values, np.ndarray) and hasattr(values, "mask"):
            return np.ma.filled(values.astype(float), hidden)
        if _is_list_of_sparse(values):
            from scipy import sparse

            if len({np.shape(matrix) for matrix in values}) > 1:
                raise ValueError
            return sparse.vstack([sparse.csr_array(matrix) for matrix in values], "csr")
        if hasattr(values, "tocsr"):
            return values.tocsr() if values.ndim == 2 else values.toarray()
        return np.asarray(list(values) if getattr(values, "dtype", None) == "O" else values, float)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a rectangular array of numbers, a SciPy sparse matrix, or a list of matrices of "
            "one shape."
        ) from None


def _every_pair(shape: tuple[int, ...], layout: str) -> _Rows | None:
    n_states = shape[-1]
    n_actions, left_over = divmod(int(np.prod(shape[:-1])), n_states)
    cube = (n_states, n_actions, n_states) if layout == STATE_FIRST else (n_actions, n_states, n_states)
    if left_over or (len(shape) == 3 and shape != cube):
        return None
    check_size(n_states, n_actions)
    pair = np.arange(n_states * n_actions)
    if layout == ACTION_FIRST:
        pair = pair.reshape(n_states, -1).T.ravel()
    return _Rows(n_states, n_actions, pair, cube)


def _listed_pairs(shape: tuple[int, ...], pairs: Any) -> _Rows:
    if len(shape) != 2 or len(pairs) != 2 or any(np.shape(part) != shape[:1] for part in pairs):
        raise ValueError(
            f"pairs must be (states, actions), with a state and an action for each row of a matrix P. "
            f"P has the shape {shape}."
        )
    state = indices_in_range("A pair's state", pairs[0], shape[1])
    action = indices_in_range("A pair's action", pairs[1], 2**32)
    n_actions = int(action.max()) + 1
    check_size(shape[1], n_actions)
    pair = np.multiply(state, n_actions, dtype=np.int64)
    pair += action
    if np.count_nonzero(pair[1:] <= pair[:-1]) and (uses := np.bincount(pair)).max() > 1:
        raise ValueError(f"The pair {divmod(int(uses.argmax()), n_actions)} is listed twice.")
    return _Rows(shape[1], n_actions, pair, None)


def _outcomes(P: Any, R: Any, rows: _Rows, pair_reward: NDArray[np.float64] | None) -> Outcomes:
    n_states, n_actions, pair, _ = rows
    row = None
    if np.count_nonzero(pair[1:] < pair[:-1]):
        row = np.argsort(pair, kind="stable")
        P, pair = P[row], pair[row]
    outcomes, lengths = _rows_as_pairs(P, pair, (n_states, n_actions))
    if pair_reward is not None:
        outcomes.pair_reward, infeasible = pair_reward, pair_reward == -np.inf
    else:
        row = np.arange(len(pair)) if row is None else row
        entries = np.repeat(row, lengths), outcomes.columns["next_state"]
        outcomes.columns["reward"] = reward = np.asarray(_as_matrix(R)[entries], float).ravel()
        infeasible = outcomes.sums(np.isneginf(reward)) > 0
    counts = outcomes.counts
    if np.count_nonzero(infeasible) and (infeasible := infeasible & (counts > 0)).any():
        outcomes.keep(~outcomes.by_outcome(infeasible))
        if (stuck := counts.any(axis=1) & ~outcomes.counts.any(axis=1)).any():
            raise ValueError(f"Every action in state {stuck.argmax()} pays −∞, so none can be taken.")
    return outcomes


def _rows_as_pairs(P: Any, pair: NDArray[np.int64], shape: tuple[int, int]) -> tuple[Outcomes, NDArray[Any]]:
    """The entries of P that are not 0, and how many each row has. Its rows' pairs are in order."""
    are_positive = False
    if isinstance(P, np.ndarray):
        lengths, next_state, probability = nonzero_entries(P)
    else:
        if not (are_positive := P.data.min(initial=1) > 0):
            P = P.copy()
            P.eliminate_zeros()
        lengths = P.indptr[1:] - P.indptr[:-1]
        next_state = borrowed(indices_in_range("A column of P", P.indices, shape[0]))
        probability = borrowed(np.asarray(P.data, float))
    check_size(*shape, len(probability))
    counts = np.zeros(shape, np.int64)
    counts.ravel()[pair if len(pair) < counts.size else slice(None)] = lengths
    outcomes = Outcomes(counts, {"next_state": next_state, "probability": probability})
    if are_positive and _MANY_ROWS < len(pair) > len(probability) / _SHORT_ROW and P.dtype == float:
        totals = P @ np.ones(shape[0])  # SciPy sums short rows several times as fast as NumPy
        outcomes.are_normalised = max(totals.max() - 1, 1 - totals.min()) <= ROUNDING / 2
    return outcomes, lengths


def _reward_by_pair(R: Any, rows: _Rows) -> NDArray[np.float64] | None:
    """R[s, a], or None where R has the shape of P, with a reward for each outcome."""
    n_states, n_actions, pair, cube = rows
    by_pair = np.zeros((n_states, n_actions))
    by_outcome = (len(pair), n_states)
    is_listed = cube is None
    if R.shape == cube or (R.shape == by_outcome and (is_listed or R.shape != by_pair.shape)):
        return None
    R = R if isinstance(R, np.ndarray) else R.toarray()
    if R.shape == pair.shape:
        by_pair.ravel()[pair] = R
    elif R.shape == by_pair.shape:
        by_pair[:] = R
    elif R.shape == (n_actions, n_states):
        by_pair[:] = R.T
    elif R.shape in ((n_states,), (n_states, 1)):
        by_pair[:] = R.reshape(-1, 1)
    else:
        raise ValueError(
            f"R must have shape {(n_states,)} by state, {pair.shape if is_listed else by_pair.shape} by pair "
            f"or {cube or by_outcome} by outcome to match P, not {R.shape}."
        )
    return by_pair


def _are_equal(one: Outcomes, other: Outcomes) -> bool:
    arrays = [(one.counts, other.counts), *zip(one.columns.values(), other.columns.values(), strict=True)]
    if one.pair_reward is not None and other.pair_reward is not None:
        arrays.append((one.pair_reward, other.pair_reward))
    return all(np.array_equal(mine, theirs, equal_nan=True) for mine, theirs in arrays)

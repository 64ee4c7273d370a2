"""Transition and reward arrays, dense or sparse, as the list of outcomes that an MDP is built from."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_envs.mdp import check_size

_SHAPES = "P must have shape (S, A, S), or (S·A, S) with row s·A + a for each pair"


def outcomes_from_arrays(P: Any, R: Any) -> dict[str, Any]:
    P, R = _matrix("P", P), _matrix("R", R)
    n_states = P.shape[-1] if P.ndim in (2, 3) else 0
    if n_states == 0 or P.shape[0] % n_states or (P.ndim == 3 and P.shape[0] != n_states):
        raise ValueError(f"{_SHAPES}, not {P.shape}.")
    n_actions = P.shape[1] if P.ndim == 3 else P.shape[0] // n_states
    check_size(n_states, n_actions)
    P = P.reshape(n_states * n_actions, n_states)
    if isinstance(P, np.ndarray):
        pair, next_state = np.nonzero(P)
        probability = P[pair, next_state]
    else:
        entries = P.tocoo()
        stored = entries.data != 0
        pair, next_state, probability = entries.row[stored], entries.col[stored], entries.data[stored]
    state, action = np.divmod(pair, n_actions)
    return {
        "n_states": n_states,
        "n_actions": n_actions,
        "state": state,
        "action": action,
        "next_state": next_state,
        "probability": probability,
        "reward": _rewards(R, n_states, n_actions, pair, next_state),
    }


def _matrix(name: str, values: Any) -> Any:
    if hasattr(values, "tocoo"):
        return values
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a rectangular array of numbers, or one SciPy sparse matrix."
        ) from None


def _rewards(R: Any, n_states: int, n_actions: int, pair: NDArray[Any], next_state: NDArray[Any]) -> Any:
    n_pairs = n_states * n_actions
    if R.shape in ((n_states, n_actions, n_states), (n_pairs, n_states)) and R.shape != (n_states, n_actions):
        R = R.reshape(n_pairs, n_states)
        return np.asarray((R if isinstance(R, np.ndarray) else R.tocsr())[pair, next_state]).ravel()
    if R.shape in ((n_states, n_actions), (n_pairs,)):
        return (R if isinstance(R, np.ndarray) else R.toarray()).ravel()[pair]
    by_pair, by_outcome = (n_states, n_actions), (n_states, n_actions, n_states)
    raise ValueError(f"R must have shape {by_pair} or {by_outcome} to match P, not {R.shape}.")

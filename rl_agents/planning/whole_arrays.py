"""The loops of `kernels` in NumPy, over all rows, so that a small model need not wait for Numba."""

from typing import Any

import numpy as np

FAIR = 1e-15  # a mean reward this small beside its terms is rounding


def back_up(
    problem: Any, how: Any, values: Any, q: Any, top: Any, policy: Any, first: int, last: int
) -> tuple[float, float, float, int]:
    moves, table, switched = problem.moves, q.reshape(len(top), -1), 0
    future = np.bincount(moves.pair, moves.weight * values.take(moves.next_state), len(q))
    np.add(problem.reward, how.gamma * future, out=q)
    top[:] = best(table)
    if how.chooses:
        actions = first_best(table, top, problem.rounding)
        switched, policy[:] = int(np.count_nonzero(actions != policy)), actions
    change = top - values
    # On a short array, finding where the extreme is takes a third of the time of finding what it is.
    return change.item(change.argmin()), change.item(change.argmax()), largest(top), switched


def average(moves: Any, probability: Any, reward: Any, means: Any, first: int, last: int) -> float:
    paid = probability * reward
    total, size = (np.bincount(moves.pair, terms, len(means)) for terms in (paid, abs(paid)))
    means[:] = np.where(abs(total) > FAIR * size, total, 0.0)
    means[moves.offsets[1:] == moves.offsets[:-1]] = -np.inf
    return largest(total)


def gather(moves: Any, pairs: Any, into: Any, first: int, last: int) -> None:
    offsets, next_state, weight = into
    outcomes = (moves.offsets[pairs] - offsets[:-1]).repeat(offsets[1:] - offsets[:-1]) + np.arange(
        len(weight)
    )
    next_state[:], weight[:] = moves.next_state[outcomes], moves.weight[outcomes]


def first_best(q: Any, top: Any, slack: float) -> Any:
    """[s]: the first action within a relative `slack` of the best."""
    return (q >= (top - slack * abs(top))[:, None]).argmax(axis=1)


def best(q: Any) -> Any:
    """[s]: max_a Q(s,a). Over short rows this is several times as fast as `max`."""
    return q[:, 0].copy() if q.shape[1] == 1 else chosen(q, q.argmax(axis=1))


def chosen(table: Any, actions: Any) -> Any:
    """[s]: the entry of `table` [s, a] for each state's action."""
    return table.take(pairs_of(table, actions))


def pairs_of(table: Any, actions: Any) -> Any:
    """Where each state's action lies in the flattened `table` [s, a]."""
    pairs = np.arange(0, table.size, table.shape[1])
    pairs += actions
    return pairs


def largest(values: Any) -> float:
    """max |values|"""
    sizes = abs(values)
    return sizes.item(sizes.argmax())

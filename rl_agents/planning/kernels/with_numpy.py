"""The same loops in NumPy, so that a small model need not wait for Numba.

Each has the arguments of the loop of the same name, covers all rows, and gives the same bits.
"""

from typing import Any

import numpy as np

from rl_agents.planning.arrays import Floats, Indices, best, chosen, largest
from rl_envs.support.jit import dot

FAIR = 1e-15  # a mean reward this small beside its terms is rounding error


def fill_q(problem: Any, gamma: float, values: Floats, q: Floats, first: int, last: int) -> None:
    if len(problem.afterstate):
        future = values.take(problem.afterstate)
    elif problem.is_dense:
        future = dot(problem.weight.reshape(-1, len(values)), values).take(problem.offsets // len(values))
    else:
        future = np.bincount(problem.pair, problem.weight * values.take(problem.next_state), len(q))
    np.add(problem.reward, gamma * future, out=q)


def maximise(problem: Any, q: Floats, top: Floats, policy: Indices) -> None:
    top[:] = best(q)
    policy[:] = (q >= (top - problem.rounding * abs(top))[:, None]).argmax(axis=1)


def compare(problem: Any, old: Floats, new: Floats, first: int, last: int) -> tuple[float, float, float]:
    change = new - old
    # On a short array, argmin takes a third of the time of min.
    return change.item(change.argmin()), change.item(change.argmax()), largest(new)


def compare_sweeps(
    problem: Any, old: Floats, new: Floats, policy: Indices, improved: Indices
) -> tuple[float, float, float, int]:
    return *compare(problem, old, new, 0, len(old)), int(np.count_nonzero(policy != improved))


def improve(
    problem: Any,
    gamma: float,
    values: Floats,
    ahead: Floats,
    top: Floats,
    policy: Indices,
    ceilings: Floats,
    rivals: Any,
    drift: float,
    first: int,
    last: int,
) -> tuple[float, float, float, int]:
    q = np.empty((len(values), len(problem.actions)))
    fill_q(problem, gamma, ahead, q.reshape(-1), 0, q.size)
    greedy = q.argmax(axis=1)
    top[:] = chosen(q, greedy)
    beaten = chosen(q, policy) < top - problem.rounding * abs(top)
    np.copyto(policy, greedy, where=beaten)
    ceilings[:] = q.reshape(-1) - drift
    return *compare(problem, values, top, first, last), int(np.count_nonzero(beaten))


def average(problem: Any, probability: Floats, reward: Floats, first: int, last: int) -> float:
    paid, means = probability * reward, problem.reward
    total, size = (np.bincount(problem.pair, terms, len(means)) for terms in (paid, abs(paid)))
    means[:] = np.where(abs(total) > FAIR * size, total, 0.0)
    means[problem.offsets[1:] == problem.offsets[:-1]] = -np.inf
    return largest(total)


def gather(problem: Any, pairs: Indices, into: Any, first: int, last: int) -> None:
    offsets, next_state, weight = into
    shifts = problem.offsets[pairs].astype(np.int64) - offsets[:-1]
    outcomes = shifts.repeat(offsets[1:] - offsets[:-1]) + np.arange(len(weight))
    next_state[:], weight[:] = problem.next_state[outcomes], problem.weight[outcomes]


def find_reach(problem: Any, policy: Indices, lowest: Indices, highest: Indices) -> None:
    here, there, _ = _moves_of(problem, policy)
    lowest[:] = highest[:] = np.arange(len(policy))
    np.minimum.at(lowest, here, there)
    np.maximum.at(highest, here, there)


def write_system(problem: Any, gamma: float, policy: Indices, origin: int, system: Floats) -> None:
    here, there, weight = _moves_of(problem, policy)
    place = abs(np.arange(len(policy)) - origin)
    system[:] = 0
    np.subtract.at(system, (place[here], place[there]), gamma * weight)
    system[place, place] += 1
    system[place, -1] = chosen(problem.reward.reshape(len(policy), -1), policy)


def _moves_of(problem: Any, policy: Indices) -> tuple[Indices, Indices, Floats]:
    """From where, to where, and with what chance."""
    if problem.is_dense:
        n = len(policy)
        matrix = problem.weight.reshape(-1, n)[chosen(problem.offsets.reshape(n, -1), policy) // n]
        return *matrix.nonzero(), matrix[matrix > 0]  # type: ignore[return-value]
    state, action = np.divmod(problem.pair, len(problem.actions))
    taken = (action == policy[state]) & (problem.weight > 0)
    return state[taken], problem.next_state[taken].astype(np.int64), problem.weight[taken]


def clear_column(system: Floats, pivot: int, first: int, last: int, right: int) -> None:
    if first < last:
        source, rows = system[pivot], system[first:last]
        multiples = rows[:, pivot] * (1 / source[pivot])
        if pivot + 1 < right:
            rows[:, pivot + 1 : right] -= multiples[:, None] * source[pivot + 1 : right]
        rows[:, -1] -= multiples * source[-1]

"""The loops behind `Model`: backing values up, comparing them, and copying a policy's outcomes."""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.kernels import with_numpy
from rl_agents.planning.kernels.with_numpy import FAIR
from rl_envs.support.jit import Kernel, dot, vectorised

ONE, TWO, THREE, FOUR = (np.uint64(n) for n in (1, 2, 3, 4))
FEW = 8  # Numba unrolls loops over ranges up to this long


class Problem(NamedTuple):
    """A `Model` as the loops take it."""

    reward: Floats  # by pair
    offsets: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats
    pair: Indices  # by outcome. Only NumPy needs it, so `Runner` fills it in for that
    afterstate: NDArray  # by pair, or empty. With it, loops are given the values of afterstates
    actions: Sized  # a range over the actions. Numba unrolls a short one
    outcomes: Sized  # a range over the longest list of outcomes, if that is short
    rounding: float  # the most that floating point adds to a backup, relative to the largest value
    can_end: bool
    is_small: bool
    is_dense: bool  # `weight` is a matrix, row after row, and `offsets` has where each pair's row begins

    def frozen(self) -> tuple[object, ...]:
        """As machine code takes it, with each range as its length."""
        return *self[:6], len(self.actions), len(self.outcomes), *self[8:]


def expected_value(problem: Problem, values: Floats, pair: int | np.uint64) -> float:
    """Σ P(s′|s,a) V(s′)"""
    return expected_from(np.uint64(problem.offsets[pair]), problem, values, pair)[0]


def expected_from(
    at: np.uint64, problem: Problem, values: Floats, pair: int | np.uint64
) -> tuple[float, np.uint64]:
    """The same for a pair whose outcomes begin `at`, and where the next pair's do. That saves a look-up."""
    if len(problem.outcomes) == 0 and len(problem.afterstate):
        return values[problem.afterstate[pair]], at
    weight, next_state = problem.weight, problem.next_state
    if len(problem.outcomes) == 0 and problem.is_dense:
        return dot(weight[at:], values), at  # only `improve` comes here, and it goes by pair
    end = np.uint64(problem.offsets[pair + ONE])
    total = 0.0
    if end - at == len(problem.outcomes):  # the same sum as the last loop's, but unrolled
        for _ in range(len(problem.outcomes)):
            total += weight[at] * values[next_state[at]]
            at += ONE
    if len(problem.outcomes) == 0 and not problem.is_small:  # this is faster, but rounds unlike NumPy
        second = third = fourth = 0.0
        while at + FOUR <= end:
            total += weight[at] * values[next_state[at]]
            second += weight[at + ONE] * values[next_state[at + ONE]]
            third += weight[at + TWO] * values[next_state[at + TWO]]
            fourth += weight[at + THREE] * values[next_state[at + THREE]]
            at += FOUR
        total += second + (third + fourth)
    while at < end:
        total += weight[at] * values[next_state[at]]
        at += ONE
    return total, at


@vectorised(with_numpy.fill_q)
def fill_q(problem: Problem, gamma: float, values: Floats, q: Floats, first: int, last: int) -> None:
    """Q(s,a) = R(s,a) + γ Σ P(s′|s,a) V(s′), by pair."""
    at = np.uint64(problem.offsets[first])
    for pair in range(np.uint64(first), np.uint64(last)):
        future, at = expected_from(at, problem, values, pair)
        q[pair] = problem.reward[pair] + gamma * future


@Kernel
@vectorised(with_numpy.maximise)
def maximise(problem: Problem, q: Floats, top: Floats, policy: Indices) -> None:
    """max_a Q(s,a), and the first action that is within rounding error of it."""
    for state in range(len(q)):
        best = -np.inf
        for action in range(len(problem.actions)):
            best = max(best, q[state, action])
        enough, choice = best - problem.rounding * abs(best), 0
        for action in range(len(problem.actions) - 1, -1, -1):
            choice = action if q[state, np.uint64(action)] >= enough else choice
        top[state], policy[state] = best, choice


@vectorised(with_numpy.compare)
def compare(problem: Problem, old: Floats, new: Floats, first: int, last: int) -> tuple[float, float, float]:
    """The least and the greatest change, and the largest new value in size."""
    low, high, size = np.inf, -np.inf, 0.0
    for state in range(np.uint64(first), np.uint64(last)):
        change = new[state] - old[state]
        low, high, size = min(low, change), max(high, change), max(size, abs(new[state]))
    return low, high, size


@Kernel
@vectorised(with_numpy.compare_sweeps)
def compare_sweeps(
    problem: Problem, old: Floats, new: Floats, policy: Indices, improved: Indices
) -> tuple[float, float, float, int]:
    """`compare`, and how many actions switched."""
    switched = 0
    for state in range(len(policy)):
        switched += policy[state] != improved[state]
    low, high, size = compare(problem, old, new, 0, len(old))
    return low, high, size, switched


@Kernel
def evaluate(
    chain: Problem, gamma: float, values: Floats, spare: Floats, times: int
) -> tuple[float, float, float]:
    """V ← R + γPV on a Markov chain, twice `times` over. Returns `compare` of the last sweep."""
    for _ in range(times):
        fill_q(chain, gamma, values, spare, 0, len(values))
        fill_q(chain, gamma, spare, values, 0, len(values))
    return compare(chain, spare, values, 0, len(values))


@Kernel
@vectorised(with_numpy.average)
def average(problem: Problem, probability: Floats, reward: Floats, first: int, last: int) -> float:
    """Fill in the expected reward by pair, or −∞ where there are no outcomes. Returns the largest in size."""
    offsets, largest = problem.offsets, 0.0
    for pair in range(np.uint64(first), np.uint64(last)):
        total = size = 0.0
        for outcome in range(offsets[pair], offsets[pair + ONE]):
            paid = probability[outcome] * reward[outcome]
            total, size = total + paid, size + abs(paid)
        # A fair bet must pay exactly 0, or at γ = 1 its rounding error would add up without bound.
        problem.reward[pair] = total if abs(total) > FAIR * size else 0.0
        if offsets[pair] == offsets[pair + ONE]:
            problem.reward[pair] = -np.inf
        largest = max(largest, abs(total))
    return largest


@Kernel
@vectorised(with_numpy.gather)
def gather(
    problem: Problem, pairs: Indices, into: tuple[NDArray, NDArray, Floats], first: int, last: int
) -> None:
    """Copy the outcomes of `pairs` into (offsets, next states, weights), whose offsets are filled in."""
    kept_offsets, kept_state, kept_weight = into
    kept = np.uint64(kept_offsets[first])
    for pair in pairs[first:last]:
        for outcome in range(problem.offsets[pair], problem.offsets[pair + 1]):
            kept_state[kept], kept_weight[kept] = problem.next_state[outcome], problem.weight[outcome]
            kept += ONE


fill_q_kernel = Kernel(fill_q)  # other loops call it as a plain function

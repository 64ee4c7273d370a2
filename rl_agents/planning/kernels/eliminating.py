"""The whole solve of a small or dense model in one call, since Python would otherwise take most of its time.

It is policy iteration that evaluates by Gaussian elimination, with sweeps of value iteration in between.
Elimination skips the zeros outside the chain's band, so it costs little where moves are to nearby states.
I − γP is diagonally dominant, so no rows need swapping.
"""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.kernels import with_numpy
from rl_agents.planning.kernels.backups import ONE, Problem, compare
from rl_agents.planning.kernels.improving import drifted, improve
from rl_agents.planning.stopping import change_to_come, has_settled, settled_change, still_to_gain
from rl_envs.support.jit import Kernel, vectorised

# Work is counted in outcomes swept. Elimination takes several entries of a row at once, after a fixed cost.
_ENTRIES_AT_ONCE, _WORK_OF_A_ROW = 6, 10
_ELIMINATING_PER_SWEEPING = 3
_MOST_SWEEPING = 300_000  # the route for large models costs about this much


@Kernel
def solve_in_one_call(
    problem: Problem,
    gamma: float,
    allowed: float,
    work: int,
    turns: Floats,
    policy: Indices,
    ceilings: Floats,
    rivals: NDArray[np.uint64],
    system: Floats,
    band: Indices,
    log: Floats,
) -> int:
    """As `improve_repeatedly` from values of zero, but it leaps ahead between sweeps.

    It stops once the values have settled, or if elimination is too dear and sweeps are too slow.
    `work` is that of one sweep. `system` [s, s + 1] and `band` [4, s] are space to work in.
    """
    n, drift, before, left = len(policy), 0.0, np.inf, np.inf
    sweeping, reluctance = 0, 1  # the work since the last elimination, and 1 + those that were no help
    eliminating = n * n // _ENTRIES_AT_ONCE  # at least: the matrix must be cleared
    for count in range(len(log)):
        values, top = turns[count & 1], turns[(count + 1) & 1]
        low, high, size, switched = improve(
            problem, gamma, values, values, top, policy, ceilings, rivals, drift, 0, n
        )
        row = log[count]
        row[0], row[1], row[2], row[3], row[4] = low, high, size, switched, drift
        change, rounding = max(high, -low), problem.rounding * size
        left, earlier = change_to_come(problem.can_end, gamma, low, high), left
        is_quick = left <= earlier / 3  # at that rate, sweeps will soon be done
        is_too_slow = not is_quick and sweeping > _MOST_SWEEPING * (4 if switched else 1)
        if has_settled(change, before, allowed, rounding) or is_too_slow or count + 1 == len(log):
            return count + 1
        # Where a reward spreads one state at a time, elimination switches no more actions than sweeps do.
        reluctance += count > 0 and sweeping == 0 and 0 < switched <= 2 * log[count - 1, 3]
        before, sweeping = change, sweeping + work
        affordable = (work if is_quick else _ELIMINATING_PER_SWEEPING * sweeping) // reluctance
        if left <= settled_change(allowed, rounding):
            gain = still_to_gain(problem.can_end, gamma, low, high)
            for state in range(n):
                top[state] += gain
        elif eliminating <= affordable:
            # A chain that may jump back to its first state has a narrow band only when read backwards.
            _find_reach(problem, policy, band[0], band[1])
            origin = 0 if _find_band(band, 0) <= _find_band(band, n - 1) else n - 1
            eliminating = _find_band(band, origin)
            if eliminating <= affordable:
                _evaluate(problem, gamma, policy, origin, system, band, top)
                sweeping = 0
        low, high, size = compare(problem, values, top, 0, n)
        drift = drifted(problem, gamma, drift, high, size + max(high, -low))
    return 0


@vectorised(with_numpy.find_reach)
def _find_reach(problem: Problem, policy: Indices, lowest: Indices, highest: Indices) -> None:
    """The lowest and the highest of each state and those that it can move to."""
    for state in range(len(policy)):
        pair = np.uint64(state * len(problem.actions) + policy[state])
        low = high = np.int64(state)
        if problem.is_dense:
            row, low, high = problem.weight[problem.offsets[pair] :], np.int64(0), np.int64(len(policy) - 1)
            while low < state and row[low] == 0:
                low += 1
            while high > state and row[high] == 0:
                high -= 1
        else:
            for outcome in range(problem.offsets[pair], problem.offsets[pair + ONE]):
                there = np.int64(problem.next_state[outcome]) if problem.weight[outcome] > 0 else low
                low, high = min(low, there), max(high, there)
        lowest[state], highest[state] = low, high


def _find_band(band: Indices, origin: int) -> int:
    """From the reach in `band`, fill in the last row and the last column that each pivot touches.

    State s has the row and column |s − `origin`|. Returns the work of elimination.
    """
    n, last_row, last_column = band.shape[1], band[2], band[3]
    for row in range(n):
        state = abs(row - origin)
        one, other = abs(band[0, state] - origin), abs(band[1, state] - origin)
        last_row[row] = last_row[min(one, other)] = row
        last_column[row] = max(one, other)
    work, bottom, right = n * n, 0, 0
    for pivot in range(n):  # elimination fills in the gaps, so the band never narrows
        last_row[pivot] = bottom = max(bottom, last_row[pivot])
        last_column[pivot] = right = max(right, last_column[pivot])
        work += (bottom - pivot + 1) * (right - pivot + _WORK_OF_A_ROW * _ENTRIES_AT_ONCE)
    return work // _ENTRIES_AT_ONCE


def _evaluate(
    problem: Problem,
    gamma: float,
    policy: Indices,
    origin: int,
    system: Floats,
    band: Indices,
    values: Floats,
) -> None:
    """`values` ← the solution of (I − γP) V = R. The last column of `system` has R, and then V."""
    n = len(policy)
    _write_system(problem, gamma, policy, origin, system)
    for pivot in range(n):
        _clear_column(system, pivot, pivot + 1, band[2, pivot] + 1, band[3, pivot] + 1)
    first_row = n - 1
    for pivot in range(n - 1, -1, -1):
        while first_row > 0 and band[3, first_row - 1] >= pivot:
            first_row -= 1
        _clear_column(system, pivot, first_row, pivot, pivot + 1)
        values[abs(pivot - origin)] = system[pivot, n] / system[pivot, pivot]


@vectorised(with_numpy.write_system)
def _write_system(problem: Problem, gamma: float, policy: Indices, origin: int, system: Floats) -> None:
    """I − γP, with R beside it."""
    n = len(policy)
    for state in range(n):
        pair, row = np.uint64(state * len(problem.actions) + policy[state]), system[abs(state - origin)]
        for column in range(np.uint64(n)):
            row[column] = 0.0
        at = np.int64(problem.offsets[pair])
        for count in range(n if problem.is_dense else problem.offsets[pair + ONE] - at):
            there = count if problem.is_dense else problem.next_state[at + count]
            row[np.uint64(abs(there - origin))] -= gamma * problem.weight[np.uint64(at + count)]
        row[abs(state - origin)] += 1
        row[n] = problem.reward[pair]


@vectorised(with_numpy.clear_column)
def _clear_column(system: Floats, pivot: int, first: int, last: int, right: int) -> None:
    """From each of these rows, take the multiple of the pivot's row that clears the pivot's column.

    The pivot's row is zero from column `right` until its last entry.
    """
    source, here, end = system[np.uint64(pivot)], np.uint64(pivot), np.uint64(len(system))
    scale = 1 / source[here]
    for index in range(np.uint64(first), np.uint64(last)):
        row = system[index]
        if row[here] != 0:
            multiple = row[here] * scale
            for column in range(here + ONE, np.uint64(right)):
                row[column] -= multiple * source[column]
            row[end] -= multiple * source[end]

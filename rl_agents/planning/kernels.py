"""The planner's inner loops, which Numba compiles. `numpy_kernels` stands in for them until that pays.

A loop that takes `first` and `last` works on those rows alone, so that threads can share it.
Indices are unsigned because Numba checks each signed one for being negative.
"""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import numpy_kernels
from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.numpy_kernels import FAIR
from rl_envs.support.jit import Kernel, vectorised

ONE, TWO, THREE, FOUR = (np.uint64(n) for n in (1, 2, 3, 4))
FEW = 8  # Numba unrolls loops over ranges up to this long
LONG_ROW = 100  # outcomes. From here BLAS is worth calling
_LONGEST_ROW_ON_ONE_THREAD = 10_000  # past this, BLAS's own threads would change its rounding
ROW_SUM_ERROR = 1e-12  # an MDP's probabilities sum to 1 within this


class Problem(NamedTuple):
    """A `Model` as the loops take it."""

    reward: Floats  # by pair
    offsets: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats
    pair: Indices  # by outcome. Only NumPy needs it, so it is empty in a large model
    afterstate: NDArray[np.uint32]  # by pair, or empty. With it, loops are given the values of afterstates
    actions: Sized  # a range over the actions. Numba unrolls a short one
    outcomes: Sized  # a range over the longest list of outcomes, if that is short
    rounding: float  # the most that floating point adds to a backup, relative to the largest value
    can_end: bool
    ascending: bool  # each pair's next states are known to be in increasing order

    def frozen(self) -> tuple[object, ...]:
        """As machine code takes it, with each range as its length."""
        return *self[:6], len(self.actions), len(self.outcomes), *self[8:]


def expected_value(problem: Problem, values: Floats, pair: int | np.uint64) -> float:
    """Σ P(s′|s,a) V(s′)"""
    return _expected_from(np.uint64(problem.offsets[pair]), problem, values, pair)[0]


def _expected_from(
    at: np.uint64, problem: Problem, values: Floats, pair: int | np.uint64
) -> tuple[float, np.uint64]:
    """The same for a pair whose outcomes begin `at`, and where the next pair's do. That saves a look-up."""
    if len(problem.outcomes) == 0 and len(problem.afterstate):
        return values[problem.afterstate[pair]], at
    weight, next_state = problem.weight, problem.next_state
    end = np.uint64(problem.offsets[pair + ONE])
    total = 0.0
    if end - at == len(problem.outcomes):  # the same sum as the last loop's, but unrolled
        for _ in range(len(problem.outcomes)):
            total += weight[at] * values[next_state[at]]
            at += ONE
    if len(problem.outcomes) == 0 and len(problem.pair) == 0:
        # These two ways are faster, but round differently from NumPy, so only large models use them.
        if problem.ascending and LONG_ROW <= end - at <= _LONGEST_ROW_ON_ONE_THREAD:
            low, high = next_state[at], next_state[end - ONE] + ONE
            if high - low == end - at:  # the next states are consecutive, as in a dense matrix
                return np.dot(weight[at:end], values[low:high]), end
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


@vectorised(numpy_kernels.fill_q)
def fill_q(problem: Problem, gamma: float, values: Floats, q: Floats, first: int, last: int) -> None:
    """Q(s,a) = R(s,a) + γ Σ P(s′|s,a) V(s′), by pair."""
    at = np.uint64(problem.offsets[first])
    for pair in range(np.uint64(first), np.uint64(last)):
        future, at = _expected_from(at, problem, values, pair)
        q[pair] = problem.reward[pair] + gamma * future


@Kernel
@vectorised(numpy_kernels.maximise)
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


@vectorised(numpy_kernels.compare)
def compare(problem: Problem, old: Floats, new: Floats, first: int, last: int) -> tuple[float, float, float]:
    """The least and the greatest change, and the largest new value in size."""
    low, high, size = np.inf, -np.inf, 0.0
    for state in range(np.uint64(first), np.uint64(last)):
        change = new[state] - old[state]
        low, high, size = min(low, change), max(high, change), max(size, abs(new[state]))
    return low, high, size


@Kernel
@vectorised(numpy_kernels.compare_sweeps)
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


@vectorised(numpy_kernels.improve)
def improve(
    problem: Problem,
    gamma: float,
    values: Floats,
    ahead: Floats,
    top: Floats,
    policy: Indices,
    ceilings: Floats,
    rivals: NDArray[np.uint64],
    drift: float,
    first: int,
    last: int,
) -> tuple[float, float, float, int]:
    """`top` ← max_a Q(s,a), and make `policy` greedy. A tie keeps its action.

    `ahead` is `Model.ahead(values)`. Returns `compare` of `values` and `top`, and how many actions switched.

    No Q-value is above its `ceilings` entry plus `drift`, so most need not be worked out at all
    (action elimination: Hastings and van Nunen, 1977). `rivals` is space to list the others.
    """
    n_actions, low, high, size, switched = np.uint64(len(problem.actions)), np.inf, -np.inf, 0.0, 0
    at = np.uint64(problem.offsets[np.uint64(first) * n_actions])
    for state in range(np.uint64(first), np.uint64(last)):
        row = state * n_actions
        kept = choice = row + np.uint64(policy[state])
        own = best = -np.inf
        if 0 < len(problem.actions) * len(problem.outcomes) <= FEW * FEW:  # too few to be worth skipping
            for action in range(n_actions):
                pair = row + action
                future, at = _expected_from(at, problem, ahead, pair)
                q = problem.reward[pair] + gamma * future
                own, choice, best = q if pair == kept else own, pair if q > best else choice, max(best, q)
        else:
            own = best = problem.reward[kept] + gamma * expected_value(problem, ahead, kept)
            ceilings[kept], count = -np.inf, np.uint64(0)
            for action in range(n_actions):  # listing them first has no branch to mispredict
                rivals[count] = action
                count += np.uint64(ceilings[row + action] >= own - drift)
            ceilings[kept] = own - drift
            for rival in range(count):
                pair = row + rivals[rival]
                q = problem.reward[pair] + gamma * expected_value(problem, ahead, pair)
                ceilings[pair] = q - drift
                choice, best = pair if q > best else choice, max(best, q)
        is_beaten = own < best - problem.rounding * abs(best)
        top[state], policy[state] = best, (choice if is_beaten else kept) - row
        change, switched = best - values[state], switched + is_beaten
        low, high, size = min(low, change), max(high, change), max(size, abs(best))
    return low, high, size, switched


def drifted(problem: Problem, gamma: float, drift: float, high: float, size: float) -> float:
    """`drift`, plus the most that a Q-value can gain when no value rises by more than `high`."""
    gain = gamma * (max(high, 0.0) if problem.can_end else high)
    return drift + gain + ROW_SUM_ERROR * abs(gain) + 4 * problem.rounding * (size + abs(drift) + abs(gain))


@Kernel
def improve_repeatedly(
    problem: Problem,
    gamma: float,
    turns: Floats,
    after: Floats,
    policy: Indices,
    ceilings: Floats,
    rivals: NDArray[np.uint64],
    log: Floats,
    policies: NDArray[np.int32],
    turn: int,
    drift: float,
    enough: float,
    first: int,
    last: int,
) -> int:
    """Sweeps of value iteration, from one row of `turns` into the other. Returns their number.

    Each fills a row of `log` with `compare`, the actions switched and the drift that it used, and a row of
    `policies` if that has any. They stop when `log` is full, or no value changes by more than `enough`.
    A model with afterstates has their values in `after`, and so takes one sweep at a time.
    """
    for count in range(len(log)):
        values, top = turns[(turn + count) & 1], turns[(turn + count + 1) & 1]
        ahead = after if len(problem.afterstate) else values
        low, high, size, switched = improve(
            problem, gamma, values, ahead, top, policy, ceilings, rivals, drift, first, last
        )
        row = log[count]
        row[0], row[1], row[2], row[3], row[4] = low, high, size, switched, drift
        for state in range(np.uint64(first), np.uint64(last if len(policies) else first)):
            policies[count, state] = policy[state]
        if max(high, -low) <= enough:
            return count + 1
        drift = drifted(problem, gamma, drift, high, size)
    return len(log)


@Kernel
def climb(problem: Problem, gamma: float, values: Floats, policy: Indices) -> tuple[float, int]:
    """Move each state's action up or down, one at a time, for as long as that raises its Q-value.

    Returns the largest gain over `values`, and how many actions switched.
    """
    n_actions, change, switched = len(problem.reward) // len(values), 0.0, 0
    for state in range(len(values)):
        row, choice = state * n_actions, policy[state]
        best = problem.reward[row + choice] + gamma * expected_value(problem, values, np.uint64(row + choice))
        for step in (1, -1):
            while 0 <= choice + step < n_actions:
                pair = np.uint64(row + choice + step)
                q = problem.reward[pair] + gamma * expected_value(problem, values, pair)
                if q <= best + problem.rounding * abs(best):
                    break
                best, choice = q, choice + step
        change, switched = max(change, best - values[state]), switched + (choice != policy[state])
        policy[state] = choice
    return change, switched


@Kernel
def sweep_in_place(
    problem: Problem, gamma: float, values: Floats, policy: Indices, order: Indices
) -> tuple[float, int]:
    """A Gauss-Seidel sweep of value iteration over the states in `order`: each sees the newest values.

    Returns the largest change, and how many actions switched.
    """
    offsets, next_state, weight = problem.offsets, problem.next_state, problem.weight
    n_actions, change, switched = np.uint64(len(problem.reward) // len(values)), 0.0, 0
    for index in order:
        state = np.uint64(index)
        best, own, choice = -np.inf, -np.inf, ONE
        for action in range(n_actions):
            pair = state * n_actions + action
            elsewhere = staying = 0.0
            for outcome in range(offsets[pair], offsets[pair + ONE]):
                if next_state[outcome] == state:
                    staying += gamma * weight[outcome]
                else:
                    elsewhere += weight[outcome] * values[next_state[outcome]]
            q = problem.reward[pair] + gamma * elsewhere
            if staying > 0:  # solve Q = q + staying · Q at once, where it has a solution
                q = q / (1 - staying) if staying < 1 - ROW_SUM_ERROR else q + values[state]
            if action == policy[state]:
                own = q
            if q > best:
                best, choice = q, np.uint64(action)
        if own < best - problem.rounding * abs(best):
            policy[state] = choice
            switched += 1
        change = max(change, abs(best - values[state]))
        values[state] = best
    return change, switched


@Kernel
@vectorised(numpy_kernels.average)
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
@vectorised(numpy_kernels.gather)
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
# A loop is compiled anew for each length of a short range, so only these are told the lengths.
USE_ACTIONS, USE_OUTCOMES = (maximise, improve_repeatedly), (fill_q_kernel, evaluate, improve_repeatedly)

"""The planner's inner loops. Those that take `first` and `last` can be shared among threads."""

from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning import whole_arrays
from rl_agents.planning.whole_arrays import FAIR
from rl_envs.support.jit import Kernel, vectorised

_ONE = np.uint64(1)


class Moves(NamedTuple):
    offsets: Any
    next_state: Any
    weight: Any
    pair: Any  # by outcome. Only NumPy needs it, so it is empty in a large model


class Problem(NamedTuple):
    moves: Moves
    actions: Any  # as long as there are actions
    usual: Any  # as long as most pairs' lists of outcomes
    reward: Any
    rounding: float  # the most that a backup can add, relative to the largest value


class How(NamedTuple):
    """How to sweep, and when to stop."""

    gamma: float
    chooses: bool = False  # also keeps the first best action of each state
    allowed: float = -np.inf  # stop once no value changes by more than this
    centred: bool = False  # not counting a change that all values share
    until_switch: bool = False  # instead, stop once any action changes or no value does


def should_stop(how: How, low: float, high: float, rounding: float, switched: int) -> bool:
    """After a sweep whose changes ran from `low` to `high`."""
    if how.until_switch:
        return switched > 0 or low == high == 0
    change = (high - low) / 2 if how.centred else max(high, -low)
    return how.allowed >= 0 and change <= settled_change(how.allowed, rounding)


def settled_change(allowed: float, rounding: float) -> float:
    """A change that is surely within `allowed`, or else is down to rounding."""
    return max(allowed - 3 * rounding, rounding)


@Kernel
def sweep(
    problem: Problem, turns: Any, q: Any, policy: Any, how: How, turn: int, most: int, first: int, last: int
) -> tuple[int, float, float, float, float, int]:
    """Up to `most` backups, each from one row of `turns` into the other.

    Returns their number, the largest value of any, and what `back_up` says of the last.
    """
    count, low, high, size, largest, switched = 0, 0.0, 0.0, 0.0, 0.0, 0
    while count < most:
        values, top = turns[(turn + count) & 1], turns[(turn + count + 1) & 1]
        low, high, size, switched = back_up(problem, how, values, q, top, policy, first, last)
        count, largest = count + 1, max(largest, size)
        if should_stop(how, low, high, problem.rounding * size, switched):
            break
    return count, largest, low, high, size, switched


@vectorised(whole_arrays.back_up)
def back_up(
    problem: Problem, how: How, values: Any, q: Any, top: Any, policy: Any, first: int, last: int
) -> tuple[float, float, float, int]:
    """Q = R + γ Σ weight · V, and `top` = max Q.

    Returns the least and the greatest change, the largest value in size, and how many actions changed.
    """
    offsets, next_state, weight, _ = problem.moves
    reward, usual, n_actions = problem.reward, len(problem.usual), np.uint64(len(problem.actions))
    low, high, size, switched = np.inf, -np.inf, 0.0, 0
    outcome = np.uint64(offsets[np.uint64(first) * n_actions])
    for state in range(np.uint64(first), np.uint64(last)):
        best, row = -np.inf, state * n_actions
        for action in range(n_actions):
            pair = row + action
            total, end = 0.0, np.uint64(offsets[pair + _ONE]) if how.gamma > 0 else outcome
            if end - outcome == usual:  # the same sum, but unrolled
                for _ in range(usual):
                    total += weight[outcome] * values[next_state[outcome]]
                    outcome += _ONE
            while outcome < end:
                total += weight[outcome] * values[next_state[outcome]]
                outcome += _ONE
            q[pair] = worth = reward[pair] + how.gamma * total
            best = max(best, worth)
        top[state], change = best, best - values[state]
        low, high, size = min(low, change), max(high, change), max(size, abs(best))
        if how.chooses:
            enough, choice = best - problem.rounding * abs(best), 0
            for action in range(len(problem.actions) - 1, -1, -1):
                choice = action if q[row + np.uint64(action)] >= enough else choice
            switched += policy[state] != choice
            policy[state] = choice
    return low, high, size, switched


@Kernel
@vectorised(whole_arrays.average)
def average(moves: Moves, probability: Any, reward: Any, means: Any, first: int, last: int) -> float:
    """The expected reward by pair, or −∞ where there are no outcomes. Returns the largest in size."""
    offsets, largest = moves.offsets, 0.0
    for pair in range(np.uint64(first), np.uint64(last)):
        total = size = 0.0
        for outcome in range(offsets[pair], offsets[pair + _ONE]):
            paid = probability[outcome] * reward[outcome]
            total, size = total + paid, size + abs(paid)
        means[pair] = total if abs(total) > FAIR * size else 0.0
        if offsets[pair] == offsets[pair + _ONE]:
            means[pair] = -np.inf
        largest = max(largest, abs(total))
    return largest


@Kernel
@vectorised(whole_arrays.gather)
def gather(moves: Moves, pairs: Any, into: Any, first: int, last: int) -> None:
    """Copy the outcomes of `pairs`, whose new offsets are already in place."""
    offsets, next_state, weight, _ = moves
    kept_offsets, kept_state, kept_weight = into
    kept = np.uint64(kept_offsets[first])
    for pair in pairs[first:last]:
        for outcome in range(offsets[pair], offsets[pair + 1]):
            kept_state[kept], kept_weight[kept] = next_state[outcome], weight[outcome]
            kept += _ONE


@Kernel
def sweep_in_place(
    moves: Moves, reward: Any, gamma: float, values: Any, policy: Any, backwards: bool
) -> float:
    """A Gauss-Seidel sweep of value iteration: each state sees the newest values. Returns the change."""
    offsets, next_state, weight, _ = moves
    n_states, n_actions = reward.shape
    change = 0.0
    for step in range(n_states):
        state = np.uint64(n_states - 1 - step if backwards else step)
        top = -np.inf
        for action in range(np.uint64(n_actions)):
            pair = state * np.uint64(n_actions) + action
            elsewhere = staying = 0.0
            for outcome in range(offsets[pair], offsets[pair + np.uint64(1)]):
                if next_state[outcome] == state:
                    staying += gamma * weight[outcome]
                else:
                    elsewhere += weight[outcome] * values[next_state[outcome]]
            q = reward[state, action] + gamma * elsewhere
            if staying > 0:  # solve Q = q + staying · Q at once, where it has a solution
                q = q / (1 - staying) if staying < 1 - 1e-12 else q + values[state]
            if q > top:
                top, policy[state] = q, action
        change = max(change, abs(top - values[state]))
        values[state] = top
    return change

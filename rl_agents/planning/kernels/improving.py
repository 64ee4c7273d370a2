"""The loops that improve a policy: sweeps of value iteration, in three forms."""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.kernels import with_numpy
from rl_agents.planning.kernels.backups import FEW, ONE, Problem, expected_from, expected_value
from rl_envs.support.jit import Kernel, vectorised

ROW_SUM_ERROR = 1e-12  # an MDP's probabilities sum to 1 within this


@vectorised(with_numpy.improve)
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
                future, at = expected_from(at, problem, ahead, pair)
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

"""Sampling an MDP. The env runs these functions as they are, and the training loop compiles them."""

from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class TableDynamics(NamedTuple):
    """An MDP laid out for sampling. Fields are flat arrays, or memoryviews of them."""

    n_actions: int
    first: Any  # by pair: its first outcome. An illegal pair points at the first legal action's
    last: Any  # by pair: its last outcome
    cumulative: Any  # by outcome: the running sum of probability within its pair
    next_state: Any
    reward: Any
    noise: Any
    terminated: Any
    start_states: Any
    start_cumulative: Any


def draw_start(dynamics: TableDynamics, rng: np.random.Generator) -> int:
    """A start state."""
    last = len(dynamics.start_states) - 1
    return dynamics.start_states[bisect_right(dynamics.start_cumulative, rng.random(), 0, last)]


def draw_outcome(
    dynamics: TableDynamics, state: int, action: int, rng: np.random.Generator
) -> tuple[int, float]:
    """Which outcome happens, and the reward that it pays.

    One uniform is drawn even for a certain outcome, as Gymnasium's toy-text envs do,
    so a seed gives the same trajectory here as in the env that the table came from.
    """
    pair = state * dynamics.n_actions + action
    outcome = bisect_right(dynamics.cumulative, rng.random(), dynamics.first[pair], dynamics.last[pair])
    reward = dynamics.reward[outcome]
    if dynamics.noise[outcome] > 0:
        reward += dynamics.noise[outcome] * rng.standard_normal()
    return outcome, reward


def running_sums(probability: NDArray[np.float64], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """Cumulative probabilities that restart at each pair, as one global sum would round small ones away."""
    sums, lengths = probability.copy(), offsets[1:] - offsets[:-1]
    for length in np.bincount(lengths)[2:].nonzero()[0] + 2:  # one outcome is its own sum
        rows = offsets[:-1][lengths == length, None] + np.arange(length)
        sums[rows] = probability[rows].cumsum(axis=1)
    return sums

"""Building a model from a function, from arrays and from an env."""

from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np
from scipy import sparse

from benchmarks.harness import Comparison, best_seconds
from rl_envs import MDP, discretize, tabulate

INVENTORY = f"{Path(__file__).parents[1] / 'examples' / 'inventory.py'}:Inventory"
LEVELS, ORDERS, DEMANDS = 1000, 40, 25


def restock(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
    for demand in range(DEMANDS):
        sold = min(stock + order, demand)
        yield 1 / DEMANDS, min(stock + order - sold, LEVELS - 1), sold - 0.1 * order


def only_calling() -> None:
    for stock, order in np.ndindex(LEVELS, ORDERS):
        list(restock(stock, order))


def measure() -> Iterator[Comparison]:
    ours, calls = best_seconds(lambda: MDP.from_function(restock, 0, range(ORDERS)), only_calling, rounds=2)
    yield Comparison("A million outcomes from a function", ours, "only calling the function", calls)

    mdp = MDP.from_function(restock, 0, range(ORDERS))
    P, R = sparse.csr_array((mdp.probability, mdp.next_state, mdp.offsets)), np.ones((LEVELS, ORDERS))
    ours, copying = best_seconds(lambda: MDP.from_arrays(P, R, layout="state-first"), P.copy)
    yield Comparison("The same from a sparse matrix", ours, "only copying the matrix", copying)

    taxi = gym.wrappers.TransformReward(gym.make("Taxi-v4", is_rainy=True), float)
    for job, read in {
        "Read the inventory env's exact model": lambda: tabulate(INVENTORY),
        "Read the rainy Taxi's, under a wrapper": lambda: tabulate(taxi),
        "Estimate a discretised CartPole's from 100 samples": lambda: tabulate(
            discretize("CartPole-v1"), samples=100
        ),
    }.items():
        yield Comparison(job, *best_seconds(read, rounds=1))

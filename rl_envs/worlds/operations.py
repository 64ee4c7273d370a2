"""Classic problems of operations research: a forest, an inventory, and Jack's car rental."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.mdp import MDP
from rl_envs.support.validation import number, whole_number


def forest(*, ages: int = 3, fire: float = 0.1, gamma: float = 0.9) -> MDP:
    """The example of the MDP toolboxes. An old forest pays 4 a year, and its wood 2. Younger wood pays 1."""
    oldest, fire = whole_number("ages", ages, 2, 1_000_000) - 1, number("fire", fire, 0, 1)

    def transitions(age: int, action: str) -> Iterator[tuple[float, int, float]]:
        if action == "cut":
            yield 1.0, 0, 2 if age == oldest else 1 if age > 0 else 0
        else:
            reward = 4 if age == oldest else 0
            yield fire, 0, reward
            yield 1 - fire, min(age + 1, oldest), reward

    return MDP.from_function(transitions, start=0, actions=["wait", "cut"], gamma=gamma)


def inventory(*, capacity: int = 20, mean_demand: float = 5.0, gamma: float = 0.95) -> MDP:
    """An order costs 5, and 2 a unit. A sale pays 4, each unit left costs 0.2, and unmet demand is lost."""
    capacity = whole_number("capacity", capacity, 1, 200)
    sales = _capped_poisson(number("mean_demand", mean_demand, 0, 500), capacity)

    def transitions(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
        order = min(order, capacity - stock)  # cut to what fits
        cost = 5 + 2 * order if order else 0
        for sold in range(stock + order + 1):
            left = stock + order - sold
            yield sales[stock + order, sold], left, 4 * sold - cost - 0.2 * left

    return MDP.from_function(transitions, start=0, actions=range(capacity + 1), gamma=gamma)


class Cars(NamedTuple):
    """The cars in each of Jack's two lots at the end of a day."""

    first_lot: int
    second_lot: int


def car_rental(*, cars: int = 20, most_moved: int = 5, gamma: float = 0.9) -> MDP:
    """Sutton and Barto, example 4.2. The action is the cars moved overnight from the first lot to the second.

    A rental pays 10, and moving a car costs 2. A step pays the mean takings of the days that end as it did.
    It has two million outcomes, so it is built from arrays.
    """
    cars = whole_number("cars", cars, 1, 40)
    most_moved = whole_number("most_moved", most_moved, 0, cars)
    states = [Cars(*lots) for lots in product(range(cars + 1), repeat=2)]
    moves = np.arange(-most_moved, most_moved + 1)
    first, second = np.transpose(states)[:, :, None]  # these broadcast to [state, action]
    is_legal = (moves <= first) & (-moves <= second)
    first, second = (first - moves).clip(0, cars), (second + moves).clip(0, cars)

    # These are indexed [state, action, first lot that evening, second lot that evening].
    (first_ends, first_rents), (second_ends, second_rents) = _day(cars, 3, 3), _day(cars, 4, 2)
    P = first_ends[first][..., None] * second_ends[second][..., None, :] * is_legal[..., None, None]
    rentals = first_rents[first][..., None] + second_rents[second][..., None, :]
    R = 10 * rentals - 2 * abs(moves)[:, None, None]
    shape = len(states), len(moves), len(states)
    return MDP.from_arrays(P.reshape(shape), R.reshape(shape), gamma, states=states, actions=moves.tolist())


def _day(cars: int, requests: float, returns: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """[cars in the morning, cars in the evening] for one lot: the probability, and the mean rentals."""
    rented, returned = _capped_poisson(requests, cars), _capped_poisson(returns, cars)
    probability, rentals = np.zeros((2, cars + 1, cars + 1))
    for morning, out in zip(*rented.nonzero(), strict=True):
        left = morning - out
        joint = rented[morning, out] * returned[cars - left, : cars - left + 1]
        probability[morning, left:] += joint
        rentals[morning, left:] += joint * out
    return probability, rentals / probability


def _capped_poisson(mean: float, most: int) -> NDArray[np.float64]:
    """[cap, n]: the probability that min(a Poisson draw, cap) is n. The tail goes to the cap."""
    terms = np.cumprod([math.exp(-mean), *(mean / np.arange(1, most + 1000))])
    at_least = terms[::-1].cumsum()[::-1]
    return np.tril(np.tile(terms[: most + 1], (most + 1, 1)), -1) + np.diag(at_least[: most + 1])

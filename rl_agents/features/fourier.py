"""The Fourier basis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.component import Array
from rl_agents.exploration import EpsilonGreedy
from rl_agents.features.base import Encoder, Features, VectorEncoder, finite_vectors
from rl_agents.features.bounds import Bounds
from rl_agents.features.listed import listed_states
from rl_agents.schedules import LinearDecay
from rl_agents.tasks.task import Task
from rl_envs.support.validation import whole_number

MAX_FEATURES = 100_000  # every one is active at every step


@dataclass
class Fourier(Features):
    """cos(π c · x) for each vector c of whole numbers up to `order` (Sutton and Barto, 9.5.2).

    x is the state, scaled to run from 0 to 1: the numbers of a `Box`, the row and column of a cell, or else
    the numbers of a finite space. There are (order + 1) to the power of their count.

    Args:
        order: The highest frequency.
        low: Replaces the lower bounds of x. A dimension with no bounds is first squashed by tanh.
        high: Replaces its upper bounds.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> features = Fourier(order=2)
        >>> agent = make_learner("td", "chain", policy="LinearPolicy", policy_kwargs={"features": features})
        >>> list(agent.weights)
        ['cos(0)', 'cos(1)', 'cos(2)']
    """

    order: int = 3
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None

    def __post_init__(self) -> None:
        self.order = whole_number("order", self.order, 0, MAX_FEATURES)

    def encoder(self, task: Task) -> Encoder:
        box, places = task.observation_space, None
        if not isinstance(box, spaces.Box):
            places = _places(task)
            box = spaces.Box(places.min(axis=0), places.max(axis=0), dtype=np.float64)
        if (self.order + 1) ** box.low.size > MAX_FEATURES:
            raise ValueError(
                f"Order {self.order} in {box.low.size} dimensions is past the limit of {MAX_FEATURES:,} "
                "Fourier features. Use a lower order, your own features, or neural-q."
            )
        return _Cosines(Bounds(box, self.low, self.high, math.pi), self.order, places)


@dataclass(init=False)
class _Cosines(VectorEncoder):
    bounds: Bounds
    order: int
    waves: Array  # scratch: exp(i π c · x), whose real part is the feature

    def __init__(self, bounds: Bounds, order: int, places: Array | None) -> None:
        self.bounds, self.order, self.places = bounds, order, places
        self.count = (order + 1) ** len(bounds.low)
        self.shape, self.waves = (1, self.count), np.ones(self.count, complex)
        self.learning_rate = LinearDecay(0.3 / self.count, 0.0)
        self.exploration = EpsilonGreedy(LinearDecay(0.2, 0.0)) if places is None else None

    def write(self, point: Array, index: Array, amount: Array) -> None:
        # Adding 1 to an entry of c turns the wave by one angle, so there is one cosine for each dimension.
        known = 1
        for dimension in range(len(self.bounds.low)):
            angle = self.bounds.position(point, dimension)
            turn = complex(math.cos(angle), math.sin(angle))
            for feature in range(known * self.order):
                self.waves[known + feature] = self.waves[feature] * turn
            known *= self.order + 1
        for feature in range(len(self.waves)):
            index[0, feature], amount[0, feature] = feature, self.waves[feature].real

    def points(self, rows: Sequence[int], observations: Sequence[Any]) -> Array:
        if self.places is None:
            return finite_vectors(observations, len(self.bounds.low))
        return np.ascontiguousarray(self.places[rows])

    def name(self, index: int) -> str:
        c = np.unravel_index(index, [self.order + 1] * len(self.bounds.low), order="F")
        return f"cos({' '.join(map(str, c))})"


def _places(task: Task) -> Array:
    """[state, number] for a finite world, without the numbers that never vary."""
    states, places = listed_states("Fourier features", task), task.coordinates
    if places is None:
        places = np.indices(states.counts).reshape(len(states.counts), -1).T + states.starts
    varies = np.ptp(places, axis=0) > 0
    if not varies.any():
        raise ValueError("Fourier features need a world with more than one state.")
    return places[:, varies].astype(float)

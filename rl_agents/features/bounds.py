"""Placing an observation between the bounds of its space."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rl_agents.component import Array
from rl_envs.support.jit import Part

_NO_BOUND = 1e30


@dataclass(init=False)
class Bounds(Part):
    """Maps each number of an observation onto [0, span]. One with no bounds is first squashed by tanh."""

    low: Array
    scale: Array
    is_unbounded: Array
    span: float

    def __init__(
        self, space: spaces.Box, low: Sequence[float] | None, high: Sequence[float] | None, span: float
    ) -> None:
        """`low` and `high`, where they are given, replace the space's."""
        least = np.ravel(space.low if low is None else low).astype(float)
        most = np.ravel(space.high if high is None else high).astype(float)
        if not least.size == most.size == space.low.size or not (least + 1e-100 < most).all():
            raise ValueError(
                f"These features need {space.low.size} values each of low and high, with low < high."
            )
        self.is_unbounded = (least < -_NO_BOUND) | (most > _NO_BOUND)
        least[self.is_unbounded], most[self.is_unbounded] = -1, 1
        self.low, self.scale, self.span = least, span / (most - least), float(span)

    def position(self, point: Array, dimension: int) -> float:
        """Where one number of an observation lies, from 0 to `span`."""
        number: float = np.float64(point[dimension])
        if self.is_unbounded[dimension]:
            number = math.tanh(number)
        return min(max((number - self.low[dimension]) * self.scale[dimension], 0.0), self.span)

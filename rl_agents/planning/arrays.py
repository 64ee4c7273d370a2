"""The planner's array types, and three small operations on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
PolicyArray = NDArray[Any]  # an action's index by state, or probabilities by state and action


def chosen(table: NDArray, actions: Indices) -> NDArray:
    """[s]: the entry of `table` [s, a] for each state's action."""
    return table.take(np.arange(0, table.size, table.shape[1]) + actions)


def best(q: Floats) -> Floats:
    """[s]: max_a Q(s,a). Over short rows this is several times as fast as `q.max(axis=1)`."""
    return chosen(q, q.argmax(axis=1))


def largest(values: NDArray) -> float:
    """max |values|"""
    sizes = abs(values)
    return sizes.item(sizes.argmax())

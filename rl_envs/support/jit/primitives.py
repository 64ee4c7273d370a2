"""Small functions that mean one thing in Python, and have a faster form once compiled."""

from collections.abc import Callable
from typing import Any, SupportsInt

import numpy as np


def where(condition: object, if_true: float, if_false: float) -> float:
    """`if_true if condition else if_false`. Compiled, it has no branch for the processor to mispredict."""
    return if_true if condition else if_false


def as_index(number: SupportsInt) -> int:
    """`int(number)`, for one that is not negative. Our compiled code then skips the check for that."""
    return int(number)


def vectorised(with_numpy: Any) -> Callable[[Any], Any]:
    """Marks a loop that `with_numpy` stands in for until it is compiled. They must agree bit for bit."""

    def pair(loop: Any) -> Any:
        with_numpy.loop = loop
        return with_numpy

    return pair


LANES = 8


def dot(rows: Any, values: Any) -> Any:
    """`rows @ values`, summed in an order that is the same on any machine: in `LANES` running totals.

    Compiled, it takes one contiguous row of floats, and adds to all the totals at once.
    """
    terms, whole = rows * values, len(values) // LANES
    totals = terms[..., : whole * LANES].reshape(*terms.shape[:-1], whole, LANES).sum(axis=-2)
    return np.concatenate([totals, terms[..., whole * LANES :]], axis=-1).cumsum(axis=-1)[..., -1]

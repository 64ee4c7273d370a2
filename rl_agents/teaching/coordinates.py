"""Calling a grid's cells by their coordinates, where they have no better names than their numbers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

CELLS = "A cell is called (row,column)."


def cell_name(row: int, column: int) -> str:
    """Counted from 0, from the top left."""
    return f"({row},{column})"


def shown_name(name: str, state: int, coordinates: NDArray[np.int64] | None) -> str:
    """What a handout calls the state with this `name` and index. `coordinates` is [state]: row and column."""
    return cell_name(*coordinates[state].tolist()) if coordinates is not None and name == str(state) else name


def shown_names(names: Sequence[str], coordinates: NDArray[np.int64] | None) -> list[str]:
    """`shown_name` for every state."""
    return [shown_name(name, state, coordinates) for state, name in enumerate(names)]

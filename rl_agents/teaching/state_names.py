"""What a handout calls a state. A grid's cell with no name of its own goes by its row and column."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

END = "end"  # stands for the next state when the episode is over
CELL = re.compile(r"\((\d+), *(\d+)\)")
CELL_LEGEND = "A cell is called (row,column)."

Given = TypeVar("Given")


def cell_name(row: int, column: int) -> str:
    """Counted from 0, from the top left."""
    return f"({row},{column})"


def shown_name(name: str, state: int, coordinates: NDArray[np.int64] | None) -> str:
    """What a handout calls the state with this `name` and index. `coordinates` is [state]: row and column."""
    return cell_name(*coordinates[state].tolist()) if coordinates is not None and name == str(state) else name


def cell_finder(names: Sequence[str], coordinates: NDArray[np.int64] | None) -> Callable[[str], str]:
    """A function that puts the state's own name for each "(row,column)" in a text."""
    if coordinates is None:
        return str
    state_at = {(row, column): state for state, (row, column) in enumerate(coordinates.tolist())}

    def own_name(cell: re.Match[str]) -> str:
        if (state := state_at.get((int(cell[1]), int(cell[2])))) is None:
            raise ValueError(
                f"There is no state at {cell[0]}. Rows and columns count from 0, at the top left."
            )
        return names[state] if names else str(state)

    return lambda text: text if text in names else CELL.sub(own_name, text)


def with_cells_found(table: Given, find: Callable[[str], str]) -> Given:
    """A dict with `find` applied to the names in its keys. Anything else is left as it is."""

    def found(key: object) -> object:
        if isinstance(key, tuple):
            return tuple(map(found, key))
        return find(key) if isinstance(key, str) else key

    if isinstance(table, Mapping):
        return {found(key): value for key, value in table.items()}  # type: ignore[return-value]
    return table

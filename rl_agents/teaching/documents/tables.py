"""A table in a handout."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rl_agents.teaching.arithmetic import numeral
from rl_envs.support.text import printable

_MOST_COLUMNS = 8


class DataTable(NamedTuple):
    """Rows of text and numbers under a header. None is an empty cell."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]

    def cells(self) -> list[list[str]]:
        """As text, with the header first."""
        return [list(map(_cell_text, row)) for row in (self.header, *self.rows)]

    def numeric(self) -> list[bool]:
        """Which columns hold no text, and so are set to the right."""
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.header))]


def q_table(values: Mapping[str, Mapping[str, float]], symbol: str = "Q") -> DataTable:
    """A row for each state and a column for each action, or a row for each pair if there are many actions."""
    actions = list(dict.fromkeys(action for row in values.values() for action in row))
    if len(actions) > _MOST_COLUMNS:
        rows = [(state, *entry) for state, row in values.items() for entry in row.items()]
        return DataTable(("state", "action", symbol), rows)
    return DataTable((symbol, *actions), [(state, *map(row.get, actions)) for state, row in values.items()])


def _cell_text(cell: str | float | None) -> str:
    if cell is None:
        return ""
    return printable(cell) if isinstance(cell, str) else numeral(cell)

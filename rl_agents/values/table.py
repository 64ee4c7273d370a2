"""One number for each state and action."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rl_agents.component import Array, Sizes, array
from rl_agents.values.base import ValueFunction


@dataclass
class Table(ValueFunction):
    """`weights[state, action]` is the value itself. Each starts at `initial`."""

    columns: int
    initial: float = 0.0
    weights: Array = array("rows", "columns")

    def get(self, state: int, action: int) -> float:
        return self.weights[state, action]

    def update(self, state: int, action: int, step_size: float, error: float) -> None:
        self.weights[state, action] += step_size * error

    def of_rows(self, rows: Array) -> Array:
        return self.weights[rows]

    def twin(self) -> Table:
        return Table(self.columns, self.initial)

    def of_states(self) -> Table:
        return Table(1, self.initial)

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"columns": self.columns}

    def fit(self, sizes: Sizes) -> None:
        had = len(vars(self).get("weights", ()))
        super().fit(sizes)
        if self.initial:
            self.weights[had:] = self.initial

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        super().restore(arrays, sizes)
        self.weights[sizes["rows"] :] = self.initial

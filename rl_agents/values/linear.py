"""Q(s, a) = w · f(s, a), with the features kept sparse so that cost follows those that are active."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.component import Array, Component, Sizes, array
from rl_agents.features import Encoder, VectorEncoder
from rl_agents.features.function import FunctionEncoder
from rl_agents.values.base import ValueFunction, refuse_divergence
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number

_TERMS_AT_ONCE = 1 << 16


@dataclass(init=False)
class ActiveFeatures(Component):
    """The features of each row, worked out once."""

    index: Array = array("rows", "variants", "slots", dtype=np.uint32, saved=False)
    amount: Array = array("rows", "variants", "slots", saved=False)

    def __init__(self, encoder: Encoder, n_actions: int) -> None:
        self.encoder = encoder
        self.variants = n_actions if encoder.of_action else 1
        self.slots = 0

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"variants": self.variants, "slots": self.slots}

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        index, amount = self.encoder.encode(rows, observations)
        slots, at = index.shape[2], rows[0] if len(rows) == 1 else rows
        if grew := slots > self.index.shape[2]:
            self.slots = slots
            self.fit({"rows": len(self.index)})
        if slots < self.index.shape[2]:
            self.amount[at] = 0
        self.index[at, :, :slots], self.amount[at, :, :slots] = index, amount
        return grew

    def reads_observations(self) -> bool:
        return True

    def cost_of_a_value(self) -> float:
        slots = self.encoder.shape[1] if isinstance(self.encoder, VectorEncoder) else self.slots
        return max(1.0, slots / 3)

    def snapshot(self, sizes: Sizes) -> dict[str, Array]:
        return {} if self.encoder.found is None else {"names": np.array([*self.encoder.found], str)}

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        if self.encoder.found is not None:
            self.encoder.found.clear()
            self.encoder.found.update({str(name): i for i, name in enumerate(dict.fromkeys(arrays["names"]))})
            self.amount[:] = self.index[:] = 0


@dataclass
class Linear(ValueFunction):
    """Features of the state and action share one column of weights. State features have one per action."""

    features: ActiveFeatures
    columns: int
    weights: Array = array("features", "columns")

    def get(self, state: int, action: int) -> float:
        variant, column = (action, 0) if self.columns == 1 else (0, action)
        return self.dot(state, variant, column)

    def update(self, state: int, action: int, step_size: float, error: float) -> None:
        variant, column = (action, 0) if self.columns == 1 else (0, action)
        self.add(state, variant, column, step_size * error)

    def dot(self, state: int, variant: int, column: int) -> float:
        f, total = self.features, 0.0
        for slot in range(f.index.shape[2]):
            total += self.weights[f.index[state, variant, slot], column] * f.amount[state, variant, slot]
        return total

    def add(self, state: int, variant: int, column: int, change: float) -> None:
        refuse_divergence(change)
        f = self.features
        for slot in range(f.index.shape[2]):
            self.weights[f.index[state, variant, slot], column] += change * f.amount[state, variant, slot]

    def of_rows(self, rows: Array) -> Array:
        f, total = self.features, np.zeros((len(rows), self.features.variants, self.columns))
        at_once = max(1, _TERMS_AT_ONCE // max(total.size, 1))
        for first in range(0, f.index.shape[2], at_once):
            slots = slice(first, first + at_once)
            terms = self.weights[f.index[rows, :, slots]] * f.amount[rows, :, slots, None]
            terms[:, :, 0] += total
            total = terms.cumsum(axis=2)[:, :, -1]  # in the order of `dot`, so that both see the same ties
        return total.reshape(len(rows), -1)

    def twin(self) -> Linear:
        return Linear(self.features, self.columns)

    def of_states(self) -> Linear:
        return StateLinear(self.features, 1)

    def by_name(self, action_names: Sequence[str]) -> dict[str, float]:
        """The weights by feature, and by action too where each has its own."""
        encoder = self.features.encoder
        names = list(encoder.found or map(encoder.name, range(len(encoder))))
        rows, suffixes = zip(names, self.weights.tolist(), strict=False), self._suffixes(action_names)
        return {name + suffix: w for name, row in rows for suffix, w in zip(suffixes, row, strict=True)}

    def assign(self, weights: Mapping[str, float] | ArrayLike, action_names: Sequence[str]) -> None:
        """Set some weights by the names that `by_name` gives them, or all of them from an array."""
        if isinstance(weights, Mapping):
            self._assign_by_name(weights, action_names)
        else:
            self._assign_all(weights)

    def _assign_all(self, weights: ArrayLike) -> None:
        """From [feature, action], that laid flat, or [feature], which every action gets."""
        encoder, values = self.features.encoder, np.asarray(weights)
        if values.ndim not in (1, 2) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise ValueError(f"Weights are a dict by name, or an array of finite numbers, not {weights!r}.")
        count = len(encoder) or len(values)
        if values.shape not in ((count,), (count, self.columns), (count * self.columns,)):
            shapes = f"({count},)" + (f" or ({count}, {self.columns})" if self.columns > 1 else "")
            raise ValueError(f"The weights have shape {values.shape}, but these features need {shapes}.")
        if isinstance(encoder, FunctionEncoder) and not len(encoder):
            encoder.expect_vector(count)
        self.fit({"rows": 0})
        self.weights[:count] = values.reshape(count, -1)

    def _assign_by_name(self, weights: Mapping[str, float], action_names: Sequence[str]) -> None:
        if isinstance(encoder := self.features.encoder, FunctionEncoder):
            named = product(weights, self._suffixes(action_names))
            encoder.expect_names([name.removesuffix(end) for name, end in named if name.endswith(end)])
            self.fit({"rows": 0})
        places = {name: index for index, name in enumerate(self.by_name(action_names))}
        for name, weight in weights.items():
            if name not in places:
                raise ValueError(unknown_name("weight", name, places))
            self.weights.flat[places[name]] = number(f"The weight {name!r}", weight)

    def _suffixes(self, action_names: Sequence[str]) -> list[str]:
        """What follows a feature's name in each column."""
        return [f", {action}" for action in action_names] if self.columns > 1 else [""]

    def own_sizes(self, sizes: Sizes) -> Sizes:
        return {"features": len(self.features.encoder), "columns": self.columns}

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        return self.features.describe(rows, observations) or len(self.features.encoder) > len(self.weights)

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        # The features' names come first, since they say how many weights there are.
        self.features.restore({"names": arrays.get("features.names", np.array([]))}, sizes)
        self.fit(sizes)
        super().restore(arrays, sizes)


class StateLinear(Linear):
    """V(s) = w · f(s), where features of the state and action are averaged over the actions."""

    def get(self, state: int, action: int) -> float:
        variants, total = self.features.index.shape[1], 0.0
        for variant in range(variants):
            total += self.dot(state, variant, 0)
        return total / variants

    def update(self, state: int, action: int, step_size: float, error: float) -> None:
        variants = self.features.index.shape[1]
        for variant in range(variants):
            self.add(state, variant, 0, step_size * error / variants)

    def of_rows(self, rows: Array) -> Array:
        return super().of_rows(rows).mean(axis=1, keepdims=True)

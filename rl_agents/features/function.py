"""Features from a user's plain function."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from rl_agents.component import Array
from rl_agents.features.base import Encoder, Features
from rl_agents.tasks.task import Task

_ENTRY_NAME = re.compile(r"f\d+")  # the entries of a vector are called f0, f1 and so on


@dataclass
class Function(Features):
    """f(state) or f(state, action), giving a vector or a dict from names to numbers."""

    function: Callable[..., Any]

    def encoder(self, task: Task) -> Encoder:
        parameters = inspect.signature(self.function).parameters.values()
        required = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
        if required not in (1, 2):
            raise ValueError(
                f"A feature function takes (state) or (state, action), not {required} arguments."
            )
        first = int(task.action_space.start)
        return FunctionEncoder(self.function, range(first, first + task.n_actions) if required == 2 else None)


class FunctionEncoder(Encoder):
    """Numbers the features in the order in which it first meets them."""

    found: dict[str, int]
    learning_rate = 0.01

    def __init__(self, function: Callable[..., Any], actions: range | None) -> None:
        self.function, self.found, self.of_action = function, {}, actions is not None
        self.extras = [()] if actions is None else [(action,) for action in actions]
        self.must_be_a_vector = False

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        active = [self._active(state, *extra) for state in observations for extra in self.extras]
        shape = (len(active), max(len(indices) for indices, _ in active))
        all_indices, all_amounts = np.zeros(shape, np.int64), np.zeros(shape)
        for row, (indices, amounts) in enumerate(active):
            all_indices[row, : len(indices)], all_amounts[row, : len(indices)] = indices, amounts
        stacked = (len(observations), len(self.extras), shape[1])
        return all_indices.reshape(stacked), all_amounts.reshape(stacked)

    def name(self, index: int) -> str:
        return list(self.found)[index]

    def expect_vector(self, length: int) -> None:
        """Name the entries of a vector, before the function has given one."""
        self.found.update({f"f{index}": index for index in range(length)})
        self.must_be_a_vector = True

    def expect_names(self, names: Collection[str]) -> None:
        """Number these features, which the function need not have given yet."""
        if all(map(_ENTRY_NAME.fullmatch, names)):  # it may turn out to give a vector
            names = sorted(names, key=lambda name: int(name[1:]))
        for name in names:
            self.found.setdefault(name, len(self.found))

    def _active(self, *arguments: Any) -> tuple[Array, Array]:
        result, found = self.function(*arguments), self.found

        def fault(problem: str) -> ValueError:
            call = f"{getattr(self.function, '__name__', 'features')}({', '.join(map(repr, arguments))})"
            return ValueError(f"The features {call} {problem}.")

        try:
            amounts = np.array([*result.values()] if isinstance(result, Mapping) else result, float)
        except (TypeError, ValueError):
            raise fault(f"must be numbers, in a vector or a dict, not {result!r}") from None
        if amounts.ndim != 1 or not (amounts.size or isinstance(result, Mapping)):
            raise fault(f"have shape {amounts.shape}, but must be a vector or a dict")
        if not np.isfinite(amounts).all():
            raise fault(f"hold NaN or infinity: {result!r}")
        if isinstance(result, Mapping):
            if self.must_be_a_vector:
                raise fault("are a dict, but their weights go by position. Set the weights by name")
            return np.array([found.setdefault(str(name), len(found)) for name in result], np.int64), amounts
        if not found:
            self.expect_vector(amounts.size)
        if amounts.size != len(found):
            raise fault(f"have shape {amounts.shape}, but earlier ones had shape ({len(found)},)")
        if not self.must_be_a_vector:  # the weights were named first, and now go by position
            if any(_ENTRY_NAME.fullmatch(name) and name != f"f{index}" for name, index in found.items()):
                raise fault(f"are a vector, which starts at f0, but the weights are {', '.join(found)}")
            self.must_be_a_vector = True
        indices = amounts.nonzero()[0]
        return indices, amounts[indices]

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # plain pickle cannot take a lambda

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __deepcopy__(self, memo: object) -> FunctionEncoder:
        duplicate = object.__new__(FunctionEncoder)
        vars(duplicate).update(vars(self), found=copy(self.found))
        return duplicate

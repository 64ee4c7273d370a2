"""Features from a user's plain function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.features.base import Encoder, Features
from rl_agents.tasks.task import Task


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
        start = int(task.action_space.start)
        extras = [(start + action,) for action in range(task.n_actions)] if required == 2 else [()]
        found: dict[str, int] = {}

        return Encoder(
            partial(self._encode, found, extras),
            0,
            lambda index: "",
            of_action=required == 2,
            learning_rate=0.01,
            found=found,
        )

    def _encode(
        self, found: dict[str, int], extras: list[Any], rows: Sequence[int], observations: Sequence[Any]
    ) -> tuple[Array, Array]:
        active = [self._active(found, state, *extra) for state in observations for extra in extras]
        shape = (len(active), max(len(indices) for indices, _ in active))
        all_indices, all_amounts = np.zeros(shape, np.int64), np.zeros(shape)
        for row, (indices, amounts) in enumerate(active):
            all_indices[row, : len(indices)], all_amounts[row, : len(indices)] = indices, amounts
        stacked = (len(observations), len(extras), shape[1])
        return all_indices.reshape(stacked), all_amounts.reshape(stacked)

    def _active(self, found: dict[str, int], *arguments: Any) -> tuple[Array, Array]:
        result = self.function(*arguments)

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
            return np.array([found.setdefault(str(name), len(found)) for name in result], np.int64), amounts
        if not found:
            found.update({f"f{index}": index for index in range(amounts.size)})
        if amounts.size != len(found):
            raise fault(f"have shape {amounts.shape}, but earlier ones had shape ({len(found)},)")
        indices = amounts.nonzero()[0]
        return indices, amounts[indices]

"""What every kind of features provides."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import cloudpickle

from rl_agents.component import Array
from rl_agents.tasks.task import Task

MAX_WEIGHTS = 50_000_000


@dataclass
class Encoder:
    """Features fitted to one world.

    `encode(rows, observations)` gives the active features' indices and amounts, each [observation, a, slot].
    The middle dimension is 1 for features of the state alone, where each action has its own weights.
    """

    encode: Callable[[Sequence[int], Sequence[Any]], tuple[Array, Array]]
    count: int  # of features
    name: Callable[[int], str]
    of_action: bool = False
    learning_rate: Any = None  # settings that suit these features. None means those of a table
    exploration: Any = None
    found: dict[str, int] | None = None  # for a user's function: the features met so far

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain pickle cannot take the closures."""
        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Encoder":
        return Encoder(**deepcopy(vars(self), memo))

    def __len__(self) -> int:
        return self.count if self.found is None else len(self.found)


def _unpickled(fields: bytes) -> Encoder:
    return Encoder(**cloudpickle.loads(fields))


class Features:
    """A kind of features, as data that can be saved."""

    def encoder(self, task: Task) -> Encoder:
        raise NotImplementedError

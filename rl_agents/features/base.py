"""What every kind of features provides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.exploration import Exploration
from rl_agents.schedules import Schedule
from rl_agents.tasks.task import Task
from rl_envs.support.jit import Kernel, Part, is_compiled

MAX_WEIGHTS = 50_000_000
_INTERPRETED_SECONDS_PER_SLOT = 2e-6


class Features:
    """A kind of features, as data that can be saved."""

    def encoder(self, task: Task) -> Encoder:
        """These features, fitted to a world. Raises ValueError if they do not suit it."""
        raise NotImplementedError


class Encoder:
    """Features fitted to one world."""

    count = 0  # of features
    of_action = False  # whether they are f(s, a). With f(s), each action has weights of its own
    # The settings that suit these features. None means those of a table.
    learning_rate: float | Schedule | None = None
    exploration: Exploration | None = None
    found: dict[str, int] | None = None  # for a user's function: the features met so far

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        """The active features' indices and amounts, each [observation, action, slot].

        For features of the state alone, the middle dimension is 1.
        """
        raise NotImplementedError

    def name(self, index: int) -> str:
        """What a feature is called in `agent.weights`."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self.count if self.found is None else len(self.found)


class VectorEncoder(Encoder, Part):
    """Features that compiled code works out from an observation's numbers. A subclass is a dataclass."""

    shape: tuple[int, int]  # the last two dimensions of what `encode` gives
    _bound: Callable[..., None] | None = None

    def write(self, point: Array, index: Array, amount: Array) -> None:
        """Put one observation's active features into `index` and `amount`, each [action, slot]."""
        raise NotImplementedError

    def points(self, rows: Sequence[int], observations: Sequence[Any]) -> Array:
        """[observation, number]. Compiled code trusts these, so anything unfit is refused here."""
        raise NotImplementedError

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        points, shape = self.points(rows, observations), (len(rows), *self.shape)
        arrays = points, np.empty(shape, np.uint32), np.empty(shape)
        seconds = arrays[1].size * _INTERPRETED_SECONDS_PER_SLOT
        write_each = self._bound or _write_each.bind(self, then=arrays, seconds=seconds)
        self._bound = write_each if is_compiled(write_each) else None
        write_each(*arrays)
        return arrays[1], arrays[2]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": None}


@Kernel
def _write_each(encoder: VectorEncoder, points: Array, index: Array, amount: Array) -> None:
    for row in range(len(points)):
        encoder.write(points[row], index[row], amount[row])


def finite_vectors(observations: Sequence[Any], length: int) -> Array:
    """[observation, number]. NaN or infinity would spoil every weight, so they are refused."""
    points = np.array(observations, float, order="C").reshape(len(observations), -1)
    if points.shape[1] != length or not abs(points.sum()) < np.inf:
        raise ValueError(f"An observation must be {length} finite numbers, not {observations[0]!r}.")
    return points


def check_size(what: str, count: int, task: Task) -> None:
    """Refuse features that would need too many weights, before any memory is taken."""
    if count * task.n_actions > MAX_WEIGHTS:
        raise ValueError(
            f"{what} needs more than the limit of {MAX_WEIGHTS:,} weights. "
            "Use fewer of them, your own features, or neural-q."
        )

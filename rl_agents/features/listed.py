"""Features that go by a state's place in the list of states."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rl_agents.component import Array
from rl_agents.features.base import Encoder, Features, check_size
from rl_agents.features.bounds import Bounds
from rl_agents.features.tiles import Tiles
from rl_agents.schedules import LinearDecay
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_envs.support.validation import whole_number


@dataclass
class OneHot(Features):
    """One feature for each state, which makes a linear agent a tabular one."""

    def encoder(self, task: Task) -> Encoder:
        return _OneHot(task, listed_states("One-hot features", task))


@dataclass
class StateAggregation(Features):
    """One feature for each group of states, whose members then share their values (Sutton and Barto, 9.3).

    Args:
        groups: How many equal runs of consecutive states to make, or over a `Box`, how many bins in each
            dimension. Or a list with a label for each state, where equal labels make a group.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> features = StateAggregation(["near", "near", "far", "far"])
        >>> agent = make_learner("td", "chain", policy="LinearPolicy", policy_kwargs={"features": features})
        >>> list(agent.weights)
        ['group near', 'group far']
    """

    groups: int | Sequence[int | str] = 10

    def __post_init__(self) -> None:
        if np.ndim(self.groups) == 1:
            self.groups = np.asarray(self.groups).tolist()
        else:
            self.groups = whole_number("groups", self.groups, 1)

    def encoder(self, task: Task) -> Encoder:
        groups, space = self.groups, task.observation_space
        encoder: Encoder
        is_listed = can_enumerate(space, task.n_actions)
        if isinstance(groups, int) and isinstance(space, spaces.Box) and not is_listed:
            check_size(f"Binning {space.low.size} dimensions", groups**space.low.size, task)
            # The span stops just short, so that the upper bound falls in the last bin.
            encoder = Tiles(Bounds(space, None, None, np.nextafter(groups, 0)), 1, groups)
        else:
            count = listed_states("Groups of states", task).count
            if isinstance(groups, int):
                groups = (np.arange(count) * min(groups, count) // count).tolist()
            if len(groups) != count:
                raise ValueError(f"groups has {len(groups)} labels, but the world has {count} states.")
            encoder = _Groups(groups)
        encoder.learning_rate = LinearDecay(0.1, 0.0)
        return encoder


@dataclass
class FeatureTable(Features):
    """Features written out in full.

    Args:
        matrix: [state, feature], or [state, action, feature]. The features are named f0, f1 and so on.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> features = FeatureTable([[1, 0], [1, 1], [1, 2], [1, 3]])
        >>> agent = make_learner("td", "chain", policy="LinearPolicy", policy_kwargs={"features": features})
        >>> agent.weights = [4, 2]
        >>> agent.policy.state_values().tolist()
        [4.0, 6.0, 8.0, 10.0]
    """

    matrix: ArrayLike

    def __post_init__(self) -> None:
        try:
            matrix = np.array(self.matrix, float)
        except (TypeError, ValueError):
            matrix = np.empty(0)
        if matrix.ndim not in (2, 3) or not matrix.size or not np.isfinite(matrix).all():
            raise ValueError(
                "A table of features is finite numbers, [state, feature] or [state, action, feature]."
            )
        self.matrix = matrix

    def encoder(self, task: Task) -> Encoder:
        matrix = np.asarray(self.matrix)
        needed = (listed_states("A table's features", task).count, task.n_actions)[: matrix.ndim - 1]
        if matrix.shape[:-1] != needed:
            shape = ", ".join(map(str, needed))
            raise ValueError(
                f"The table of features has shape {matrix.shape}, but this world needs ({shape}, n)."
            )
        return _Matrix(matrix)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureTable) and np.array_equal(self.matrix, other.matrix)


def listed_states(what: str, task: Task) -> Enumerated:
    """The world's states in order, for features that need that."""
    if not can_enumerate(task.observation_space, task.n_actions):
        raise ValueError(f"{what} need states that can be listed, not {task.observation_space}.")
    return Enumerated(task.observation_space)


class _OneHot(Encoder):
    def __init__(self, task: Task, states: Enumerated) -> None:
        self.task, self.states, self.count = task, states, states.count

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        return np.reshape(rows, (-1, 1, 1)), np.ones((1, 1, 1))

    def name(self, index: int) -> str:
        return self.task.state_name(self.states.observation(index))


class _Groups(Encoder):
    def __init__(self, labels: Sequence[int | str]) -> None:
        numbers: dict[int | str, int] = {}
        self.group_of = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
        self.labels, self.count = list(numbers), len(numbers)

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        return self.group_of[rows].reshape(-1, 1, 1), np.ones((1, 1, 1))

    def name(self, index: int) -> str:
        return f"group {self.labels[index]}"


class _Matrix(Encoder):
    def __init__(self, matrix: Array) -> None:
        self.of_action, self.count = matrix.ndim == 3, matrix.shape[-1]
        amounts = matrix.reshape(len(matrix), -1, self.count)
        slots = max(1, int(np.count_nonzero(amounts, axis=2).max()))
        self.index = np.argsort(amounts == 0, axis=2, kind="stable")[:, :, :slots]  # the active ones first
        self.amount = np.take_along_axis(amounts, self.index, axis=2)
        # An update moves a value by α |f|² times its error, so this never overshoots.
        self.learning_rate = LinearDecay(0.1 / ((amounts**2).sum(axis=2).max() or 1), 0.0)

    def encode(self, rows: Sequence[int], observations: Sequence[Any]) -> tuple[Array, Array]:
        return self.index[rows], self.amount[rows]

    def name(self, index: int) -> str:
        return f"f{index}"

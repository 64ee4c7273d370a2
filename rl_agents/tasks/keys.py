"""Tables whose states are told apart by a key: the observation's own parts, or a function of it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rl_agents.component import Array
from rl_agents.tasks.spaces import Key, has_text, is_countable, to_digits
from rl_agents.tasks.states import SPARE_ROW, Enumerated, Passing, States, Visited, can_enumerate

KeyFunction = Callable[[Any], object]
_MOST_TILED, _MOST_BINNED = 6, 12  # dimensions, past which tiles and bins are no help
_WITH_BOUNDS = " (and bounds=(low, high), unless it is CartPole)"
_PLAIN = frozenset((int, float, bool, str, bytes, type(None)))


class Keyed(States):
    """Observations with the same key share a row. Only the keys that have been seen have rows."""

    def __init__(self, space: Space, key: KeyFunction | None = None) -> None:
        self.key = partial(to_digits, space) if key is None else key
        self._keep([])

    def row(self, observation: Any) -> int:
        key = self._key_of(observation)
        row = self._row_of.setdefault(key, self.count)
        if row == self.count:
            self._keys.append(key)
            self.count += 1
        return row

    def find(self, observation: Any) -> int:
        return self._row_of.get(self._key_of(observation), SPARE_ROW)

    def observation(self, row: int) -> Key:
        return Key(self._keys[row])

    def snapshot(self) -> dict[str, Array]:
        return {"keys": np.frombuffer("\n".join(map(repr, self._keys[1:])).encode(), np.uint8)}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        if "keys" not in arrays:
            raise ValueError("The parameters have no 'keys'.")
        self._keep([ast.literal_eval(line) for line in arrays["keys"].tobytes().decode().split("\n") if line])

    def _keep(self, keys: list[Hashable]) -> None:
        self._keys = [None, *keys]
        self._row_of = {key: row for row, key in enumerate(keys, 1)}
        self.count = len(self._keys)

    def _key_of(self, observation: Any) -> Hashable:
        return observation.value if type(observation) is Key else _as_key(self.key(observation))


def states_for(space: Space, n_actions: int, why_finite: str | None, key: object = None) -> States:
    """How to number a space's states. `why_finite` names what needs a lasting row for each, if anything."""
    if key is not None:
        if not callable(key):
            raise ValueError(f"key must be a function of the observation, not {key!r}.")
        return Keyed(space, key)
    if can_enumerate(space, n_actions):
        return Enumerated(space)
    if why_finite is None:
        return Passing()
    if is_countable(space):
        return Keyed(space) if has_text(space) else Visited(space)
    raise ValueError(
        f"{why_finite} needs a finite observation space, and {space} is not one. {_advice(space)}"
    )


def _as_key(value: Any) -> Hashable:
    """The value in plain numbers, text and tuples, so that it can be hashed and saved."""
    if type(value) in _PLAIN:
        if value != value or value in (np.inf, -np.inf):
            raise ValueError(f"A state's key holds {value}. Its numbers must be finite.")
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _as_key(value.tolist())
    if isinstance(value, list | tuple):
        is_flat = set(map(type, value)) <= {int, str}
        return tuple(value) if is_flat else tuple(map(_as_key, value))
    if isinstance(value, Mapping | set | frozenset):
        return tuple(sorted(map(_as_key, value.items() if isinstance(value, Mapping) else value), key=repr))
    if isinstance(value, Enum):
        return _as_key(value.value)
    raise ValueError(
        f"A state's key holds a {type(value).__name__}. Make it of numbers, text, arrays and tuples."
    )


def _advice(space: Space) -> str:
    with_a_key = 'give a table a function that says which are alike: policy_kwargs={"key": function}'
    if not isinstance(space, spaces.Box):
        others = ", or use neural-q" if space.is_np_flattenable and not has_text(space) else ""
        return f"So {with_a_key}{others}."
    bounds = "" if (abs(np.array([space.low, space.high])) < 1e30).all() else _WITH_BOUNDS
    learners = "linear-q or neural-q" if space.low.size <= _MOST_TILED else "neural-q"
    if space.low.size > _MOST_BINNED:
        return f"So {with_a_key}, or use {learners}."
    return f"Cut it into bins with rl_envs.discretize(env){bounds}, or {with_a_key}, or use {learners}."

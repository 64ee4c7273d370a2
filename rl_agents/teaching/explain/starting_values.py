"""Starting values and features, as an instructor gives them by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_agents.episodes.log import USUAL_ACTIONS
from rl_agents.tasks.task import Task
from rl_envs.files.tables import read_table
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number

FeatureTable = Mapping[tuple[str, str], Mapping[str, float]]
Initial = float | Mapping[Any, Any]  # one number for all, or numbers by state, pair or feature
Entry = tuple[str | None, str | None, float]  # state, action and value. None stands for all of them


def entries(initial: Initial | None, state_names: Iterable[str]) -> list[Entry]:
    """From a number, or a dict by state, pair or "state, action". Broader entries come first."""
    if not isinstance(initial, Mapping):
        return [] if initial is None else [(None, None, number("initial", initial))]
    found: list[Entry] = []
    known = {name.casefold() for name in state_names}
    for key, value in initial.items():
        if isinstance(value, Mapping):
            found += entries({(key, action): each for action, each in value.items()}, state_names)
            continue
        if isinstance(key, str) and key.casefold() not in known and "," in key:
            key = tuple(part.strip() for part in key.rsplit(",", 1))
        state, action = map(str, key) if isinstance(key, tuple) else (None if key is None else str(key), None)
        found.append((state, action, number(f"The starting value of {key!r}", value)))
    return sorted(found, key=lambda entry: (entry[0] is not None, entry[1] is not None))


def fill(
    table: NDArray[np.float64], given: list[Entry], task: Task, find: Callable[[Any], int] = int
) -> None:
    """Write the entries into V[s] or Q[s, a]."""
    for state, action, value in given:
        if state is None:
            table[:] = value
        elif action is None:
            table[find(task.observation_named(state))] = value
        elif table.ndim == 1:
            task.observation_named(state)
            raise ValueError(f"This method keeps one value for each state, and none for {(state, action)}.")
        else:
            observation = task.observation_named(state)
            table[find(observation), task.action_named(observation, action)] = value


def read_features(path: str | os.PathLike[str]) -> FeatureTable:
    """From a CSV file with the columns state, action, feature and value."""
    table = read_table(path, ("state", "action", "feature", "value"))
    table.require("state", "action", "feature", "value")
    columns = [table.names("state"), table.names("action", usual=USUAL_ACTIONS), table.names("feature")]
    names = [[known[code] for code in codes.tolist()] for known, (codes,) in columns]
    features: dict[tuple[str, str], dict[str, float]] = {}
    for row, (state, action, name, value) in enumerate(zip(*names, table.numbers("value")[0], strict=True)):
        if name in features.setdefault((state, action), {}):
            raise table.error(row, f"the feature {name!r} of {(state, action)} is given twice")
        features[state, action][name] = float(value)
    return features


def feature_function(
    features: FeatureTable, task: Task
) -> tuple[Callable[[Any, int], Any], set[tuple[int, int]]]:
    """f(state, action) for a table, and the pairs that the table has."""
    by_pair = {}
    for (state, action), amounts in features.items():
        observation = task.observation_named(str(state))
        by_pair[observation, task.action_named(observation, action)] = amounts
    return lambda state, action: by_pair.get((state, action), {}), set(by_pair)


def starting_weights(initial: Initial, names: list[str]) -> dict[str, float]:
    """A weight for each of the features in `names`."""
    given: dict[Any, Any] = dict(initial) if isinstance(initial, Mapping) else {None: initial or 0}
    weights = dict.fromkeys(names, given.pop(None, 0))
    if unknown := given.keys() - weights.keys():
        raise ValueError(unknown_name("feature", unknown.pop(), names))
    return weights | given

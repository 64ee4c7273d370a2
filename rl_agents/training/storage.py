"""The file of a saved agent, and its settings and task as plain data."""

from __future__ import annotations

import ast
import dataclasses
import io
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rl_agents.archive import ArchiveError, Arrays, File, Format
from rl_agents.component import Array
from rl_agents.tasks.spaces import space_from_data, space_to_data
from rl_agents.tasks.task import Task
from rl_agents.training.settings_text import built_in_kinds
from rl_envs.mdp import MAX_PAIRS

# Version 1 has no `slowdown` in a VisitDecay. Version 3 adds fields to the task.
AGENT = Format("course-rl agent", 3, "a saved agent")


def write(file: File, manifest: Mapping[str, Any], arrays: Arrays) -> None:
    """As in SB3, a path with no suffix gets ".zip"."""
    is_whole = isinstance(file, io.IOBase) or Path(file).suffix
    AGENT.write(file if is_whole else f"{Path(file)}.zip", manifest, arrays)  # type: ignore[arg-type]


def read(file: File) -> tuple[dict[str, Any], dict[str, Array]]:
    """As in SB3, ".zip" may be left off."""
    is_whole = isinstance(file, io.IOBase) or Path(file).is_file() or Path(file).suffix == ".zip"
    return AGENT.read(file if is_whole else f"{Path(file)}.zip")  # type: ignore[arg-type]


def setting_to_data(value: Any) -> Any:
    """A setting as JSON can hold it. Of a user's own code, only the name is kept."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [setting_to_data(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"kind": "dict", "fields": {key: setting_to_data(item) for key, item in value.items()}}
    if built_in_kinds().get(kind := type(value).__name__) is type(value):
        return {
            "kind": kind,
            "fields": {f.name: setting_to_data(getattr(value, f.name)) for f in dataclasses.fields(value)},
        }
    value = getattr(value, "function", value)
    return {"kind": "code", "name": getattr(value, "__name__", type(value).__name__)}


def setting_from_data(keyword: str, data: Any, form: str = "") -> Any:
    """The inverse of `setting_to_data`. `form` shows how to pass this part of the setting again."""
    form = form or f"{keyword}=..."
    if isinstance(data, list):
        return [setting_from_data(keyword, item, form) for item in data]
    if not isinstance(data, dict):
        return data
    if data["kind"] == "code":
        raise ArchiveError(
            f"This agent was saved with your own {data['name']!r}. "
            f"Code is not saved, so pass it again: load(path, {form})."
        )
    fields = {
        name: setting_from_data(
            keyword, item, f"{keyword}={{{name!r}: ...}}" if data["kind"] == "dict" else form
        )
        for name, item in data["fields"].items()
    }
    return fields if data["kind"] == "dict" else built_in_kinds()[data["kind"]](**fields)


def task_to_data(task: Task) -> dict[str, Any]:
    """A task as JSON can hold it."""
    return {
        "observation_space": space_to_data(task.observation_space),
        "action_space": space_to_data(task.action_space),
        "gamma": task.gamma,
        "state_names": list(task.state_names),
        "action_names": list(task.action_names),
        "exits": list(task.exits),
        "coordinates": None if task.coordinates is None else task.coordinates.tolist(),
        "maze": task.maze,
        "from_log": task.from_log,
        "goes_by_index": task.goes_by_index,
        "reach": task.reach,
        "bins": task.bins,
        "states": list(map(repr, task.states)),
        "actions": list(map(repr, task.actions)),
    }


def task_from_data(data: Mapping[str, Any]) -> Task:
    """The inverse of `task_to_data`."""
    rebuilt: dict[str, Any] = {
        key: space_from_data(data[key]) for key in ("observation_space", "action_space")
    }
    rebuilt |= {key: list(map(str, data[key])) for key in ("state_names", "action_names")}
    rebuilt |= {key: list(map(_value_of, data.get(key, ()))) for key in ("states", "actions")}
    rebuilt["exits"] = list(map(int, data["exits"]))
    if data["coordinates"] is not None:
        rebuilt["coordinates"] = np.array(data["coordinates"], np.int64).reshape(
            rebuilt["observation_space"].n, 2
        )
        if not 0 <= rebuilt["coordinates"].min() <= rebuilt["coordinates"].max() < MAX_PAIRS:
            raise ValueError("a state lies off the grid")
    return Task(**{**data, **rebuilt})


def _value_of(text: str) -> Hashable:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text

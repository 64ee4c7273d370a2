"""The file of a saved agent, and its settings as plain data."""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rl_agents.archive import ArchiveError, Arrays, File, Format
from rl_agents.component import Array
from rl_agents.training.settings_text import BUILT_IN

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
    if BUILT_IN.get(kind := type(value).__name__) is type(value):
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
    return fields if data["kind"] == "dict" else BUILT_IN[data["kind"]](**fields)

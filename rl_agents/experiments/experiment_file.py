"""An experiment as a TOML file, whose keys are the arguments of `compare`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from rl_agents.custom.loading import split_file_name
from rl_agents.training.settings_text import built_in_kinds, parse_value
from rl_envs.files.toml_text import parse_toml
from rl_envs.files.world_file import is_world_file, read_text
from rl_envs.support.validation import known_keys

VERSION = 1
_KEYS = (
    *("version", "agents", "envs", "seeds", "steps", "episodes", "gamma", "params", "grid"),
    *("env_options", "env_grid", "points", "evaluations", "eval_episodes", "criterion", "best_by"),
)


def read_experiment(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read an experiment file, as keywords for `compare`.

    Args:
        path: A TOML file whose keys are `compare`'s arguments. World files are looked for beside it.
    """
    path = Path(path)
    try:
        keys = known_keys(parse_toml(read_text(path)), _KEYS)
        if (version := keys.pop("version", VERSION)) != VERSION:
            raise ValueError(f"This is format version {version!r}, and this course-rl reads {VERSION}.")
        for needed in ("agents", "envs"):
            if needed not in keys:
                raise ValueError(f"An experiment needs {needed} = [...].")
        keys["envs"] = _beside(path.parent, keys["envs"])
        return {key: _with_built_ins(value) for key, value in keys.items()}
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def is_experiment(path: str) -> bool:
    """Worlds are TOML files too, but name no agents."""
    if Path(path).suffix.lower() != ".toml":
        return False
    try:
        return any(key.casefold() in ("agent", "agents", "envs") for key in parse_toml(read_text(Path(path))))
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from None


def _with_built_ins(value: Any) -> Any:
    """Text such as "EpsilonGreedy(0.1)" stands for that object."""
    if isinstance(value, dict):
        return {key: item if key == "label" else _with_built_ins(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_built_ins(item) for item in value]
    is_call = isinstance(value, str) and "(" in value and value.partition("(")[0].strip() in built_in_kinds()
    return parse_value(value) if is_call else value


def _beside(folder: Path, envs: Any, label: str | None = None) -> Any:
    if isinstance(envs, list):
        return [_beside(folder, item) for item in envs]
    if isinstance(envs, dict) and "env" not in envs and label is None:
        return {name: _beside(folder, item, name) for name, item in envs.items()}
    entry = envs if isinstance(envs, dict) else {"env": envs}
    name = entry.get("env", label)
    if isinstance(name, str) and (is_world_file(name) or split_file_name(name)):
        return {"label": label or name, **entry, "env": folder / name}
    return envs

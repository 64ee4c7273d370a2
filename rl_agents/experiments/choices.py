"""The ways of naming agents and worlds, brought to one form: a label, a source and its settings."""

from __future__ import annotations

import ast
import inspect
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from rl_agents.planning import Solution
from rl_agents.schedules import Constant
from rl_agents.training.settings_text import parse_value
from rl_envs.grid import Grid
from rl_envs.mdp import MDP

MAX_CHOICES = 10_000
_CALL = re.compile(r"\s*([\w./:-]+)\s*\((.*)\)\s*", re.S)
_ONE_THING = str | os.PathLike | gym.Env

Settings: TypeAlias = Mapping[str, object]
_Agent: TypeAlias = str | os.PathLike[str] | Callable[..., object] | Solution
_World: TypeAlias = str | os.PathLike[str] | Callable[..., object] | gym.Env | MDP | Grid
# One, with or without settings. Or a list of those, or a dict of them by label.
Agents: TypeAlias = _Agent | tuple[_Agent, Settings] | Settings | Iterable["Agents"]
Worlds: TypeAlias = _World | tuple[_World, Settings] | Settings | Iterable["Worlds"]


@dataclass(frozen=True)
class Choice:
    """An agent or a world, at one point of its grid."""

    name: str
    source: Any
    settings: dict[str, Any]
    point: dict[str, Any] = field(default_factory=dict)  # the settings that the grid gave

    @property
    def label(self) -> str:
        return ", ".join([self.name, *_assignments(self.point)])


def choices(kind: str, given: Any, shared: Mapping[str, Any] | None, grid: Any) -> list[Choice]:
    """`kind` is "agent" or "env". A choice's own settings and grid win over those shared by all."""
    found: list[Choice] = []
    uses: Counter[str] = Counter()
    for choice, own_grid in _entries(kind, given):
        uses[choice.name] += 1
        is_named = isinstance(choice.source, str | os.PathLike)
        if uses[choice.name] > 1 and not is_named:  # two lambdas, two MDPs
            choice = replace(choice, name=f"{choice.name} #{uses[choice.name]}")
        axes = {key: axis for key, axis in _axes(grid).items() if key not in choice.settings} | own_grid
        if len(found) + math.prod(map(len, axes.values())) > MAX_CHOICES:
            raise ValueError(f"These grids give more than the limit of {MAX_CHOICES:,} {kind}s.")
        for values in product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            settings = {**_table("The shared settings", shared), **choice.settings, **point}
            found.append(replace(choice, settings=settings, point=point))
    if not found:
        raise ValueError(f"Give at least one {kind}.")
    labels: set[str] = set()
    for choice in found:
        if choice.label in labels:
            raise ValueError(
                f"Two {kind}s are called {choice.label!r}. Give each a label: {{'label': {kind}, ...}}."
            )
        labels.add(choice.label)
    return found


def shown(value: Any) -> str:
    """A setting as one would type it."""
    if isinstance(value, Constant | np.generic):
        return shown(value.value if isinstance(value, Constant) else value.item())
    if isinstance(value, Solution):
        return "Solution"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {shown(item)}" for key, item in value.items()) + "}"
    if is_dataclass(value) and not isinstance(value, type):
        given = [(entry, getattr(value, entry.name)) for entry in fields(value) if entry.init and entry.repr]
        parts = [shown(item) for entry, item in given if not entry.kw_only]
        parts += _assignments(
            {e.name: item for e, item in given if e.kw_only and shown(item) != shown(e.default)}
        )
        return f"{type(value).__name__}({', '.join(parts)})"
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    text = getattr(value, "__name__", None) or repr(value)
    return type(value).__name__ if " at 0x" in text else " ".join(text.split())


def as_data(value: Any) -> Any:
    """A setting as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): as_data(item) for key, item in value.items()}
    is_plain = isinstance(value, int | str | None) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else shown(value)


def is_plain_data(value: object) -> bool:
    """Whether a setting is all there is to it: it holds none of a user's code, and names no file."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(is_plain_data, value.values() if isinstance(value, Mapping) else value))
    if is_dataclass(value):
        return type(value).__module__.startswith("rl_agents.") and is_plain_data(vars(value))
    if isinstance(value, np.ndarray):
        return value.dtype != object
    if isinstance(value, str):
        return not os.path.isfile(value)  # noqa: PTH113  # Path would raise for a long text
    return isinstance(value, int | float | None | np.generic)


def takes(function: Any, keyword: str, by_name: bool = False) -> bool:
    """Whether it can be called with this keyword, or with `by_name`, whether it declares it."""
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return keyword in parameters or (takes_any and not by_name)


def _entries(kind: str, given: Any) -> Iterator[tuple[Choice, dict[str, list[Any]]]]:
    if isinstance(given, Mapping) and kind not in given:
        for label, entry in given.items():
            yield _entry(kind, entry, str(label))
    elif isinstance(given, _ONE_THING | Mapping) or _is_pair(given) or not isinstance(given, Iterable):
        yield _entry(kind, given, None)
    else:
        for item in sorted(given, key=shown) if isinstance(given, set | frozenset) else given:
            yield from _entries(kind, item)


def _entry(kind: str, source: Any, label: str | None) -> tuple[Choice, dict[str, list[Any]]]:
    settings: dict[str, Any] = {}
    if _is_pair(source):
        source, settings = source[0], dict(source[1])
    elif isinstance(source, Mapping):
        settings = dict(source)
        source = settings.pop(kind, label)
    if isinstance(source, partial) and not source.args:
        source, settings = source.func, source.keywords | settings
    if isinstance(source, str) and (call := _CALL.fullmatch(source)):
        source, settings = call[1], keywords_in(call[2]) | settings
    grid, label = _axes(settings.pop("grid", None)), settings.pop("label", label)
    if label is None:
        label = f"{_name(source)}({', '.join(_assignments(settings))})" if settings else _name(source)
    return Choice(str(label), source, settings), grid


def keywords_in(text: str) -> dict[str, Any]:
    """From text such as "learning_rate=0.5, exploration=UCB(2)"."""
    try:
        call = ast.parse(f"f({text})", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call) or call.args or not all(keyword.arg for keyword in call.keywords):
        raise ValueError(f"Settings in brackets are written KEY=VALUE, KEY=VALUE, not {text!r}.")
    return {str(keyword.arg): parse_value(ast.unparse(keyword.value)) for keyword in call.keywords}


def _name(source: Any) -> str:
    if isinstance(source, Solution):
        return "planned" if source.method == "auto" else source.method
    if isinstance(source, gym.Env):
        return source.spec.id if source.spec else type(source.unwrapped).__name__
    return shown(source) if isinstance(source, _ONE_THING) or callable(source) else type(source).__name__


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)


def _axes(grid: Any) -> dict[str, list[Any]]:
    axes = {}
    for key, values in _table("A grid", grid).items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f"The grid needs a list of values for {key}, not {values!r}.")
        if len(values) > MAX_CHOICES:
            raise ValueError(f"The grid has more than the limit of {MAX_CHOICES:,} values for {key}.")
        axes[key] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    return axes


def _table(what: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | None):
        raise ValueError(f"{what} must be a dict by setting name, not {given!r}.")
    return given or {}


def _assignments(settings: Mapping[str, Any]) -> list[str]:
    return [f"{key}={shown(value)}" for key, value in settings.items()]

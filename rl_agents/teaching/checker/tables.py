"""Reading a table of values out of a student's variables, whatever it is stored in."""

from __future__ import annotations

import ast
import inspect
import math
import re
import sysconfig
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from numbers import Real
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from rl_agents.teaching.checker.worlds import LIVE, N_FEATURES, N_STATES, GridLike, Values

_OUR_FOLDER = str(Path(__file__).parents[2])
_NOT_STUDENTS = (_OUR_FOLDER, "<frozen", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
_TABLE_NAME = re.compile(
    r"(?i:^_*(q|v|u|w|theta)(_|$|[a-z]*(tab|val|func))|value|table|weights|utilit|_[qv]$)|^Q"
)


def has_a_table_name(variable: str) -> bool:
    """Such as "q_table" or "train.agent.Q"."""
    return bool(_TABLE_NAME.search(variable.rpartition(".")[2]))


def as_table(value: Any, width: int, has_cells: bool = False) -> Values | None:
    """An array, list, data frame or dict by state or by (state, action), as a table with `width` columns.

    With `has_cells`, a state is (row, column).
    """
    try:
        if hasattr(type(value), "to_dict"):
            value = value.to_dict("index")
        if isinstance(value, Mapping):
            table = np.full((N_STATES, width), math.nan)
            for key, entry in value.items():
                key = ast.literal_eval(key) if isinstance(key, str) else key  # as in Q[str(state)]
                key = _numbered(key) if has_cells else key
                if (key[0] if isinstance(key, tuple) else key) >= N_STATES:
                    continue  # it has made room for a larger world
                table[key] = _row(entry, width) if width > 1 and not isinstance(key, tuple) else float(entry)
            if isinstance(value, defaultdict) and _is_zero(value.default_factory):
                table[np.isnan(table)] = 0
            return table
        if isinstance(value, list) or hasattr(type(value), "__array__"):
            shape: Any = getattr(value, "shape", ())
            if len(shape) == 2 and shape[0] == width and shape[1] >= N_STATES:
                value = value.T  # a row for each action
            is_larger_grid = has_cells and width > 1 and np.ndim(value) == 3
            table = np.array(value[:N_STATES], dtype=float)
            table = table[: GridLike.nrow, : GridLike.ncol] if is_larger_grid else table
            return table.reshape(N_STATES, width) if table.size == N_STATES * width else None
    except (TypeError, ValueError, LookupError, SyntaxError):
        pass
    return None


def _numbered(key: Any) -> int | tuple[int, int]:
    """A cell as a state's number, with the action if the key has one."""
    row, column, *action = (*key[0], *key[1:]) if isinstance(key[0], tuple) else key
    state = row * GridLike.ncol + column if column < GridLike.ncol else N_STATES
    return (state, action[0]) if action else state


def _row(entry: Any, width: int) -> Any:
    if isinstance(entry, Mapping):
        unseen = 0 if isinstance(entry, defaultdict) and _is_zero(entry.default_factory) else math.nan
        return [entry.get(action, unseen) for action in range(width)]
    return np.asarray(entry).reshape(width)


def _is_zero(make_default: Any) -> bool:
    default = make_default()
    if isinstance(default, defaultdict):
        return _is_zero(default.default_factory)
    return bool(np.all(np.asarray(default) == 0))


def parts_of(result: Any) -> list[Any]:
    """The things in a tuple or a dict of results, or else the one thing."""
    if isinstance(result, tuple | list) and len(result) < len(LIVE):
        return list(result)
    if isinstance(result, Mapping) and result and all(isinstance(key, str) for key in result):
        return list(result.values())
    return [] if result is None else [result]


def from_weights(value: Any, features: Values) -> Values | None:
    """The Q-values that a vector of weights stands for."""
    is_vector = isinstance(value, list | np.ndarray) and len(value) == N_FEATURES
    return features @ value if is_vector and all(isinstance(each, Real) for each in value) else None


def is_students(filename: str) -> bool:
    """Whether code from this file is neither the checker's nor a library's."""
    return not filename.startswith(_NOT_STUDENTS)


def variables_inside(caller: FrameType | None) -> Iterator[tuple[str, Any]]:
    """Those of the student's functions that `caller` is running, innermost first, and then their globals."""
    stack = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    frames = list(takewhile(lambda frame: frame is not caller, stack))
    frames = [each for each in frames if is_students(each.f_code.co_filename)]
    for frame in frames:
        yield from with_attributes(frame.f_locals.items(), frame.f_code.co_name)
    if frames:
        yield from with_attributes(frames[0].f_globals.items(), "")


def with_attributes(
    variables: Iterable[tuple[str, Any]], owner: str, depth: int = 2
) -> Iterator[tuple[str, Any]]:
    """Each variable as "owner.name", and then the attributes of those that are objects."""
    for name, value in list(variables):
        if name.startswith("__") or isinstance(value, ModuleType | type) or inspect.isroutine(value):
            continue
        yield f"{owner}.{name}", value
        if depth and hasattr(value, "__dict__") and not isinstance(value, GridLike):
            yield from with_attributes(vars(value).items(), f"{owner}.{name}", depth - 1)

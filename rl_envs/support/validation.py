"""Checks on the values that users set, whether they come from a file, a keyword or Python."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

from rl_envs.support.cells import read_number
from rl_envs.support.names import unknown_name

_HUGE = 2**62


class FieldError(ValueError):
    """A wrong value. `path` holds the keys and indices that lead to it, so that its line can be found."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


@contextmanager
def inside(*path: str | int, label: str = "") -> Iterator[None]:
    """Place any ValueError from the block under `path`."""
    try:
        yield
    except ValueError as error:
        raise FieldError(f"{label}{error}", *path, *getattr(error, "path", ())) from None


def typed_number(text: str) -> float:
    """The value of text such as "+1", "−0,5" or "1/3"."""
    try:
        return read_number(text, doubtful_marks=",")
    except ValueError as fault:
        raise ValueError(f"{text!r:.60} {fault}.") from None


def number(key: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Also takes text such as "1/3"."""
    found = value
    if isinstance(value, str):
        with inside(key, label=f"{key}: "):
            found = typed_number(value)
    if not _is_finite(found):
        raise FieldError(f"{key} must be a finite number{_limits(low, high)}, not {value!r:.60}.", key)
    if not low <= float(found) <= high:
        raise FieldError(f"{key} must be{_limits(low, high).removeprefix(' of')}, not {value!r}.", key)
    return float(found)


def whole_number(key: str, value: Any, low: float = 0, high: float = _HUGE) -> int:
    """Also takes 1e5, which is how people write a number of steps."""
    if not (_is_finite(value) and value == int(value) and low <= int(value) <= high):
        raise FieldError(f"{key} must be a whole number{_limits(low, high)}, not {value!r:.60}.", key)
    return int(value)


def _is_finite(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and value.bit_length() < 1024
    return isinstance(value, float | Real) and math.isfinite(value)


def _limits(low: float, high: float) -> str:
    if high < _HUGE:
        return f" from {low:,.10g} to {high:,.10g}"
    return f" of at least {low:,.10g}" if low > -math.inf else ""


def one_of(key: str, value: Any, choices: Collection[str]) -> str:
    """The choice that `value` names, in any letter case."""
    if not isinstance(value, str) or value.strip().casefold() not in choices:
        raise FieldError(unknown_name(f"{key} value", value, choices), key)
    return value.strip().casefold()


def of_type(key: str, value: Any, kind: Any, description: str) -> Any:
    """`value`, once it is clear that it is of this kind."""
    if not isinstance(value, kind):
        raise FieldError(f"{key} must be {description}, not {value!r:.80}.", key)
    return value


def known_keys(table: dict[Any, Any], known: Collection[str], kind: str = "key") -> dict[str, Any]:
    """`table` with its keys spelt as in `known`. Letter case, and a dash for an underscore, do not matter."""
    spelt: dict[str, Any] = {}
    for key, value in table.items():
        plain = key if key in known else re.sub(r"[-\s]", "_", str(key).strip().casefold())
        if plain not in known:
            raise FieldError(unknown_name(kind, key, known), str(key))
        if plain in spelt:
            raise FieldError(f"The {kind} {plain!r} is given twice.", str(key))
        spelt[plain] = value
    return spelt


def checked_time_limit(steps: Any) -> int | None:
    """As in `gym.make`, −1 stands for no limit."""
    if steps is None or (isinstance(steps, Integral) and steps == -1):
        return None
    return whole_number("max_episode_steps", steps, 1)

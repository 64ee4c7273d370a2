"""Declaring and checking the numbers that users set."""

import math
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a finite number{_limits(least, most)}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, least: float = 0, most: float = 2**62) -> int:
    """Also takes 1e5, which is how people write a number of steps."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not is_whole or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number{_limits(least, most)}, not {value!r}.")
    return int(value)


class Option(NamedTuple):
    """An option has the type of its default. None stands for a number, which a rule sees as NaN if unset."""

    default: bool | int | float | None
    least: float
    most: float

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(self.default, bool):
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
            return bool(value)
        if value is None and self.default is None:
            return math.nan
        return (whole_number if isinstance(self.default, int) else number)(name, value, self.least, self.most)


def option(default: bool | int | float | None, least: float = -math.inf, most: float = math.inf) -> Any:
    """Declare a field of a rule as a keyword of its agent."""
    return field(init=False, metadata={"option": Option(default, least, most)})


def options_of(rule: Any) -> dict[str, Option]:
    return {entry.name: entry.metadata["option"] for entry in fields(rule) if "option" in entry.metadata}


def _limits(least: float, most: float) -> str:
    if most < 2**62:
        return f" from {least:,.10g} to {most:,.10g}"
    return f" of at least {least:,.10g}" if least > -math.inf else ""

"""Declaring a rule's fields as keywords of its agent."""

import math
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rl_envs.support.validation import number, whole_number


class Option(NamedTuple):
    """An option has the type of its default. None stands for a number, which a rule sees as NaN if unset."""

    default: bool | int | float | None
    least: float
    most: float

    def checked(self, name: str, value: object) -> bool | int | float:
        """`value` as the rule will hold it. Raises ValueError if it has the wrong type or is out of range."""
        if isinstance(self.default, bool):
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
            return bool(value)
        if value is None and self.default is None:
            return math.nan
        return (whole_number if isinstance(self.default, int) else number)(name, value, self.least, self.most)


def option(default: bool | int | float | None, least: float = -math.inf, most: float = math.inf) -> Any:
    """Declare a field of a rule as a keyword of its agent.

    Args:
        default: Its value when the keyword is left out. This also gives its type.
        least: The smallest value allowed.
        most: The largest value allowed.
    """
    return field(init=False, metadata={"option": Option(default, least, most)})


@cache
def options_of(rule: Any) -> dict[str, Option]:
    """The options that a rule class declares, by name."""
    return {entry.name: entry.metadata["option"] for entry in fields(rule) if "option" in entry.metadata}

"""An agent's own options, as attributes of its Learner and as keywords in its signature."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from typing import Any

from rl_agents.options import Option


class RuleOption:
    """An attribute that reads and writes an option of the learner's rule, which alone holds the value."""

    def __init__(self, name: str, option: Option) -> None:
        self.name, self.option, self.default = name, option, option.default
        self.__doc__ = f"An option of the rule, {option.default} by default. It can be changed at any time."

    def __get__(self, learner: Any, owner: type | None = None) -> Any:
        if learner is None:
            return self
        value = getattr(learner.rule, self.name)
        return None if math.isnan(value) else value

    def __set__(self, learner: Any, value: object) -> None:
        setattr(learner.rule, self.name, self.option.checked(self.name, value))
        learner.refresh()


class FixedOption:
    """An attribute that can be set only until the learner knows its world."""

    def __init__(self, default: object) -> None:
        self.default = default
        self.__doc__ = f"An option, {default!r} by default. It is fixed when the agent is made."

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, learner: Any, owner: type | None = None) -> Any:
        return self if learner is None else vars(learner).get(self.name, self.default)

    def __set__(self, learner: Any, value: object) -> None:
        if learner.knows_its_world:
            raise ValueError(f"{self.name} is fixed when the agent is made. Make a new agent to change it.")
        vars(learner)[self.name] = value


def fixed_option(default: object) -> Any:
    """Declare, in an agent's class, a keyword that is not a number or a flag of its rule."""
    return FixedOption(default)


def declared_options(kind: type) -> dict[str, RuleOption | FixedOption]:
    """The options of an agent's class, inherited ones included."""
    attributes = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, RuleOption | FixedOption)}


def with_keywords(signature: inspect.Signature, defaults: Mapping[str, object]) -> inspect.Signature:
    """A constructor's signature, without `self`, and with these keywords in place of its `**options`."""
    named = [each for each in list(signature.parameters.values())[1:] if each.kind is not each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in signature.parameters
    ]
    return inspect.Signature([*named, *keywords])

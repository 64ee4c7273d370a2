"""An agent's settings and options, as attributes of its Learner and as keywords in its signature.

A change takes effect at once, and one that is refused leaves the old value.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from rl_agents.exploration import Exploration
from rl_agents.options import Option, options_of
from rl_agents.schedules import Constant, Schedule, as_schedule
from rl_agents.values.choice import TABLE
from rl_envs.mdp import checked_gamma

StepSize = float | Schedule | Callable[[float], float]
Value = TypeVar("Value")


class RuleSetting(Generic[Value]):
    """An attribute of a Learner that reads and writes a field of its rule, which alone holds the value."""

    name: str

    def checked(self, learner: Any, value: Any) -> object:
        """The value as the rule will hold it. Raises ValueError if it will not do."""
        raise NotImplementedError

    def as_given(self, held: Any) -> Any:
        return held

    def __get__(self, learner: Any, owner: type | None = None) -> Value:
        return self if learner is None else self.as_given(getattr(learner.rule, self.name))  # type: ignore[return-value]

    def __set__(self, learner: Any, value: Value | None) -> None:
        if value is None and not learner.knows_its_world and not isinstance(self, RuleOption):
            return  # the default depends on the world
        held = self.checked(learner, value)
        if getattr(held, "needs_counts", False) and learner.knows_its_world and learner.engine.lends_rows:
            raise ValueError(
                "Counting visits needs a finite observation space, "
                "and must be asked for when the agent is made."
            )
        setattr(learner.rule, self.name, held)
        learner.refresh()


class GammaSetting(RuleSetting[float]):
    """The discount γ."""

    name = "gamma"

    def checked(self, learner: Any, value: Any) -> float:
        return checked_gamma(value)


class StepSizeSetting(RuleSetting[Any]):
    """The step size α: a number, a schedule, or a function of the progress remaining."""

    name = "learning_rate"

    def checked(self, learner: Any, value: Any) -> Schedule:
        largest = learner.largest_table_step if learner.policy_name == TABLE else math.inf
        return as_schedule(self.name, value, 0, largest)

    def as_given(self, held: Schedule) -> StepSize:
        return held.value if type(held) is Constant else getattr(held, "function", held)


class ExplorationSetting(RuleSetting[Exploration]):
    """How the agent picks actions while it learns."""

    name = "exploration"

    def checked(self, learner: Any, value: Any) -> Exploration:
        if learner.has_own_policy:
            raise ValueError(
                f"{type(learner).__name__} follows its own policy, so it takes no exploration strategy."
            )
        if not isinstance(value, Exploration):
            raise ValueError(f"exploration must be a strategy such as EpsilonGreedy(0.1), not {value!r}.")
        return value


class RuleOption(RuleSetting[Any]):
    """A field that the rule declares with `option`."""

    def __init__(self, name: str, option: Option) -> None:
        self.name, self.option, self.default = name, option, option.default
        self.__doc__ = f"An option of the rule, {option.default} by default. It can be changed at any time."

    def checked(self, learner: Any, value: Any) -> object:
        return self.option.checked(self.name, value)

    def as_given(self, held: float) -> float | None:
        return None if math.isnan(held) else held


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


def add_options(kind: Any, taken: Callable[[str], bool]) -> dict[str, RuleOption | FixedOption]:
    """Give an agent's class an attribute for each option of its rule. Returns those and its fixed options."""
    of_the_rule = options_of(kind.rule_class)
    for name, option in of_the_rule.items():
        if taken(name):
            raise ValueError(f"Every agent has {name!r} already, so give the option another name.")
        setattr(kind, name, RuleOption(name, option))
    attributes = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in attributes.items()
        if name in of_the_rule or isinstance(value, FixedOption)
    }


def with_keywords(signature: inspect.Signature, defaults: Mapping[str, object]) -> inspect.Signature:
    """A constructor's signature, without `self`, and with these keywords in place of its `**options`."""
    named = [each for each in list(signature.parameters.values())[1:] if each.kind is not each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in signature.parameters
    ]
    return inspect.Signature([*named, *keywords])

"""The global variables and class attributes that an env's code names, where it could keep state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import are_same
from rl_envs.building.branching.unknown import Uses
from rl_envs.building.wrappers import layers

_DATA = (int, float, str, tuple, list, dict, set, np.ndarray, np.generic, type(None))


class Variable(NamedTuple):
    """A name in a module's globals, or in a class."""

    holder: dict[str, Any] | type
    name: str

    def get(self) -> Any:
        """Its value."""
        return (self.holder if isinstance(self.holder, dict) else vars(self.holder)).get(self.name)

    def set(self, value: Any) -> None:
        """Give it another value."""
        if isinstance(self.holder, dict):
            self.holder[self.name] = value
        else:
            setattr(self.holder, self.name, value)


@contextmanager
def noting_changes(env: gym.Env) -> Iterator[list[Variable]]:
    """Gives a list, which afterwards holds the variables whose values the block has changed."""
    changed: list[Variable] = []
    snapshots = Snapshots(Uses(Paths()))
    before = [(variable, snapshots.freeze(variable.get())) for variable in _variables(env)]
    yield changed
    changed += [each for each, tree in before if not are_same(tree, snapshots.freeze(each.get()))]


@contextmanager
def kept(variables: list[Variable]) -> Iterator[None]:
    """Afterwards, the variables have their present values again."""
    values = [variable.get() for variable in variables]
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.set(value)


def _variables(env: gym.Env) -> list[Variable]:
    objects = [*layers(env), env.unwrapped]
    classes = [kind for each in objects for kind in type(each).__mro__[:-1]]
    classes = [kind for kind in classes if kind.__module__.partition(".")[0] not in ("gymnasium", "typing")]
    found = {}
    members = [value for each in (*objects, *classes) for value in vars(each).values()]
    functions = [value for value in members if isinstance(value, FunctionType)]
    for function in functions:  # which grows by the helpers that they call in their own module
        for name in function.__code__.co_names:
            helper = function.__globals__.get(name)
            is_helper = isinstance(helper, FunctionType) and helper.__globals__ is function.__globals__
            if is_helper and helper not in functions:
                functions.append(cast(FunctionType, helper))
            holders: list[dict[str, Any] | type] = [function.__globals__, *classes]
            for holder in holders:
                own = holder if isinstance(holder, dict) else vars(holder)
                if name in own and isinstance(own[name], _DATA):
                    found[id(holder), name] = Variable(holder, name)
    return list(found.values())

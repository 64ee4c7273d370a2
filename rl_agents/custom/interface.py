"""The interface of a plain-Python agent, for plugin authors and students. It needs no Numba and no SB3.

    class MyAgent:
        def __init__(self, n_states, n_actions, gamma, rng, learning_rate=0.1): ...
        def act(self, state, actions): ...     # return one of the legal `actions`
        def update(self, step): ...            # learn from a `Transition`
        def q_value(self, state, action): ...  # optional
        def value(self, state): ...            # optional
        def end_episode(self, env_index): ...  # optional: also called for an episode that is abandoned

The constructor names whichever of `SUPPLIED` it wants. Its other parameters are the agent's options.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

SUPPLIED = ("n_states", "n_actions", "gamma", "rng", "observation_space", "action_space")


@dataclass
class Transition:
    """One step. States are indices where they can be listed, and actions count from 0.

    Attributes:
        state: Where the step began.
        action: The action taken.
        reward: What it paid.
        next_state: Where it led.
        terminated: The episode reached its end, so there is no future.
        truncated: A time limit stopped it, and the future still counts.
        next_actions: The actions that are legal in `next_state`.
        choose_next: Chooses a′. Read `next_action`, which calls it just once.
        env_index: Which env of a VecEnv, for agents that remember their episodes.
    """

    state: Any
    action: int
    reward: float
    next_state: Any
    terminated: bool
    truncated: bool
    next_actions: list[int]
    choose_next: Callable[[], int] = field(repr=False)
    env_index: int = 0

    @cached_property
    def next_action(self) -> int:
        """a′, chosen by `act` when it is first read. It is the action that is then taken."""
        return self.choose_next()


def check_interface(plain_class: Any) -> None:
    for method, form in (("act", "act(self, state, actions)"), ("update", "update(self, step)")):
        if not callable(getattr(plain_class, method, None)):
            raise ValueError(
                f"{getattr(plain_class, '__name__', plain_class)} is not an agent: it has no method {form}."
            )


def construct(plain_class: type, supplied: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
    """An instance, given its options and as much of `supplied` as its constructor names."""
    parameters = inspect.signature(plain_class).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {name: value for name, value in supplied.items() if takes_all or name in parameters} | dict(
        options
    )
    for name, parameter in parameters.items():
        if (
            name not in arguments
            and parameter.default is parameter.empty
            and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        ):
            raise ValueError(
                f"{plain_class.__name__} needs {name!r}. Give it a default, or pass it as an option."
            )
    return plain_class(**arguments)

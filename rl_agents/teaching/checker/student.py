"""A student's learner in a tiny scripted world, called in just the order that training calls it."""

from __future__ import annotations

import copy
import inspect
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_agents.custom.interface import Transition, construct
from rl_agents.teaching.checker.verdicts import Untestable

A, B, SPARE, END = range(4)
NAMES = ("A", "B", "C", "D")
N_ACTIONS = 2
ALPHA, GAMMA, EPSILON = 0.25, 0.8, 0.5
HUGE = 32_768.0
Table = dict[tuple[int, int], float]
_SPELLINGS = {
    "alpha": (r"alpha|α|lr|learning_?rate|step_?size", ALPHA),
    "gamma": (r"gamma|γ|discount(_?factor|_rate)?", GAMMA),
    "epsilon": (r"epsilon|ε|eps|exploration_rate", EPSILON),
}


def build(kind: type, options: Mapping[str, Any], n_states: int) -> tuple[Any, dict[str, float]]:
    """An instance, and which of alpha, gamma and epsilon its constructor took under a usual name."""
    parameters, options, known = inspect.signature(kind).parameters, dict(options), {}
    for role, (spelling, value) in _SPELLINGS.items():
        for name, parameter in parameters.items():
            default = parameter.default
            takes_a_number = default is parameter.empty or isinstance(default, Real | None)
            if re.fullmatch(spelling, name.lower()) and takes_a_number:
                known[role] = options.setdefault(name, value)
    supplied = {"n_states": n_states, "n_actions": N_ACTIONS, "gamma": GAMMA, "rng": np.random.default_rng(0)}
    supplied |= {"observation_space": spaces.Discrete(n_states), "action_space": spaces.Discrete(N_ACTIONS)}
    for name in options.keys() - parameters.keys():
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            raise Untestable(f"{kind.__name__} has no option {name!r}.")
    for name, parameter in parameters.items():
        is_needed = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if is_needed and name not in supplied | options:
            raise Untestable(f"{kind.__name__} needs {name!r}. Give it a default, or pass it as an option.")
    return construct(kind, supplied, options), known


def without_exploring(kind: type) -> dict[str, float]:
    """The options that set ε to 0, if the constructor has one by a usual name."""
    spelling = _SPELLINGS["epsilon"][0]
    return {name: 0.0 for name in inspect.signature(kind).parameters if re.fullmatch(spelling, name.lower())}


class Student:
    """The learner picks the actions that it is judged on, so it may remember them as it likes."""

    def __init__(
        self, kind: type, options: Mapping[str, Any], by_state: bool, in_a: Iterable[int], in_b: Iterable[int]
    ) -> None:
        self.agent, self.known = build(kind, options, len(NAMES))
        self.alpha = alpha if isinstance(alpha := self.known.get("alpha"), float | int) else None
        self.by_state, self.legal = by_state, {A: list(in_a), B: list(in_b), SPARE: [0], END: [0]}
        if not callable(getattr(self.agent, "value" if by_state else "q_value", None)):
            form = "value(self, state)" if by_state else "q_value(self, state, action)"
            raise Untestable(f"{kind.__name__} has no method {form}, so what it learns cannot be read.")
        self.table()  # values that are made on demand now exist

    def twin(self) -> Student:
        try:
            return copy.deepcopy(self)
        except TypeError as error:
            raise Untestable(f"It holds something that cannot be copied: {error}.") from None

    def read(self, state: int, action: int = 0) -> float:
        value = self.agent.value(state) if self.by_state else self.agent.q_value(state, action)
        if value is None or np.size(value) != 1:
            raise TypeError(f"{'value' if self.by_state else 'q_value'} must return a number, not {value!r}.")
        return float(np.ravel(value)[0])

    def table(self) -> Table:
        return {
            (state, action): self.read(state, action) for state in self.legal for action in self.legal[state]
        }

    def illegal_entries(self) -> Table:
        """What a lookup by mistake would find. A learner need not have them."""
        entries = {(s, a): math.nan for s in self.legal for a in range(N_ACTIONS) if a not in self.legal[s]}
        for entry in entries:
            with suppress(Exception):
                entries[entry] = self.read(*entry)
        return entries

    def name(self, state: int, action: int = 0) -> str:
        return f"V({NAMES[state]})" if self.by_state else f"Q({NAMES[state]}, {action})"

    def act(self, state: int) -> int:
        """As in a real world, an illegal action acts as the first legal one."""
        legal = self.legal[state]
        action = self.agent.act(state, list(legal)) if hasattr(self.agent, "act") else legal[0]
        return int(action) if action in legal else legal[0]

    def visit(self, state: int, surprise: float = 0.0) -> None:
        """An episode of one step, which pays `surprise` more than the learner expects."""
        self.finish(state, self.act(state), surprise)

    def finish(self, state: int, action: int, surprise: float = 0.0) -> None:
        self._step(state, action, self.read(state, action) + surprise, END, terminated=True)
        self._flush()

    def teach(self, state: int, action: int, value: float) -> None:
        """An episode of one step, with the reward that should take the entry to `value`."""
        self.act(state)
        low, high = self.twin(), self.twin()
        low.finish(state, action)
        high.finish(state, action, HUGE)
        reached = low.read(state, action)
        slope = (high.read(state, action) - reached) / HUGE
        self.finish(state, action, (value - reached) / slope if abs(slope) > 1e-6 else 0)

    def go(
        self, action: int, reward: float, there: int, terminated: bool, truncated: bool, forced: int | None
    ) -> int | None:
        """An episode whose first step is from A. Returns the action that followed it, if one did."""
        step = self._step(A, action, reward, there, terminated, truncated, forced)
        following = None
        if not (terminated or truncated):
            following = step.next_action
            self._step(there, following, self.read(there, following), END, terminated=True)
        self._flush()
        return following

    def _step(
        self,
        state: int,
        action: int,
        reward: float,
        there: int,
        terminated: bool,
        truncated: bool = False,
        forced: int | None = None,
    ) -> Transition:
        def choose_next() -> int:
            return self.act(there) if forced is None else forced

        step = Transition(
            state, action, float(reward), there, terminated, truncated, list(self.legal[there]), choose_next
        )
        self.agent.update(step)
        forced = None  # a learner that did not ask may have chosen for itself
        return step

    def _flush(self) -> None:
        """An episode elsewhere, for a learner that makes each update a step late."""
        self._step(SPARE, self.act(SPARE), self.read(SPARE), END, terminated=True)

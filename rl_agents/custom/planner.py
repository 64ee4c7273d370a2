"""The interface of a plain-Python planner, and the agent that plans with it on a model that it learns.

class MyValueIteration:
    def sweep(self, mdp, values): ...  # return the list of values after one sweep over a `PlainMDP`
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from rl_agents.custom.interface import Transition, construct
from rl_envs.support.validation import number

Outcome = tuple[float, int, float, bool]
_LEAST_STEPS_PER_SWEEP = 10


class PlainMDP:
    """States and actions count from 0. Every state has at least one legal action."""

    def __init__(
        self, table: Sequence[Mapping[int, Sequence[Outcome]]], n_actions: int, gamma: float
    ) -> None:
        self._table, self.n_actions, self.gamma = table, n_actions, gamma
        self.n_states, self.states = len(table), range(len(table))

    def actions(self, state: int) -> list[int]:
        """Those that are legal."""
        return sorted(self._table[state])

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        """(probability, next_state, reward, terminated) for each. An illegal action has none."""
        return list(self._table[state].get(action, ()))


def is_planner(source: Any) -> bool:
    return inspect.isclass(source) and hasattr(source, "sweep") and not hasattr(source, "act")


def swept(planner: Any, mdp: PlainMDP, values: list[float]) -> list[float]:
    """The list, dict or array that `sweep` returns, or else what it leaves in the list it was given."""
    result = planner.sweep(mdp, given := list(values))
    try:
        return [float((given if result is None else result)[state]) for state in mdp.states]
    except (TypeError, ValueError, LookupError):
        raise ValueError(
            f"sweep must return a number for each of the {mdp.n_states} states, not {result!r}."
        ) from None


@cache
def as_plain_agent(planner_class: type) -> type:
    return type(
        planner_class.__name__,
        (_Planning,),
        {"planner_class": planner_class, "__doc__": planner_class.__doc__},
    )


class _Planning:
    """Counts what actions do, and sweeps over that estimate. It is ε-greedy, with untried actions first."""

    planner_class: type

    def __init__(
        self, n_states: int | None, n_actions: int, gamma: float, rng: Any, epsilon: float = 0.1
    ) -> None:
        if n_states is None:
            raise ValueError("A planner needs a world whose states can be listed.")
        supplied = {"n_states": n_states, "n_actions": n_actions, "gamma": gamma, "rng": rng}
        self.planner = construct(self.planner_class, supplied, {})
        self.n_actions, self.gamma, self.rng = n_actions, gamma, rng
        self.epsilon, self.values, self.steps = number("epsilon", epsilon, 0, 1), [0.0] * n_states, 0
        self.seen: dict[int, dict[int, dict[tuple[int, bool], tuple[int, float]]]] = {}  # count, total reward

    def act(self, state: int, actions: list[int]) -> int:
        options = [action for action in actions if action not in self.seen.get(state, ())] or actions
        if self.rng.random() >= self.epsilon:
            worth = [self.q_value(state, action) for action in options]
            options = [action for action, q in zip(options, worth, strict=True) if not q < max(worth)]
        return options[int(self.rng.random() * len(options))]

    def update(self, step: Transition) -> None:
        seen = self.seen.setdefault(step.state, {}).setdefault(step.action, {})
        count, total = seen.get((step.next_state, step.terminated), (0, 0.0))
        seen[step.next_state, step.terminated] = count + 1, total + step.reward
        self.steps += 1
        if self.steps % max(_LEAST_STEPS_PER_SWEEP, len(self.values)) == 0:
            table = [
                {action: self._outcomes(state, action) for action in self.seen.get(state, [0])}
                for state in range(len(self.values))
            ]
            self.values = swept(self.planner, PlainMDP(table, self.n_actions, self.gamma), self.values)

    def q_value(self, state: int, action: int) -> float:
        if action not in self.seen.get(state, [action]):
            return -float("inf")
        outcomes = self._outcomes(state, action)
        return sum(
            p * (r + (0 if ends else self.gamma * self.values[there])) for p, there, r, ends in outcomes
        )

    def value(self, state: int) -> float:
        return self.values[state]

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        """A state where nothing has been tried is worth nothing."""
        seen = self.seen.get(state, {}).get(action, {(state, True): (1, 0.0)})
        tries = sum(count for count, _ in seen.values())
        return [(count / tries, there, total / count, ends) for (there, ends), (count, total) in seen.items()]

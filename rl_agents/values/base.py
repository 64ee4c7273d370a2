"""What a rule may ask of a value function."""

from __future__ import annotations

from rl_agents.component import Array, Component

_LARGEST_ERROR = 1e30


class DivergenceError(ArithmeticError, ValueError):
    """The values are growing without bound."""


class ValueFunction(Component):
    """A number for each state and action. A function of the state alone has the one action 0."""

    weights: Array

    def get(self, state: int, action: int) -> float:
        """Q(s, a)"""
        raise NotImplementedError

    def update(self, state: int, action: int, step_size: float, error: float) -> None:
        """w ← w + α · error · ∇Q(s, a)"""
        raise NotImplementedError

    def of_rows(self, rows: Array) -> Array:
        """[row, action], for many states at once."""
        raise NotImplementedError

    def twin(self) -> ValueFunction:
        """Another function of the same form, with weights of its own."""
        raise NotImplementedError

    def of_states(self) -> ValueFunction:
        """A function of the same form that ignores the action."""
        raise NotImplementedError


def refuse_divergence(error: float) -> None:
    """Raise `DivergenceError` at a huge error, while the weights are still finite."""
    if not abs(error) < _LARGEST_ERROR:
        raise DivergenceError(
            "The values are diverging. Lower learning_rate (or trace_decay), scale the features to about "
            "[-1, 1], or use an on-policy method such as SARSA."
        )

"""Synchronous backups, V ← max_a Q, taken many at a time in arrays that are kept."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.planning.kernels import How, should_stop, sweep
from rl_agents.planning.threads import in_parts, threads_for
from rl_envs.support.jit import is_compiled

if TYPE_CHECKING:
    from rl_agents.planning.model import Floats, Model

# Between calls, Ctrl-C is seen and NumPy can hand over to compiled code.
_MOST_SWEEPS_PER_CALL, _MOST_OUTCOMES_PER_CALL = 1000, 10_000_000


class Sweeper:
    """On the chain of a policy, which has one action in each state, this evaluates the policy."""

    def __init__(self, model: Model, gamma: float, values: Floats | float = 0.0) -> None:
        self.model, self.gamma, self.count = model, float(gamma), 0
        self._turns = np.empty((2, model.n_states))
        self._turns[0] = values
        self.q = np.empty(model.reward.shape)
        self.policy = np.zeros(model.n_states, np.int64)  # greedy, as of the last sweep that chose
        self.low = self.high = 0.0  # the least and the greatest change in the last sweep
        self.largest = 0.0  # the largest value in size, over the last `run`
        self.switched = 0  # how many actions the last sweep changed
        self._threads = threads_for(model.weight.size)
        self._call = self._bind()

    @property
    def values(self) -> Floats:
        """A view, which the sweep after next writes over."""
        return self._turns[self.count & 1]

    @property
    def earlier(self) -> Floats:
        """The values that the last sweep backed up."""
        return self._turns[~self.count & 1]

    @property
    def change(self) -> float:
        return max(self.high, -self.low)

    def run(self, most: int = 1, **how: Any) -> bool:
        """Sweep `most` times, or return True as soon as `How` says to stop."""
        way, end, self.largest = How(how.pop("gamma", self.gamma), **how), self.count + most, 0.0
        at_once = min(_MOST_SWEEPS_PER_CALL, 1 + _MOST_OUTCOMES_PER_CALL // self.model.weight.size)
        while True:
            done, largest, self.low, self.high, size, self.switched = self._sweep(
                way, min(at_once, end - self.count)
            )
            self.count, self.largest = self.count + done, max(self.largest, largest)
            stops = should_stop(way, self.low, self.high, self.model.relative_rounding * size, self.switched)
            if stops or self.count >= end:
                return stops
            if not is_compiled(self._call):
                self._call = self._bind()

    def settle(self, most: int, allowed: float, **how: Any) -> bool:
        """Sweep until a backup of `estimate` would change no value by more than `allowed`."""
        return self.run(most, allowed=float(allowed), centred=self._shares_error, **how)

    def estimate(self) -> Floats:
        """`values`, plus what the last changes show that every state has still to gain (MacQueen, 1966)."""
        shared = (self.low + self.high) / 2 * self.gamma / (1 - self.gamma) if self._shares_error else 0.0
        return self.values + shared

    def improve(self, values: Floats, **how: Any) -> bool:
        """One sweep from `values`, which also makes the policy greedy."""
        self.values[:] = values
        return self.run(1, chooses=True, **how)

    @property
    def _shares_error(self) -> bool:
        """Where no episode ends, an error that all states share shrinks by just γ at each sweep."""
        return self.gamma < 1 and not self.model.can_end

    def _sweep(self, how: How, most: int) -> tuple[Any, ...]:
        if self._threads == 1:
            return self._call(how, self.count, most, 0, len(self.q))
        parts = in_parts(partial(self._call, how, self.count, 1), len(self.q), self._threads)
        _, _, lows, highs, sizes, switches = zip(*parts, strict=True)
        return 1, max(sizes), min(lows), max(highs), max(sizes), sum(switches)

    def _bind(self) -> Any:
        arguments = self.model.problem, self._turns, self.q.reshape(-1), self.policy
        return self.model.bind(sweep, *arguments, then=(How(0.0), 0, 0, 0, 0))

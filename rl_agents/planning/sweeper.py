"""Sweeps of value iteration for the fast routes: many at a time, skipping the actions that cannot be best."""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.history import Recorder
from rl_agents.planning.model import Model

# Between calls, Ctrl-C is seen and NumPy can hand over to compiled code.
_MOST_SWEEPS_PER_CALL, _MOST_OUTCOMES_PER_CALL = 1000, 10_000_000

Stages = list[tuple[int, NDArray]]  # (a sweep's number, the policy from that sweep on), at each change


class Sweeper:
    """Starts from values of zero. `values` and `policy` may be changed between runs."""

    def __init__(self, model: Model, gamma: float, policy: Indices, recorder: Recorder) -> None:
        self.model, self.gamma, self.policy, self.recorder = model, gamma, policy, recorder
        self._turns, self._turn = np.zeros((2, model.n_states)), 0
        self.low = self.high = 0.0  # the least and the greatest change in the last sweep
        self.size = 0.0  # the largest value in size, over the last run
        self.switched = 0  # how many actions the last sweep changed
        self._ceilings, self._drift = model.reward.flatten(), 0.0  # see `kernels.improve`

    @property
    def values(self) -> Floats:
        """A view, which the sweep after next writes over."""
        return self._turns[self._turn]

    @property
    def earlier(self) -> Floats:
        """The values that the last sweep backed up."""
        return self._turns[1 - self._turn]

    @property
    def change(self) -> float:
        return max(self.high, -self.low)

    def run(self, most: int = 1, enough: float = 0.0, stages: Stages | None = None) -> None:
        """Sweep `most` times, or until no value moves more than `enough`. New policies go to `stages`."""
        at_once = min(_MOST_SWEEPS_PER_CALL, 1 + _MOST_OUTCOMES_PER_CALL // self.model.weight.size)
        at_once, self.size = 1 if self.model.afterstates else at_once, 0.0
        while most > 0:
            most -= self._run_once(min(most, at_once), enough, stages)
            if self.change <= enough:
                return

    def _run_once(self, most: int, enough: float, stages: Stages | None) -> int:
        model = self.model
        runner = model.runner(kernels.improve_repeatedly, model.weight.size * (16 if model.is_small else 1))
        low, high, size, _ = model.compare(self.earlier, self.values)
        drift = kernels.drifted(runner.problem, self.gamma, self._drift, high, size + max(high, -low))
        # Threads wait for each other after every sweep, and each keeps a log of its own rows.
        logs = np.empty((runner.threads, most if runner.threads == 1 else 1, 5))
        policies = np.empty((0 if stages is None else len(logs[0]), model.n_states), np.int32)
        shared = self.gamma, self._turns, model.ahead(self.values), self.policy, self._ceilings
        arguments = [
            (*shared, np.empty(model.n_actions, np.uint64), log, policies, self._turn, drift, enough)
            for log in logs
        ]
        count = runner.in_parts(model.n_states, arguments)[0]
        if len(logs) > 1:
            logs[0, 0, :4] = logs[:, 0, 0].min(), *logs[:, 0, 1:3].max(axis=0), logs[:, 0, 3].sum()
        lows, highs, sizes, switches, _ = logs[0, :count].T
        self._turn = (self._turn + count) & 1
        self.low, self.high, _, switched, self._drift = logs[0, count - 1].tolist()
        self.size, self.switched = max(self.size, sizes.item(sizes.argmax())), int(switched)
        if stages is not None:
            compact = np.min_scalar_type(model.n_actions)
            new = np.flatnonzero(np.append(switches[0] or not stages, switches[1:]))
            stages += zip((new + len(self.recorder) + 1).tolist(), policies[new].astype(compact), strict=True)
        self.recorder.add_several(np.maximum(abs(lows), highs), switches)
        return count


def still_to_gain(model: Model, gamma: float, low: float, high: float) -> float:
    """What all values have still to gain, after a sweep that changed them by `low` to `high`.

    Where no episode ends, a change that all states share comes again at each sweep, times γ (MacQueen, 1966).
    """
    return (low + high) / 2 * gamma / (1 - gamma) if gamma < 1 and not model.can_end else 0.0


def change_to_come(model: Model, gamma: float, low: float, high: float) -> float:
    """The most that the next sweep can change a value, once `still_to_gain` has been added."""
    return (high - low) / 2 if gamma < 1 and not model.can_end else max(high, -low)


def settled_change(allowed: float, rounding: float) -> float:
    """A change that is surely within `allowed`, or else is down to rounding error."""
    return max(allowed - 3 * rounding, rounding)

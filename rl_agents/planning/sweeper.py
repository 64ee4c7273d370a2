"""Sweeps of value iteration for the fast routes: many at a time, skipping the actions that cannot be best."""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Floats, Indices
from rl_agents.planning.history import Recorder
from rl_agents.planning.model import Model
from rl_agents.planning.running import Runner

# Between calls, Ctrl-C is seen and NumPy can hand over to compiled code.
_MOST_SWEEPS_PER_CALL, _MOST_OUTCOMES_PER_CALL = 1000, 10_000_000
_WORK_OF_A_SOLVE = 1_000_000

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
        model, self.size = self.model, 0.0
        runner = model.runner(kernels.improve_repeatedly, model.work * (16 if model.is_small else 1))
        at_once = min(_MOST_SWEEPS_PER_CALL, 1 + _MOST_OUTCOMES_PER_CALL // model.work)
        if runner.threads > 1 or len(runner.problem.afterstate):  # Python has work to do after every sweep
            at_once = 1
        while most > 0:
            most -= self._run_once(runner, min(most, at_once), enough, stages)
            if self.change <= enough:
                return

    def solve_in_one_call(self, allowed: float) -> None:
        """In place of a first run: see `kernels.solve_in_one_call`."""
        n, n_actions = self.model.reward.shape
        log = np.empty((_MOST_SWEEPS_PER_CALL, 5))
        space = np.empty(n_actions, np.uint64), np.empty((n, n + 1)), np.empty((4, n), np.int64)
        work = self.model.work + n * n_actions
        solve = self.model.runner(kernels.solve_in_one_call, _WORK_OF_A_SOLVE).call
        count = solve(self.gamma, allowed, work, self._turns, self.policy, self._ceilings, *space, log)
        self._note(log[:count].copy())

    def _run_once(self, runner: Runner, most: int, enough: float, stages: Stages | None) -> int:
        model, values = self.model, self.values
        low, high, size, _ = model.compare(self.earlier, values)
        drift = kernels.drifted(runner.problem, self.gamma, self._drift, high, size + max(high, -low))
        ahead = model.ahead(values) if len(runner.problem.afterstate) else values
        logs = np.empty((runner.threads, most, 5))  # each thread keeps a log of its own rows
        policies = np.empty((0 if stages is None or most == 1 else most, model.n_states), np.int32)
        shared = self.gamma, self._turns, ahead, self.policy, self._ceilings
        arguments = [
            (*shared, np.empty(model.n_actions, np.uint64), log, policies, self._turn, drift, enough)
            for log in logs
        ]
        log = logs[0, : runner.in_parts(model.n_states, arguments)[0]]
        if len(logs) > 1:
            lows, highs, sizes, switches, _ = logs[:, 0].T.tolist()
            log[0, :4] = min(lows), max(highs), max(sizes), sum(switches)
        if stages is not None:
            new = np.flatnonzero(np.append(log[0, 3] or not stages, log[1:, 3]))
            kept = (self.policy[None] if most == 1 else policies)[new]
            numbers = (new + self.recorder.sweeps + 1).tolist()
            stages += zip(numbers, kept.astype(np.min_scalar_type(model.n_actions)), strict=True)
        size = max(self.size, *log[:, 2].tolist())
        self._note(log)
        self.size = size
        return len(log)

    def _note(self, log: Floats) -> None:
        self.low, self.high, self.size, switched, self._drift = log[-1].tolist()
        self.switched, self._turn = int(switched), (self._turn + len(log)) & 1
        self.recorder.add_log(log)

"""How a method converged, sweep by sweep."""

from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from rl_agents.planning.arrays import Floats, Indices


class History(NamedTuple):
    """An entry for each sweep. `pandas.DataFrame(history._asdict())` makes a table of it.

    Attributes:
        change: The largest change of any state's value. For policy iteration, it is the most that one greedy
            step adds to the policy's value, which is 0 once the policy is optimal.
        seconds: The time from the start to the sweep's end.
        switched: How many states changed their action.
    """

    change: Floats
    seconds: Floats
    switched: Indices


class Recorder:
    """Collects a `History`, doing as little as it can until that is asked for."""

    def __init__(self) -> None:
        self.sweeps = 0
        self._entries: list[tuple[Any, Any, float]] = []
        self._began = perf_counter()

    def add(self, change: float, switched: int) -> None:
        """A sweep that has just ended."""
        self.sweeps += 1
        self._entries.append((change, switched, perf_counter()))

    def add_log(self, log: Floats) -> None:
        """The sweeps of one call of `kernels.improve_repeatedly`, which share its time equally."""
        self.sweeps += len(log)
        self._entries.append((log, None, perf_counter()))

    def history(self) -> History:
        rows, before = [], 0.0
        for change, switched, time in self._entries:
            now = time - self._began
            if switched is None:
                low, high, _, switches, _ = change.T
                times = np.linspace(before, now, len(low) + 1)[1:]
                rows += np.column_stack([np.maximum(abs(low), high), times, switches]).tolist()
            else:
                rows.append([change, now, switched])
            before = now
        changes, seconds, switches = np.array(rows, float).T.copy()
        return History(changes, seconds, switches.astype(np.int64))

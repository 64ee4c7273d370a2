"""How a method converged, sweep by sweep."""

from time import perf_counter
from typing import NamedTuple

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
    """Collects a `History`."""

    def __init__(self) -> None:
        self.change: list[float] = []
        self._switched: list[float] = []
        self._times: list[float] = []
        self._began = perf_counter()

    def __len__(self) -> int:
        return len(self.change)

    def add(self, change: float, switched: int) -> None:
        """A sweep that has just ended."""
        self.change.append(change)
        self._switched.append(switched)
        self._times.append(perf_counter())

    def add_several(self, changes: Floats, switches: Floats) -> None:
        """The sweeps of one compiled call, which share its time equally."""
        last = self._times[-1] if self._times else self._began
        each = (perf_counter() - last) / len(changes)
        self.change += changes.tolist()
        self._switched += switches.tolist()
        self._times += (last + each * np.arange(1, len(changes) + 1)).tolist()

    def history(self) -> History:
        seconds = np.array(self._times) - self._began
        return History(np.array(self.change), seconds, np.array(self._switched, np.int64))

"""How a method converged, sweep by sweep."""

from collections.abc import Sequence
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
        self._began = perf_counter()
        self._counts, self._times = [0], [0.0]

    def __len__(self) -> int:
        return len(self.change)

    def add(self, changes: Sequence[float], switches: Sequence[float]) -> None:
        """Sweeps that have just ended. Those of one compiled call share its time equally."""
        self.change += changes
        self._switched += switches
        self._counts.append(len(self.change))
        self._times.append(perf_counter() - self._began)

    def history(self) -> History:
        seconds = np.interp(np.arange(1, len(self) + 1), self._counts, self._times)
        return History(np.array(self.change), seconds, np.array(self._switched, np.int64))

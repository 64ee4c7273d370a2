"""The time, the memory and the number of states that the reading of an env may take."""

from __future__ import annotations

import sys
import time

from rl_envs.building.errors import NoModelError, UnreadableError

DEFAULT_SECONDS = 120.0
SECONDS_TO_JUDGE = 3.0  # before a search's pace is trusted, since one pause can spoil a shorter timing
MAX_GIGABYTES = 3
MAX_STATES = 100_000


class Limits:
    """The clock starts when the limits are made."""

    def __init__(self, seconds: float | None = None, max_states: int = MAX_STATES) -> None:
        self.seconds = DEFAULT_SECONDS if seconds is None else seconds
        self.max_states, self._began = max_states, (time.thread_time(), time.monotonic())
        self._memory, self._next_look = _peak_memory(), 0.0
        self._setting_up = 0.0  # the seconds that say nothing of a search's pace

    @property
    def _spent(self) -> float:
        """Of the processor's time, so that a busy machine gives the same result. Waiting counts a third."""
        return max(time.thread_time() - self._began[0], (time.monotonic() - self._began[1]) / 3)

    @property
    def seconds_left(self) -> float:
        return self.seconds - self._spent

    def begin_search(self) -> None:
        """The pace is measured from now on."""
        self._setting_up = self._spent

    def first_part(self) -> Limits:
        """Limits for a first attempt, which leave time for a second way."""
        return Limits(min(0.7 * self.seconds_left, 20), self.max_states)

    def check(self, found: int, share_done: float = 1.0) -> None:
        """Stop a search that is past a limit, or so far from done that it is bound to be."""
        if found > self.max_states:
            raise UnreadableError(
                f"it has more than {self.max_states:,} states (max_states= sets that limit)"
            )
        if time.monotonic() < self._next_look:
            return  # asking the system takes longer than many a step
        self._next_look = time.monotonic() + 0.02
        if _peak_memory() - self._memory > MAX_GIGABYTES * 2**30:
            cause = (
                "its observations, or the attributes that it changes, are too large to keep for each state"
            )
            raise UnreadableError(f"{cause} (past {MAX_GIGABYTES} GB, with {found:,} states found so far)")
        searched = self._spent - self._setting_up
        is_hopeless = searched > max(min(self.seconds / 2, SECONDS_TO_JUDGE), 3 * self.seconds * share_done)
        if searched + self._setting_up > self.seconds or is_hopeless:
            raise NoModelError(
                f"reading it would take over {self.seconds:.3g} seconds, with {found:,} states found so far "
                "(seconds= sets that limit)"
            )


def _peak_memory() -> int:
    """The most bytes that this process has held, where the system says."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

"""A progress bar for long jobs, which commands turn on and library calls leave off."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SHOWN = ContextVar("progress is shown", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Within the block, a search for states that takes over a second draws a bar on the terminal."""
    token = _SHOWN.set(True)
    try:
        yield
    finally:
        _SHOWN.reset(token)


@contextmanager
def search_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the number of states done and the number found so far."""
    due, bar = time.monotonic() + 1 if _SHOWN.get() else math.inf, None

    def report(done: int, found: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() > due:
            from tqdm import tqdm  # which a short search need not wait for

            bar = tqdm(desc=description, unit=" states", initial=done, leave=False, disable=None)
        if bar is not None:
            bar.total = found
            bar.update(done - bar.n)

    try:
        yield report
    finally:
        if bar is not None:
            bar.close()

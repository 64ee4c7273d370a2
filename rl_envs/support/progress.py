"""A progress bar for long jobs, which commands turn on and library calls leave off."""

from __future__ import annotations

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
    if not _SHOWN.get():
        yield lambda done, found: None
        return
    from tqdm import tqdm

    with tqdm(desc=description, unit=" states", delay=1, leave=False, disable=None) as bar:

        def report(done: int, found: int) -> None:
            bar.total = found
            bar.update(done - bar.n)

        yield report

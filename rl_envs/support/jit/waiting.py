"""Waiting for long jobs in a way that Ctrl-C can break."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")
_SECONDS_PER_WAIT = 0.1


def interruptibly(job: Callable[[], Result]) -> Result:
    """Run a job on another thread, so that this one sees Ctrl-C. LLVM can swallow it, and C delays it."""
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not outcome.done():  # on Windows, Ctrl-C cannot break a wait, so each is short
        wait([outcome], _SECONDS_PER_WAIT)
    return outcome.result()

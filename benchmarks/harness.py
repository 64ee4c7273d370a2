"""Timing two ways of doing one job, side by side."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Comparison(NamedTuple):
    """Seconds for the same amount of work. A job with no peer leaves the last three out."""

    job: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: float | None = None  # the least ratio of peer to ours that we aim for


def best_seconds(*jobs: Callable[[], object], rounds: int = 3) -> list[float]:
    """The best time of each job. After a round to warm up they take turns, so that they share any noise."""
    best = [float("inf")] * len(jobs)
    for round_number in range(rounds + 1):
        for index, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            if round_number:
                best[index] = min(best[index], time.perf_counter() - began)
    return best

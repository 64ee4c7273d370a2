"""Sharing a kernel's rows among threads. Their number changes no result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

_LEAST_WORK_FOR_A_THREAD = 150_000
_MOST_THREADS = 8


def threads_for(work: int) -> int:
    if work < 2 * _LEAST_WORK_FOR_A_THREAD:
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    limit = int(asked) if asked.isdecimal() else _cores()
    return max(1, min(work // _LEAST_WORK_FOR_A_THREAD, limit, _MOST_THREADS))


def in_parts(call: Callable[..., Any], rows: int, parts: int) -> list[Any]:
    """`call(first, last)` over all rows."""
    if parts == 1:
        return [call(0, rows)]
    edges = [rows * part // parts for part in range(parts + 1)]
    others = [_pool(os.getpid()).submit(call, *edges[part : part + 2]) for part in range(1, parts)]
    return [call(*edges[:2]), *(other.result() for other in others)]


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST_THREADS)

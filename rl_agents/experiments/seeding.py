"""What a run shares with the rest of its process: the global random generators and the threads.

torch is touched only if something else has imported it.
"""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

_ONE_AT_A_TIME = threading.RLock()  # a Dask worker may have several threads
_thread_pools = cache(ThreadpoolController)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed Python's, NumPy's and torch's generators for the block, and then put them back as they were."""
    with _ONE_AT_A_TIME, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and torch to one thread. With more, the rounding of their sums would depend on the cores."""
    with _thread_pools().limit(limits=1, user_api="blas"), ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield

"""What a run shares with the rest of its process: the global random generators and the threads.

torch is touched only if something else has imported it.
"""

import copy
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import FunctionType, ModuleType

import gymnasium as gym
import numpy as np
from threadpoolctl import ThreadpoolController

from rl_envs.building.wrappers import layers

TRAINING, SCORING = 1, 2  # the purposes of `reseed`
_ONE_AT_A_TIME = threading.RLock()  # a Dask worker may have several threads
_thread_pools = cache(ThreadpoolController)
_GENERATORS: dict[type, Callable[[int], object]] = {
    np.random.Generator: np.random.default_rng,
    np.random.RandomState: np.random.RandomState,
    random.Random: random.Random,
}
_DEPTH = 3  # as far as env.game.deck.rng
_NOT_PARTS = (type, ModuleType, FunctionType, gym.Env, gym.Space)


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


def reseed(env: gym.Env, seed: int, purpose: int) -> None:
    """Give a new env noise of its own, within `seeded_globals`.

    A fixed seed in its `__init__` would give every run the same noise, and so too narrow an interval.
    """
    source = np.random.default_rng([seed, purpose])
    random.seed(int(source.integers(2**32)))
    np.random.seed(source.integers(2**32))  # noqa: NPY002
    fresh: dict[int, tuple[object, object]] = {}  # the old one is kept, so that its id is not used again
    holders: list[object] = [*layers(env), env.unwrapped]
    # An env may draw an opponent's move from its space, which may be on its class and so shared with others.
    space = vars(env.unwrapped)["action_space"] = copy.deepcopy(env.unwrapped.action_space)
    space.seed(seed + purpose * 2**32)
    for _ in range(_DEPTH):
        attributes, holders = [vars(holder) for holder in holders], []
        for own in attributes:
            for name, value in list(own.items()):
                if make := _GENERATORS.get(type(value)):
                    own[name] = fresh.setdefault(id(value), (value, make(int(source.integers(2**32)))))[1]
                elif hasattr(value, "__dict__") and not isinstance(value, _NOT_PARTS):
                    holders.append(value)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and torch to one thread. With more, the rounding of their sums would depend on the cores."""
    with _thread_pools().limit(limits=1, user_api="blas"), ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield

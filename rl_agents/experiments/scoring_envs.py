"""Where a policy is played while its run is under way.

It must be played in the run's own world, and training must go on as if it had not been. So the run's env is
borrowed if it can be put back. If not, a second env stands in, and the end of the run shows whether that was
the same world. A short trial tells which of the two leaves an episode undisturbed.
"""

from __future__ import annotations

import copy
import pickle
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from enum import Enum, auto
from functools import partial
from itertools import islice

import gymnasium as gym
import numpy as np

from rl_agents.experiments.borrowing import CannotBorrowError, borrowed, off_the_record
from rl_agents.experiments.seeding import SCORING, reseed, seeded_globals
from rl_envs.building.wrappers import mask_reader

_STRETCHES, _STEPS_OF_A_STRETCH = 4, 25  # of a trial, which is interrupted between them

Loan = Callable[[], AbstractContextManager[gym.Env]]


class ScoringEnv(Enum):
    """Where the policies before the final one are played."""

    COPY = auto()  # the world is all data, so every copy is the same
    BORROWED = auto()
    STAND_IN = auto()
    NOWHERE = auto()


def choose_scoring_env(env: gym.Env, make: Loan | None) -> ScoringEnv:
    """The first way that leaves a trial just as it is without interruptions.

    Args:
        env: One that no run is using.
        make: Gives another env, if there can be another.
    """
    itself = partial(borrowed, env)
    with suppress(CannotBorrowError):
        if _trial(itself) == _trial(itself, interrupted_by=itself):
            return ScoringEnv.BORROWED
    if make is None:
        return ScoringEnv.NOWHERE

    @contextmanager
    def new() -> Iterator[gym.Env]:
        with make() as made, off_the_record(made) as unlogged:
            yield unlogged

    with make() as stand_in:
        is_apart = _trial(new) == _trial(new, interrupted_by=partial(off_the_record, stand_in))
    return ScoringEnv.STAND_IN if is_apart else ScoringEnv.NOWHERE


def _trial(loan: Loan, interrupted_by: Loan | None = None) -> list[bytes]:
    """What an env shows and pays under random actions."""
    seen: list[bytes] = []
    with _repeatable(0), loan() as env:
        steps = _random_steps(env, seed=0)
        for _ in range(_STRETCHES):
            seen += islice(steps, _STEPS_OF_A_STRETCH)
            if interrupted_by:
                with _repeatable(1), interrupted_by() as other:
                    list(islice(_random_steps(other, seed=1), _STEPS_OF_A_STRETCH // 2))
    return seen


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Seed the global generators, and those that `np.random.default_rng()` makes without a seed."""
    module = vars(np.random.bit_generator)
    with seeded_globals(seed), ExitStack() as undo:
        undo.callback(module.update, randbits=module["randbits"])
        module["randbits"] = random.Random(seed).getrandbits
        yield


def _random_steps(env: gym.Env, seed: int) -> Iterator[bytes]:
    # An error ends them. If it is no fault of the trial's, the runs will report it.
    with suppress(Exception):
        actions, mask_of = copy.deepcopy(env.action_space), mask_reader(env)
        actions.seed(seed)
        reseed(env, seed, SCORING)
        _, info = env.reset(seed=seed)
        while True:
            mask = mask_of(info) if isinstance(actions, gym.spaces.Discrete) else None
            action = actions.sample(None if mask is None else np.asarray(mask, np.int8))
            observation, reward, terminated, truncated, info = env.step(action)
            yield pickle.dumps((observation, reward, terminated, truncated))
            if terminated or truncated:
                _, info = env.reset(seed=None)

"""Noticing draws that do not come from the env's `np_random`, however rare the event that they decide."""

from __future__ import annotations

import gc
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from rl_envs.building.errors import NoModelError

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_KINDS = set(GENERATORS)
_SHARED = {"NumPy's global generator, np.random": np.random.mtrand._rand, "the random module": random._inst}  # type: ignore[attr-defined]
_OWN = "a generator of its own or of a space's sample()"


class OtherGeneratorError(NoModelError):
    """The env draws from something other than its `np_random`."""

    def __init__(self, which: str) -> None:
        followed = "only draws from the self.np_random that super().reset(seed=seed) makes can be followed"
        super().__init__(f"it draws from {which}, where {followed}")


def rewinder(generator: Any) -> Callable[[], None]:
    """A function that takes the generator back to where it is now."""
    if isinstance(generator, random.SystemRandom):  # it has no state
        return lambda: None
    if isinstance(generator, np.random.Generator):
        return partial(setattr, generator.bit_generator, "state", _state(generator))
    is_pythons = isinstance(generator, random.Random)
    return partial(generator.setstate if is_pythons else generator.set_state, _state(generator))


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state(legacy=False)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Afterwards, np.random and the random module go on as if the block had not drawn from them."""
    with ExitStack() as stack:
        for generator in _SHARED.values():
            stack.callback(rewinder(generator))
        yield


class GeneratorWatch:
    """Within a `with` block, knows the state of every generator in the program, and sees new ones seeded."""

    def __init__(self) -> None:
        self._watched: dict[int, tuple[str, Callable[[], Any], Any]] = {}
        self._was_seeded = False

    def __enter__(self) -> GeneratorWatch:
        for name, generator in _SHARED.items():
            self.add(generator, name)
        for generator in [each for each in gc.get_objects() if type(each) in _KINDS]:
            self.add(generator)
        if torch := sys.modules.get("torch"):
            self._watch(torch, "torch", lambda: torch.get_rng_state().numpy().tobytes())
        # A generator that is made without a seed asks the operating system for one, through this function.
        self._urandom, thread = random._urandom, threading.get_ident()  # type: ignore[attr-defined]

        def urandom(count: int) -> bytes:
            self._was_seeded |= threading.get_ident() == thread
            return self._urandom(count)

        random._urandom = urandom  # type: ignore[attr-defined]
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        random._urandom = self._urandom  # type: ignore[attr-defined]
        try:
            if isinstance(error, Exception | None):  # such a draw may be the real cause of an error
                self.check()
        finally:
            self._watched.clear()  # or the next watch would find these generators, and keep them alive too

    def add(self, generator: Any, name: str = _OWN) -> Any:
        """Watch a generator from now on, and give it back."""
        if type(generator) in _KINDS:
            self._watch(generator, name, lambda: pickle.dumps(_state(generator)))
        return generator

    def check(self) -> None:
        """Raise `OtherGeneratorError` if any has been drawn from."""
        for name, state_now, state_before in self._watched.values():
            if state_now() != state_before:
                raise OtherGeneratorError(name)
        if self._was_seeded:
            raise OtherGeneratorError(f"{_OWN} (or only makes one with no seed, as space.seed(None) does)")

    def _watch(self, source: Any, name: str, state_now: Callable[[], Any]) -> None:
        self._watched.setdefault(id(source), (name, state_now, state_now()))

"""Giving each run a fresh env, where the user has given just one env object.

A copy of a user's env need not behave as it does: a wrapper's lambda goes on reading the original, and
`cell is WALL` turns false. So each run borrows the env itself, and it is put back as it was afterwards.
"""

from __future__ import annotations

import copy
import pickle
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rl_agents.experiments.borrowing import open_no_window
from rl_envs.building.branching.originals import Originals
from rl_envs.building.branching.sandbox import replace_by_copies
from rl_envs.building.inspection import can_be_simulated
from rl_envs.building.wrappers import layers, only_watches

_DATA = (int, float, str, np.generic, np.random.Generator, gym.Space, EnvSpec)
_GIVE_A_FUNCTION = "Give a function that makes a new one each time."


class Lender:
    """Lends the env itself."""

    def __init__(self, env: gym.Env) -> None:
        self.env = env

    @contextmanager
    def fresh(self, shares_table: bool = False) -> Iterator[gym.Env]:
        """The env as the user gave it, for the length of a block."""
        originals = _as_it_is(self.env)
        try:
            replace_by_copies(originals)
            open_no_window(self.env)
            yield self.env
        finally:
            originals.put_back()


class Copier:
    """Hands out copies. Unlike loans, these can be used side by side in threads."""

    def __init__(self, env: gym.Env) -> None:
        try:
            self._template = copy.deepcopy(env)
        except (TypeError, copy.Error) as error:
            raise ValueError(
                f"Each run needs its own env, and this one cannot be copied: {error}. {_GIVE_A_FUNCTION}"
            ) from None

    def fresh(self, shares_table: bool = False) -> AbstractContextManager[gym.Env]:
        """A copy. It may share a toy-text table `P` that nobody will edit."""
        table = vars(self._template.unwrapped).get("P") if shares_table else None
        return closing(copy.deepcopy(self._template, {id(table): table}))


class Remaker(Copier):
    """For a simulator such as Box2D's, whose copy is a new env that is made from the same arguments."""

    def __init__(self, env: gym.Env) -> None:
        if not all(map(only_watches, layers(env))):
            raise ValueError(f"Each run needs its own env, and this one cannot be copied. {_GIVE_A_FUNCTION}")
        super().__init__(env)
        # Any attribute may have been edited since the env was made.
        own, remade = vars(env.unwrapped), vars(self._template.unwrapped)
        self._data = copy.deepcopy({name: value for name, value in own.items() if _is_data(value)})
        for name in own.keys() - self._data.keys():
            if _fingerprint(own[name]) not in (None, _fingerprint(remade.get(name))):
                raise ValueError(
                    f"A copy of this env would lose what {name!r} was set to. {_GIVE_A_FUNCTION}"
                )

    @contextmanager
    def fresh(self, shares_table: bool = False) -> Iterator[gym.Env]:
        with super().fresh() as env:
            attributes = vars(env.unwrapped)
            for name, value in copy.deepcopy(self._data).items():
                attributes[name] = _written_over(attributes.get(name), value)
            open_no_window(env)
            yield env


def supplier_of(env: gym.Env) -> Lender | Copier:
    """What gives each run this env afresh."""
    if can_be_simulated(env):  # it is all data, so a copy is sure to be true
        return Copier(env)
    originals = _as_it_is(env)
    try:
        uncopied = replace_by_copies(originals)
    finally:
        originals.put_back()
    return Remaker(env) if uncopied else Lender(env)


def _is_data(value: object) -> bool:
    if isinstance(value, dict):
        return _is_data([*value.items()])
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_data, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return value is None or isinstance(value, _DATA)


def _written_over(old: Any, new: Any) -> Any:
    """`new`, written into `old` where it fits, so that the views and functions that hold `old` follow."""
    if type(old) is type(new) is np.ndarray and (old.shape, old.dtype) == (new.shape, new.dtype):
        if old.flags.writeable:
            old[...] = new
            return old
    elif type(old) is type(new) is list:
        old[:] = [*map(_written_over, old, new), *new[len(old) :]]
        return old
    elif type(old) is type(new) is dict:
        items = {key: _written_over(old.get(key), item) for key, item in new.items()}
        old.clear()
        old.update(items)
        return old
    return new


def _fingerprint(value: object) -> object:
    """Something to compare two values by, or None for a part of the simulator."""
    with suppress(TypeError, AttributeError, pickle.PicklingError):
        return getattr(value, "__code__", None) or pickle.dumps(value)
    return None


def _as_it_is(env: gym.Env) -> Originals:
    return Originals([*layers(env), env.unwrapped], (), follows_code=False)

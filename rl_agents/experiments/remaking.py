"""Carrying a user's edits over to a copy of a simulator's env, or finding that they would be lost.

Such a copy, as of a Box2D env, is a new env that is made from the same arguments.
"""

from __future__ import annotations

import copy
import inspect
import pickle
from contextlib import closing, suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rl_agents.experiments.borrowing import open_no_window
from rl_envs.building.branching.snapshots import is_a_binding

_DATA = (int, float, str, np.generic, np.random.Generator, gym.Space, EnvSpec)
_DEPTH = 4  # as far as body.fixtures[0].shape.radius

Settings = dict[tuple[object, ...], float]  # by the way to each from the env


def plain_data(env: gym.Env) -> dict[str, Any]:
    """A copy of the attributes that can be carried over."""
    return copy.deepcopy({name: value for name, value in vars(env.unwrapped).items() if _is_data(value)})


def carry_over(data: dict[str, Any], env: gym.Env) -> None:
    """Give a copy these attributes."""
    attributes = vars(env.unwrapped)
    for name, value in copy.deepcopy(data).items():
        attributes[name] = _written_over(attributes.get(name), value)


def lost_edits(env: gym.Env) -> list[str]:
    """The attributes that cannot be carried over, and that a copy does not have as the env does."""
    with closing(copy.deepcopy(env)) as spare:
        own, remade = vars(env.unwrapped), vars(spare.unwrapped)
        lost = [name for name, value in own.items() if not _is_remade(value, remade.get(name))]
        wanted, when_new = _all_settings(env), _all_settings(spare)
        if edited := [path for path, value in when_new.items() if wanted.get(path) != value]:
            open_no_window(spare)
            spare.reset(seed=0)  # what this sets is no edit
            after = _all_settings(spare)
            lost += [str(path[0]) for path in edited if after.get(path) == when_new[path]]
    return lost


def _is_remade(own: object, remade: object) -> bool:
    if isinstance(own, gym.Env):  # it is remade in turn, without its edits
        return False
    return _is_data(own) or is_a_binding(type(own)) or _fingerprint(own) in (None, _fingerprint(remade))


def _all_settings(env: gym.Env) -> Settings:
    found: Settings = {}
    for name, part in vars(env.unwrapped).items():
        found |= _settings(part, (name,)) if not _is_data(part) else {}
    return found


def _settings(part: object, path: tuple[object, ...]) -> Settings:
    """The numbers that can be set in a part of a simulator and in its parts, such as gravity or friction."""
    found: Settings = {}
    if len(path) <= _DEPTH and isinstance(part, list):
        for index, item in enumerate(part):
            found |= _settings(item, (*path, index))
    elif len(path) <= _DEPTH and is_a_binding(type(part)):
        for name, member in inspect.getmembers(type(part), lambda member: isinstance(member, property)):
            value = getattr(part, name, None)
            if isinstance(value, int | float) and member.fset and not name.endswith(("Count", "thisown")):
                found[*path, name] = value
            found |= _settings(value, (*path, name))
    return found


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

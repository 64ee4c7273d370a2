"""Whether an env still runs the code that its class was written with, or somebody has replaced a part."""

from __future__ import annotations

import sys
from types import BuiltinFunctionType
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.support.tripwire import is_patched

_DYNAMICS, _NO_DYNAMICS = ("step", "reset"), ("render", "close")

Function = tuple[Any, str, Any]  # the class or the module that has it, its name there, and the function

# What `_stock_functions` last found. To see that they are still in place is much quicker than to search.
_found: dict[tuple[type, type], list[Function]] = {}


def has_own_dynamics(env: gym.Env, base: type) -> bool:
    """Whether its `step` or `reset`, or a function that they call, is not what `base` was written with.

    Masks of its own count too, as they change what can be done in it.
    """
    kind: Any = type(env)
    if "action_masks" in vars(env) or getattr(kind, "action_masks", None) != getattr(
        base, "action_masks", None
    ):
        return True
    if is_patched(env) or any(getattr(kind, name) is not getattr(base, name) for name in _DYNAMICS):
        return True
    functions, own = _stock_functions(kind, base), vars(env)
    return functions is None or any(
        name in own and owner is kind and name not in _DYNAMICS for owner, name, _ in functions
    )


def _stock_functions(kind: type, base: type) -> list[Function] | None:
    """`step`, `reset` and all that they call, or None if any is not by the authors of `base`."""
    known = _found.get((kind, base))
    if known and all(getattr(owner, name, None) is function for owner, name, function in known):
        return known
    authors, names = {base.__module__.partition(".")[0], "gymnasium", "numpy"}, set(_DYNAMICS)
    functions = []
    places: list[tuple[Any, str]] = [(parent, name) for parent in kind.__mro__ for name in _DYNAMICS]
    for owner, name in places:  # which grows
        function = getattr(owner, name, None)
        if not callable(function):
            continue
        functions.append((owner, name, function))
        module = getattr(function, "__globals__", {}).get("__name__", "")
        package = module.partition(".")[0]
        if isinstance(function, type | BuiltinFunctionType | np.ufunc) or package in sys.stdlib_module_names:
            continue
        if package not in authors or function.__name__ != name:
            return None
        for called in set(function.__code__.co_names).difference(names, _NO_DYNAMICS):
            names.add(called)
            places += (kind, called), (sys.modules[module], called)
    _found[kind, base] = functions
    return functions

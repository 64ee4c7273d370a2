"""A digest of everything that decides a run: settings, a world's contents, users' code, and versions.

It errs towards telling things apart, which only costs a run that could have been reused.
"""

from __future__ import annotations

import hashlib
import inspect
import platform
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

import rl_agents
import rl_envs
from rl_envs.support.jit import names_in

_LIBRARIES = ("course-rl", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")
_VERSIONED = {"rl_agents", "rl_envs", *(name.replace("-", "_") for name in _LIBRARIES)}
_CANNOT_CHANGE_A_RUN = {"cli", "drawing", "plots", "reproduce", "teaching", "workbench"}
_MDP_FIELDS = (*rl_envs.MDP.__annotations__, "state_names", "action_names")
# What Python, our compiler and Gymnasium note on classes and objects as they are used.
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl", "Frozen"}
_BOOKKEEPING |= {"__dataclass_fields__", "_np_random", "_np_random_seed", "_cached_spec"}


@cache
def versions() -> dict[str, str]:
    """`source` tells edited copies of one release apart."""
    source = hashlib.sha256()
    for package in (rl_envs, rl_agents):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            if path.relative_to(root).parts[0] not in _CANNOT_CHANGE_A_RUN:
                source.update(path.read_bytes())
    found = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **found, "source": source.hexdigest()[:16]}


def fingerprint(value: Any) -> str:
    try:
        return _digest(value, {}).hex()
    except RecursionError:
        raise ValueError(
            "A setting is nested too deeply to be recorded. Leave out the output folder."
        ) from None


def _digest(value: Any, seen: dict[int, tuple[Any, bytes]]) -> bytes:
    if type(value) in (type(None), bool, int, float, complex, str):
        return hashlib.sha256(repr(value).encode()).digest()
    if isinstance(value, bytes):
        return hashlib.sha256(b"bytes" + value).digest()
    if id(value) not in seen:
        seen[id(value)] = value, b"itself"  # holding the value keeps its id from being used again
        digest = hashlib.sha256(type(value).__name__.encode())
        for part in _parts(value, seen):
            digest.update(_digest(part, seen))
        seen[id(value)] = value, digest.digest()
    return seen[id(value)][1]


def _parts(value: Any, seen: dict[int, tuple[Any, bytes]]) -> Iterator[Any]:
    if type(value) in (list, tuple):
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(_digest(item, dict(seen)) for item in value)
    elif type(value) is dict:
        yield from (item for item in value.items() if not (type(item[0]) is str and item[0] in _BOOKKEEPING))
    elif isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        yield from (str(value.dtype), value.shape, value.tobytes())
    elif isinstance(value, rl_envs.MDP):
        yield from (getattr(value, name) for name in _MDP_FIELDS)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, ModuleType):
        yield value.__name__, _installed(value.__name__) or _source_of(value)
    elif isinstance(value, type | FunctionType):
        yield from _code_parts(value)
    else:
        yield type(value)
        yield from _object_parts(value)


def _code_parts(value: Any) -> Iterator[Any]:
    yield value.__qualname__
    if release := _installed(value.__module__):
        yield value.__module__, release, getattr(value, "plain_class", None)
    elif isinstance(value, type):
        yield value.__bases__, dict(vars(value))
    else:
        names = names_in(value.__code__)
        reached = {name: value.__globals__[name] for name in names if name in value.__globals__}
        yield value.__code__, value.__defaults__, value.__kwdefaults__, reached, vars(value)
        # A user's own module may be named as a global, or imported inside the function.
        for module in (*reached.values(), *map(sys.modules.get, names)):
            if isinstance(module, ModuleType) and not _installed(module.__name__):
                yield {name: vars(module)[name] for name in names if name in vars(module)}
    for cell in getattr(value, "__closure__", None) or ():
        with suppress(ValueError):  # a variable that is not set yet
            yield cell.cell_contents


def _object_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, property):
        yield value.fget, value.fset
    elif isinstance(value, cached_property):
        yield value.func
    elif inspect.ismethod(value):
        yield value.__func__, value.__self__
    elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
        yield value.__wrapped__ if inspect.ismemberdescriptor(wrapped) else wrapped
    elif hasattr(value, "get_parameters"):  # an agent, given as a setting
        yield value.get_parameters(), value.policy_kwargs
    elif hasattr(value, "detach"):  # a tensor
        yield value.detach().cpu().numpy()
    elif isinstance(value, Mapping):
        yield dict(value), getattr(value, "default_factory", None), getattr(value, "__dict__", None)
    elif isinstance(value, gym.Env | rl_envs.Grid):
        is_derived = lambda name: isinstance(getattr(type(value), name, None), cached_property)  # noqa: E731
        yield {name: item for name, item in vars(value).items() if not is_derived(name)}
    else:
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # a lock, a file or the like, which holds no setting
            return
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _source_of(module: ModuleType) -> str | None:
    with suppress(OSError, TypeError):
        return inspect.getsource(module)
    return None


@cache
def _installed(module: str | None) -> str | None:
    """What identifies the release that a module is part of, or None for a user's own code."""
    top = (module or "__main__").partition(".")[0]
    file = Path(getattr(sys.modules.get(top), "__file__", None) or ".")
    if top in _VERSIONED or (top in sys.stdlib_module_names and _is_in(file, "stdlib", top)):
        return "as in versions()"
    if top == "__main__" or not (_is_in(file, "purelib") or _is_in(file, "platlib")):
        return None
    # RECORD has a hash of each file, so a plugin that is reinstalled under one version still differs.
    records = (metadata.distribution(name).read_text("RECORD") for name in _distributions().get(top, ()))
    return "".join(record or "" for record in records) or None


def _is_in(file: Path, folder: str, top: str = "") -> bool:
    is_built_in = bool(top) and (file == Path() or file.suffix != ".py")
    return is_built_in or file.is_relative_to(sysconfig.get_path(folder))


_distributions = cache(metadata.packages_distributions)

"""Sending an experiment to another process, with the user's code as the caller has it now.

Pickle would send only the name of a class, and the worker would import whatever is on its disk.
That misses a global that was changed, and a file that was edited after it was imported.
So the user's own modules are sent whole.
"""

from __future__ import annotations

import hashlib
import io
import platform
import site
import sys
import sysconfig
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

import rl_agents
import rl_envs
from rl_agents.planning import Solution
from rl_envs.grid import Grid
from rl_envs.mdp import MDP

_LIBRARIES = ("course-rl", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")
_NOT_THE_USERS = ("__main__", "__mp_main__", "rl_agents", "rl_envs")  # __main__ is sent whole in any case


class Package(NamedTuple):
    """A pickled object, the pickled modules of the user's that it may import, and the sender's versions."""

    contents: bytes
    modules: dict[str, bytes]
    versions: dict[str, str]


@cache
def versions() -> dict[str, str]:
    """The software that decides a run's result. `source` tells edited copies of one release apart."""
    source = hashlib.sha256()
    for package in (rl_envs, rl_agents):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            source.update(path.read_bytes())
    found = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **found, "source": source.hexdigest()[:16]}


def pack(value: object, dumps: Callable[[object], bytes] = cloudpickle.dumps) -> Package:
    """`value`, ready for `unpack` in another process."""
    own = _users_modules()
    with ExitStack() as stack:
        for name in own.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(own[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, own[name])
        contents, modules = dumps(value), {}
        # A function may import a module as it runs, and then its pickle holds that module's name.
        waiting = [contents]
        while waiting:
            sent = waiting.pop()
            for name in [name for name in own if name.rpartition(".")[2].encode() in sent]:
                module = own.pop(name)
                with suppress(Exception):  # it holds an open file or the like, so the worker imports it
                    modules[name] = dumps(module)
                    waiting.append(modules[name])
    return Package(contents, modules, versions())


def state_of(value: object) -> dict[str, bytes]:
    """Pickles, by module, that differ once `value` or any of the user's code that it reaches has changed."""

    def dumps(value: object) -> bytes:
        _StatePickler(file := io.BytesIO()).dump(value)
        return file.getvalue()

    package = pack(value, dumps)
    return {"": package.contents, **package.modules}


class _StatePickler(cloudpickle.Pickler):
    """Leaves out what fills by itself: Python's own caches, and those of models, which cannot be edited."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, type | ModuleType):
            for cache_name in vars(value).keys() & {"__slotnames__", "__warningregistry__"}:
                delattr(value, cache_name)
        return (tuple, ()) if isinstance(value, MDP | Grid | Solution) else super().reducer_override(value)


def unpack(package: Package) -> Any:
    """What was packed. Raises `ValueError` if this process has other software than the sender."""
    for name, version in versions().items():
        if version != package.versions[name] and name != "python":  # which does not change arithmetic
            raise ValueError(
                f"A worker has other software: its {name} is {version}, not {package.versions[name]}."
            )
    sys.modules.update({name: cloudpickle.loads(module) for name, module in package.modules.items()})
    return cloudpickle.loads(package.contents)


def _users_modules() -> dict[str, ModuleType]:
    """The imported Python files that are neither ours, nor Python's, nor installed."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    return {
        name: module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name == module.__name__
        and name.partition(".")[0] not in _NOT_THE_USERS
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and not file.startswith(installed)
    }

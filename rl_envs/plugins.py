"""Registering the worlds of every installed package, through their entry points."""

import sys
import warnings
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec
from operator import attrgetter
from typing import Any

GROUP = "rl_envs.environments"
BUILT_IN = EntryPoint("course", "rl_envs.catalogue:register", GROUP)


def register_worlds() -> None:
    # Ours comes first, and is there even in a checkout that was never installed.
    _register(BUILT_IN)
    try:
        entries = {entry.value: entry for entry in entry_points(group=GROUP)}
    except Exception as error:
        return _warn(f"Skipped the world plugins, because a package's entry points cannot be read: {error!r}")
    for entry in entries.values():
        if entry.value != BUILT_IN.value:
            _register(entry)


def _register(entry: EntryPoint) -> None:
    try:
        _load(entry)()
    except (Exception, SystemExit) as error:
        _warn(f"Skipped the world plugin {entry.name!r} ({entry.value}): {error!r}")


def _load(entry: EntryPoint) -> Callable[[], object]:
    module: Any = sys.modules.get(entry.module)
    if module is None or hasattr(module, entry.attr.partition(".")[0]):
        return entry.load()
    # The plugin was imported first, and is still waiting at its own `import gymnasium`, above the
    # function that we need. A second copy of the module can run to its end.
    copy = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(copy)
    return attrgetter(entry.attr)(copy)


def _warn(message: str) -> None:
    try:
        warnings.warn(message, stacklevel=2)
    except Warning:  # warnings are errors, but someone else's plugin must not stop `import gymnasium`
        print(message, file=sys.stderr)

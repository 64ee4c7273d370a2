"""Registering the worlds of every installed package, through their entry points."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import module_from_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

GROUP = "rl_envs.environments"
BUILT_IN = "rl_envs.catalogue:register"


def register_worlds() -> None:
    """Register our worlds and every plugin's. A plugin that fails is skipped with a warning."""
    # Ours comes first, and is there even in a checkout that was never installed.
    names = {BUILT_IN: "course"} | {target: name for name, target in _entry_points()}
    for target, name in names.items():
        try:
            _load(target)()
        except (Exception, SystemExit) as error:
            _warn(f"Skipped the world plugin {name!r} ({target}): {error!r}")


def _entry_points() -> Iterator[tuple[str, str]]:
    """Each (name, "module:function") of the group.

    This runs inside every `import gymnasium`, and importlib.metadata is too slow for that.
    """
    for text in _entry_point_files():
        section = ""
        for line in map(str.strip, text.splitlines() if GROUP in text else ()):
            if line.startswith("["):
                section = line.strip("[] ")
            elif section == GROUP and "=" in line and not line.startswith(("#", ";")):
                name, _, target = line.partition("=")
                yield name.strip(), target.partition("[")[0].replace(" ", "")


def _entry_point_files() -> Iterator[str]:
    for folder in dict.fromkeys(map(str, sys.path)):
        with suppress(OSError):
            for package in sorted(Path(folder).glob("*-info")):
                with suppress(OSError):
                    yield (package / "entry_points.txt").read_text("utf-8", "replace")


def _load(target: str) -> Callable[[], object]:
    module_name, _, function = target.partition(":")
    was_imported = module_name in sys.modules
    module: Any = import_module(module_name)
    if was_imported and not hasattr(module, function.partition(".")[0]):
        # The plugin was imported first, and is still waiting at its own `import gymnasium`, above the
        # function that we need. A second copy of the module can run to its end.
        module = module_from_spec(module.__spec__)
        module.__spec__.loader.exec_module(module)
    return attrgetter(function)(module)


def _warn(message: str) -> None:
    try:
        warnings.warn(message, stacklevel=1)
    except Warning:  # warnings are errors, but someone else's plugin must not stop `import gymnasium`
        print(message, file=sys.stderr)

"""A world that is named as `file.py:Name` or `module:Name`."""

from __future__ import annotations

import re
import runpy
import sys
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

from rl_envs.support.names import unknown_name

_REFERENCE = re.compile(r"(?P<where>.+\.py|[^\W\d][\w.]*):(?P<name>[^\W\d]\w*)")


def is_code_reference(text: str) -> bool:
    """Whether the text has the form file.py:Name or module:Name. Gymnasium's module:Id-v0 does not."""
    return _REFERENCE.fullmatch(text) is not None


def load_code_reference(text: str) -> Any:
    """The object of that name. A file is run afresh each time, so an edit to it always counts."""
    where, _, name = text.rpartition(":")
    if where.endswith(".py"):
        path = Path(where).expanduser()
        if not path.is_file():
            raise ValueError(f"There is no file {where}.")
        _import_from(path.resolve().parent)  # for the files beside it
        with redirect_stdout(sys.stderr):  # what it prints must not get into a command's JSON
            names = runpy.run_path(str(path), run_name=f"<{path.stem}>")
    else:
        _import_from(Path.cwd())
        try:
            names = vars(import_module(where))
        except ModuleNotFoundError as error:
            raise ValueError(f"Cannot import {where}: {error}.") from None
    if name not in names and name in gym.registry:  # Gymnasium's own module:Id
        return partial(gym.make, name)
    if name not in names:
        raise ValueError(f"In {where}: {unknown_name('name', name, [n for n in names if n[0] != '_'])}")
    return names[name]


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))

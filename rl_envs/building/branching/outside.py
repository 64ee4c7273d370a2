"""Noticing state that cannot be put back: in a file, a database, another program or a library's object."""

from __future__ import annotations

import builtins
import ctypes
import io
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rl_envs.building.branching.contents import Namespace
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import Tree, are_same
from rl_envs.building.branching.unknown import Uses

# The ways to hear from another program, each as a module, a class in it if any, and some functions.
_CHANNELS = [
    ("socket", "socket", ["recv", "recv_into", "recvfrom"]),
    ("ssl", "SSLSocket", ["read"]),
    ("multiprocessing.connection", "_ConnectionBase", ["recv", "recv_bytes"]),
    ("subprocess", "Popen", ["__init__"]),
    ("os", "", ["system"]),
]


class OutsideWatch(ExitStack):
    """Sees whether the code in a `with` block keeps state out of reach.

    It does if it changes one of `variables`, or a file that it also reads, or hears from another program.
    """

    def __init__(self, variables: Sequence[Namespace]) -> None:
        super().__init__()
        self._snapshots = Snapshots(Uses(Paths()))
        self._variables = {variable: self._frozen(variable) for variable in variables}
        self._files: dict[Path, object] = {}  # each one's stamp when it was first read
        values = [value for variable in variables for value in variable.read().values()]
        # Calls through these two cannot be watched.
        self._hears = any(isinstance(value, subprocess.Popen | ctypes.CDLL) for value in values)

    def __enter__(self) -> OutsideWatch:
        for module, name in [(builtins, "open"), (io, "open"), (sqlite3, "connect")]:
            self._watch_opener(module, name)
        for module_name, kind, names in _CHANNELS:
            if found := sys.modules.get(module_name):
                for name in names:
                    self._watch_channel(getattr(found, kind) if kind else found, name)
        return self

    def cause(self) -> str | None:
        """The first such thing that the code has done, if any, in words that follow "the env"."""
        for path, stamp in self._files.items():
            if _stamp(path) != stamp:
                return f"changes the file {path.name!r}"
        for variable, tree in self._variables.items():
            if not are_same(tree, self._frozen(variable)):
                return f"changes {variable.name.text}"
        return "consults another program" if self._hears else None

    def _watch_channel(self, owner: Any, name: str) -> None:
        channel, thread = getattr(owner, name), threading.get_ident()

        def watched(*arguments: Any, **keywords: Any) -> Any:
            self._hears |= threading.get_ident() == thread  # a notebook's own threads talk all the time
            return channel(*arguments, **keywords)

        if name in vars(owner):
            self.callback(setattr, owner, name, channel)
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, watched)

    def _watch_opener(self, module: Any, name: str) -> None:
        opener = getattr(module, name)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            opened = opener(*arguments, **keywords)
            is_read = isinstance(opened, sqlite3.Connection) or opened.readable()
            if is_read and arguments and isinstance(arguments[0], str | Path):
                path = Path(arguments[0]).absolute()
                self._files.setdefault(path, _stamp(path))
            return opened

        setattr(module, name, watched)
        self.callback(setattr, module, name, opener)

    def _frozen(self, variable: Namespace) -> Tree:
        for value in variable.read().values():
            if isinstance(value, sqlite3.Connection):
                with suppress(sqlite3.ProgrammingError):  # it has been closed
                    return value.total_changes
        return self._snapshots.save([variable])


def _stamp(path: Path) -> object:
    return path.stat().st_mtime_ns if path.exists() else None

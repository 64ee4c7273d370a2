"""Noticing state that cannot be put back: in a file, a database or one of a library's objects."""

from __future__ import annotations

import builtins
import io
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rl_envs.building.branching.contents import Namespace
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import Tree, are_same
from rl_envs.building.branching.unknown import Uses


class OutsideWatch(ExitStack):
    """Sees whether the code in a `with` block changes one of `variables`, or a file that it also reads."""

    def __init__(self, variables: Sequence[Namespace]) -> None:
        super().__init__()
        self._snapshots = Snapshots(Uses(Paths()))
        self._variables = {variable: self._frozen(variable) for variable in variables}
        self._files: dict[Path, object] = {}  # each one's stamp when it was first read

    def __enter__(self) -> OutsideWatch:
        for module, name in [(builtins, "open"), (io, "open"), (sqlite3, "connect")]:
            self._watch_opener(module, name)
        return self

    def changed(self) -> str | None:
        """What a message calls the first thing that has changed, if any has."""
        for path, stamp in self._files.items():
            if _stamp(path) != stamp:
                return f"the file {path.name!r}"
        for variable, tree in self._variables.items():
            if not are_same(tree, self._frozen(variable)):
                return variable.name.text
        return None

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

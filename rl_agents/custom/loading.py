"""Agents written in a file of their own: `my_agent.py`, or `my_agent.py:ClassName`."""

from __future__ import annotations

import hashlib
import inspect
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

import cloudpickle

from rl_envs.support.names import unknown_name

_PREFIX = "course_rl_file_"


def split_file_name(name: str) -> tuple[Path, str] | None:
    """The file and the class, which may be "". None for a name that is not a file's."""
    match = re.fullmatch(r"(.+\.py)(?::(\w+))?", name, re.IGNORECASE)
    return (Path(match[1]).expanduser(), match[2] or "") if match else None


def run_file(path: Path) -> ModuleType:
    """The file as a module. It runs once, and again only after it has been edited."""
    path, source = path.resolve(), path.read_bytes()
    name = _PREFIX + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for the files beside it
        try:
            with redirect_stdout(sys.stderr):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # a worker process cannot import it
    return sys.modules[name]


def agent_in(module: ModuleType, path: Path, class_name: str) -> type:
    """The class of that name, or else the file's one agent, not counting those that others build on."""
    classes = {name: value for name, value in vars(module).items() if inspect.isclass(value)}
    if class_name:
        if class_name not in classes:
            raise ValueError(unknown_name(f"class in {path}", class_name, classes))
        return classes[class_name]
    agents = _agents(module)
    agents = [kind for kind in agents if not any(kind in other.__mro__[1:] for other in agents)]
    if not agents:
        raise ValueError(f"{path} has no class with a method update(self, step) or sweep(self, mdp, values).")
    if len(agents) > 1:
        raise ValueError(
            f"{path} has several agents. Choose {' or '.join(f'{path}:{k.__name__}' for k in agents)}."
        )
    return agents[0]


def agents_in_files() -> list[type]:
    """Those in the files that this process has run, the latest first."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_PREFIX)]
    return [kind for module in reversed(modules) for kind in _agents(module)]


def _agents(module: ModuleType) -> list[type]:
    own = dict.fromkeys(
        kind for kind in vars(module).values() if inspect.isclass(kind) and kind.__module__ == module.__name__
    )
    whole = [
        k
        for k in own
        if hasattr(k, "sweep") or hasattr(k, "predict") or (hasattr(k, "act") and hasattr(k, "update"))
    ]
    return whole or [kind for kind in own if hasattr(kind, "update")]

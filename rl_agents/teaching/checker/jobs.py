"""What there is to check, and how: the part that the caller's process and the examiner's both know."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

METHODS = ("q-learning", "sarsa", "td", "approximate-q", "value-iteration", "policy-iteration")
CONVENTIONS = ("zero-terminal-row", "in-place-sweep", "max-from-zero")
SUFFIXES = (".py", ".ipynb")


@dataclass
class Job:
    """`subject` is a function or class, or the path of a file, of FILE:NAME or of one student's folder."""

    subject: str | Callable[..., object]
    methods: Sequence[str] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    forbid: Sequence[str] = ()
    allow: Sequence[str] = ()
    time_limit: float = 10
    memory_limit: float = 2


def is_hidden(path: Path) -> bool:
    """Such as .ipynb_checkpoints, __pycache__, __MACOSX and the files that macOS puts beside others."""
    return path.name.startswith((".", "__")) or (path / "pyvenv.cfg").exists()


def split_name(subject: str) -> tuple[Path, str]:
    """The path and the name in "homework.py:sarsa". The name may be ""."""
    match = re.fullmatch(r"(.+\.(?:py|ipynb)):(\w+)", subject, re.IGNORECASE | re.DOTALL)
    return (Path(match[1]).expanduser(), match[2]) if match else (Path(subject).expanduser(), "")


def code_files(path: Path) -> list[Path]:
    """The file itself, or those anywhere in a folder."""
    if not path.is_dir():
        return [path]
    inside = [each for each in sorted(path.iterdir()) if not is_hidden(each) and not each.is_symlink()]
    return [file for each in inside for file in code_files(each) if file.suffix.casefold() in SUFFIXES]

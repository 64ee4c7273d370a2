"""Our own machine code, kept on disk. A file that cannot be read or written only costs compiling again."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rl_envs.support.atomic import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def has(digest: str) -> bool:
    """Whether this kernel may be on disk, for some processor. Asking does not import Numba."""
    with suppress(OSError):
        return any(any(folder.glob(_file_name(digest, "*"))) for folder in _folders())
    return False


def read(digest: str, processor: str) -> bytes | None:
    """What `write` stored, if it is whole. Damaged machine code would crash the interpreter."""
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / _file_name(digest, processor)).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(content).digest():
                return content
    return None


def write(digest: str, processor: str, content: bytes) -> None:
    """Store a kernel in the first folder that will take it, if any does."""
    for folder in _folders():
        with suppress(OSError):
            with replacing(folder / _file_name(digest, processor)) as file:
                file.write(hashlib.sha256(content).digest() + content)
            return


def note_request(digest: str) -> bool:
    """Note that this kernel was wanted but not compiled. Returns whether that had been noted before."""
    for folder in _folders():
        with suppress(OSError):
            note = (folder / _file_name(digest, "any")).with_suffix(".wanted")
            was_noted = note.exists()
            folder.mkdir(parents=True, exist_ok=True)
            note.touch()
            return was_noted
    return False


def _folders() -> list[Path]:
    """Where Numba itself would look: the folder that the user chose, or else ours, and then the user's."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "course-rl")]
    folders = [Path(__file__).parent / "__pycache__"]
    with suppress(RuntimeError):  # there is no home folder
        users = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
        folders.append(Path(users, "course-rl"))
    return folders


def _file_name(digest: str, processor: str) -> str:
    return f"{digest}-{_compiler_digest()}-{processor}.nbc"


@cache
def _compiler_digest() -> str:
    """Of all that turns a kernel into machine code: this package, Python, the libraries and their options."""
    facts: list[object] = [sys.version, *map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))]
    for library in ("numba", "llvmlite", "numpy"):
        spec = find_spec(library)
        installed = spec and spec.origin and Path(spec.origin).stat()
        facts.append(installed and (installed.st_size, installed.st_mtime_ns))
    facts += sorted(each for each in os.environ.items() if each[0] in ("NUMBA_BOUNDSCHECK", "NUMBA_OPT"))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]

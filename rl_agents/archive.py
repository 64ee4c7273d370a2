"""The one kind of file that holds saved agents and results: a zip of NumPy arrays and a JSON manifest.

Nothing in it is pickled, so opening a file never runs code.
"""

from __future__ import annotations

import dataclasses
import io
import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.support.atomic import replacing
from rl_envs.support.validation import whole_number

File = str | os.PathLike[str] | io.BufferedIOBase
Arrays = Mapping[str, NDArray[Any]]

MAX_BYTES = 16 * 2**30
_MANIFEST = "manifest"
# What reading a damaged file, or trusting its contents, can raise.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, SyntaxError, RuntimeError, MemoryError),
    *(LookupError, TypeError, AttributeError, AssertionError, ArithmeticError, ValueError, OSError),
)


class ArchiveError(ValueError):
    """The file cannot be loaded. The message says why."""


class Format(NamedTuple):
    """One use of the archive, such as saved agents."""

    name: str  # stored in the manifest
    version: int  # the one that is written, and the newest that is read
    description: str  # for errors, as in "x.zip is not a saved agent"

    def write(self, file: File, manifest: Mapping[str, Any], arrays: Arrays) -> None:
        """Write a file. A path is replaced only once the new file is complete."""
        text = to_json({"format": self.name, "version": self.version, **manifest})
        members = {_MANIFEST: np.frombuffer(text.encode(), np.uint8), **arrays}
        with (
            nullcontext(file) if isinstance(file, io.IOBase) else replacing(Path(file)) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, values in members.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, values, allow_pickle=False)

    def read(self, file: File) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The manifest and the arrays. Raises ArchiveError if the file is another kind, newer or damaged."""
        with (
            nullcontext(file) if isinstance(file, io.IOBase) else Path(file).open("rb") as stream,
            self.blaming(file),
            zipfile.ZipFile(stream) as archive,
        ):
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if _MANIFEST not in names:
                hint = " It looks like one of SB3's own: load it with its class, as in DQN.load."
                raise ArchiveError(f"{file} is not {self.description}.{hint if 'data' in names else ''}")
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ArchiveError(f"{file} unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")
            manifest = json.loads(_array(archive, _MANIFEST).tobytes())
            if manifest["format"] != self.name:
                raise ArchiveError(f"{file} is not {self.description}: it holds {manifest['format']}.")
            if whole_number("its version", manifest["version"], 1) > self.version:
                raise ArchiveError(
                    f"{file} has format version {manifest['version']}, which is newer than this course-rl "
                    f"reads ({self.version}). Upgrade course-rl."
                )
            return manifest, {name: _array(archive, name) for name in names if name != _MANIFEST}

    @contextmanager
    def blaming(self, file: File) -> Iterator[None]:
        """Report whatever goes wrong inside this block as a fault of the file."""
        try:
            yield
        except ArchiveError:
            raise
        except _DAMAGE as error:
            raise ArchiveError(
                f"{file} is not {self.description}, or is cut off or damaged "
                f"({type(error).__name__}: {error})."
            ) from error


def to_json(value: object, **options: Any) -> str:
    """`json.dumps`, which here also takes NumPy's arrays and numbers, dataclasses and paths."""
    return json.dumps(value, default=_as_plain_data, **options)


def _as_plain_data(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return os.fspath(value)


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)

"""The file of a saved agent: a zip of NumPy arrays, one of which is a JSON manifest. It holds no pickles."""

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
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.training.settings_text import BUILT_IN
from rl_envs.support.atomic import replacing

FORMAT, VERSION = "course-rl agent", 2  # version 1 has no `slowdown` in a VisitDecay
MAX_BYTES = 16 * 2**30
File = str | os.PathLike[str] | io.BufferedIOBase

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, SyntaxError, RuntimeError, MemoryError),
    *(LookupError, TypeError, AttributeError, AssertionError, ArithmeticError, ValueError, OSError),
)


class AgentFileError(ValueError):
    """The file is not a saved agent that can be loaded here."""


class OwnCodeError(ValueError):
    """A setting was the user's own code, which is not saved."""


def write(file: File, manifest: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **manifest})
    with nullcontext(file) if isinstance(file, io.IOBase) else replacing(_with_suffix(Path(file))) as stream:
        np.savez_compressed(
            stream, allow_pickle=False, manifest=np.frombuffer(text.encode(), np.uint8), **arrays
        )


def read(file: File) -> tuple[dict[str, Any], dict[str, Array]]:
    with opened(file) as stream, blaming(file), zipfile.ZipFile(stream) as archive:
        names = archive.namelist()
        if "manifest.npy" not in names:
            hint = (
                " It looks like one of SB3's own: load it with its class, as in DQN.load."
                if "data" in names
                else ""
            )
            raise AgentFileError(f"{file} is not a saved course-rl agent.{hint}")
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise AgentFileError(f"{file} unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")
        manifest = json.loads(_array(archive, "manifest.npy").tobytes())
        if manifest["format"] != FORMAT:
            raise AgentFileError(f"{file} is not a saved course-rl agent.")
        if manifest["version"] > VERSION:
            raise AgentFileError(
                f"{file} has format version {manifest['version']}, which is newer than this course-rl reads "
                f"({VERSION}). Upgrade course-rl."
            )
        return manifest, {
            name.removesuffix(".npy"): _array(archive, name) for name in names if name != "manifest.npy"
        }


def opened(file: File) -> Any:
    if isinstance(file, io.IOBase):
        return nullcontext(file)
    path = Path(file)
    # As in SB3, ".zip" may be left off.
    return (path if path.is_file() or path.suffix == ".zip" else path.with_name(f"{path.name}.zip")).open(
        "rb"
    )


@contextmanager
def blaming(file: File, unless: bool = False) -> Iterator[None]:
    """Whatever goes wrong while taking a file's contents on trust is the file's fault."""
    try:
        yield
    except (AgentFileError, OwnCodeError):
        raise
    except _DAMAGE as error:
        if unless and isinstance(error, ValueError):
            raise
        raise AgentFileError(
            f"{file} is not a saved agent, or is cut off or damaged ({type(error).__name__}: {error})."
        ) from error


def setting_to_data(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [setting_to_data(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"kind": "dict", "fields": {key: setting_to_data(item) for key, item in value.items()}}
    if BUILT_IN.get(kind := type(value).__name__) is type(value):
        return {
            "kind": kind,
            "fields": {f.name: setting_to_data(getattr(value, f.name)) for f in dataclasses.fields(value)},
        }
    value = getattr(value, "function", value)
    return {"kind": "code", "name": getattr(value, "__name__", type(value).__name__)}


def setting_from_data(keyword: str, data: Any) -> Any:
    if isinstance(data, list):
        return [setting_from_data(keyword, item) for item in data]
    if not isinstance(data, dict):
        return data
    if data["kind"] == "code":
        form = 'policy_kwargs={"features": ...}' if keyword == "policy_kwargs" else f"{keyword}=..."
        raise OwnCodeError(
            f"This agent was saved with your own {data['name']!r}. "
            f"Code is not saved, so pass it again: load(path, {form})."
        )
    fields = {name: setting_from_data(keyword, item) for name, item in data["fields"].items()}
    return fields if data["kind"] == "dict" else BUILT_IN[data["kind"]](**fields)


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _with_suffix(path: Path) -> Path:
    return path if path.suffix else path.with_name(f"{path.name}.zip")

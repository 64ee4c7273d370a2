"""The stored form of results: a zip of `results.json` and each group's raw records. It holds no pickle."""

from __future__ import annotations

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from rl_agents.experiments.design import Budget
from rl_agents.experiments.group import Group, Setup
from rl_agents.experiments.worlds import MOST_MAPPED_STATES
from rl_envs.support.atomic import replacing
from rl_envs.support.validation import whole_number

FILE_NAME = "results.zip"
FORMAT, VERSION = "course-rl results", 1
_MANIFEST = "results.json"
_DAMAGE = (zipfile.BadZipFile, ValueError, LookupError, TypeError, AttributeError, EOFError, OverflowError)


class ResultsFileError(ValueError):
    """The file is not results that this version can read."""


def write(path: Path, budget: Budget, groups: list[Group], versions: dict[str, str]) -> None:
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "versions": versions,
        "budget": asdict(budget),
        "groups": [{"setup": asdict(group.setup), "errors": group.errors} for group in groups],
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for index, group in enumerate(groups):
            archive.writestr(zipfile.ZipInfo(f"{index}.records"), group.records.tobytes())


def read(path: Path) -> tuple[Budget, list[Group], dict[str, str]]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _contents(archive, path)
        except ResultsFileError:
            raise
        except (*_DAMAGE, RuntimeError, OSError) as error:
            raise ResultsFileError(f"{path} is not a results file, or is damaged: {error}") from None


def _contents(archive: zipfile.ZipFile, path: Path) -> tuple[Budget, list[Group], dict[str, str]]:
    members = archive.infolist()
    # Nothing is compressed, so reading takes no more memory than the file's own size.
    if any(m.compress_type for m in members) or sum(m.compress_size for m in members) > path.stat().st_size:
        raise ValueError("it has been packed again")
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError("it has another format")
    if whole_number("its version", manifest["version"], 1) > VERSION:
        raise ResultsFileError(
            f"{path} has format version {manifest['version']}, which needs a newer course-rl."
        )
    budget = Budget(**manifest["budget"])
    groups = [
        _group(entry, budget, archive.read(f"{i}.records")) for i, entry in enumerate(manifest["groups"])
    ]
    if not any(len(group.records) for group in groups):
        raise ValueError("it holds no run")
    return budget, groups, {name: str(version) for name, version in manifest["versions"].items()}


def _group(entry: dict[str, Any], budget: Budget, data: bytes) -> Group:
    setup = Setup(**entry["setup"])
    for name, kind in get_type_hints(Setup).items():
        if type(getattr(setup, name)) is not kind:
            raise ValueError(f"{name} is not of type {kind.__name__}")
    states = whole_number("mapped_states", setup.mapped_states, 0, MOST_MAPPED_STATES)
    errors = {whole_number("a seed", int(seed)): str(error) for seed, error in entry["errors"].items()}
    return Group(setup, budget, np.frombuffer(data, budget.record_type(states)), errors)

"""The stored form of results: a manifest of what was run, and an array of records for each group."""

from __future__ import annotations

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast, get_type_hints

import numpy as np

from rl_agents.archive import Format
from rl_agents.component import Array
from rl_agents.experiments.budget import Budget
from rl_agents.experiments.group import Group, Setup
from rl_agents.experiments.records import MOST_MAPPED_STATES, record_type
from rl_envs.support.validation import whole_number

FILE_NAME = "results.zip"
FORMAT, VERSION = "course-rl results", 2
_ARCHIVE = Format(FORMAT, VERSION, "a results file")
_MANIFEST_OF_FORMAT_1 = "results.json"


class Contents(NamedTuple):
    """What a results file holds."""

    budget: Budget
    groups: list[Group]
    versions: dict[str, str]
    retests: list[Group]


def write(file: BinaryIO, contents: Contents) -> None:
    """Write results in the present format."""
    groups = [*contents.groups, *contents.retests]
    manifest = {
        "versions": contents.versions,
        "budget": contents.budget,
        "groups": [{"setup": group.setup, "errors": group.errors} for group in groups],
        "first_retest": len(contents.groups),
    }
    arrays = {str(index): group.records for index, group in enumerate(groups)}
    _ARCHIVE.write(cast(io.BufferedIOBase, file), manifest, arrays)


def read(path: Path) -> Contents:
    """Read results of any format so far. Raises `ValueError` if the file is something else, or damaged."""
    path.stat()  # a missing file is not a damaged one
    with _ARCHIVE.blaming(path):
        with zipfile.ZipFile(path) as archive:
            old = _read_format_1(archive) if _MANIFEST_OF_FORMAT_1 in archive.namelist() else None
        manifest, arrays = old or _ARCHIVE.read(path)
        budget = Budget(**manifest["budget"])
        groups = [_group(entry, budget, arrays[str(index)]) for index, entry in enumerate(manifest["groups"])]
        first_retest = whole_number("first_retest", manifest["first_retest"], 1)
        groups, retests = groups[:first_retest], groups[first_retest:]
        if not any(len(group.records) for group in groups) or not all(len(g.records) for g in retests):
            raise ValueError("it holds no run")
        return Contents(
            budget, groups, {name: str(each) for name, each in manifest["versions"].items()}, retests
        )


def _group(entry: dict[str, Any], budget: Budget, records: Array) -> Group:
    setup = Setup(**entry["setup"])
    for name, kind in get_type_hints(Setup).items():
        if type(getattr(setup, name)) is not kind:
            raise ValueError(f"{name} is not of type {kind.__name__}")
    if records.ndim != 1 or records.dtype != record_type(budget, setup.mapped_states):
        raise ValueError("its records do not fit its settings")
    errors = {whole_number("a seed", int(seed)): str(error) for seed, error in entry["errors"].items()}
    return Group(setup, budget, records, errors)


def _read_format_1(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, Array]]:
    """A zip of results.json and each group's raw records, as the present format would hold it."""
    # Nothing was compressed, so reading takes no more memory than the file's own size.
    if any(member.compress_type for member in archive.infolist()):
        raise ValueError("it has been packed again")
    manifest = json.loads(archive.read(_MANIFEST_OF_FORMAT_1))
    if (manifest["format"], manifest["version"]) != (FORMAT, 1):
        raise ValueError("it has another format, and may need a newer course-rl")
    budget, arrays = Budget(**manifest["budget"]), {}
    for index, entry in enumerate(manifest["groups"]):
        setup = entry["setup"]
        setup |= {"criterion": "discounted", "model_is_estimated": False, "notes": _notes_of_format_1(setup)}
        arrays[str(index)] = _records_of_format_1(archive.read(f"{index}.records"), budget, setup)
    return manifest | {"first_retest": len(arrays)}, arrays


def _records_of_format_1(data: bytes, budget: Budget, setup: dict[str, Any]) -> Array:
    states = whole_number("mapped_states", setup["mapped_states"], 0, MOST_MAPPED_STATES)
    alike = [
        ("seed", "<i8"),
        *((name, "<f8") for name in ("seconds", "optimum", "loops", "steps_taken", "cut_at")),
    ]
    widened = [("totals", "<f8", (budget.points, 6)), ("scores", "<f8", (budget.evaluations, 3))]
    maps = [("values", "<f8", (states,)), ("policy", "<i4", (states,))]
    old = np.frombuffer(data, np.dtype([*alike, *widened, *maps]))
    new = np.zeros(len(old), record_type(budget, states))
    for name in ("totals", "scores", "value_interval", "return_interval"):
        new[name] = math.nan
    for name in (str(field[0]) for field in (*alike, *maps)):
        new[name] = old[name]
    new["totals"][..., :6], new["scores"][..., :3] = old["totals"], old["scores"]
    new["scores"][..., 3] = old["optimum"][:, None]
    new["exact"] = np.isnan(old["scores"][:, -1, 2]) & (not setup["why_not_exact"])
    new["episodes"] = np.where(new["exact"], 0, min(budget.eval_episodes or 0, 2**62))
    new["value_limits"] = new["return_limits"] = -math.inf, math.inf
    new["value_limits"][:, 1] = np.where(np.isnan(old["optimum"]), math.inf, old["optimum"])
    return new


def _notes_of_format_1(setup: dict[str, Any]) -> list[str]:
    if setup["why_not_exact"]:
        stops = " In these older results, value stops at the time limit." if setup["time_limit"] else ""
        return [f"{setup['why_not_exact']} There is no regret.{stops}"]
    if setup["gamma"] == 1 and setup["time_limit"]:
        return [
            f"γ = 1, so value and V* are over the time limit of {setup['time_limit']:,} steps. "
            "In these older results, regret is against V* with no time limit."
        ]
    return []

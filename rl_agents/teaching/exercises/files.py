"""Writing a sheet's variants to files, with a record from which `mark` makes them again."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import rl_envs
from rl_agents.teaching.documents.document import SUFFIXES, render
from rl_agents.teaching.documents.web import practice_page
from rl_agents.teaching.exercises.classes import columns
from rl_agents.teaching.exercises.sheets import Exercise, exercises
from rl_agents.teaching.exercises.working import hundredths
from rl_agents.training.settings_text import parse_settings
from rl_envs.support.atomic import replacing
from rl_envs.support.names import unknown_name

FORMATS = {**SUFFIXES, "moodle": ".xml", "qti": ".zip"}
PAPER_FORMATS = ("text", "markdown", "latex")
RECORD_FORMAT = 1


@dataclass
class Recipe:
    """The options of `course-rl exercise` that decide what the problems are."""

    topics: list[str]
    seed: int
    count: int = 1
    level: int = 2
    form: str | None = None
    world: str | None = None
    world_options: list[str] = field(default_factory=list)
    title: str | None = None

    def make(self) -> list[Exercise]:
        if self.world_options and self.world is None:
            raise ValueError("--option sets an option of the world, so it needs --world.")
        world = None if self.world is None else rl_envs.make(self.world, **parse_settings(self.world_options))
        options = {"level": self.level, "form": self.form, "world": world, "title": self.title}
        return exercises(self.topics, self.seed, self.count, **options)  # type: ignore[arg-type]


def checked_format(format: str) -> str:
    if format not in FORMATS:
        raise ValueError(unknown_name("format", format, FORMATS))
    return format


def one_file(variants: Sequence[Exercise], format: str, key: bool = False) -> bytes:
    """All the variants, or all their keys, as the bytes of one file."""
    if key or checked_format(format) in PAPER_FORMATS:
        if format not in SUFFIXES:
            raise ValueError(
                f"A {format} file has its key inside. For the working, use --key with another format."
            )
        return render([variant.key if key else variant.problem for variant in variants], format).encode()
    quizzes = [variant.quiz() for variant in variants]
    if format == "moodle":
        from rl_agents.teaching.documents.moodle import moodle_xml

        return moodle_xml(quizzes, variants[0].title)
    if format == "qti":
        from rl_agents.teaching.documents.qti import qti_package

        return qti_package(quizzes)
    return practice_page(quizzes).encode()


def write_exercises(
    variants: Sequence[Exercise],
    folder: str | os.PathLike[str],
    format: str = "latex",
    overwrite: bool = False,
    recipe: Recipe | None = None,
) -> list[Path]:
    """Write a sheet's variants. Only what is in problems/ may be shown to students who are being graded.

    Args:
        variants: From `exercises`.
        folder: "text", "markdown" and "latex" put a file for each variant in its problems/ and keys/.
            "html" puts one page in practice/, and "moodle" and "qti" one file to import in keys/.
        format: One of those six.
        overwrite: Whether files may be replaced. If not, and any is in the way, none is written.
        recipe: What the variants were made from, to be recorded for `course-rl mark FOLDER`.

    Returns:
        The files.
    """
    folder, name, suffix = Path(folder), variants[0].topic, FORMATS[checked_format(format)]
    contents = {}
    if format in PAPER_FORMATS:
        for variant in variants:
            stem = f"{name}-{variant.variant:03}"
            contents[folder / "problems" / f"{stem}{suffix}"] = one_file([variant], format)
            contents[folder / "keys" / f"{stem}-key{suffix}"] = one_file([variant], format, key=True)
    elif format == "html":
        contents[folder / "practice" / f"{name}{suffix}"] = one_file(variants, format)
    else:
        contents[folder / "keys" / f"{name}-{format}{suffix}"] = one_file(variants, format)
        contents[folder / "keys" / f"{name}-key.html"] = one_file(variants, "html", key=True)
    if recipe is not None and format != "html":
        contents[folder / "keys" / f"{name}.json"] = _record(recipe, variants)
    if recipe is not None and format in PAPER_FORMATS:
        contents[folder / "keys" / f"{name}-blank.csv"] = (",".join(columns(variants[0])) + "\n").encode()
    return write_files(contents, overwrite)


def write_files(contents: dict[Path, bytes], overwrite: bool) -> list[Path]:
    """Write all, or none if a different file is in the way."""
    for path, data in contents.items():
        if path.exists() and not overwrite and path.read_bytes() != data:
            raise ValueError(f"{path} exists already. Choose another place, or add --overwrite.")
    for path, data in contents.items():
        with replacing(path) as file:
            file.write(data)
    return list(contents)


def read_exercises(place: Path) -> list[Exercise]:
    """The variants that were written to a folder, or that one record in its keys/ describes."""
    records = sorted(place.glob("keys/*.json")) if place.is_dir() else [place]
    if len(records) != 1:
        found = ", ".join(map(str, records)) or "none"
        raise ValueError(f"Name one record that `exercise --out` wrote in {place / 'keys'}. Found: {found}.")
    try:
        record = json.loads(records[0].read_bytes())
        if record["format"] != RECORD_FORMAT:
            raise ValueError(f"its format is {record['format']!r}, and this version reads {RECORD_FORMAT}")
        variants, digest = Recipe(**record["recipe"]).make(), record["digest"]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"The sheet of {records[0]} cannot be made again: {error}") from None
    if _digest(variants) != digest:
        raise ValueError(
            f"The problems of {records[0]} no longer come out as they were handed out, so they cannot be "
            "marked. Put back the world's file, or the version of course-rl, that they were made with."
        )
    return variants


def _record(recipe: Recipe, variants: Sequence[Exercise]) -> bytes:
    data = asdict(recipe)
    if recipe.world is not None and Path(recipe.world).is_file():
        data["world"] = str(Path(recipe.world).resolve())
    return json.dumps(
        {"format": RECORD_FORMAT, "recipe": data, "digest": _digest(variants)}, indent=2
    ).encode()


def _digest(variants: Sequence[Exercise]) -> str:
    """Of the answers alone, so that a change of wording does not stop the marking."""
    answers = [answer for variant in variants for problem in variant.problems for answer in problem.answers]
    return hashlib.sha256(str([hundredths(answer.value) for answer in answers]).encode()).hexdigest()

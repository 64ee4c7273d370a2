"""Writing a sheet's variants to files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from rl_agents.teaching.documents.document import SUFFIXES, render
from rl_agents.teaching.documents.web import practice_page
from rl_agents.teaching.exercises.classes import columns
from rl_agents.teaching.exercises.recipes import Recipe, record_of
from rl_agents.teaching.exercises.sheets import Exercise
from rl_envs.support.atomic import replacing
from rl_envs.support.names import unknown_name

FORMATS = {**SUFFIXES, "moodle": ".xml", "qti": ".zip"}
PAPER_FORMATS = ("text", "markdown", "latex")


def checked_format(format: str) -> str:
    """The format, if it is one of `FORMATS`."""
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
        contents[folder / "keys" / f"{name}.json"] = record_of(recipe, variants)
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

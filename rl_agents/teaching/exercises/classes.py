"""Marking a whole class from one CSV file."""

from __future__ import annotations

import csv
import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rl_agents.teaching.documents.blocks import Block, Heading
from rl_agents.teaching.documents.document import Document
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.marking import Marks, mark
from rl_agents.teaching.exercises.sheets import MOST_VARIANTS, Exercise
from rl_envs.files.tables import read_table
from rl_envs.support.cells import name_cells
from rl_envs.support.text import printable

MOST_STUDENTS = 20_000


class Submission(NamedTuple):
    """One row of a class's answers."""

    student: str
    variant: int | None
    answers: list[str]


def mark_class(variants: Sequence[Exercise], path: str | os.PathLike[str]) -> list[Marks]:
    """Mark a CSV file that has a row for each student.

    Args:
        variants: From `exercises`, with the arguments that made the sheets.
        path: Its columns are student, variant, box 1, box 2 and so on. With one variant, it needs no variant.

    Returns:
        Each student's marks, as `mark` gives them, in the file's order.
    """
    return marked(variants, read_submissions(path, variants[0]))


def columns(sheet: Exercise) -> list[str]:
    """The header of a class's answers."""
    return ["student", "variant", *(f"box {box.number}" for box in sheet.boxes)]


def read_submissions(path: str | os.PathLike[str], sheet: Exercise) -> list[Submission]:
    """The rows of a CSV file that has a column for each of the sheet's boxes."""
    boxes = columns(sheet)[2:]
    one_too_many = f"box {len(boxes) + 1}"
    table = read_table(path, ["student", *boxes], optional=["variant"], doubtful=[one_too_many])
    if one_too_many in table.columns:
        raise ValueError(f"{table.source} has a {one_too_many}, but this sheet has only {len(boxes)} boxes.")
    if len(table.rows) > MOST_STUDENTS:
        raise ValueError(
            f"{table.source} has {len(table.rows):,} students, past the limit of {MOST_STUDENTS:,}."
        )
    table.require("student")
    numbers = table.numbers("variant")[0].tolist() if "variant" in table.columns else None
    submissions, seen = [], set()
    for row in range(len(table.rows)):
        student = table.cell("student", row)
        if (name := " ".join(student.casefold().split())) in seen:
            raise table.error(row, f"{student!r} has an earlier row too. Delete one, or tell the names apart")
        seen.add(name)
        answers = [table.cell(box, row) for box in boxes]
        variant = None if numbers is None else numbers[row]
        if variant is not None and variant not in range(1, MOST_VARIANTS + 1):
            if any(answers) or table.cell("variant", row):
                raise table.error(
                    row, "the variant must be the whole number in the title of the student's sheet"
                )
            variant = 1  # somebody who handed in nothing
        submissions.append(Submission(student, None if variant is None else int(variant), answers))
    return submissions


def marked(variants: Sequence[Exercise], submissions: Sequence[Submission]) -> list[Marks]:
    """Each student's marks, on the variant that they worked."""
    by_number = {variant.variant: variant for variant in variants}
    results = []
    for student, number, answers in submissions:
        if number is None and len(variants) > 1:
            raise ValueError(f"There are {len(variants)} variants, so the answers need a 'variant' column.")
        if number is not None and number not in by_number:
            raise ValueError(f"{student!r} has variant {number}, but the last is {variants[-1].variant}.")
        results.append(
            replace(mark(variants[0] if number is None else by_number[number], answers), student=student)
        )
    return results


def class_report(results: Sequence[Marks]) -> Document:
    """Each student's score, how many made each slip, and the answers that could not be read."""
    rows = [(each.student, each.variant, each.score, ", ".join(each.slips)) for each in results]
    blocks: list[Block] = [DataTable(("student", "variant", f"of {results[0].out_of}", "slips"), rows)]
    if counts := Counter(slip for each in results for slip in each.slips):
        blocks += [Heading("Slips"), DataTable(("slip", "students"), counts.most_common())]
    unread = [
        (each.student, box.box, box.typed)
        for each in results
        for box in each.boxes
        if box.verdict == "unreadable"
    ]
    if unread:
        blocks += [Heading("For a reader"), DataTable(("student", "box", "answer"), unread)]
    return Document("Marks", blocks)


def scores_csv(results: Sequence[Marks]) -> bytes:
    """A row for each student, with the points of each box, and feedback that can be handed back."""
    file = io.StringIO()
    writer = csv.writer(file)
    boxes = [f"box {box.box}" for box in results[0].boxes]
    writer.writerow(["student", "variant", "score", "out of", *boxes, "slips", "feedback"])
    for each in results:
        (student,) = name_cells([printable(each.student)])  # or a spreadsheet might run it as a formula
        points = [box.points for box in each.boxes]
        notes = ", ".join(each.slips), " ".join(each.feedback())
        writer.writerow([student, each.variant, each.score, each.out_of, *points, *notes])
    return file.getvalue().encode("utf-8-sig")

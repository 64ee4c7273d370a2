"""`grade`: check a whole class's work, and write the scores, reports and counts of misconceptions."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rl_agents.teaching.checker.checking import job_for, run
from rl_agents.teaching.checker.jobs import SUFFIXES, is_hidden
from rl_agents.teaching.checker.report import FAILED, MISCONCEPTIONS, PASSED, UNTESTED, Report
from rl_envs.support.atomic import replacing
from rl_envs.support.cells import name_cells
from rl_envs.support.text import printable
from rl_envs.support.validation import number

SCORES, COUNTS, REPORTS = "scores.csv", "misconceptions.csv", "reports"


@dataclass
class Grades:
    """The report of each submission, by the name of its file or folder."""

    reports: dict[str, Report]
    skipped: list[str]  # files that are not code, such as a zip or a PDF

    @property
    def misconceptions(self) -> dict[str, int]:
        """How many students have each one, the commonest first."""
        names = [name for report in self.reports.values() for name in report.misconceptions]
        return dict(Counter(names).most_common())

    def write(self, folder: str | os.PathLike[str], points: float = 100, overwrite: bool = False) -> None:
        """Write scores.csv, misconceptions.csv and a text file for each student in reports/.

        Args:
            folder: Where to write them.
            points: The full score.
            overwrite: Whether scores that are there already, which a reader may have edited, can be replaced.
        """
        folder = Path(folder)
        if not overwrite:
            refuse_to_replace(folder)
        rows, taken = [], set[str]()
        for name, report in self.reports.items():
            file = f"{REPORTS}/{_file_name(name, taken)}"
            _write(folder / file, f"{report}\nScore: {report.score(points):g} of {points:g}\n")
            counts = [report.count(status) for status in (PASSED, FAILED, UNTESTED)]
            flag = "yes" if report.needs_reader else "no"
            (student,) = name_cells([printable(name).replace("\n", "\\n")])
            score, mistakes = round(report.score(points), 2), " ".join(report.misconceptions)
            rows.append([student, score, flag, report.method, *counts, mistakes, file])
        counted = [(name, count, MISCONCEPTIONS.get(name)) for name, count in self.misconceptions.items()]
        _write_table(folder / COUNTS, "misconception students feedback", counted)
        header = "submission score needs_reader method passed failed untested misconceptions report"
        _write_table(folder / SCORES, header, rows)


def grade(
    folder: str | os.PathLike[str],
    method: str | Sequence[str] | None = None,
    *,
    time_limit: float = 10.0,
    memory_limit: float = 2.0,
    forbid: Sequence[str] = (),
    allow: Sequence[str] = (),
    workers: int | None = None,
    progress: bool = False,
    **options: object,
) -> Grades:
    """Check every submission in a folder, side by side. The code runs with your permissions.

    Args:
        folder: It holds a file or a folder for each student.
        method: As for `check`, as are `time_limit`, `memory_limit`, `forbid`, `allow` and `options`.
            The limits are for each student.
        workers: How many to check at once. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The grades. `write` saves them.
    """
    from joblib import cpu_count
    from tqdm import tqdm

    job = job_for(method, time_limit, memory_limit, forbid, allow, options)
    workers = cpu_count() if workers is None else int(number("workers", workers, 1, 1024))
    listed = [path for path in sorted(Path(folder).iterdir()) if not is_hidden(path)]
    paths = [path for path in listed if path.is_dir() or path.suffix.casefold() in SUFFIXES]
    skipped = [path.name for path in listed if path not in paths]
    earlier_grades = [path for path in paths if (path / SCORES).exists() and (path / COUNTS).exists()]
    paths = [path for path in paths if path not in earlier_grades]
    if not paths:
        raise ValueError(f"{folder} has no .py files, notebooks or students' folders.")
    jobs = [replace(job, subject=str(path.absolute())) for path in paths]
    is_quiet = None if progress else True  # with None, there is a bar only in a terminal
    results = dict(tqdm(run(jobs, workers), total=len(jobs), unit="student", leave=False, disable=is_quiet))
    return Grades({path.name: Report(path.name, results[place]) for place, path in enumerate(paths)}, skipped)


def refuse_to_replace(folder: Path) -> None:
    """Raise an error if the folder has scores already."""
    if (folder / SCORES).exists():
        raise ValueError(f"{folder / SCORES} exists already. Choose another --out, or add --overwrite.")


def _file_name(name: str, taken: set[str]) -> str:
    """One that is safe on any system, and differs from those `taken` by more than its case."""
    stem = re.sub(r"[^\w .-]|^[ .-]", "_", printable(name))[:60]
    files = [f"{stem}.txt", *(f"{stem}-{n + 2}.txt" for n in range(len(taken)))]
    file = next(each for each in files if each.casefold() not in taken)
    taken.add(file.casefold())
    return file


def _write_table(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header.split(), *rows])
    _write(path, text.getvalue())


def _write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())

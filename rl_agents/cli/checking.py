"""`course-rl check`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_agents.cli.common import AgentSettings, print_json, print_table
from rl_agents.training.settings_text import parse_settings
from rl_envs.support.text import printable

if TYPE_CHECKING:
    from rl_agents.teaching.checker.grading import Grades


def check(
    agent: Annotated[
        str, typer.Argument(help="A .py file, a notebook, FILE:NAME, a plugin, or a class's folder.")
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="q-learning, sarsa, td, approximate-q, value-iteration or policy-iteration. "
            "Repeat it for several. By default, those that are found."
        ),
    ] = None,
    forbid: Annotated[
        list[str] | None,
        typer.Option(help="A convention that fails: zero-terminal-row, in-place-sweep or max-from-zero."),
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(help="A convention or a misconception that passes.")
    ] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds that one run of the code may take.")] = 10.0,
    memory_limit: Annotated[float, typer.Option(help="Gigabytes that it may use, on Linux.")] = 2.0,
    setting: AgentSettings = None,
    points: Annotated[float, typer.Option(min=0, help="The full score.")] = 100.0,
    out: Annotated[
        Path | None, typer.Option(help="Where a class's grades go. [default: FOLDER-grades]")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let those replace earlier grades.")] = False,
    workers: Annotated[
        int | None, typer.Option(help="Students to check at once. [default: one per core]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print Gradescope's results format.")] = False,
) -> None:
    """Test a student's code, or a class's, and name the mistakes. This runs the code: it is no sandbox."""
    from rl_agents.teaching.checker import checking
    from rl_agents.teaching.checker.report import FAILED, LOADING, Report, Result

    settings: dict[str, Any] = {"time_limit": time_limit, "memory_limit": memory_limit}
    settings |= {"forbid": forbid or (), "allow": allow or (), **parse_settings(setting or ())}
    if (folder := Path(agent)).is_dir():
        from rl_agents.teaching.checker import grading

        out = out or Path(f"{folder if folder.name not in ('', '..') else folder.resolve()}-grades")
        if not overwrite:
            grading.refuse_to_replace(out)  # before the work
        grades = grading.grade(folder, method, workers=workers, progress=True, **settings)
        grades.write(out, points, overwrite)
        if as_json:
            return print_json({name: report.gradescope(points) for name, report in grades.reports.items()})
        return _print_summary(grades, points, out)
    if out:
        raise ValueError(f"--out is for the grades of a folder, and {agent} is not one.")

    try:
        report = checking.check(agent, method, **settings)
    except FileNotFoundError:
        if not as_json:
            raise
        # An autograder must have results even for a submission under the wrong name.
        report = Report(agent, [Result(LOADING, FAILED, f"There is no file {agent}.")])
    if as_json:
        return print_json(report.gradescope(points))
    print(report)
    if not report.passed:
        raise typer.Exit(1)


def _print_summary(grades: Grades, points: float, out: Path) -> None:
    reports = list(grades.reports.values())
    if grades.misconceptions:
        print_table(["Misconception", "Students"], grades.misconceptions.items())
    scores = [report.score(points) for report in reports]
    print(
        f"{len(reports)} checked. The mean is {sum(scores) / len(scores):.1f} of {points:g}. "
        f"Full marks: {scores.count(round(points, 4))}. "
        f"For a reader: {sum(each.needs_reader for each in reports)}."
    )
    if grades.skipped:
        print(printable(f"Passed over, as they are not code: {', '.join(grades.skipped)}"))
    print(f"The scores are in {out / 'scores.csv'}, and the reports in {out / 'reports'}.")

"""`course-rl reproduce`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, cast

import typer

from rl_agents.cli.common import AsJson, print_json, print_table
from rl_agents.reproduce import NAMES, checked_name, run, summary_of
from rl_envs.support.atomic import free_path


def reproduce(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help=f"By default all: {', '.join(NAMES)}.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the figures go.")] = Path("results/reproduce"),
    plot_format: Annotated[str, typer.Option("--format", help="Of the figures: png, svg or pdf.")] = "png",
    only_list: Annotated[bool, typer.Option("--list", help="List the experiments, and run none.")] = False,
    as_json: AsJson = False,
) -> None:
    """Reproduce the lecture's examples and the textbooks' experiments. The status is 1 on a miss."""
    chosen = [checked_name(name) for name in names or NAMES]
    if only_list:
        listed = {name: summary_of(name) for name in chosen}
        return print_json(listed) if as_json else print_table(["name", "what it shows"], listed.items())
    from rl_agents.plots.style import Picture, checked_format

    plot_format, reports = checked_format(f"figure.{plot_format}"), []
    for index, name in enumerate(chosen, 1):
        print(f"[{index}/{len(chosen)}] {name}: {summary_of(name)}", file=sys.stderr)
        checks, figure = run(name)
        cast(Picture, figure).save(path := free_path(out / f"{name}.{plot_format}"))
        passed = all(check.passed for check in checks)
        reports.append(
            {"name": name, "passed": passed, "checks": [c._asdict() for c in checks], "figure": str(path)}
        )
        if not as_json:
            rows = [(c.what, c.ours, c.reference, "pass" if c.passed else "FAIL") for c in checks]
            print_table([name, "ours", "reference", ""], rows)
            print(f"Figure: {path}\n", flush=True)
    missed = [report["name"] for report in reports if not report["passed"]]
    if as_json:
        print_json(reports)
    else:
        tally = f"{len(reports) - len(missed)} of {len(reports)} reproduced."
        print(tally, *(f"Missed: {name}." for name in missed))
    if missed:
        raise typer.Exit(1)

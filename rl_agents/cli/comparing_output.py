"""What `course-rl compare` prints and draws."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Any

import typer

from rl_agents.cli.common import print_json, print_table
from rl_envs.support.text import printable

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_MOST_WORLDS_DRAWN, _MOST_AGENTS_MAPPED = 12, 11


def show_results(results: Results, plot_format: str, table: Any, as_json: bool) -> None:
    """The table comes first, so that a file which cannot be written does not cost it."""
    from rl_agents.experiments.results import cannot_write

    assert results.folder is not None
    is_plain = not (table or as_json)
    if is_plain:
        _print_tables(results)
    elif not as_json:
        print(results.table(table), end="")
    drawn, problems = [], [results.save_error] if results.save_error else []
    for name, options in _plots(results).items():
        path = results.folder / f"{name}.{plot_format}"
        try:
            results.plot(path=path, **options)
            drawn.append(str(path))
        except OSError as error:
            problems.append(cannot_write(path, error))
    if as_json:
        print_json({**results.to_dict(), "folder": str(results.folder), "plots": drawn})
    for line in (f"Plot:   {path}" for path in drawn) if is_plain else results.failure_notes:
        print(line, file=sys.stdout if is_plain else sys.stderr)
    if problems:
        raise OSError(" ".join(problems))
    if results.failure_notes:
        raise typer.Exit(1)


def _print_tables(results: Results) -> None:
    for title, header, rows in results.text_tables():
        print(printable(title))
        print_table(header, rows)
    for note in results.notes:
        print(printable(note))
    if results.reused and results.folder:
        print(f"{results.reused:,} of {len(results.runs):,} runs were found in {results.folder.parent}.")
    print(f"Tables: {results.folder}")


def _plots(results: Results) -> dict[str, dict[str, Any]]:
    """The options of each plot that suits these results, by the name of its file."""
    from rl_agents.plots.sweeps import swept

    worlds, first = results.summary.env.nunique(), results.finished[0].setup
    plots: dict[str, dict[str, Any]] = {}
    if worlds <= _MOST_WORLDS_DRAWN:
        plots["comparison"] = {"kind": "overview"}
        for setting in swept(results):
            plots[f"sweep-{re.sub(r'[^0-9A-Za-z_]', '-', setting)}"] = {"kind": "sweep", "setting": setting}
    else:
        print(
            f"Plots show up to {_MOST_WORLDS_DRAWN} worlds. Draw these with results.plot(env=...).",
            file=sys.stderr,
        )
    is_at_hand = results.worlds or first.env_id
    are_kept = all(group.can_be_mapped for group in results.finished)
    is_mappable = are_kept and is_at_hand and results.runs.optimum.notna().all()
    if worlds == 1 and is_mappable and len(results.finished) <= _MOST_AGENTS_MAPPED:
        plots["maps"] = {"kind": "maps"}
    return plots

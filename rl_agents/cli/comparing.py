"""`course-rl compare`"""

from __future__ import annotations

import re
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rl_agents.cli.common import (
    WORLD_HELP,
    AgentSettings,
    AsJson,
    Gamma,
    WorldOptions,
    print_json,
    print_table,
)
from rl_agents.training.settings_text import parse_settings, parse_value

if TYPE_CHECKING:
    from rl_agents.experiments import Results

DEFAULT_AGENTS = ("q-learning", "model-based", "linear-q", "dqn")
DEFAULT_WORLD = "Course/IcySpider-v0"
SEEDS_OF_DEFAULT_AGENTS = 5  # a run of DQN takes as long as a thousand of the others
_MOST_WORLDS_DRAWN, _MOST_AGENTS_MAPPED = 12, 11
_LABELLED = re.compile(r"([^=(]+)=(.+)", re.S)


def compare(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORLD|AGENT|EXPERIMENT.toml]...", help=f"For a world: {WORLD_HELP}"),
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "--agents",
            "-a",
            metavar="AGENT",
            help="Such as sarsa, or 'fast=sarsa(learning_rate=0.5)'.",
        ),
    ] = None,
    world: Annotated[
        list[str] | None,
        typer.Option(
            "--world", "--env", "--envs", "-w", metavar="WORLD", help="Such as cliff, or 'chain(length=8)'."
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(
            metavar="N|LIST", help="A count, or a list such as 3,7. [default: 10, or 5 with no agent named]"
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Steps in each run. [default: 50000]")] = None,
    episodes: Annotated[int | None, typer.Option(help="Episodes in each run.")] = None,
    setting: AgentSettings = None,
    grid: Annotated[
        list[str] | None,
        typer.Option("--grid", "-g", metavar="KEY=A,B", help="Values to try of an agent's setting."),
    ] = None,
    option: WorldOptions = None,
    env_grid: Annotated[
        list[str] | None,
        typer.Option("--env-grid", metavar="KEY=A,B", help="Values to try of a world's option."),
    ] = None,
    gamma: Gamma = None,
    out: Annotated[Path, typer.Option(help="Where runs and results are kept.")] = Path("results"),
    plot_format: Annotated[str, typer.Option("--format", help="Of the plots: png, svg or pdf.")] = "png",
    workers: Annotated[int | None, typer.Option(help="The most cores to use. [default: all]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    load: Annotated[
        Path | None, typer.Option(help="Show and plot these stored results, and run nothing.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare agents over many seeds, against the exact optimum.

    With no arguments: q-learning, model-based, linear-q and dqn on the icy spider.
    """
    from rl_agents import experiments
    from rl_agents.plots.style import checked_format

    plot_format = checked_format(f"plot.{plot_format}")
    given = {"seeds": seeds and _seeds(seeds), "steps": steps, "episodes": episodes, "gamma": gamma}
    given = {key: value for key, value in given.items() if value is not None}
    tables = {"params": parse_settings(setting or ()), "env_options": parse_settings(option or ())}
    tables |= {"grid": _grid(grid), "env_grid": _grid(env_grid)}
    if load:
        if names or agent or world or given or any(tables.values()):
            raise ValueError("--load shows stored results, so it takes no agents, worlds or settings.")
        results = experiments.load_results(load)
    else:
        keywords = _experiment(names or [], agent or [], world or [])
        if steps is not None or episodes is not None:
            keywords = {key: value for key, value in keywords.items() if key not in ("steps", "episodes")}
        keywords |= given | {key: keywords.get(key, {}) | table for key, table in tables.items() if table}
        try:
            with warnings.catch_warnings(), redirect_stdout(sys.stderr):
                warnings.filterwarnings("ignore", r".* failed on .* seeds: ")  # the notes say so
                results = experiments.compare(
                    **keywords, out=out, workers=workers, scheduler=scheduler, progress=True
                )
        except KeyboardInterrupt:
            print(
                f"Stopped. Finished runs are kept in {out}: the same command goes on from there.",
                file=sys.stderr,
            )
            raise typer.Exit(130) from None
    _show(results, _draw(results, plot_format), as_json)
    if results.failure_notes:
        raise typer.Exit(1)


def _experiment(names: list[str], agents: list[str], worlds: list[str]) -> dict[str, Any]:
    from rl_agents.custom.loading import split_file_name
    from rl_agents.experiments.experiment_file import is_experiment, read_experiment
    from rl_agents.registry import agent_entries

    files = [name for name in names if is_experiment(name)]
    if len(files) > 1:
        raise ValueError("Give one experiment file at a time.")
    named_agents, named_worlds = _entries("agent", agents), _entries("env", worlds)
    for entry in _entries("env", [name for name in names if name not in files]):
        name = entry["env"].partition("(")[0].strip()
        if name in agent_entries() or split_file_name(name):
            named_agents.append({"agent": entry.pop("env"), **entry})
        else:
            named_worlds.append(entry)
    keywords = read_experiment(files[0]) if files else {"envs": DEFAULT_WORLD}
    if not files and not named_agents:
        keywords |= {"agents": DEFAULT_AGENTS, "seeds": SEEDS_OF_DEFAULT_AGENTS}
    named = {"agents": named_agents, "envs": named_worlds}
    return keywords | {key: entries for key, entries in named.items() if entries}


def _entries(kind: str, texts: list[str]) -> list[dict[str, Any]]:
    """From "a,b" and "label=name(settings)". The name of a file is taken as it is."""
    entries = []
    for text in texts:
        if "(" not in text and Path(text).is_file():
            entries.append({kind: text})
            continue
        for part in filter(None, map(str.strip, [text] if "(" in text else text.split(","))):
            labelled = _LABELLED.fullmatch(part)
            entry = {kind: labelled[2].strip(), "label": labelled[1].strip()} if labelled else {kind: part}
            entries.append(entry)
    return entries


def _seeds(text: str) -> Any:
    seeds = parse_value(text)
    if not isinstance(seeds, int | float | list | tuple):
        raise ValueError(f"--seeds takes a count, or a list such as 3,7, not {text!r}.")
    return seeds or text


def _grid(assignments: list[str] | None) -> dict[str, Any]:
    grid: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"A grid is written KEY=A,B, not {assignment!r}.")
        listed = text.strip() if text.strip().startswith("[") else f"[{text}]"
        grid |= parse_settings([f"{key}={listed}"])
    # Names with dashes, such as value-iteration, come back as the subtraction that they look like.
    for key, values in grid.items():
        if isinstance(values, list):
            grid[key] = [value.replace(" - ", "-") if isinstance(value, str) else value for value in values]
    return grid


def _draw(results: Results, suffix: str) -> list[Path]:
    from rl_agents.plots.sweeps import swept

    assert results.folder is not None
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
    is_mappable = first.mapped_states and is_at_hand and results.runs.optimum.notna().all()
    if worlds == 1 and is_mappable and len(results.finished) <= _MOST_AGENTS_MAPPED:
        plots["maps"] = {"kind": "maps"}
    paths = [results.folder / f"{name}.{suffix}" for name in plots]
    for path, options in zip(paths, plots.values(), strict=True):
        results.plot(path=path, **options)
    return paths


def _show(results: Results, plots: list[Path], as_json: bool) -> None:
    from rl_agents.experiments import report

    if as_json:
        print_json({**results.to_dict(), "folder": str(results.folder), "plots": [*map(str, plots)]})
        for note in results.failure_notes:
            print(note, file=sys.stderr)
        return
    print(report.title(results.budget, results.summary))
    print_table(*report.table(results.summary))
    for note in results.notes:
        print(note)
    if results.reused and results.folder:
        print(f"{results.reused:,} of {len(results.runs):,} runs were found in {results.folder.parent}.")
    print(f"Tables: {results.folder}")
    for path in plots:
        print(f"Plot:   {path}")

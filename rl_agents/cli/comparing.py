"""`course-rl compare`"""

from __future__ import annotations

import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rl_agents.cli.common import WORLD_HELP, AgentSettings, AsJson, Gamma, WorldOptions
from rl_agents.cli.comparing_input import parse_experiment, parse_grid, parse_seeds
from rl_agents.cli.comparing_output import show_results
from rl_agents.training.settings_text import parse_settings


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
    steps: Annotated[
        int | None, typer.Option(help="Steps in each run. [default: 50,000 to a million, to suit the job]")
    ] = None,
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
    criterion: Annotated[
        str | None, typer.Option(metavar="discounted|average", help="With average, score by reward per step.")
    ] = None,
    eval_episodes: Annotated[
        int | None,
        typer.Option(
            help="Episodes that score a policy where there is no model. [default: 20,000 steps' worth]"
        ),
    ] = None,
    best_by: Annotated[
        str | None, typer.Option(metavar="MEASURE", help="What picks a grid's best setting, such as regret.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where runs and results are kept.")] = Path("results"),
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Also reuse stored runs of your own code, which must be unchanged."),
    ] = False,
    table: Annotated[
        str | None,
        typer.Option(metavar="markdown|latex", help="Print a table for a paper, and nothing else."),
    ] = None,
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

    With no arguments: q-learning with and without an exploration function, model-based, linear-q and dqn,
    on the icy spider.
    """
    from rl_agents import experiments
    from rl_agents.experiments.paper import checked_table_format
    from rl_agents.plots.style import checked_format
    from rl_envs.support.progress import showing_progress

    table = table and checked_table_format(table)
    plot_format = checked_format(f"plot.{plot_format}")
    chosen = {"seeds": seeds and parse_seeds(seeds), "steps": steps, "episodes": episodes, "gamma": gamma}
    chosen |= {"criterion": criterion, "eval_episodes": eval_episodes, "best_by": best_by}
    chosen = {key: value for key, value in chosen.items() if value is not None}
    tables = {"params": parse_settings(setting or ()), "env_options": parse_settings(option or ())}
    tables |= {"grid": parse_grid(grid), "env_grid": parse_grid(env_grid)}
    if load:
        if names or agent or world or chosen or any(tables.values()):
            raise ValueError("--load shows stored results, so it takes no agents, worlds or settings.")
        results = experiments.load_results(load)
    else:
        keywords = parse_experiment(names or [], agent or [], world or [])
        if steps is not None or episodes is not None:
            keywords = {key: value for key, value in keywords.items() if key not in ("steps", "episodes")}
        for single, axes in [("params", "grid"), ("env_options", "env_grid")]:
            if axes in keywords:  # one value on the command line takes the place of the file's list
                keywords[axes] = {
                    key: each for key, each in keywords[axes].items() if key not in tables[single]
                }
        keywords |= chosen | {key: keywords.get(key, {}) | each for key, each in tables.items() if each}
        try:
            with warnings.catch_warnings(), redirect_stdout(sys.stderr), showing_progress():
                # These are printed after the table.
                warnings.filterwarnings("ignore", r".* failed on .* seeds: |.* could not be written: ")
                results = experiments.compare(
                    **keywords, out=out, resume=resume, workers=workers, scheduler=scheduler, progress=True
                )
        except KeyboardInterrupt:
            print(
                f"Stopped. Finished runs are kept in {out}: add --resume to go on from there.",
                file=sys.stderr,
            )
            raise typer.Exit(130) from None
    show_results(results, plot_format, table, as_json)

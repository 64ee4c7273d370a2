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

DEFAULT_AGENTS = (
    "q-learning",
    {
        "label": "q-learning + exploration function",
        # The bonus is stored in Q, and a step size that fell faster would keep it there for too long.
        "agent": "q-learning(exploration=CountBonus(10), learning_rate=VisitDecay(0.5))",
    },
    *("model-based", "linear-q", "dqn"),
)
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
    given = {"seeds": seeds and _seeds(seeds), "steps": steps, "episodes": episodes, "gamma": gamma}
    given |= {"criterion": criterion, "eval_episodes": eval_episodes, "best_by": best_by}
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
        keywords |= given | {key: keywords.get(key, {}) | each for key, each in tables.items() if each}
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
    _show(results, plot_format, table, as_json)


def _experiment(names: list[str], agents: list[str], worlds: list[str]) -> dict[str, Any]:
    from rl_agents.experiments.experiment_file import is_experiment, read_experiment

    files = [name for name in names if is_experiment(name)]
    if len(files) > 1:
        raise ValueError("Give one experiment file at a time.")
    named_agents, named_worlds = _entries("agent", agents), _entries("env", worlds)
    for entry in _entries("env", [name for name in names if name not in files]):
        if _is_an_agent(entry["env"].partition("(")[0].strip()):
            named_agents.append({"agent": entry.pop("env"), **entry})
        else:
            named_worlds.append(entry)
    keywords = read_experiment(files[0]) if files else {"envs": DEFAULT_WORLD}
    if not files and not named_agents:
        keywords |= {"agents": DEFAULT_AGENTS, "seeds": SEEDS_OF_DEFAULT_AGENTS}
    named = {"agents": named_agents, "envs": named_worlds}
    return keywords | {key: entries for key, entries in named.items() if entries}


def _is_an_agent(name: str) -> bool:
    """A Python file may hold an agent or a world."""
    import gymnasium as gym

    from rl_agents.custom.loading import split_file_name
    from rl_agents.registry import agent_entries, agent_named

    if not (in_file := split_file_name(name)):
        return name in agent_entries()
    try:
        source = agent_named(name)
    except ValueError:
        if in_file[1] or _holds_a_world(name):  # a function or an MDP, which only a world can be
            return False
        raise
    return not issubclass(source, gym.Env)


def _holds_a_world(file: str) -> bool:
    from rl_envs.making import load_code_reference

    try:
        return load_code_reference(file) is not None
    except ValueError:
        return False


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
    is_mappable = first.mapped_states and is_at_hand and results.runs.optimum.notna().all()
    if worlds == 1 and is_mappable and len(results.finished) <= _MOST_AGENTS_MAPPED:
        plots["maps"] = {"kind": "maps"}
    return plots


def _show(results: Results, plot_format: str, table: Any, as_json: bool) -> None:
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
        try:
            results.plot(path=(path := results.folder / f"{name}.{plot_format}"), **options)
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
    from rl_envs.support.text import printable

    for title, header, rows in results.text_tables():
        print(printable(title))
        print_table(header, rows)
    for note in results.notes:
        print(printable(note))
    if results.reused and results.folder:
        print(f"{results.reused:,} of {len(results.runs):,} runs were found in {results.folder.parent}.")
    print(f"Tables: {results.folder}")

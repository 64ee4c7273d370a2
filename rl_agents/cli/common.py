"""Options and output that the commands share."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
import typer

from rl_agents.training.settings_text import parse_settings
from rl_envs.support.text import printable
from rl_envs.support.validation import typed_number

_MOST_STATES_SHOWN = 100
WORLD_HELP = "A Gymnasium id, a short name such as icy-spider, a .toml or .csv file, or file.py:Name."


def number_option(*names: str, help: str) -> Any:
    """One that takes 1/2 and 0,5 too, as files do."""
    return typer.Option(*names, help=help, parser=typed_number, metavar="NUMBER")


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Gamma = Annotated[float | None, number_option(help="The discount. By default the world's own.")]
WorldOptions = Annotated[
    list[str] | None,
    typer.Option("--option", "-o", metavar="KEY=VALUE", help="An option of the world, such as slip=0.3."),
]
AgentSettings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        "-s",
        metavar="KEY=VALUE",
        help="A setting of the agent, such as 'exploration=CountBonus(10)'.",
    ),
]


def make_world(world: str, options: Sequence[str] | None, **fixed: Any) -> Any:
    """The env for a command's WORLD and its --option values."""
    import rl_envs

    return rl_envs.make(world, **parse_settings(options or ()), **fixed)


def print_json(data: Any) -> None:
    """Strict JSON, in which NaN and the infinities are null."""
    print(json.dumps(_plain(data), indent=2, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Numbers are set right, and text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(
        title=title and Text(printable(title)), box=box.SIMPLE_HEAD, title_justify="left", pad_edge=False
    )
    for column, name in enumerate(header):
        is_numeric = any(isinstance(row[column], int | float) for row in rows)
        table.add_column(Text(printable(name)), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console()
    # A pipe has no width, so nothing is wrapped for it.
    (console if console.is_terminal else Console(width=10_000)).print(table)


def print_states(names: Sequence[str], values: Any, actions: Any, visits: Any, env: Any) -> None:
    """A row for each state that was acted in. Any but `names` may be None. `env` tells where states lie."""
    from rl_agents.tasks.task import Task

    states = np.arange(len(names)) if visits is None else np.flatnonzero(visits)
    shown = states[:_MOST_STATES_SHOWN].tolist()
    columns: dict[str, Any] = {"State": [names[state] for state in shown]}
    if env and (cells := Task.of(env).coordinates) is not None:
        columns["Row, column"] = [f"{row}, {column}" for row, column in cells[shown].tolist()]
    if values is not None:
        columns["Estimate"] = values[shown].tolist()
    if actions is not None:
        columns["Action"] = [actions[state] for state in shown]
    print_table(list(columns), zip(*columns.values(), strict=True))
    if len(states) > len(shown):
        print(f"… and {len(states) - len(shown):,} more states. --json gives them all.")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value + 0:.6g}" if math.isfinite(value) else ""
    return "" if value is None else printable(str(value))


def _plain(data: Any) -> Any:
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, dict):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data

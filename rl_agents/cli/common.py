"""Options and output that the commands share."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
import typer

import rl_envs
from rl_agents.training.settings_text import parse_settings
from rl_envs.support.text import printable
from rl_envs.support.validation import typed_number

MOST_STATES_SHOWN = 100
DEFAULT_WORLD = "Course/IcySpider-v0"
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


def make_world(world: str, options: Sequence[str] | None) -> gym.Env:
    """The env for a command's WORLD and its --option values."""
    return rl_envs.make(world, **parse_settings(options or ()))


def agent_settings(settings: Sequence[str] | None, gamma: float | None, seed: int) -> dict[str, Any]:
    """An agent's keywords, from --set, --gamma and --seed."""
    return {"seed": seed, **parse_settings(settings or ())} | ({} if gamma is None else {"gamma": gamma})


def print_json(data: Any) -> None:
    """Strict JSON, in which NaN and the infinities are null."""
    print(json.dumps(_for_json(data), indent=2, ensure_ascii=False))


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


def print_states_left_out(count: int) -> None:
    """The line under a table that shows the first `MOST_STATES_SHOWN` of `count` states."""
    if count > MOST_STATES_SHOWN:
        print(f"… and {count - MOST_STATES_SHOWN:,} more states. --json gives them all.")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value + 0:.6g}" if math.isfinite(value) else ""
    return "" if value is None else printable(str(value))


def _for_json(data: Any) -> Any:
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, dict):
        return {str(key): _for_json(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_for_json(item) for item in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data

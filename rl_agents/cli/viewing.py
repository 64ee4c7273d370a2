"""`course-rl view`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

import rl_agents
from rl_agents.cli.common import (
    DEFAULT_WORLD,
    WORLD_HELP,
    AgentSettings,
    Gamma,
    WorldOptions,
    agent_settings,
    make_world,
)


def view(
    world: Annotated[str, typer.Argument(help=WORLD_HELP)] = DEFAULT_WORLD,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent", "-a", help="A name from `course-rl list`. By default a Q-learner that suits."
        ),
    ] = None,
    load: Annotated[
        Path | None, typer.Option(help="Replay a saved agent. For one of SB3's, give --agent too.")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="learn, replay, value-iteration or policy-iteration.")
    ] = None,
    show: Annotated[str, typer.Option(help="values, q, visits, error or world.")] = "values",
    exact: Annotated[bool, typer.Option("--exact", help="Put the exact solution beside it.")] = False,
    steps: Annotated[
        int | None,
        typer.Option(help="Steps that schedules span, and that --save trains for. [default: 50000]"),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the agent and its env.")] = 0,
    gamma: Gamma = None,
    option: WorldOptions = None,
    setting: AgentSettings = None,
    save: Annotated[Path | None, typer.Option(help="Write a new .png or .gif, and open no window.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --save replace a file.")] = False,
    size: Annotated[tuple[int, int] | None, typer.Option(metavar="WIDTH HEIGHT", help="In pixels.")] = None,
) -> None:
    """Watch an agent learn, drive it, and edit its world."""
    settings: dict[str, Any] = {"load": load, "mode": mode, "show": show, "exact": exact, "steps": steps}
    settings |= agent_settings(setting, gamma, seed)
    with make_world(world, option) as env:
        rl_agents.view(env, agent, save=save, overwrite=overwrite, size=size, **settings)
    if save:
        print(f"Saved {save}.")

"""`compare`: which agent is better here?"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import joblib

from rl_agents.custom.loading import split_file_name
from rl_agents.experiments.chance import seeded_globals
from rl_agents.experiments.choices import Choice, choices
from rl_agents.experiments.design import Budget, Cell, checked_seeds, default_evaluations
from rl_agents.experiments.fingerprint import fingerprint, versions
from rl_agents.experiments.gathering import gather
from rl_agents.experiments.group import Group
from rl_agents.experiments.results import Results
from rl_agents.experiments.store import Store
from rl_agents.experiments.worlds import World
from rl_agents.registry import agent_entries, agent_named
from rl_envs.mdp import checked_gamma
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

DEFAULT_STEPS = 50_000
MAX_BYTES = 8_000_000_000


class _Default(int):
    """Tells the default number of steps from the same number given beside `episodes`."""


def compare(
    agents: Any,
    envs: Any,
    seeds: int | Iterable[int] = 10,
    steps: int | None = _Default(DEFAULT_STEPS),
    *,
    episodes: int | None = None,
    params: Mapping[str, Any] | None = None,
    grid: Mapping[str, Any] | None = None,
    env_options: Mapping[str, Any] | None = None,
    env_grid: Mapping[str, Any] | None = None,
    gamma: float | None = None,
    points: int = 100,
    evaluations: int | None = None,
    eval_episodes: int = 10,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Results:
    """Train every agent in every world with every seed, and measure each run against the exact solution.

    agents, envs: one, a list, or a dict by label. Each may have its own settings: `("sarsa", {...})`.
    params, env_options: settings for all of them. grid, env_grid: lists of values to try, by setting.
    gamma: the discount for learning and scoring, in place of each world's own.
    points: how often returns and regret are noted. evaluations: how often the greedy policy is scored.
    eval_episodes: how many episodes score the final policy in a world with no model.
    out: a folder in which runs are kept as they finish, and found again. With none, nothing is written.
    workers: the most cores to use. scheduler: the address of a Dask scheduler, or a client, to use instead.
    """
    if episodes is not None and not isinstance(steps, _Default | None):
        raise ValueError("Give either steps or episodes, and not both.")
    seed_list = checked_seeds(seeds)
    unit, length = ("steps", steps) if episodes is None else ("episodes", episodes)
    if evaluations is None:
        evaluations = default_evaluations(unit, length, len(seed_list))
    budget = Budget(unit, length, points, evaluations, eval_episodes)  # type: ignore[arg-type]
    workers = joblib.cpu_count() if workers in (None, -1) else whole_number("workers", workers, 1, 4096)
    entrants = [_checked_agent(choice) for choice in choices("agent", agents, params, grid)]
    gamma = None if gamma is None else checked_gamma(gamma)
    with seeded_globals(0):
        worlds = [World(choice, gamma) for choice in choices("env", envs, env_options, env_grid)]
    _check_size(worlds, budget, len(entrants) * len(seed_list))
    cells = [Cell(agent, world, budget, len(seed_list)) for world in worlds for agent in entrants]
    keys = {} if out is None else _keys(cells)
    with ExitStack() as stack:
        store = None if out is None else stack.enter_context(closing(Store(Path(out))))
        groups, reused = gather(cells, seed_list, store, keys, workers, scheduler, progress)
    results = Results(budget, groups, versions(), {world.label: world for world in worlds}, reused)
    if not any(len(group.records) for group in groups):
        raise ValueError(" ".join(results.failure_notes[:3]))
    if out is not None:
        results.folder = Path(out) / _folder_name(cells, keys, groups)
        results.save(results.folder, overwrite=True)  # its name stands for all that is in it
    for note in results.failure_notes:
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    return results


def _checked_agent(choice: Choice) -> Choice:
    if isinstance(choice.source, str | os.PathLike) and split_file_name(str(choice.source)):
        choice = replace(choice, source=agent_named(str(choice.source)))
    elif isinstance(choice.source, str):
        if choice.source not in agent_entries():
            raise ValueError(unknown_name("agent", choice.source, agent_entries()))
    elif not callable(choice.source):
        raise ValueError(
            f"Each run needs a new agent. Give a name, a class or a function of (env, seed), "
            f"not this {type(choice.source).__name__}."
        )
    if "seed" in choice.settings:
        raise ValueError("An agent's seed is set for each run. Give seeds= instead.")
    return choice


def _check_size(worlds: list[World], budget: Budget, runs_per_world: int) -> None:
    size = runs_per_world * sum(budget.record_type(world.mapped_states).itemsize for world in worlds)
    if size > MAX_BYTES:
        raise ValueError(
            f"The results would take {size / 1e9:,.0f} GB, past the limit of {MAX_BYTES / 1e9:.0f}. "
            "Use fewer seeds, settings or points."
        )
    for world in worlds:
        if world.never_ends and budget.unit == "episodes":
            raise ValueError(f"An episode of {world.label} never ends. Give steps, or a time limit.")


def _keys(cells: list[Cell]) -> dict[Cell, str]:
    """Labels are left out: they do not change a run."""
    with seeded_globals(0):
        worlds = {world: fingerprint(world.contents()) for world in {cell.world for cell in cells}}
    keys = {}
    for cell in cells:
        source = cell.agent.source
        if isinstance(source, str) and not agent_entries()[source].module.startswith("rl_agents."):
            with suppress(ValueError):  # a broken plugin, which its runs will report
                source = agent_named(source)
        settings = sorted(cell.agent.settings.items())
        keys[cell] = fingerprint((versions(), asdict(cell.budget), worlds[cell.world], source, settings))
    return keys


def _folder_name(cells: list[Cell], keys: dict[Cell, str], groups: list[Group]) -> str:
    """Other settings, seeds or labels get another folder, so earlier results are never replaced."""
    contents = [
        (keys[cell], asdict(group.setup), group.records["seed"], list(group.errors))
        for cell, group in zip(cells, groups, strict=True)
    ]
    words = re.sub(r"[^a-z0-9]+", "-", Path(cells[0].world.name).stem.lower()).strip("-")[:40]
    return f"{words or 'world'}-{fingerprint(contents)[:10]}"

"""Collecting every run of an experiment, from the store or from the workers."""

from __future__ import annotations

from contextlib import ExitStack, closing
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rl_agents.component import Array
from rl_agents.experiments.choices import as_data, shown
from rl_agents.experiments.design import Cell
from rl_agents.experiments.group import Group, Setup
from rl_agents.experiments.store import Store


def gather(
    cells: list[Cell],
    seeds: list[int],
    store: Store | None,
    keys: dict[Cell, str],
    workers: int,
    scheduler: Any,
    progress: bool,
) -> tuple[list[Group], int]:
    """Every run, from the store or else by running it, and how many came from the store."""
    records = {cell: np.zeros(len(seeds), cell.record_type) for cell in cells}
    done = {cell: np.zeros(len(seeds), bool) for cell in cells}
    errors: dict[Cell, dict[int, str]] = {cell: {} for cell in cells}
    in_order = np.array(seeds)

    def keep(cell: Cell, finished: Array) -> None:
        places = in_order.searchsorted(finished["seed"])
        records[cell][places], done[cell][places] = finished, True

    if store:
        for cell in cells:
            keep(cell, store.read(keys[cell], seeds, cell.record_type))
    reused = sum(int(flags.sum()) for flags in done.values())
    if todo := {cell: in_order[~done[cell]].tolist() for cell in cells if not done[cell].all()}:
        from rl_agents.experiments.workers import run_all

        by_token = {cell.token: cell for cell in todo}
        bar = _progress_bar(progress)
        task = bar.add_task("Runs", total=len(cells) * len(seeds), completed=reused)
        with ExitStack() as stack:
            if progress:
                stack.enter_context(bar)
            for batch in stack.enter_context(closing(run_all(todo, workers, scheduler))):  # type: ignore[type-var]
                cell = by_token[batch.token]
                if store:
                    store.add(keys[cell], batch.records)
                keep(cell, batch.records)
                errors[cell] |= batch.errors
                bar.advance(task, len(batch.records) + len(batch.errors))
    groups = [
        Group(_setup(cell), cell.budget, records.pop(cell)[done[cell]], dict(sorted(errors[cell].items())))
        for cell in cells
    ]
    return groups, reused


def _progress_bar(shown: bool) -> Progress:
    label, bar, _percentage, time_left = Progress.get_default_columns()
    columns = label, bar, MofNCompleteColumn(), time_left
    return Progress(*columns, console=Console(stderr=True), disable=not shown, transient=True)


def _setup(cell: Cell) -> Setup:
    agent, world = cell.agent, cell.world
    return Setup(
        agent=agent.label,
        agent_name=agent.name,
        algorithm=shown(agent.source),
        params=as_data(agent.settings),
        agent_point=as_data(agent.point),
        env=world.label,
        env_name=world.name,
        env_id=world.id_to_remake or "",
        env_options=world.options,
        env_point=as_data(world.point),
        gamma=world.gamma,
        time_limit=world.time_limit or 0,
        why_not_exact=world.why_not_exact or "",
        mapped_states=world.mapped_states,
    )

"""Collecting the runs of an experiment, from the store or from the workers."""

from __future__ import annotations

from contextlib import closing, nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rl_agents.component import Array
from rl_agents.experiments.choices import as_data, shown
from rl_agents.experiments.group import Group, Setup
from rl_agents.experiments.records import same_outcome
from rl_agents.experiments.runs import Cell
from rl_agents.experiments.store import Store, cell_keys
from rl_agents.experiments.workers import run_all
from rl_envs.building.branching.contents import Contents, Variable
from rl_envs.building.branching.originals import Originals

if TYPE_CHECKING:
    from distributed import Client


class Collector:
    """Nothing can tell whether a user's code has changed, so its stored runs are used only to `resume`."""

    def __init__(
        self,
        cells: list[Cell],
        store: Store | None,
        resume: bool,
        workers: int | None,
        scheduler: str | Client | None,
        progress: bool,
    ) -> None:
        self.store, self.workers, self.scheduler, self.progress = store, workers, scheduler, progress
        self.keys = cell_keys(cells) if store else {}
        self._variables = {cell: _users_variables(cell) for cell in cells if not cell.is_built_in}
        if store and not resume:
            trusted = self._that_repeat([cell for cell in cells if cell.is_reusable], store)
            for cell in set(cells) - trusted:
                store.forget(self.keys[cell])

    def _that_repeat(self, cells: list[Cell], store: Store) -> set[Cell]:
        """Those whose first stored run comes out the same again. No key shows a patch made in memory."""
        stored = {cell: store.first(self.keys[cell], cell.record_type) for cell in cells}
        todo = {cell: set(records["seed"].tolist()) for cell, records in stored.items() if len(records)}
        with closing(run_all(todo, self.workers, self.scheduler)) as batches:
            return {cell for cell, batch in batches if same_outcome(batch.finished, stored[cell])}

    def collect(self, cells: list[Cell], seeds: list[int]) -> tuple[list[Group], int]:
        """A group for each cell, and how many runs came from the store. `seeds` are in rising order."""
        in_order = np.array(seeds)
        records = {cell: np.zeros(len(seeds), cell.record_type) for cell in cells}
        done = {cell: np.zeros(len(seeds), bool) for cell in cells}
        errors: dict[Cell, dict[int, str]] = {cell: {} for cell in cells}

        def keep(cell: Cell, finished: Array) -> None:
            places = in_order.searchsorted(finished["seed"])
            records[cell][places], done[cell][places] = finished, True

        for cell in cells:
            if self.store:
                keep(cell, self.store.read(self.keys[cell], seeds, cell.record_type))
        reused = sum(int(flags.sum()) for flags in done.values())
        if todo := {cell: set(in_order[~done[cell]].tolist()) for cell in cells if not done[cell].all()}:
            bar = _progress_bar(self.progress)
            task = bar.add_task("Runs", total=len(cells) * len(seeds), completed=reused)
            with (
                bar if self.progress else nullcontext(),
                closing(run_all(todo, self.workers, self.scheduler)) as batches,
            ):
                for cell, batch in batches:
                    if self.store:
                        self.store.add(self.keys[cell], batch.finished)
                    keep(cell, batch.finished)
                    errors[cell] |= batch.errors
                    bar.advance(task, len(batch.seeds))
        groups = []
        for cell in cells:
            setup = _setup(cell, self._shared_state(cell) if len(seeds) > 1 else [])
            finished, failed = records.pop(cell)[done[cell]], dict(sorted(errors[cell].items()))
            groups.append(Group(setup, cell.budget, finished, failed))
        return groups, reused

    def _shared_state(self, cell: Cell) -> list[str]:
        """A note, if the runs have changed variables of the user's, such as a table kept on a class."""
        variables = self._variables.get(cell, [])
        if changed := dict.fromkeys(name for name, contents in variables if not contents.are_unchanged()):
            return [
                f"The runs of {cell.agent.choice.label} change {' and '.join(changed)}, so each starts with "
                "what the last one left. Unless that is only a log, the seeds are not independent: keep it "
                "on self, and make it in __init__."
            ]
        return []


def _users_variables(cell: Cell) -> list[tuple[str, Contents]]:
    """The globals, class attributes and closures that its code names, as they are now."""
    code = SimpleNamespace(agent=cell.agent.source, world=cell.world.kinds)
    found = []
    for key, group in Originals([code], (), follows_logs=False).groups.items():
        variable = key[0] if type(key) is tuple else key  # the containers in it have a group of their own
        if type(variable) is Variable:
            found.append((variable.name.text, group.contents))
    return found


def _progress_bar(shown: bool) -> Progress:
    label, bar, _percentage, time_left = Progress.get_default_columns()
    columns = label, bar, MofNCompleteColumn(), time_left
    return Progress(*columns, console=Console(stderr=True), disable=not shown, transient=True)


def _setup(cell: Cell, notes: list[str]) -> Setup:
    agent, world, scorer = cell.agent.choice, cell.world, cell.world.scorer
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
        time_limit=scorer.time_limit or 0,
        why_not_exact=scorer.why_no_model,
        mapped_states=world.mapped_states,
        criterion=scorer.criterion,
        model_is_estimated=bool(scorer.objective and not scorer.objective.mdp.exact),
        notes=[*scorer.notes, *notes],
    )

"""`compare`: which agent is better here?"""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rl_agents.experiments.agents import AgentMaker
from rl_agents.experiments.budget import Budget, checked_seeds, default_evaluations
from rl_agents.experiments.choices import Agents, Worlds, choices
from rl_agents.experiments.collecting import Collector
from rl_agents.experiments.exact import Criterion
from rl_agents.experiments.group import BETTER, Group, main_measure
from rl_agents.experiments.lengths import SLOW_STEPS, steps_for
from rl_agents.experiments.packing import versions
from rl_agents.experiments.results import Results
from rl_agents.experiments.runs import Cell
from rl_agents.experiments.seeding import seeded_globals
from rl_agents.experiments.store import Store, digest
from rl_agents.experiments.worlds import World
from rl_envs.mdp import MDP, checked_gamma
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import of_type, whole_number

if TYPE_CHECKING:
    from distributed import Client

MAX_BYTES = 8_000_000_000


def compare(
    agents: Agents,
    envs: Worlds,
    seeds: int | Iterable[int] = 10,
    steps: int | None = None,
    *,
    episodes: int | None = None,
    params: Mapping[str, object] | None = None,
    grid: Mapping[str, Sequence[object]] | None = None,
    env_options: Mapping[str, object] | None = None,
    env_grid: Mapping[str, Sequence[object]] | None = None,
    gamma: float | None = None,
    criterion: Criterion | None = None,
    model: MDP | None = None,
    points: int = 100,
    evaluations: int | None = None,
    eval_episodes: int | None = None,
    best_by: str | None = "auto",
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    progress: bool = False,
) -> Results:
    """Train every agent in every world with every seed, and measure each run against the exact solution.

    Args:
        agents: One, a list, or a dict by label. An agent is a name, a file, a class, a function of
            `(env, seed)` or a `Solution`. It may have its own settings: `("sarsa", {"learning_rate": 0.5})`.
        envs: Likewise. A world is a name, a file, "file.py:Name", an env, an MDP, or a function.
        seeds: A count, for the seeds from 0, or a list.
        steps: The length of a run. By default from 50,000 to a million, to suit the agents and the worlds.
        episodes: The length of a run, in place of `steps`.
        params: Settings for every agent. An agent's own settings win.
        grid: Lists of values to try, by setting, in every combination.
        env_options: Options for every world.
        env_grid: Lists of values to try, by option.
        gamma: The discount for learning and scoring, in place of each world's own.
        criterion: "discounted", or "average" to score by the reward per step. That is the default beside
            an average-reward agent, and at γ = 1 where no episode ever ends.
        model: The MDP of the world, if you have it. Agents train in the env and are scored on this, at its γ.
        points: How many times in a run the returns and the regret are noted.
        evaluations: How many times the greedy policy is scored: 25, or fewer for over 100 short runs.
        eval_episodes: How many episodes score the final policy where there is no model.
            By default about 20,000 steps' worth.
        best_by: The measure that picks each agent's best setting of a grid, which is then run on fresh
            seeds. "auto" is the final value, or for prediction the error. None runs nothing more.
        out: A folder for the results, in which runs are kept as they finish. With none, nothing is written.
        resume: Also reuse the runs in `out` that involve your own code, which must not have changed since.
        workers: The most cores to use. By default all, though on Windows and macOS only for compiled runs.
        scheduler: The address of a Dask scheduler, or a client, to run on instead.
        progress: Show a progress bar.

    Returns:
        The `Results`, with their tables, statistics and plots.

    Example:
        >>> results = compare(["q-learning", "random"], "chain", seeds=2, steps=500)
        >>> results.summary.value.round(2).tolist()
        [4.58, -2.28]
    """
    if episodes is not None and steps is not None:
        raise ValueError("Give either steps or episodes, and not both.")
    if best_by not in (None, "auto", *BETTER):
        raise ValueError(unknown_name("measure", str(best_by), BETTER))
    if resume and out is None:
        raise ValueError("resume=True needs the folder that holds the runs, as out=.")
    seed_list = checked_seeds(seeds)
    workers = None if workers in (None, -1) else whole_number("workers", workers, 1, 4096)
    gamma = None if gamma is None else checked_gamma(gamma)
    model = None if model is None else of_type("model", model, MDP, "an MDP")
    makers = [AgentMaker(choice) for choice in choices("agent", agents, params, grid)]
    if criterion is None and any(maker.seeks_gain for maker in makers):
        criterion = "average"
    with seeded_globals(0):
        worlds = [
            World(each, gamma, criterion, model) for each in choices("env", envs, env_options, env_grid)
        ]
        unit, length = ("steps", steps) if episodes is None else ("episodes", episodes)
        length = _default_steps(makers, worlds) if length is None else length
    if evaluations is None:
        evaluations = default_evaluations(unit, length, len(seed_list))
    budget = Budget(unit, length, points, evaluations, eval_episodes)
    cells = [Cell(maker, world, budget) for world in worlds for maker in makers]
    _check(cells, len(seed_list))

    with ExitStack() as stack:
        store = None if out is None else stack.enter_context(closing(Store(Path(out))))
        collector = Collector(cells, store, resume, workers, scheduler, progress)
        groups, reused = collector.collect(cells, seed_list)
        winners = _winners(dict(zip(cells, groups, strict=True)), best_by) if best_by else []
        retests, _ = collector.collect(winners, _fresh_seeds(seed_list))
    retests = [group for group in retests if len(group.records)]
    results = Results(budget, groups, versions(), retests, {world.label: world for world in worlds}, reused)
    if not results.finished:
        raise ValueError(" ".join(results.failure_notes[:3]))
    if out is not None:
        results.folder = Path(out) / _folder_name(results, list(collector.keys.values()))
        try:
            results.save(results.folder, overwrite=True)  # its name stands for all that is in it
        except OSError as error:  # the caller still gets the results
            results.save_error = str(error)
    for problem in filter(None, [*results.failure_notes, results.save_error]):
        warnings.warn(problem, RuntimeWarning, stacklevel=2)
    return results


def _default_steps(makers: list[AgentMaker], worlds: list[World]) -> int:
    lengths = []
    for world in worlds:
        with world.fresh(0) as env:
            lengths += [steps_for(maker, env) for maker in makers]
    return min(lengths, default=SLOW_STEPS)


def _check(cells: list[Cell], seeds: int) -> None:
    if (size := seeds * sum(cell.record_type.itemsize for cell in cells)) > MAX_BYTES:
        raise ValueError(
            f"The results would take {size / 1e9:,.0f} GB, past the limit of {MAX_BYTES / 1e9:.0f}. "
            "Use fewer seeds, settings or points."
        )
    for cell in cells:
        if cell.world.never_ends and cell.budget.unit == "episodes":
            raise ValueError(f"An episode of {cell.world.label} never ends. Give steps, or a time limit.")


def _winners(groups: dict[Cell, Group], best_by: str) -> list[Cell]:
    """The best cell of each agent's grid, in each world. Ties go to the lower regret."""
    grids: dict[tuple[str, str], list[Cell]] = {}
    for cell, group in groups.items():
        if group.setup.agent_point and len(group.records):
            grids.setdefault((group.setup.env, group.setup.agent_name), []).append(cell)

    def best_of(cells: list[Cell]) -> Cell:
        measure = main_measure([groups[cell] for cell in cells]) if best_by == "auto" else best_by

        def rank(cell: Cell) -> list[float]:
            means = [BETTER[name] * groups[cell].finals[name].mean() for name in (measure, "regret")]
            return [
                -len(groups[cell].errors),
                *(float(f"{mean:.10g}") for mean in np.nan_to_num(means, nan=-np.inf)),
            ]

        return max(cells, key=rank)

    return [best_of(cells) for cells in grids.values() if len(cells) > 1]


def _fresh_seeds(seeds: list[int]) -> list[int]:
    used = set(seeds)
    return list(islice((seed for seed in count() if seed not in used), len(seeds)))


def _folder_name(results: Results, keys: list[str]) -> str:
    """Other settings, seeds, labels or outcomes get another folder, so earlier results are never replaced."""
    contents = [
        (
            asdict(group.setup),
            list(group.errors),
            [group.records[name] for name in ("seed", "totals", "scores")],
        )
        for group in [*results.groups, *results.retests]
    ]
    words = re.sub(r"[^a-z0-9]+", "-", Path(results.groups[0].setup.env_name).stem.lower()).strip("-")[:40]
    return f"{words or 'world'}-{digest([keys, contents])[:10]}"

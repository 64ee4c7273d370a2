"""What `compare` returns: tidy tables, statistics, files and pictures."""

from __future__ import annotations

import base64
import html
import json
import os
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

import rl_agents
from rl_agents.component import Array
from rl_agents.experiments import frames, paper, report, results_file
from rl_agents.experiments.budget import Budget
from rl_agents.experiments.group import Group, main_measure
from rl_envs.support.atomic import replacing
from rl_envs.support.validation import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rl_agents.experiments.worlds import World

_MOST_DRAWN_INLINE = 6


@dataclass(eq=False, repr=False)
class Results:
    """The runs of an experiment. Print it for a table, or see `summary`, `statistics`, `table` and `plot`.

    Attributes:
        versions: The software that made the runs.
        reused: How many runs were found in the output folder.
        folder: Where the results are saved, if they are.
        save_error: Which files could not be written there, and why.
    """

    budget: Budget
    groups: list[Group]
    versions: dict[str, str]
    retests: list[Group] = field(default_factory=list)  # of each grid's best setting, on fresh seeds
    worlds: dict[str, World] = field(default_factory=dict)  # by label. Loaded results have none
    reused: int = 0
    folder: Path | None = None
    save_error: str = ""

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run."""
        return frames.runs(self.finished)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent in each world: means across seeds, and 95% intervals (`_low`, `_high`)."""
        return frames.summary(self.finished)

    @cached_property
    def best(self) -> pd.DataFrame:
        """Like `summary`, for each agent's best setting of its grid, run again on fresh seeds.

        The best row of `summary` was picked partly for its luck, and these numbers have none of that.
        """
        return frames.summary(self.retests) if self.retests else self.summary.iloc[:0]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each point of each run. The greedy policy's scores are NaN between evaluations."""
        return frames.curves(self.finished)

    @cached_property
    def bands(self) -> pd.DataFrame:
        """The curves as plotted: a row for each measure and point, with its mean and 95% interval."""
        return frames.bands(self.finished)

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each run that raised an error."""
        groups = [*self.groups, *self.retests]
        rows = [(g.setup.agent, g.setup.env, *error) for g in groups for error in g.errors.items()]
        return pd.DataFrame(rows, columns=["agent", "env", "seed", "error"])

    @property
    def finished(self) -> list[Group]:
        """The groups in which some run finished."""
        return [group for group in self.groups if len(group.records)]

    @property
    def failure_notes(self) -> list[str]:
        """A line for each agent and world with failed runs, which gives their commonest error."""
        return [
            f"{group.setup.agent} failed on {group.setup.env} in {len(group.errors):,} of "
            f"{len(group.errors) + len(group.records):,} seeds: "
            f"{Counter(group.errors.values()).most_common(1)[0][0]}"
            for group in [*self.groups, *self.retests]
            if group.errors
        ]

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers has to know."""
        return [*dict.fromkeys(note for g in self.finished for note in report.notes(g)), *self.failure_notes]

    @property
    def settings(self) -> dict[str, object]:
        """What was run, as plain data."""
        seeds = sorted({seed for g in self.groups for seed in (*g.records["seed"].tolist(), *g.errors)})
        return {**asdict(self.budget), "seeds": seeds, "cells": [asdict(g.setup) for g in self.groups]}

    def values(self, measure: str, agent: str | None = None, env: str | None = None) -> Array:
        """[seed, point]: one measure's curves for one agent in one world, which are given by label."""
        chosen = [g for g in self.finished if agent in (None, g.setup.agent) and env in (None, g.setup.env)]
        if len(chosen) != 1:
            known = ", ".join(f"{g.setup.agent!r} on {g.setup.env!r}" for g in self.finished[:12])
            raise ValueError(f"Name one agent and world of these results: {known}.")
        return chosen[0].curve(measure)[1]

    def statistics(self, measure: str | None = None, share: float = report.SUCCESS) -> pd.DataFrame:
        """Statistics that a few odd seeds do not sway, each with a 95% interval (`_low`, `_high`).

        Args:
            measure: Whose `mean` and `iqm` to take. By default the final value, or for prediction the error.
            share: A policy succeeds if it falls short of V* by at most (1 − share) × |V*|.

        Returns:
            A row for each agent in each world, with `mean`, `iqm` (the mean of the middle half of the
            seeds), `success` (the share of seeds whose final policy succeeds), and `steps_to_reach`
            (the median of the steps taken until the policy first succeeded, which is ∞ if most never did).
        """
        measure = measure or main_measure(self.finished)
        return frames.robust_statistics(self.finished, measure, number("share", share, 0, 1))

    def differences(self, measure: str | None = None, baseline: str | None = None) -> pd.DataFrame:
        """Is one agent really better than another? Each pair is compared seed by seed, in each world.

        Args:
            measure: Such as "regret". By default the final value, or for prediction the error.
            baseline: The label of the one agent to compare the others with. By default, every pair.

        Returns:
            A row for each pair: the mean `difference` of `agent` less `other`, its 95% interval from
            `low` to `high`, and the `p_value` of Student's paired t test. Each is for that pair alone.
        """
        return frames.differences(self.finished, measure or main_measure(self.finished), baseline)

    def table(self, format: Literal["markdown", "latex"] = "markdown", share: float = report.SUCCESS) -> str:
        """A table for a paper, and its notes. The columns suit the job, and `share` is as in `statistics`."""
        return paper.written(self.text_tables(number("share", share, 0, 1)), self.notes, format)

    def text_tables(self, for_paper: float | None = None) -> list[report.TextTable]:
        """The summary as cells of text, and then the best settings if a grid was swept."""
        tables = [report.summary_table(self.groups, for_paper)]
        if self.retests:
            best = report.summary_table(self.retests, for_paper)
            tables.append(best._replace(title=f"The best of each grid, on fresh seeds. {best.title}"))
        return tables

    def to_dict(self) -> dict[str, object]:
        """Everything but the curves, as strict JSON holds it: NaN and the infinities are None."""
        tables = {"summary": self.summary, "best": self.best, "runs": self.runs, "failures": self.failures}
        return {
            "format": results_file.FORMAT,
            "version": results_file.VERSION,
            "versions": self.versions,
            "settings": self.settings,
            "notes": self.notes,
            **{name: frames.as_rows(table) for name, table in tables.items()},
        }

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write `results.zip`, which `load_results` reads, with the tables as CSV and JSON beside it.

        A file that cannot be written, as when a spreadsheet has it open, does not stop the others.
        The `OSError` that follows names it.
        """
        tables = {"runs.csv": self.runs, "summary.csv": self.summary, "curves.csv": self.bands}
        texts = {name: frames.as_csv(table) for name, table in tables.items()}
        texts |= {"best.csv": frames.as_csv(self.best)} if self.retests else {}
        texts["results.json"] = json.dumps(self.to_dict(), ensure_ascii=False)
        for name in () if overwrite else (results_file.FILE_NAME, *texts):
            if (path := Path(folder, name)).exists():
                raise FileExistsError(f"{path} exists. Choose another folder, or pass overwrite=True.")
        contents = results_file.Contents(self.budget, self.groups, self.versions, self.retests)
        problems = []
        for name in (results_file.FILE_NAME, *texts):
            try:
                with replacing(Path(folder, name)) as file:
                    file.write(texts[name].encode()) if name in texts else results_file.write(file, contents)
            except OSError as error:
                problems.append(cannot_write(Path(folder, name), error))
        if problems:
            raise OSError(" ".join(problems))

    def plot(
        self, kind: str = "overview", path: str | os.PathLike[str] | None = None, **options: object
    ) -> Figure:
        """A matplotlib figure: see `rl_agents.plot_results`."""
        return rl_agents.plot_results(self, kind, path, **options)

    def __repr__(self) -> str:
        lines = []
        for title, header, rows in self.text_tables():
            lines += [title, pd.DataFrame(rows, columns=header).to_string(index=False)]
        return "\n".join([*lines, *self.notes])

    def _repr_html_(self) -> str:
        parts = []
        for title, header, rows in self.text_tables():
            parts += [f"<p>{html.escape(title)}</p>", pd.DataFrame(rows, columns=header).to_html(index=False)]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        if picture := self._repr_png_():
            source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
            parts.append(f'<img alt="Learning curves and regret" style="max-width:100%" src="{source}">')
        return "\n".join(parts)

    def _repr_png_(self) -> bytes | None:
        return self._picture

    @cached_property
    def _picture(self) -> bytes | None:
        is_small = self.summary.env.nunique() <= _MOST_DRAWN_INLINE
        return rl_agents.plot_results(self)._repr_png_() if is_small else None


def load_results(path: str | os.PathLike[str]) -> Results:
    """Read the results that `compare` or `Results.save` wrote.

    Args:
        path: A `results.zip`, the folder that holds one, or an output folder with one experiment in it.
    """
    file = Path(path)
    if file.is_dir():
        found = [*file.glob(results_file.FILE_NAME)] or sorted(file.glob(f"*/{results_file.FILE_NAME}"))
        if not found:
            raise ValueError(f"{path} holds no results.")
        if len(found) > 1:
            listed = ", ".join(each.parent.name for each in found[:12])
            raise ValueError(f"{path} holds several results. Name one of: {listed}.")
        file = found[0]
    return Results(*results_file.read(file), folder=file.parent)


def cannot_write(path: Path, error: OSError) -> str:
    """A message that names the file which was wanted, and not the temporary one beside it."""
    advice = " If another program has it open, close it there." if isinstance(error, PermissionError) else ""
    return f"{path} could not be written: {error.strerror or error}.{advice}"

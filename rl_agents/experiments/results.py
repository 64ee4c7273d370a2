"""What `compare` returns: tidy tables, files and pictures."""

from __future__ import annotations

import base64
import html
import json
import os
from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rl_agents
from rl_agents.experiments import report, results_file
from rl_agents.experiments.design import Budget
from rl_agents.experiments.group import CURVES, Group, band
from rl_envs.support.atomic import replacing

_WITH_INTERVALS = ("value", "regret", "value_error", "eval_return", "episode_return")
_MOST_DRAWN_INLINE = 6


@dataclass(eq=False, repr=False)
class Results:
    budget: Budget
    groups: list[Group]
    versions: dict[str, str]
    worlds: dict[str, Any] = field(default_factory=dict)  # by label. Loaded results have none
    reused: int = 0  # how many runs were found in the output folder
    folder: Path | None = None

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run."""
        frames = [
            pd.DataFrame({**self._labels(g), "seed": g.records["seed"], **g.finals(), **self._details(g)})
            for g in self.finished
        ]
        runs = pd.concat(frames, ignore_index=True)
        with np.errstate(invalid="ignore"):
            return runs.astype({"steps": "int64", "episodes": "int64"}, errors="ignore")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent in each world: means across seeds, and 95% intervals (`_low`, `_high`)."""
        rows = []
        for group in self.finished:
            finals = group.finals()
            bands = band(np.column_stack([*finals.values()]))
            row = {**self._labels(group), "seeds": len(group.records), "failed": len(group.errors)}
            for name, mean, low, high in zip(finals, *bands, strict=True):
                row[name] = mean
                if name in _WITH_INTERVALS:
                    row |= {f"{name}_low": low, f"{name}_high": high}
            rows.append(row | self._details(group))
        return pd.DataFrame(rows)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each point of each run. The greedy policy's scores are NaN between evaluations."""
        frames = []
        for group in self.finished:
            columns = {"seed": group.records["seed"].repeat(self.budget.points)}
            columns |= {name: group.total(name).ravel() for name in ("steps", "episodes")}
            for measure in CURVES:
                at, values = group.curve(measure)
                spread = np.full((len(values), self.budget.points), np.nan)
                spread[:, self.budget.marks.searchsorted(at)] = values
                columns[measure] = spread.ravel()
            frames.append(pd.DataFrame({**self._labels(group), **columns, **self._details(group)}))
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def bands(self) -> pd.DataFrame:
        """The curves as plotted: a row for each measure and point, with its mean and 95% interval."""
        frames = []
        for group in self.finished:
            for measure in CURVES:
                at, values = group.curve(measure)
                columns = {"measure": measure, self.budget.unit: at, **band(values)._asdict()}
                frames.append(pd.DataFrame(self._labels(group) | columns))
        return pd.concat(frames).dropna(subset="mean").reset_index(drop=True)

    @property
    def failures(self) -> pd.DataFrame:
        rows = [(g.setup.agent, g.setup.env, *error) for g in self.groups for error in g.errors.items()]
        return pd.DataFrame(rows, columns=["agent", "env", "seed", "error"])

    @property
    def finished(self) -> list[Group]:
        return [group for group in self.groups if len(group.records)]

    @property
    def failure_notes(self) -> list[str]:
        return [
            f"{group.setup.agent} failed on {group.setup.env} in {len(group.errors):,} of "
            f"{len(group.errors) + len(group.records):,} seeds: "
            f"{Counter(group.errors.values()).most_common(1)[0][0]}"
            for group in self.groups
            if group.errors
        ]

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers has to know."""
        return [*report.notes(self.finished), *self.failure_notes]

    @property
    def settings(self) -> dict[str, Any]:
        seeds = sorted({seed for g in self.groups for seed in (*g.records["seed"].tolist(), *g.errors)})
        return {
            **asdict(self.budget),
            "seeds": seeds,
            "cells": [asdict(group.setup) for group in self.groups],
        }

    def values(self, measure: str, agent: str | None = None, env: str | None = None) -> np.ndarray:
        """[seed, point]: one measure's curves for one agent in one world."""
        chosen = [g for g in self.finished if agent in (None, g.setup.agent) and env in (None, g.setup.env)]
        if len(chosen) != 1:
            known = ", ".join(f"{g.setup.agent!r} on {g.setup.env!r}" for g in self.finished[:12])
            raise ValueError(f"Name one agent and world of these results: {known}.")
        return chosen[0].curve(measure)[1]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the curves, as strict JSON holds it: NaN and the infinities are None."""
        tables = {"summary": self.summary, "runs": self.runs, "failures": self.failures}
        return {
            "format": results_file.FORMAT,
            "version": results_file.VERSION,
            "versions": self.versions,
            "settings": self.settings,
            "notes": self.notes,
            **{name: _rows(table) for name, table in tables.items()},
        }

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write `results.zip`, which `load_results` reads, with the tables as CSV and JSON beside it."""
        tables = {"runs.csv": self.runs, "summary.csv": self.summary, "curves.csv": self.bands}
        texts = {name: _as_csv(table) for name, table in tables.items()}
        texts["results.json"] = json.dumps(self.to_dict(), ensure_ascii=False)
        for name in () if overwrite else (results_file.FILE_NAME, *texts):
            if (path := Path(folder, name)).exists():
                raise FileExistsError(f"{path} exists. Choose another folder, or pass overwrite=True.")
        results_file.write(Path(folder, results_file.FILE_NAME), self.budget, self.groups, self.versions)
        for name, text in texts.items():
            with replacing(Path(folder, name)) as file:
                file.write(text.encode())

    def plot(self, kind: str = "overview", path: str | os.PathLike[str] | None = None, **options: Any) -> Any:
        """A matplotlib figure: see `rl_agents.plot_results`."""
        return rl_agents.plot_results(self, kind, path, **options)

    def __repr__(self) -> str:
        header, rows = report.table(self.summary)
        table = pd.DataFrame(rows, columns=header).to_string(index=False)
        return "\n".join([report.title(self.budget, self.summary), table, *self.notes])

    def _repr_html_(self) -> str:
        header, rows = report.table(self.summary)
        parts = [f"<p>{html.escape(report.title(self.budget, self.summary))}</p>"]
        parts += [pd.DataFrame(rows, columns=header).to_html(index=False)]
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        if picture := self._repr_png_():
            source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
            parts.append(f'<img alt="Learning curves and regret" style="max-width:100%" src="{source}">')
        return "\n".join(parts)

    def _repr_png_(self) -> bytes | None:
        return self._picture

    @cached_property
    def _picture(self) -> bytes | None:
        return self.plot()._repr_png_() if self.summary.env.nunique() <= _MOST_DRAWN_INLINE else None

    @staticmethod
    def _labels(group: Group) -> dict[str, Any]:
        return {"agent": group.setup.agent, "env": group.setup.env}

    @staticmethod
    def _details(group: Group) -> dict[str, Any]:
        """A swept setting is a column. It gets a prefix if its name is taken."""
        setup = group.setup
        details: dict[str, Any] = {"exact": group.is_exact}
        taken = {"agent", "env", "seed", "seeds", "failed", "exact", *CURVES, *group.finals()}
        for prefix, point in (("agent_", setup.agent_point), ("env_", setup.env_point)):
            for name, value in point.items():
                column = prefix + name if name in taken or name in details else name
                details[column] = str(value) if isinstance(value, list | dict) else value
        return details


def load_results(path: str | os.PathLike[str]) -> Results:
    """From a `results.zip`, the folder that holds one, or an output folder with one experiment in it."""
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


def _rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    finite = table.replace([np.inf, -np.inf], np.nan)
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def _as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run text that starts like a formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    quoted = texts.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    safe = table.assign(**{str(name): quoted[name] for name in quoted})
    return safe.to_csv(index=False, lineterminator="\n")

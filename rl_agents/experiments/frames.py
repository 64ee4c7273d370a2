"""The tidy pandas tables of an experiment's groups. `Results` says what each one holds."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd

from rl_agents.experiments import statistics
from rl_agents.experiments.group import BETTER, CURVES, Group
from rl_agents.experiments.statistics import Estimate
from rl_envs.support.names import unknown_name

_WITH_INTERVALS = BETTER.keys() - {"seconds"}
_DIFFERENCES = ["env", "agent", "other", "measure", "seeds", "difference", "low", "high", "p_value"]


def runs(groups: list[Group]) -> pd.DataFrame:
    """A row for each run."""
    frames = [
        pd.DataFrame({**_labels(group), "seed": group.records["seed"], **group.finals, **_details(group)})
        for group in groups
    ]
    with np.errstate(invalid="ignore"):
        return pd.concat(frames, ignore_index=True).astype(
            {"steps": "int64", "episodes": "int64"}, errors="ignore"
        )


def summary(groups: list[Group]) -> pd.DataFrame:
    """A row for each group, of means and their intervals."""
    rows = []
    for group in groups:
        row: dict[str, object] = {**_labels(group), "seeds": len(group.records), "failed": len(group.errors)}
        for name in group.finals:
            estimate = group.final(name)
            row |= _columns(name, estimate) if name in _WITH_INTERVALS else {name: float(estimate.mean)}
        rows.append(row | _details(group))
    return pd.DataFrame(rows)


def curves(groups: list[Group]) -> pd.DataFrame:
    """A row for each point of each run."""
    frames = []
    for group in groups:
        budget = group.budget
        columns = {"seed": group.records["seed"].repeat(budget.points)}
        columns |= {name: group.total(name).ravel() for name in ("steps", "episodes")}
        for measure in CURVES:
            at, values = group.curve(measure)
            at_every_point = np.full((len(values), budget.points), np.nan)
            at_every_point[:, budget.marks.searchsorted(at)] = values
            columns[measure] = at_every_point.ravel()
        frames.append(pd.DataFrame({**_labels(group), **columns, **_details(group)}))
    return pd.concat(frames, ignore_index=True)


def bands(groups: list[Group]) -> pd.DataFrame:
    """A row for each measure and point of each group."""
    frames = []
    for group in groups:
        for measure in CURVES:
            at, values = group.curve(measure)
            columns = {"measure": measure, group.budget.unit: at, **group.band(measure, values)._asdict()}
            frames.append(pd.DataFrame(_labels(group) | columns))
    return pd.concat(frames).dropna(subset="mean").reset_index(drop=True)


def robust_statistics(groups: list[Group], measure: str, share: float) -> pd.DataFrame:
    """A row for each group: see `Results.statistics`."""
    rows = []
    for group in groups:
        row: dict[str, object] = {**_labels(group), "seeds": len(group.records), "measure": measure}
        row |= _columns("mean", group.final(_checked(measure)))
        row |= _columns("iqm", statistics.interquartile_mean(group.finals[measure]))
        success = steps = Estimate(np.nan, np.nan, np.nan)
        if group.has_optimum:
            success = statistics.share_interval(group.reaches(share)[:, -1])
            steps = statistics.median_interval(group.steps_to_reach(share))
        rows.append(row | _columns("success", success) | _columns("steps_to_reach", steps) | _details(group))
    return pd.DataFrame(rows)


def differences(groups: list[Group], measure: str, baseline: str | None) -> pd.DataFrame:
    """A row for each pair of groups in one world: see `Results.differences`."""
    agents = [group.setup.agent for group in groups]
    if baseline is not None and baseline not in agents:
        raise ValueError(unknown_name("agent", baseline, dict.fromkeys(agents)))
    if baseline is None:
        pairs = list(combinations(groups, 2))
    else:
        others = [group for group in groups if group.setup.agent == baseline]
        pairs = [(group, other) for other in others for group in groups if group is not other]
    rows = []
    for group, other in pairs:
        if group.setup.env == other.setup.env:
            seeds, mine, theirs = np.intersect1d(
                group.records["seed"], other.records["seed"], return_indices=True
            )
            first, second = group.finals[_checked(measure)][mine], other.finals[measure][theirs]
            (low, high), (other_low, other_high) = group.limits(measure, first), other.limits(measure, second)
            interval = statistics.mean_interval(first - second, (low - other_high, high - other_low))
            known = interval if len(seeds) and not np.isnan(first - second).any() else [np.nan] * 3
            labels = group.setup.env, group.setup.agent, other.setup.agent, measure
            rows.append([*labels, len(seeds), *map(float, known), statistics.paired_p_value(first, second)])
    return pd.DataFrame(rows, columns=_DIFFERENCES)


def as_rows(table: pd.DataFrame) -> list[dict]:
    """As strict JSON holds them: NaN and the infinities are None."""
    finite = table.replace([np.inf, -np.inf], np.nan)
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def as_csv(table: pd.DataFrame) -> str:
    """With a quote before any text that a spreadsheet would run as a formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    quoted = texts.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    safe = table.assign(**{str(name): quoted[name] for name in quoted})
    return safe.to_csv(index=False, lineterminator="\n")


def _checked(measure: str) -> str:
    if measure not in BETTER:
        raise ValueError(unknown_name("measure", measure, BETTER))
    return measure


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, estimate), strict=True))


def _labels(group: Group) -> dict[str, str]:
    return {"agent": group.setup.agent, "env": group.setup.env}


def _details(group: Group) -> dict[str, object]:
    """A swept setting is a column. It gets a prefix if its name is taken."""
    details: dict[str, object] = {"exact": group.is_exact}
    taken = {"agent", "env", "seed", "seeds", "failed", "measure", "mean", "success", *CURVES, *group.finals}
    for prefix, point in (("agent_", group.setup.agent_point), ("env_", group.setup.env_point)):
        for name, value in point.items():
            column = prefix + name if name in taken or name in details else name
            details[column] = str(value) if isinstance(value, list | dict) else value
    return details

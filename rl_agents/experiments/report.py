"""Results in words: the table that people read, and the notes that go under it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from rl_agents.experiments.design import Budget
from rl_agents.experiments.group import CONFIDENCE, Group


def title(budget: Budget, summary: pd.DataFrame) -> str:
    seeds = int((summary.seeds + summary.failed).max())
    where = f"{summary.env.iloc[0]}: " if summary.env.nunique() == 1 else ""
    spread = f"{seeds:,} seeds, mean ± {CONFIDENCE:.0%} interval" if seeds > 1 else "one seed"
    return f"{where}{budget.length:,} {budget.unit}, {spread}"


def table(summary: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """A header and rows of text. A column with nothing to say is left out."""
    rows = [_row(row) for row in summary.to_dict("records")]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    header = [name for name in header if name != "env" or summary.env.nunique() > 1]
    return header, [[row[name] for name in header] for row in rows]


def notes(groups: list[Group]) -> list[str]:
    found = []
    for group in groups:
        setup, budget, finals = group.setup, group.budget, group.finals()
        if setup.why_not_exact:
            found.append(
                f"{setup.env}: {setup.why_not_exact} So value is estimated from {budget.eval_episodes} "
                f"evaluation episodes a seed, discounted at γ = {setup.gamma:g}. There is no regret."
            )
        elif not group.is_exact:
            found.append(
                f"{setup.agent} acts on its memory too, so its value is estimated from evaluation episodes."
            )
        elif setup.gamma == 1 and setup.time_limit:
            found.append(
                f"{setup.env}: γ = 1, so value and V* are over the time limit of {setup.time_limit:,} steps."
            )
        if not setup.why_not_exact and np.isnan(finals["regret"]).all():
            found.append(f"{setup.env}: with no time limit V* is not finite, so there is no regret.")
        if endless := int((np.isnan(finals["value"]) & (finals["loops"] == 1)).sum()):
            found.append(
                f"{setup.agent} on {setup.env}: in {endless:,} of {len(group.records):,} seeds the "
                "greedy policy loops for ever and has no finite value. The mean leaves those out."
            )
        if cut_at := group.records["cut_at"].max():
            found.append(
                f"{setup.agent} on {setup.env}: in {np.count_nonzero(group.records['cut_at']):,} of "
                f"{len(group.records):,} seeds some evaluation episodes had not ended after "
                f"{cut_at:,.0f} steps and were cut short, so their returns count only those steps. "
                "Give the world a time limit, such as gymnasium.wrappers.TimeLimit(env, 100)."
            )
        taken = group.records["steps_taken"].max()
        if budget.unit == "steps" and taken > 1.01 * budget.length:
            found.append(
                f"{setup.agent} finishes its last rollout, so its final value is after {taken:,.0f} steps. "
                f"Returns and regret count the first {budget.length:,}."
            )
    return list(dict.fromkeys(found))


def number(value: float, like: float | None = None) -> str:
    """Four digits or all the whole ones, or else as many decimals as `like` would get."""
    if not math.isfinite(value):
        return ""
    size = abs(value if like is None else like)
    if size >= 1e12 or abs(value) >= 1e12:
        return f"{value:.3e}"
    return f"{value:z,.{min(max(3 - math.floor(math.log10(size)), 0), 6) if size > 1e-9 else 0}f}"


def _row(row: dict[Any, Any]) -> dict[str, str]:
    def with_interval(name: str) -> str:
        mean, reach = row[name], row[f"{name}_high"] - row[name]
        if not (math.isfinite(mean) and math.isfinite(reach)):
            return number(mean)
        like = max(abs(mean), reach)
        return f"{number(mean, like)} ± {number(reach, like)}"

    share = row["value"] / row["optimum"] if row["optimum"] > 0 else math.nan
    seconds = row["seconds"]
    return {
        "env": row["env"],
        "agent": row["agent"],
        "final value": with_interval("value"),
        "V*": number(row["optimum"]),
        "of V*": f"{share:z.1%}" if share >= 0 else "",
        "loops": f"{row['loops']:.0%}" if math.isfinite(row["loops"]) else "",
        "regret": with_interval("regret"),
        "greedy return": with_interval("eval_return"),
        "failed": f"{row['failed']} of {row['failed'] + row['seeds']}" if row["failed"] else "",
        "time a run": f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms",
    }

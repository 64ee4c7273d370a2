"""Results in words: the tables that people read, and the notes that go under them."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rl_agents.experiments import statistics
from rl_agents.experiments.group import Group, main_measure
from rl_agents.experiments.score import MASKED_ACTIONS
from rl_agents.experiments.statistics import CONFIDENCE, Estimate

SUCCESS = 0.9  # the share of V* that counts as solving a world
_ONLY_THE_FINAL_POLICY = (
    "Only the final policy could be played in the run's own env, which cannot be put back as it was. "
    "For the rest, give a function that makes a separate env each time, which follows its seed."
)


class TextTable(NamedTuple):
    """A table whose cells are ready to print."""

    title: str
    header: list[str]
    rows: list[list[str]]


def summary_table(groups: list[Group], for_paper: float | None = None) -> TextTable:
    """A row for each agent in each world, with the columns that suit the job.

    Args:
        groups: The runs. Groups in which every run failed are left out.
        for_paper: A share of V*, to add the statistics of success in place of the timings.
    """
    is_prediction = main_measure(groups) == "value_error"
    groups = [group for group in groups if len(group.records)]
    rows = [_row(group, is_prediction, for_paper) for group in groups]
    worlds = list(dict.fromkeys(group.setup.env for group in groups))
    names = dict.fromkeys(name for row in rows for name in row)
    header = [name for name in names if any(row.get(name) for row in rows)]
    header = [name for name in header if name != "env" or len(worlds) > 1]
    budget, seeds = groups[0].budget, max(len(group.records) + len(group.errors) for group in groups)
    where = f"{worlds[0]}: " if len(worlds) == 1 else ""
    spread = f"{seeds:,} seeds, mean [{CONFIDENCE:.0%} interval]" if seeds > 1 else "one seed"
    title = f"{where}{budget.length:,} {budget.unit}, {spread}"
    return TextTable(title, header, [[row.get(name, "") for name in header] for row in rows])


def notes(group: Group) -> list[str]:
    """What a reader of this group's numbers has to know."""
    setup, budget, records = group.setup, group.budget, group.records
    found = [f"{setup.env}: {note}" for note in setup.notes]

    def in_seeds(flags: np.ndarray) -> str:
        return f"{setup.agent} on {setup.env}: in {np.count_nonzero(flags):,} of {len(records):,} seeds"

    has_no_value = np.isnan(group.finals["value"])
    if (played := records["episodes"][records["episodes"] > 0]).size:
        count = f"{played.min():,}" + (f" to {played.max():,}" if np.ptp(played) else "")
        is_estimated = setup.why_not_exact or np.isfinite(records["value_interval"]).any()
        what = "value and greedy return are" if is_estimated else "greedy return is"
        whose = f"{setup.agent} on {setup.env}:" if played.size == len(records) else in_seeds(played)
        found.append(f"{whose} {what} estimated from {count} evaluation episodes a seed.")
    has_gaps = np.isnan(records["scores"]).all(axis=2).any(axis=1) & (records["episodes"] > 0)
    if has_gaps.any():
        found.append(f"{in_seeds(has_gaps)} the curve of values is left out. {_ONLY_THE_FINAL_POLICY}")
    has_regret = not any("no regret" in note for note in setup.notes)
    if has_regret and (masked := np.isnan(group.finals["regret"])).any():
        found.append(f"{in_seeds(masked)} it took {MASKED_ACTIONS}, so there is no regret.")
    if (endless := has_no_value & (records["loops"] == 1)).any():
        found.append(f"{in_seeds(endless)} the greedy policy loops for ever, so there is no mean value.")
    elif has_no_value.any():
        found.append(
            f"{in_seeds(has_no_value)} an evaluation episode had to stop while later rewards still "
            "counted, so there is no mean value."
        )
    if cut_at := records["cut_at"].max():
        found.append(
            f"{in_seeds(records['cut_at'])} some evaluation episodes had not ended after {cut_at:,.0f} "
            "steps and were cut short, so the greedy return is that of so many steps. "
            "Give the world a time limit, such as gymnasium.wrappers.TimeLimit(env, 100)."
        )
    if records["follows_policy"].all():
        found.append(f"{setup.agent} follows a fixed policy, and value is that policy's.")
    if budget.unit == "steps" and (taken := records["steps_taken"].max()) > 1.01 * budget.length:
        found.append(
            f"{setup.agent} finishes its last rollout, so its final value is after {taken:,.0f} steps. "
            f"Returns and regret count the first {budget.length:,}."
        )
    return found


def number(value: float, like: float | None = None) -> str:
    """Four digits or all the whole ones, or else as many decimals as `like` would get."""
    if not math.isfinite(value):
        return ""
    size = float(f"{abs(value if like is None else like):.4g}")  # 9.99999 is shown as 10 is
    if size >= 1e12 or abs(value) >= 1e12 or 1e-12 < size < 1e-4:
        return f"{value:.3e}"
    return f"{value:z,.{max(3 - math.floor(math.log10(size)), 0) if size > 1e-12 else 0}f}"


def with_interval(estimate: Estimate) -> str:
    """Such as "4.580 [4.120, 5.040]"."""
    if not all(map(math.isfinite, estimate)):
        return number(estimate.mean)
    return "{} [{}, {}]".format(*(number(part, max(map(abs, estimate))) for part in estimate))


def _row(group: Group, is_prediction: bool, share: float | None) -> dict[str, str]:
    setup, seeds = group.setup, len(group.records)
    value, optimum = group.final("value"), group.final("optimum").mean
    worth, best = ("gain", "best gain") if setup.criterion == "average" else ("value", "V*")
    estimate = "" if group.is_exact else "≈ "
    # Regret and V* come from the model, so they are estimates only if the model is one.
    of_model = "≈ " if setup.model_is_estimated else ""

    def marked(mark: str, text: str) -> str:
        return text and mark + text

    row = {"env": setup.env, "agent": setup.agent}
    error = marked(of_model, with_interval(group.final("value_error"))) if group.is_prediction else ""
    if is_prediction:
        row |= {"RMS error": error, f"policy's {worth}": marked(estimate, with_interval(value))}
    else:
        ratio = value.mean / optimum if group.has_optimum and optimum > 0 else math.nan
        row |= {
            f"final {worth}": marked(estimate, with_interval(value)),
            best: marked(of_model, number(optimum)),
            f"of {best}": f"{estimate}{ratio:z.1%}" if ratio >= 0 and share is None else "",
            **({} if share is None else _success_columns(group, share, best, estimate)),
            "loops": f"{loops:.0%}" if (loops := group.final("loops").mean) > 0 else "",
            "regret": marked(of_model, with_interval(group.final("regret"))),
            "greedy return": with_interval(group.final("eval_return")),
            "RMS error": error,
        }
    row["failed"] = f"{len(group.errors)} of {len(group.errors) + seeds}" if group.errors else ""
    if share is None:
        seconds = group.final("seconds").mean
        row["time a run"] = f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
    return row


def _success_columns(group: Group, share: float, best: str, mark: str) -> dict[str, str]:
    middle = with_interval(statistics.interquartile_mean(group.finals["value"]))
    columns = {"interquartile mean": middle and mark + middle}
    if group.has_optimum:
        steps = np.median(group.steps_to_reach(share))
        columns[f"seeds at {share:.0%} of {best}"] = (
            f"{group.reaches(share)[:, -1].sum()} of {len(group.records)}"
        )
        columns["median steps to first reach it"] = f"{steps:,.0f}" if math.isfinite(steps) else "not reached"
    return columns

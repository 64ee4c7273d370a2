"""Learning curves and regret, with confidence bands across seeds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from rl_agents.component import Array
from rl_agents.experiments.group import Group, main_measure
from rl_agents.experiments.statistics import CONFIDENCE, Estimate
from rl_agents.plots.style import (
    REFERENCE,
    Picture,
    as_text,
    count_axis,
    legend_below,
    line_style,
    panels,
    reference_line,
)
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_agents.experiments import Results

NAMES = {
    "value": "Value of the greedy policy",
    "regret": "Cumulative regret",
    "episode_return": "Return of training episodes",
    "discounted_return": "Discounted return in training",
    "optimal_share": "Optimal actions in training",
    "episode_length": "Steps per episode",
    "reward": "Reward per step",
    "value_error": "RMS error of the values",
    "eval_return": "Return of greedy episodes",
    "seconds": "Seconds per run",
}
_OVERVIEW_POINTS = 25  # small panels need smoother returns
_FEWEST_UNMARKED = 9
_MOST_TOLD_BY_DASHES = 4


def overview(results: Results, env: str | None = None) -> Picture:
    """A row for each world: how good the greedy policy is, what training earned, and what it cost."""
    worlds = by_world(results, env)
    rows = [_headline_measures(groups) for groups in worlds.values()]
    return _figure(results, worlds, rows, _OVERVIEW_POINTS)


def curves(results: Results, measure: str, env: str | None = None) -> Picture:
    """A panel for each world that has this measure."""
    worlds = {name: groups for name, groups in by_world(results, env).items() if _has(groups, measure)}
    if not worlds:
        raise ValueError(" ".join([f"These results have no {measure}.", *results.notes]))
    return _figure(results, worlds, [[measure]] * len(worlds))


def by_world(results: Results, env: str | None) -> dict[str, list[Group]]:
    """The groups of each world, or only those of `env`, by the world's label."""
    worlds: dict[str, list[Group]] = {}
    for group in results.finished:
        worlds.setdefault(group.setup.env, []).append(group)
    if env is not None and env not in worlds:
        raise ValueError(unknown_name("world", env, worlds))
    return worlds if env is None else {env: worlds[env]}


def _draw_band(axes: Axes, at: Array, curve: Estimate, label: str, **style: Any) -> None:
    shown = np.isfinite(curve.mean)  # a stretch in which no episode ended has no mean
    at, (mean, low, high) = np.asarray(at)[shown], (part[shown] for part in curve)
    marker = "o" if len(at) < _FEWEST_UNMARKED else None
    axes.plot(at, mean, label=as_text(label), marker=marker, ms=4, **style)
    axes.fill_between(at, low, high, color=style["color"], alpha=0.17, linewidth=0)


def spread_of(groups: list[Group]) -> str:
    """What a figure's lines and bands stand for."""
    least, most = (pick(len(group.records) for group in groups) for pick in (min, max))
    seeds = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    return f"mean and {CONFIDENCE:.0%} interval of {seeds} seeds" if most > 1 else "one seed"


def _figure(
    results: Results, worlds: dict[str, list[Group]], rows: list[list[str]], most_points: int | None = None
) -> Picture:
    figure, grid = panels(len(rows), max(map(len, rows)))
    agents = _styles(results.groups)
    for row, measures, (name, groups) in zip(grid, rows, worlds.items(), strict=True):
        for axes, measure in zip(row, measures, strict=False):
            _panel(axes, groups, measure, agents, most_points)
        if measures[:2] == ["value", "discounted_return"]:  # one scale, so that the cost of exploring shows
            ends = [end for axes in row[:2] for end in axes.get_ylim()]
            for axes in row[:2]:
                axes.set_ylim(min(ends), max(ends))
        for axes in row[len(measures) :]:
            axes.set_axis_off()
        if len(worlds) > 1:
            row[0].set_title(as_text(name, 42), loc="left", fontweight="bold")
    spread = spread_of([group for groups in worlds.values() for group in groups])
    title = [f"{next(iter(worlds))}:", spread] if len(worlds) == 1 else [spread.capitalize()]
    letters = int(figure.get_figwidth() * 11)
    gap = " " if sum(map(len, title)) < letters else "\n"
    figure.suptitle(gap.join(as_text(part, letters) for part in title), fontsize=11)
    legend_below(figure, grid.flat)
    return figure


def _styles(groups: list[Group]) -> dict[str, dict[str, Any]]:
    """A colour for each label, or where several agents have small grids, for each agent."""
    families: dict[str, dict[str, None]] = {}
    for group in groups:
        families.setdefault(group.setup.agent_name, {})[group.setup.agent] = None
    if len(families) > 1 and 1 < max(map(len, families.values())) <= _MOST_TOLD_BY_DASHES:
        return {
            label: line_style(dashes) | {"color": line_style(colour)["color"]}
            for colour, labels in enumerate(families.values())
            for dashes, label in enumerate(labels)
        }
    labels = dict.fromkeys(group.setup.agent for group in groups)
    return {label: line_style(index) for index, label in enumerate(labels)}


def _panel(
    axes: Axes, groups: list[Group], measure: str, agents: dict[str, Any], most_points: int | None
) -> None:
    setup, budget = groups[0].setup, groups[0].budget
    if most_points and measure.endswith("_return"):  # a few episodes to each point
        most_points = max(1, min(most_points, int(_fewest_episodes(groups)) // 3))
    heights = []
    for group in groups:
        at, values = group.curve(measure, most_points)
        heights.append(group.band(measure, values))
        _draw_band(axes, at, heights[-1], group.setup.agent, **agents[group.setup.agent])
    name, is_average = NAMES[measure], setup.criterion == "average"
    if measure == "value":
        kind = "Exact" if all(group.is_exact for group in groups) else "Estimated"
        name = f"{kind} {name.lower().replace('value', 'gain' if is_average else 'value')}"
    elif measure == "regret" and setup.model_is_estimated:
        name = f"Estimated {name.lower()}"
    if measure in ("value", "reward" if is_average else "discounted_return"):
        _draw_optimum(axes, groups[0])
    axes.set(xlabel=budget.unit.capitalize(), ylabel=name, xlim=(0, budget.length * 1.01))
    count_axis(axes.xaxis)
    if measure in ("regret", "value_error"):
        axes.set_ylim(bottom=0)
        count_axis(axes.yaxis, whole=False)
    elif measure == "optimal_share":
        axes.set_ylim(0, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif measure not in ("value", "discounted_return"):
        _ignore_spikes(axes, heights)


def _draw_optimum(axes: Axes, group: Group) -> None:
    at, best = group.curve("best_value")
    if np.isfinite(optimum := group.records["optimum"].mean()):
        reference_line(axes, optimum, optimum_label(group))
    elif np.isfinite(best).all():
        axes.plot(at, best.mean(axis=0), label="the best in the world as it stands", **REFERENCE)


def optimum_label(group: Group) -> str:
    """For the legend."""
    name = "the best gain" if group.setup.criterion == "average" else "optimum, V*"
    return f"{name} (estimated)" if group.setup.model_is_estimated else name


def _ignore_spikes(axes: Axes, curves: list[Estimate]) -> None:
    """Where only two seeds ended an episode the band is huge, and would flatten all the rest."""
    mean, low, high = (part[np.isfinite(part)] for part in np.concatenate(curves, axis=1))
    if len(low):
        bottom, top = min(mean.min(), np.quantile(low, 0.05)), max(mean.max(), np.quantile(high, 0.95))
        if top > bottom:
            axes.set_ylim(bottom - 0.08 * (top - bottom), top + 0.08 * (top - bottom))


def _fewest_episodes(groups: list[Group]) -> float:
    return min(group.total("episodes")[:, -1].min() for group in groups)


def _headline_measures(groups: list[Group]) -> list[str]:
    setup = groups[0].setup
    # With few, long episodes their returns are too sparse to draw.
    has_episodes = groups[0].budget.unit == "episodes" or _fewest_episodes(groups) >= 20
    if main_measure(groups) == "value_error":
        return ["value_error"]
    # The second panel is in the units of the first.
    if setup.criterion == "average":
        quality, earned = "value", "reward"
    elif _has(groups, "best_value"):
        quality = "value"
        earned = "discounted_return" if _has(groups, "discounted_return") else "episode_return"
    else:
        quality, earned = "eval_return", "episode_return"
    measures = (quality, earned if has_episodes else "reward", "regret")
    is_a_curve = groups[0].budget.evaluations > 1
    return [measure for measure in measures[0 if is_a_curve else 1 :] if _has(groups, measure)] or [quality]


def _has(groups: list[Group], measure: str) -> bool:
    return any(np.isfinite(group.curve(measure)[1]).any() for group in groups)

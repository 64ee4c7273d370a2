"""A measure of whole runs against a setting that a grid varied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from rl_agents.experiments.group import BETTER, Group, main_measure
from rl_agents.plots.curves import NAMES, optimum_label, spread_of
from rl_agents.plots.style import REFERENCE, Picture, as_text, legend_below, line_style, panels, wrap_text
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_MARKERS = "osD^v"
_LETTERS_ACROSS = 48
_LETTERS_UPRIGHT = 28


def swept(results: Results) -> list[str]:
    """The names of the settings that a grid varied."""
    return list({name: 0 for group in results.finished for name in _point(group)})


def sweep(
    results: Results, setting: str | None = None, measure: str | None = None, env: str | None = None
) -> Picture:
    """By default the first swept setting, with the final value and the regret side by side."""
    if not (settings := swept(results)):
        raise ValueError("A sweep needs results from a grid, such as grid={'learning_rate': [0.1, 0.5]}.")
    if (setting := setting or settings[0]) not in settings:
        raise ValueError(unknown_name("swept setting", setting, settings))
    if measure not in (None, *BETTER):
        raise ValueError(unknown_name("measure", measure, BETTER))
    worlds: dict[str, dict[str, list[Group]]] = {}
    for group in results.finished:
        setup = group.setup
        world, agent = (
            ", ".join([name, *(f"{key}={value}" for key, value in point.items() if key != setting)])
            for name, point in ((setup.env_name, setup.env_point), (setup.agent_name, setup.agent_point))
        )
        worlds.setdefault(world, {}).setdefault(agent, []).append(group)
    if env is not None and env not in worlds:
        raise ValueError(unknown_name("world", env, worlds))
    worlds = worlds if env is None else {env: worlds[env]}
    second = "regret" if results.runs.regret.notna().any() else "episode_return"
    first = main_measure(results.finished)
    measures = [measure or first] if measure or first == "value_error" else [first, second]
    figure, grid = panels(len(worlds), len(measures), (4.8, 3.6))
    for row, (world, lines) in zip(grid, worlds.items(), strict=True):
        for axes, name in zip(row, measures, strict=True):
            _panel(axes, lines, setting, name)
        row[0].set_title(as_text(world, 48), loc="left", fontweight="bold")
    budget = results.budget
    figure.suptitle(f"After {budget.length:,} {budget.unit}: {spread_of(results.finished)}", fontsize=10)
    _make_room_for_ticks(figure, grid)
    legend_below(figure, grid.flat)
    return figure


def _panel(axes: Axes, lines: dict[str, list[Group]], setting: str, measure: str) -> None:
    every = [group for groups in lines.values() for group in groups]
    places = _places(axes, [_point(group)[setting] for group in every if setting in _point(group)])
    for index, (label, groups) in enumerate(lines.items()):
        style = {"label": as_text(label), **line_style(index)}
        bands = np.array([group.final(measure) for group in groups])
        if setting not in _point(groups[0]):  # an agent outside the sweep is a level to compare with
            axes.axhline(bands[0, 0], **style)
            if np.isfinite(bands[0]).all():
                axes.axhspan(*bands[0, 1:], color=style["color"], alpha=0.17, linewidth=0)
            continue
        at = np.array([places[str(_point(group)[setting])] for group in groups])
        at, (mean, low, high) = np.sort(at), bands[at.argsort()].T
        if not all(_is_number(_point(group)[setting]) for group in groups):
            # Nothing lies between two names, so no line joins them, and agents stand side by side.
            at, style["linestyle"] = at + 0.3 * (index - (len(lines) - 1) / 2) / len(lines), "none"
        axes.plot(at, mean, marker=_MARKERS[index % len(_MARKERS)], ms=5, **style)
        errors = mean - low, high - mean
        axes.errorbar(at, mean, errors, fmt="none", color=style["color"], linewidth=1, capsize=3)
    if measure == "value" and np.isfinite(every[0].records["optimum"]).all():
        if setting in every[0].setup.env_point:
            optima = {places[str(g.setup.env_point[setting])]: g.records["optimum"].mean() for g in every}
            axes.plot(*zip(*sorted(optima.items()), strict=True), label=optimum_label(every[0]), **REFERENCE)
        else:
            axes.axhline(every[0].records["optimum"].mean(), label=optimum_label(every[0]), **REFERENCE)
    axes.set(xlabel=as_text(setting), ylabel=NAMES[measure])


def _places(axes: Axes, values: list[Any]) -> dict[str, float]:
    """Where each value lies: on a scale if all are numbers, and otherwise side by side."""
    by_text = {str(value): value for value in values}
    if not all(map(_is_number, values)):
        _name_ticks(axes, list(by_text))
        axes.set_xlim(-0.5, len(by_text) - 0.5)
        return {text: place for place, text in enumerate(by_text)}
    if values and min(values) > 0 and max(values) >= 20 * min(values):
        axes.set_xscale("log")
    spots = np.sort(axes.xaxis.get_transform().transform(np.array([*by_text.values()], float)))
    if len(spots) <= 7 and (np.diff(spots) >= np.ptp(spots) / 10).all():  # closer labels would meet
        axes.set_xticks(list(by_text.values()), [f"{value:.3g}" for value in by_text.values()])
        axes.minorticks_off()
    return by_text


def _name_ticks(axes: Axes, names: list[str]) -> None:
    """Level where each name fits its place in a few lines, and otherwise upright."""
    room = max(_LETTERS_ACROSS // len(names), 1)
    labels = [wrap_text(name, room, whole_words=True).split("\n") for name in names]
    if all(len(lines) <= 3 and max(map(len, lines)) <= room for lines in labels):
        axes.set_xticks(range(len(names)), [as_text("\n".join(lines)) for lines in labels], fontsize=8)
        return
    upright = [as_text(name, _LETTERS_UPRIGHT) for name in names]
    axes.set_xticks(range(len(names)), upright, fontsize=8, rotation=90)


def _make_room_for_ticks(figure: Picture, grid: Any) -> None:
    """The figure grows to hold upright names, so that they neither meet nor squeeze the panels."""
    boxes = [tick.get_window_extent() for tick in grid[0, 0].get_xticklabels() if tick.get_rotation()]
    if boxes:
        rows, columns = grid.shape
        across = len(boxes) * (max(box.width for box in boxes) / figure.dpi + 0.06) + 1
        down = max(box.height for box in boxes) / figure.dpi
        width, height = figure.get_size_inches()
        figure.set_size_inches(max(width, columns * across), height + rows * down)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _point(group: Group) -> dict[str, Any]:
    return group.setup.agent_point | group.setup.env_point

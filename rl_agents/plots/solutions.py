"""Values and policies over the states' own coordinates, as lines or heat maps."""

from __future__ import annotations

import os
from numbers import Real
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from rl_agents.planning.inputs import World, opened
from rl_agents.plots.coordinates import Axis, Layout, layout_of
from rl_agents.plots.style import Picture, as_text, checked_format, image_panels, line_style, styled
from rl_envs.drawing import Overlay, picture
from rl_envs.drawing.words import counted
from rl_envs.mdp import MDP
from rl_envs.support.text import printable

_MOST_NAMED_NUMBERS = 6  # more actions than this, if they are numbers, go on a scale
_MOST_LABELLED_LEVELS = 25
_MOST_UNEVEN_LEVELS = 10
_MOST_MARKED_POINTS = 120


def plot_policy(
    world: World,
    values: ArrayLike | None,
    policy: ArrayLike,
    path: str | os.PathLike[str] | None = None,
    *,
    title: str = "",
    value_label: str = "value",
) -> Picture:
    """Draw values and a policy. `Solution.plot` is this, for a solution.

    States that are numbers give lines. Tuples of numbers give heat maps, with a panel for each value of a
    third part. A grid, or a world of named states, is drawn as the workbench draws it.

    Args:
        world: Anything that `solve` takes.
        values: V by state, or None for the policy alone.
        policy: An action's index for each state.
        path: A file to save, ending in .png, .svg or .pdf.
        title: Text above the figure.
        value_label: What to call the values.

    Returns:
        A matplotlib figure, which shows itself in a notebook.
    """
    if path is not None:
        checked_format(path)
    found = opened(world)
    with styled():
        if found.has_map or (layout := layout_of(found.mdp)) is None:
            image = picture(found.drawn, Overlay(values=values, policy=policy))
            figure, _ = image_panels([image], 1, (6.4, 6.4 * len(image) / len(image[0]) + 0.4))
        else:
            columns, rows = len(layout.panels), 1 if values is None else 2
            height = 2.9 if len(layout.axes) == 1 else 4.6 if columns == 1 else 3.5
            figure = Picture(
                figsize=(max(6.4, 3.3 * columns + 1.2), height * rows + 0.4), layout="constrained"
            )
            parts = figure.subfigures(rows, 1, squeeze=False)[:, 0]
            if values is not None:
                draw_values(parts[0], found.mdp, values, value_label, layout)
            draw_policy(parts[-1], found.mdp, policy, layout)
            if layout.left_out:
                title += f"\nNot shown: {counted(layout.left_out, 'state')}"
        if not found.mdp.exact:
            title += f"\nThe model is {found.mdp.caveat}"
        if title:
            figure.suptitle(as_text(title.strip()), fontsize=11)
    if path is not None:
        figure.save(path)
    return figure


def can_draw(mdp: MDP) -> bool:
    """Whether `draw_values` and `draw_policy` can lay this model's states out."""
    return panel_count(mdp) > 0


def panel_count(mdp: MDP) -> int:
    """How many panels each of `draw_values` and `draw_policy` fills."""
    return len(layout.panels) if (layout := layout_of(mdp)) else 0


def draw_values(
    figure: Figure | SubFigure,
    mdp: MDP,
    values: ArrayLike,
    label: str = "value",
    layout: Layout | None = None,
) -> None:
    """Fill a figure with one row of panels that show `values` [s]."""
    layout, row = _row_of_panels(figure, mdp, layout)
    tables = _tables(mdp, layout, np.asarray(values, float))
    scale = Normalize()
    scale.autoscale(np.ma.masked_invalid(tables))
    for axes, table in zip(row, tables, strict=True):
        if len(layout.axes) == 1:
            axes.plot(*_points(layout, table), marker=_marker(table), markersize=3, **line_style(0))
        else:
            mesh = _heat_map(axes, layout, table, cmap="viridis", norm=scale)
    if len(layout.axes) == 1:
        row[0].set_ylabel(label)
    else:
        figure.colorbar(mesh, ax=row, label=label)


def draw_policy(
    figure: Figure | SubFigure, mdp: MDP, policy: ArrayLike, layout: Layout | None = None
) -> None:
    """Fill a figure with one row of panels that show `policy`, an action's index for each state."""
    layout, row = _row_of_panels(figure, mdp, layout)
    policy = np.asarray(policy)
    if mdp.n_actions > _MOST_NAMED_NUMBERS and all(isinstance(action, Real) for action in mdp.actions):
        _draw_amounts(figure, row, layout, _tables(mdp, layout, np.array(mdp.actions, float)[policy]))
        return
    # With few actions each keeps its colour from one figure to the next. Of many, only those used are named.
    shown = np.concatenate([panel.states[panel.states >= 0] for panel in layout.panels])
    used = np.arange(mdp.n_actions) if mdp.n_actions <= 10 else np.unique(policy[shown])
    names = [as_text(printable(mdp.action_names[action]), 24) for action in used]
    colours = matplotlib.colormaps["tab10" if len(used) <= 10 else "tab20"](np.arange(len(used)) % 20)
    style = {"cmap": ListedColormap(colours), "norm": BoundaryNorm(np.arange(len(used) + 1) - 0.5, len(used))}
    for axes, table in zip(row, _tables(mdp, layout, used.searchsorted(policy)), strict=True):
        if len(layout.axes) == 1:
            _steps(axes, layout, table)
        else:
            mesh = _heat_map(axes, layout, table, **style)
    if len(layout.axes) == 1:
        row[0].set_yticks(range(len(used)), names)
        row[0].set(ylabel="action", ylim=(-0.5, len(used) - 0.5))
    else:
        figure.colorbar(mesh, ax=row, label="action").set_ticks(range(len(used)), labels=names)


def _draw_amounts(figure: Figure | SubFigure, row: list[Axes], layout: Layout, tables: NDArray) -> None:
    """Actions such as an order or a stake."""
    low, high = np.nanmin(tables), np.nanmax(tables)
    ticks = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10])
    if len(layout.axes) == 1:
        for axes, table in zip(row, tables, strict=True):
            _steps(axes, layout, table)
        row[0].set_ylabel("action")
        row[0].yaxis.set_major_locator(ticks)
        return
    reach = max(high, -low)
    colours, scale = ("RdBu", Normalize(-reach, reach)) if low < 0 < high else ("Blues", Normalize(low, high))
    for axes, table in zip(row, tables, strict=True):
        mesh = _heat_map(axes, layout, table, cmap=colours, norm=scale)
        if max(table.shape) <= _MOST_LABELLED_LEVELS and len(row) == 1:
            for y, x in np.argwhere(np.isfinite(table)):
                ink = "white" if sum(mesh.to_rgba(table[y, x])[:3]) < 1.4 else "black"
                place = _places(layout.axes[1])[x], _places(layout.axes[0])[y]
                axes.text(*place, f"{table[y, x]:.3g}", ha="center", va="center", fontsize=6.5, color=ink)
    figure.colorbar(mesh, ax=row, label="action", ticks=ticks)


def _row_of_panels(figure: Figure | SubFigure, mdp: MDP, layout: Layout | None) -> tuple[Layout, list[Axes]]:
    if (layout := layout or layout_of(mdp)) is None:
        raise ValueError("These states are not numbers, or tuples with numbers, so they cannot go on axes.")
    row = list(figure.subplots(1, len(layout.panels), sharex=True, sharey=True, squeeze=False)[0])
    for axes, panel in zip(row, layout.panels, strict=True):
        axes.set_title(as_text(printable(panel.title), 36))
        axes.set_xlabel(as_text(layout.axes[-1].label))
    for ruler, axis in zip((row[0].xaxis, row[0].yaxis), layout.axes[::-1], strict=False):
        if len(layout.axes) == 2 and _places(axis) is not axis.levels:
            ruler.set_ticks(
                _places(axis), [f"{level:.2g}" if level % 1 else f"{level:g}" for level in axis.levels]
            )
        elif (axis.levels % 1 == 0).all():
            ruler.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
    if len(layout.axes) == 2:
        row[0].set_ylabel(as_text(layout.axes[0].label))
    return layout, row


def _tables(mdp: MDP, layout: Layout, by_state: NDArray) -> NDArray[np.float64]:
    """[panel, level] or [panel, level, level], with NaN where there is no state."""
    if by_state.shape != (mdp.n_states,):
        raise ValueError(f"Expected one entry for each of the {mdp.n_states:,} states, not {by_state.shape}.")
    return np.array([np.where(panel.states >= 0, by_state[panel.states], np.nan) for panel in layout.panels])


def _points(layout: Layout, table: NDArray) -> tuple[NDArray, NDArray]:
    there = np.isfinite(table)
    return layout.axes[0].levels[there], table[there]


def _marker(table: NDArray) -> str:
    """Dots where they fit, since a state with no neighbour has no line."""
    return "o" if len(table) <= _MOST_MARKED_POINTS else ""


def _steps(axes: Axes, layout: Layout, table: NDArray) -> None:
    axes.step(
        *_points(layout, table),
        where="mid",
        marker=_marker(table),
        markersize=3,
        linewidth=1.1,
        **line_style(0),
    )


def _places(axis: Axis) -> NDArray:
    """Where a heat map's cells go. A few uneven levels, such as 1, 2, 4 and 8, get cells of one size."""
    steps = np.diff(axis.levels)
    is_uneven = len(steps) < _MOST_UNEVEN_LEVELS and steps.max() > 1.01 * steps.min()
    return np.arange(len(axis.levels)) if is_uneven else axis.levels


def _heat_map(axes: Axes, layout: Layout, table: NDArray, **style: Any) -> Any:
    """The first part runs upwards and the second across, as in Sutton and Barto's figures."""
    axes.grid(False)
    up, across = map(_places, layout.axes)
    return axes.pcolormesh(across, up, table, shading="nearest", rasterized=table.size > 2500, **style)

"""Values and policies over the states' own coordinates, as lines or heat maps."""

from __future__ import annotations

import os
from numbers import Real
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import BoundaryNorm, CenteredNorm, ListedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from rl_agents.planning.inputs import World, opened
from rl_agents.plots.coordinates import Axis, Layout, layout_of
from rl_agents.plots.style import Picture, as_text, image_panels, line_style, styled
from rl_envs.drawing import Overlay, picture
from rl_envs.drawing.words import counted
from rl_envs.mdp import MDP
from rl_envs.support.text import printable

_MOST_NAMED_NUMBERS = 6  # more actions than this, if they are numbers, go on a scale
_MOST_LABELLED_LEVELS = 25
_MOST_UNEVEN_LEVELS = 10
_MOST_MARKED_POINTS = 120
_STEPS = {"drawstyle": "steps-mid", "linewidth": 1.1}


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
    found = opened(world)
    with styled():
        if found.has_map or (layout := layout_of(found.mdp)) is None:
            image = picture(found.drawn, Overlay(values=values, policy=policy))
            figure, _ = image_panels([image], 1, (6.4, 6.4 * len(image) / len(image[0]) + 0.4))
        else:
            columns, rows = len(layout.panels), 1 if values is None else 2
            height = 2.9 if len(layout.axes) == 1 else 4.6 if columns == 1 else 3.5
            size = max(6.4, 3.3 * columns + 1.2), height * rows + 0.4
            figure = Picture(figsize=size, layout="constrained")
            parts = figure.subfigures(rows, 1, squeeze=False)[:, 0]
            if values is not None:
                draw_values(parts[0], layout, values, value_label)
            draw_policy(parts[-1], layout, found.mdp, policy)
            if layout.left_out:
                title += f"\nNot shown: {counted(layout.left_out, 'state')}"
        if not found.mdp.exact:
            title += f"\nThe model is {found.mdp.caveat}"
        if title:
            figure.suptitle(as_text(title.strip()), fontsize=11)
    return figure.save(path)


def draw_values(figure: Figure | SubFigure, layout: Layout, values: ArrayLike, label: str) -> None:
    """Fill a figure with one row of panels that show `values` [s]."""
    row, tables = _row_of_panels(figure, layout), layout.tables(values)
    if len(layout.axes) == 1:
        _lines(row, layout, tables, label)
    else:
        scale = Normalize()
        scale.autoscale(np.ma.masked_invalid(tables))
        _heat_maps(row, layout, tables, label, cmap="viridis", norm=scale)


def draw_policy(figure: Figure | SubFigure, layout: Layout, mdp: MDP, policy: ArrayLike) -> None:
    """Fill a figure with one row of panels that show `policy`, an action's index for each state."""
    row, policy = _row_of_panels(figure, layout), np.asarray(policy)
    if mdp.n_actions > _MOST_NAMED_NUMBERS and all(isinstance(action, Real) for action in mdp.actions):
        _draw_amounts(row, layout, layout.tables(np.array(mdp.actions, float)[policy]))
        return
    # With few actions each keeps its colour from one figure to the next. Of many, only those used are named.
    shown = np.concatenate([panel.states[panel.states >= 0] for panel in layout.panels])
    used = np.arange(mdp.n_actions) if mdp.n_actions <= 10 else np.unique(policy[shown])
    names = [as_text(printable(mdp.action_names[action]), 24) for action in used]
    tables = layout.tables(used.searchsorted(policy))
    if len(layout.axes) == 1:
        _lines(row, layout, tables, "action", **_STEPS)
        row[0].set_yticks(range(len(used)), names)
        row[0].set_ylim(-0.5, len(used) - 0.5)
    else:
        colours = matplotlib.colormaps["tab10" if len(used) <= 10 else "tab20"](np.arange(len(used)) % 20)
        scale = BoundaryNorm(np.arange(len(used) + 1) - 0.5, len(used))
        bar = _heat_maps(row, layout, tables, "action", cmap=ListedColormap(colours), norm=scale)
        bar.set_ticks(range(len(used)), labels=names)


def _draw_amounts(row: list[Axes], layout: Layout, tables: NDArray) -> None:
    """Actions such as an order or a stake."""
    ticks = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10])
    if len(layout.axes) == 1:
        _lines(row, layout, tables, "action", **_STEPS)
        row[0].yaxis.set_major_locator(ticks)
        return
    low, high = np.nanmin(tables), np.nanmax(tables)
    has_both_signs = low < 0 < high
    scale = CenteredNorm(0, max(high, -low)) if has_both_signs else Normalize(low, high)
    bar = _heat_maps(row, layout, tables, "action", cmap="RdBu" if has_both_signs else "Blues", norm=scale)
    bar.set_ticks(ticks)
    if len(row) == 1 and max(tables.shape) <= _MOST_LABELLED_LEVELS:
        up, across = map(_places, layout.axes)
        for y, x in np.argwhere(np.isfinite(table := tables[0])):
            ink = "white" if sum(bar.mappable.to_rgba(table[y, x])[:3]) < 1.4 else "black"
            row[0].text(across[x], up[y], f"{table[y, x]:.3g}", ha="center", va="center", size=6.5, color=ink)


def _row_of_panels(figure: Figure | SubFigure, layout: Layout) -> list[Axes]:
    row = list(figure.subplots(1, len(layout.panels), sharex=True, sharey=True, squeeze=False)[0])
    for axes, panel in zip(row, layout.panels, strict=True):
        axes.set_title(as_text(printable(panel.title), 36))
        axes.set_xlabel(as_text(layout.axes[-1].label))
    for ruler, axis in zip((row[0].xaxis, row[0].yaxis), layout.axes[::-1], strict=False):
        if len(layout.axes) == 2 and _places(axis) is not axis.levels:
            ruler.set_ticks(_places(axis), [f"{n:.2g}" if n % 1 else f"{n:g}" for n in axis.levels])
        elif (axis.levels % 1 == 0).all():
            ruler.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
    if len(layout.axes) == 2:
        row[0].set_ylabel(as_text(layout.axes[0].label))
    return row


def _lines(row: list[Axes], layout: Layout, tables: NDArray, label: str, **style: Any) -> None:
    """With dots where they fit, since a state with no neighbour has no line."""
    style |= {"marker": "o" * (tables.shape[1] <= _MOST_MARKED_POINTS), "markersize": 3, **line_style(0)}
    for axes, table in zip(row, tables, strict=True):
        there = np.isfinite(table)
        axes.plot(layout.axes[0].levels[there], table[there], **style)
    row[0].set_ylabel(label)


def _places(axis: Axis) -> NDArray:
    """Where a heat map's cells go. A few uneven levels, such as 1, 2, 4 and 8, get cells of one size."""
    steps = np.diff(axis.levels)
    is_uneven = len(steps) < _MOST_UNEVEN_LEVELS and steps.max() > 1.01 * steps.min()
    return np.arange(len(axis.levels)) if is_uneven else axis.levels


def _heat_maps(row: list[Axes], layout: Layout, tables: NDArray, label: str, **style: Any) -> Colorbar:
    """The first part runs upwards and the second across, as in Sutton and Barto's figures."""
    up, across = map(_places, layout.axes)
    for axes, table in zip(row, tables, strict=True):
        axes.grid(False)
        mesh = axes.pcolormesh(across, up, table, shading="nearest", rasterized=table.size > 2500, **style)
    return row[0].figure.colorbar(mesh, ax=row, label=label)

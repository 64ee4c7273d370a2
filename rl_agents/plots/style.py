"""The look that all figures share."""

from __future__ import annotations

import io
import math
import os
import textwrap
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rl_envs.support.atomic import replacing

FORMATS = ("png", "svg", "pdf")
MOST_PANELS = 36
# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes serve in grey print.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#444444")
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)))
REFERENCE: dict[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": (0, (2, 2)), "zorder": 1.8}
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.7,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.usetex": False,
}


def styled() -> AbstractContextManager[None]:
    """A block in which matplotlib has our look."""
    return matplotlib.rc_context(_STYLE)


class Picture(Figure):
    """A figure that shows itself in a notebook."""

    def save(self, path: str | os.PathLike[str] | None) -> Picture:
        """Write a .png, .svg or .pdf file, unless `path` is None. Returns the figure."""
        if path is not None:
            kind = checked_format(path)
            with styled(), replacing(path) as file:
                self.savefig(file, format=kind, dpi=150)
        return self

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        with styled():
            self.savefig(file, format="png", dpi=96)
        return file.getvalue()


def checked_format(path: str | os.PathLike[str]) -> str:
    """The format that the end of a plot's name asks for."""
    if (kind := Path(path).suffix.lower().lstrip(".")) not in FORMATS:
        raise ValueError(f"A plot's name ends in .png, .svg or .pdf, unlike {Path(path).name!r}.")
    return kind


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None) -> tuple[Picture, Any]:
    """A figure and its axes [row, column]. `size` is that of one panel, in inches."""
    if rows * columns > MOST_PANELS:
        raise ValueError(
            f"{rows * columns:,} panels is past the limit of {MOST_PANELS}. Choose a world with env=."
        )
    width, height = size or ((6.4, 4.2) if columns == 1 else (4.0, 3.3))
    with styled():
        figure = Picture(figsize=(width * columns, height * rows), layout="constrained")
        return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw={"wspace": 0.05})


def image_panels(
    images: Sequence[Any], columns: int, size: tuple[float, float]
) -> tuple[Picture, list[Axes]]:
    """A figure of images, row by row, and the axes of each."""
    figure, grid = panels(math.ceil(len(images) / columns), columns, size)
    for axes in grid.flat:
        axes.set_axis_off()
    used = list(grid.flat[: len(images)])
    for axes, image in zip(used, images, strict=True):
        axes.imshow(image)
    return figure, used


def line_style(index: int) -> dict[str, Any]:
    """The colour and the dashes of one line among several."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def reference_line(axes: Axes, level: float, label: str) -> None:
    """A thin dashed level to compare with, such as V*."""
    axes.axhline(level, label=label, **REFERENCE)


def count_axis(axis: Axis, whole: bool = True) -> None:
    """Ticks such as 20k, and not 20000 or 2e4."""
    axis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 2.5, 5, 10]))
    if max(map(abs, axis.get_view_interval())) >= 5000:
        axis.set_major_formatter(EngFormatter(sep=""))


def legend_below(figure: Figure, axes: Iterable[Axes]) -> None:
    """One legend for all the panels. The figure grows to hold it."""
    lines = {str(line.get_label()): line for each in axes for line in each.lines}
    lines = {label: line for label, line in lines.items() if not label.startswith(("_child", "_nolegend_"))}
    labels = sorted(lines, key=lambda label: lines[label].get_color() == "black")
    width, height = figure.get_size_inches()
    wrapped = [wrap_text(label, int(width * 11)) for label in labels]
    widest = 0.75 + 0.072 * max(len(line) for label in wrapped for line in label.split("\n"))
    most_columns = max(1, int(width / widest))
    columns = math.ceil(len(labels) / math.ceil(len(labels) / most_columns))  # so that they are evenly filled
    rows = math.ceil(sum(label.count("\n") + 1 for label in wrapped) / columns)
    figure.set_size_inches(width, height + 0.22 * rows + 0.15)
    figure.legend([lines[label] for label in labels], wrapped, loc="outside lower center", ncols=columns)


def wrap_text(text: str, width: int, whole_words: bool = False) -> str:
    """Lines of up to `width` letters, which break at spaces or after an opening bracket."""
    lines = textwrap.fill(text.replace("(", "( "), width, break_long_words=not whole_words)
    return lines.replace("( ", "(")


def as_text(text: str, width: int | None = None) -> str:
    """Matplotlib would read what lies between two dollar signs as mathematics."""
    return (wrap_text(text, width) if width else text).replace("$", r"\$")

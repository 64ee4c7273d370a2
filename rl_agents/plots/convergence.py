"""How planning methods converge, side by side."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

import numpy as np

from rl_agents.planning import Solution
from rl_agents.plots.style import Picture, as_text, legend_below, line_style, panels, styled
from rl_envs.drawing.words import counted

_MOST_MARKED_SWEEPS = 40


def plot_convergence(
    solutions: Solution | Iterable[Solution] | Mapping[str, Solution],
    path: str | os.PathLike[str] | None = None,
) -> Picture:
    """Each sweep's largest change, by sweep and by time, and how many actions it switched.

    Args:
        solutions: What `solve` gave for each method. The keys of a dict name the lines.
        path: A file to save, ending in .png, .svg or .pdf.

    Returns:
        A matplotlib figure, which shows itself in a notebook.

    Example:
        >>> from rl_agents import policy_iteration, value_iteration
        >>> figure = plot_convergence([value_iteration("chain"), policy_iteration("chain")])
    """
    solutions = [solutions] if isinstance(solutions, Solution) else solutions
    named = list(solutions.items()) if isinstance(solutions, Mapping) else [(s.method, s) for s in solutions]
    if not named:
        raise ValueError("There are no solutions to plot.")
    changes = np.concatenate([solution.history.change for _, solution in named])
    floor = changes.min(where=changes > 0, initial=1.0) / 10  # a logarithmic axis has no place for 0
    figure, [[by_sweep, by_time, switches]] = panels(1, 3)
    with styled():
        for index, (name, solution) in enumerate(named):
            change, seconds, switched = solution.history
            count, change = np.arange(1, solution.sweeps + 1), np.maximum(change, floor)
            marker = "o" if solution.sweeps <= _MOST_MARKED_SWEEPS else ""
            style = line_style(index) | {"marker": marker, "markersize": 3.5}
            estimated = "" if solution.exact else ", on an estimated model"
            label = as_text(f"{name}: {counted(solution.sweeps, 'sweep')}{estimated}")
            by_sweep.semilogy(count, change, label=label, **style)
            by_time.semilogy(1000 * seconds, change, **style)
            switches.plot(count, switched, **style)
        by_sweep.set(xlabel="sweep", ylabel="largest change of a value")
        by_time.set(xlabel="milliseconds", ylabel="largest change of a value")
        switches.set(xlabel="sweep", ylabel="actions switched")
        lengths = [solution.sweeps for _, solution in named]
        for axes in (by_sweep, switches):
            if max(lengths) > 10 * min(lengths):  # or the shortest would be a dot in the corner
                axes.set_xscale("log")
            else:
                axes.locator_params("x", integer=True)
        switches.locator_params("y", integer=True)
        legend_below(figure, [by_sweep])
    return figure.save(path)

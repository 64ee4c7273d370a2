"""Figures of results. They never touch pyplot, so they need no display and leave no state behind."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

from rl_agents.experiments.group import CURVES
from rl_agents.plots.curves import curves, overview
from rl_agents.plots.maps import maps
from rl_agents.plots.style import Picture, styled
from rl_agents.plots.sweeps import sweep
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_KINDS: dict[str, Any] = {"overview": overview, "sweep": sweep, "maps": maps}


def plot_results(
    results: Results, kind: str = "overview", path: str | os.PathLike[str] | None = None, **options: object
) -> Picture:
    """Draw the results of `compare`.

    Args:
        results: What `compare` or `load_results` gave.
        kind: "overview", "sweep", "maps", or a measure such as "regret" or "optimal_share".
        path: A .png, .svg or .pdf file to save the figure as.
        options: `env=` chooses one world. A sweep also takes `setting=` and `measure=`, and maps `world=`.

    Returns:
        A matplotlib figure.
    """
    if kind not in (*_KINDS, *CURVES):
        raise ValueError(unknown_name("plot", kind, [*_KINDS, *CURVES]))
    with styled():
        figure = _KINDS.get(kind, partial(curves, measure=kind))(results, **options)
    return figure.save(path)

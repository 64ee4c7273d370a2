"""Figures of results. They never touch pyplot, so they need no display and leave no state behind."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from rl_agents.plots.curves import curves, overview
from rl_agents.plots.maps import maps
from rl_agents.plots.style import Picture, checked_format, styled
from rl_agents.plots.sweeps import sweep
from rl_envs.support.names import unknown_name

if TYPE_CHECKING:
    from rl_agents.experiments import Results

_KINDS: dict[str, Any] = {"overview": overview, "sweep": sweep, "maps": maps}
_CURVES = ("value", "regret", "episode_return", "episode_length", "reward", "value_error", "eval_return")


def plot_results(
    results: Results, kind: str = "overview", path: str | os.PathLike[str] | None = None, **options: Any
) -> Picture:
    """`kind` is "overview", "sweep", "maps" or a measure. `path` ends in .png, .svg or .pdf."""
    if kind not in (*_KINDS, *_CURVES):
        raise ValueError(unknown_name("plot", kind, [*_KINDS, *_CURVES]))
    if path is not None:
        checked_format(path)
    with styled():
        figure = _KINDS[kind](results, **options) if kind in _KINDS else curves(results, kind, **options)
    if path is not None:
        figure.save(path)
    return figure

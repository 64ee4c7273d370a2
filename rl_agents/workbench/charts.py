"""The live curves, and a linear agent's weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from pygame import Rect, Surface

from rl_agents.component import Array
from rl_envs.drawing import paint, words
from rl_envs.drawing.paint import part

MOST_WEIGHTS = 16
_POINTS = 60
_BLUE = (36, 104, 176)


def mean_returns(history: Array) -> tuple[Array, Array]:
    """Episode counts, and the mean return of the episodes between each of them and the one before."""
    _, finished, returns, _ = history.T
    episodes, first = np.unique(finished, return_index=True)
    kept = np.unique(episodes.searchsorted(np.linspace(0, episodes[-1], _POINTS + 1), "right") - 1)
    return episodes[kept][1:], np.diff(returns[first[kept]]) / np.diff(episodes[kept])


def curves(surface: Surface, area: Rect, history: Array, has_regret: bool, size: float) -> None:
    """Draw the return and the regret. `history` has rows of `Totals`, and `size` is that of the font."""
    shown = [("Return per episode", "episode", *mean_returns(history), _BLUE)]
    if has_regret:
        rows = np.unique(np.linspace(0, len(history) - 1, _POINTS).round().astype(int))
        steps, _, _, regret = history[rows].T
        shown.append(("Total regret", "step", steps, regret, paint.SLIP))
    for place, curve in enumerate(shown):
        if area.width > area.height:
            box = part(area, place / len(shown), 0, 1 / len(shown), 1)
        else:
            box = part(area, 0, (place + 1 - len(shown) / 2) / 2, 1, 0.5)
        _curve(surface, box.inflate(-size, -size / 2), size, *curve)


def weights(surface: Surface, area: Rect, by_name: dict[str, float], size: float) -> None:
    """Draw a bar for each feature."""
    area = area.inflate(-size, 0)
    paint.write(surface, "Feature weights", area.move_to(height=2.4 * size), size * 1.15, bold=True)
    height = min((area.height - 2.6 * size) / len(by_name), 4 * size)
    largest = max(map(abs, by_name.values())) or 1.0
    for place, (name, weight) in enumerate(by_name.items()):
        row = Rect(area.left, area.top + 2.6 * size + place * height, area.width, height)
        paint.write(surface, name, part(row, 0, 0, 0.72, 0.55), size, anchor="midleft")
        paint.write(
            surface, words.number(weight), part(row, 0.74, 0, 0.26, 0.55), size, bold=True, anchor="midright"
        )
        share = weight / largest / 2
        surface.fill(paint.CARD, part(row, 0, 0.55, 1, 0.3))
        surface.fill(
            _BLUE if weight > 0 else paint.SLIP, part(row, 0.5 + min(share, 0), 0.55, abs(share), 0.3)
        )
        surface.fill(paint.INK, part(row, 0.5, 0.5, 0, 0.4).inflate(2, 0))


def _curve(
    surface: Surface, box: Rect, size: float, title: str, unit: str, x: Array, y: Array, colour: Any
) -> None:
    plot = Rect(box.left + 3.4 * size, box.top + 1.9 * size, box.width - 3.6 * size, box.height - 3.4 * size)
    head = Rect(plot.left, box.top, plot.width, 1.7 * size)
    paint.write(surface, title, part(head, 0, 0, 0.72, 1), size, bold=True, anchor="midleft")
    paint.outline(surface, paint.RULE, plot, 1)
    span = words.counted(x[-1] if len(x) else 0, unit)
    paint.write(surface, span, head.move_to(top=plot.bottom), size * 0.9, paint.MUTED, anchor="midright")
    if not len(x) or not x[-1]:
        return
    low, high = (y.min(), y.max()) if np.ptp(y) > 1e-9 else (min(y[0], 0), max(y[0], 0) + (y[0] == 0))
    label = Rect(box.left, plot.top, 3.1 * size, 1.2 * size)
    for value, room in ((high, label), (low, label.move_to(bottom=plot.bottom))):
        paint.write(surface, _short(value), room, size * 0.9, paint.MUTED, anchor="midright")
    paint.write(surface, _short(y[-1]), part(head, 0.74, 0, 0.26, 1), size, colour, True, "midright")
    inner = plot.inflate(-size / 2, -size / 2)
    across, up = inner.left + x / x[-1] * inner.width, inner.bottom - (y - low) / (high - low) * inner.height
    points = list(zip(across.tolist(), up.tolist(), strict=True))
    paint.stroke(surface, colour, points, size / 6)
    surface.fill(colour, Rect(0, 0, size / 2.5, size / 2.5).move_to(center=points[-1]))


def _short(value: float) -> str:
    return words.count(value) if 1e4 <= value < 1e12 else words.number(value)

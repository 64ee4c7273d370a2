"""Laying a model's states out on axes, where they are numbers or tuples with numbers in them."""

from __future__ import annotations

from collections import Counter
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.drawing.words import part_names
from rl_envs.mdp import MDP

MOST_PANELS = 6
_FEWEST_LEVELS_ON_AN_AXIS = 4  # a second part with fewer values gets a panel for each


class Axis(NamedTuple):
    """A part of the state that runs along an axis."""

    label: str
    levels: NDArray[np.float64]  # the values that the part takes, in order


class Panel(NamedTuple):
    """The states whose other parts are alike."""

    title: str
    states: NDArray[np.int64]  # [level] or [level, level]: the state at each point, or −1


class Layout(NamedTuple):
    """One axis makes lines, and two make heat maps. Each value of the other parts has a panel."""

    axes: list[Axis]
    panels: list[Panel]
    left_out: int  # states of another form, and those in panels past `MOST_PANELS`
    n_states: int

    def tables(self, by_state: ArrayLike) -> NDArray[np.float64]:
        """[panel, level] or [panel, level, level], with NaN where there is no state."""
        if (numbers := np.asarray(by_state, float)).shape != (self.n_states,):
            raise ValueError(
                f"Expected one entry for each of the {self.n_states:,} states, not {numbers.shape}."
            )
        return np.array([np.where(panel.states >= 0, numbers[panel.states], np.nan) for panel in self.panels])


def layout_of(mdp: MDP) -> Layout | None:
    """For the states in which an episode can act. None if they have no numbers to lay them out by."""
    acts_in = np.flatnonzero(mdp.reachable & ~mdp.terminal).tolist()
    live = {state: _parts(mdp.states[state]) for state in acts_in}
    if len(live) < 2:
        return None
    # A state such as "broken", among states such as (3, 5), has no place on the axes.
    forms = {state: tuple(isinstance(part, Real) for part in row) for state, row in live.items()}
    [(usual, _)] = Counter(forms.values()).most_common(1)
    shown = np.array([state for state, form in forms.items() if form == usual])
    rows = [live[state] for state in shown.tolist()]
    parts = list(zip(*rows, strict=True))
    labels = part_names(mdp, mdp.states[shown[0]], len(parts))
    counts = [len(set(part)) for part in parts]
    numeric = [n for n, part in enumerate(parts) if counts[n] > 1 and all(map(_is_number, set(part)))]
    if not numeric:
        return None
    longest, *others = sorted(numeric, key=lambda part: -counts[part])
    on_axes = sorted([longest, *(part for part in others[:1] if counts[part] >= _FEWEST_LEVELS_ON_AN_AXIS)])
    numbered = [np.unique(np.array(parts[n], float), return_inverse=True) for n in on_axes]
    levels, places = zip(*numbered, strict=True)
    rest = [part for part in range(len(parts)) if part not in on_axes and counts[part] > 1]
    slices: dict[tuple[object, ...], list[int]] = {}
    for index, row in enumerate(rows):
        slices.setdefault(tuple(row[part] for part in rest), []).append(index)
    panels = []
    for key in _chosen(slices):
        at = np.full([len(each) for each in levels], -1)
        at[tuple(place[slices[key]] for place in places)] = shown[slices[key]]
        title = ", ".join(f"{labels[part]} = {_text(value)}" for part, value in zip(rest, key, strict=True))
        panels.append(Panel(title, at))
    axes = [Axis(labels[part], each) for part, each in zip(on_axes, levels, strict=True)]
    left_out = len(live) - sum(int((panel.states >= 0).sum()) for panel in panels)
    return Layout(axes, panels, left_out, mdp.n_states)


def _chosen(slices: dict[tuple[object, ...], list[int]]) -> list[tuple[object, ...]]:
    """All the slices in order. Of too many, an even spread of those that are at least half full."""
    keys = sorted(slices, key=lambda key: [(0, n) if isinstance(n, Real) else (1, str(n)) for n in key])
    if len(keys) > MOST_PANELS:
        fullest = max(map(len, slices.values()))
        keys = [key for key in keys if 2 * len(slices[key]) >= fullest]
    return [keys[n] for n in np.unique(np.linspace(0, len(keys) - 1, MOST_PANELS).round().astype(int))]


def _parts(state: object) -> tuple[object, ...]:
    return tuple(part for inner in state for part in _parts(inner)) if isinstance(state, tuple) else (state,)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _text(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)

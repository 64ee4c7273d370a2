"""Values, a policy or visits, as arrays to lay over the picture of a world."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.drawing import words

# Orange and blue stay apart in every common kind of colour blindness, and dark text reads on all of these.
_DIVERGING = [(232, 126, 36), (250, 196, 130), (247, 246, 242), (158, 202, 232), (66, 144, 212)]
_SEQUENTIAL = [(247, 246, 242), (206, 196, 230), (156, 128, 204)]
_UNKNOWN = (205, 207, 211)
_SHADES = 255
_LABELS = {"q_values": "Q(s, a)", "values": "V(s)", "error": "V − V*", "visits": "visits"}
_DIMENSIONS = {"q_values": (2,), "values": (1,), "error": (1,), "visits": (1, 2), "policy": (1, 2)}
_FAINTEST_ARROW = 0.1
_PALEST = 0.2  # the strength of colour at the pale end of a scale that leaves out 0


def greedy(q_values: ArrayLike, tolerance: float = 1e-6) -> NDArray[np.float64]:
    """[s, a]: the policy that picks evenly among all the best actions, so that ties show.

    `tolerance` is relative to the largest of the state's Q-values in size.
    """
    q = np.asfortranarray(q_values, float)  # NumPy reduces short rows far faster if stored by column
    slack = tolerance * np.where(np.isfinite(q), abs(q), 0).max(axis=1, keepdims=True)
    best = (q > -np.inf) & (q >= np.fmax.reduce(q, axis=1, keepdims=True) - slack)
    return best / np.maximum(best.sum(axis=1, keepdims=True), 1)


def colour_range(values: ArrayLike) -> tuple[float, float]:
    """The two ends of a colour scale that tells these values apart.

    With both signs it is centred on 0. With one, it spans just the values, however close they lie.
    """
    values = np.asarray(values, float).ravel("K")
    values = values[np.isfinite(values)]
    if np.count_nonzero(values) >= 0.8 * values.size:  # a few terminal states need not stretch it to 0
        values = values[values != 0]
    low, high = (float(values.min()), float(values.max())) if values.any() else (-1.0, 1.0)
    if low < 0 < high:
        return -max(-low, high), max(-low, high)
    # Values that differ only by a solver's error are one value.
    return (min(low, 0), max(high, 0)) if math.isclose(low, high, rel_tol=1e-5) else (low, high)


@dataclass(frozen=True, eq=False)
class Overlay:
    """Arrays by state. They are copied, so make a new overlay when they change.

    The first there is of `q_values`, `values`, `error` and `visits` gives the colours and the large numbers.
    Unless that is `q_values`, the rest are written small. NaN, or −∞ in `q_values`, is left blank.

    The colours run from −`limit` to `limit`, or between the two ends of a pair. By default they follow
    `colour_range`. Give two pictures one limit, to compare them.
    """

    values: Any = None  # [s]
    q_values: Any = None  # [s, a]
    policy: Any = None  # actions [s] or probabilities [s, a]
    visits: Any = None  # [s] or [s, a]
    error: Any = None  # [s]: V − V*
    limit: float | tuple[float, float] | None = None
    title: str | None = None

    def __post_init__(self) -> None:
        for name, dimensions in _DIMENSIONS.items():
            if getattr(self, name) is not None:
                vars(self)[name] = array = np.array(getattr(self, name), float, order="F")
                array.flags.writeable = False
                if array.ndim not in dimensions:
                    wanted = " or ".join(("[state]", "[state, action]")[d - 1] for d in dimensions)
                    raise ValueError(f"{name} must be indexed {wanted}, but has shape {array.shape}.")
                if name in ("policy", "visits") and not (np.isfinite(array) & (array >= 0)).all():
                    raise ValueError(f"{name} must be finite and not negative.")
        if self.limit is not None and not -np.inf < self.ends[0] < self.ends[1] < np.inf:
            raise ValueError(f"limit must be a positive number, or a pair (low, high), not {self.limit!r}.")

    def check_fits(self, n_states: int, n_actions: int) -> None:
        """Refuse arrays that were made for a world of another size."""
        for name in _DIMENSIONS:
            array = getattr(self, name)
            if array is not None and array.shape != (n_states, n_actions)[: array.ndim]:
                raise ValueError(
                    f"{name} has shape {array.shape}, not {n_states} states by {n_actions} actions."
                )
        if np.ndim(self.policy) == 1 and ((self.policy % 1 != 0) | (self.policy >= n_actions)).any():
            raise ValueError(
                f"policy must hold actions from 0 to {n_actions - 1}, or a row of probabilities."
            )

    @cached_property
    def main(self) -> str | None:
        """The field that gives the colours."""
        return next((name for name in _LABELS if getattr(self, name) is not None), None)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to lay over the world."""
        return self.main is None and self.policy is None

    @property
    def label(self) -> str:
        """What the colour scale is called."""
        return _LABELS[self.main or "values"]

    @cached_property
    def by_state(self) -> NDArray[np.float64]:
        """[s]: the main field, with the best of a state's Q-values or the sum of its visits."""
        array = getattr(self, self.main or "values")
        if array.ndim == 1:
            return array
        return array.sum(1) if self.main == "visits" else np.fmax.reduce(array, 1)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest number of the colour scale."""
        if self.limit is None:
            return colour_range(self.q_values if self.main == "q_values" else self.by_state)
        return self.limit if isinstance(self.limit, tuple | list) else (-self.limit, self.limit)

    @property
    def largest(self) -> float:
        """The size of the number that gets the strongest colour."""
        return max(map(abs, self.ends))

    def colours(self, numbers: ArrayLike) -> NDArray[np.uint32]:
        """0xRRGGBB for each number. Blue is positive and orange negative. Visits are on a log scale."""
        numbers, largest = np.asarray(numbers, float), self.largest
        if self.main == "visits":
            palette, share = _VISIT_PALETTE, np.log1p(numbers) / np.log1p(largest)
        else:
            # All that lies between 0 and the scale's nearer end shares the palest colours.
            least = max(self.ends[0], -self.ends[1], 0)
            pale = min(least / largest, _PALEST) / 2
            stops = [-largest, -least, least, largest], [0, 0.5 - pale, 0.5 + pale, 1]
            palette, share = _VALUE_PALETTE, np.interp(numbers, *stops)
        blank = ~np.isfinite(numbers) if self.main == "q_values" else np.isnan(numbers)
        return palette[np.where(blank, _SHADES, share.clip(0, 1) * (_SHADES - 1) + 0.5).astype(np.intp)]

    def text(self, number: float) -> str:
        """One of the main field's numbers, as it is written."""
        if number != number or (self.main == "q_values" and number == -np.inf):
            return ""
        return words.count(number) if self.main == "visits" else words.number(number, self.largest)

    def note(self, state: int) -> str:
        """What the other fields say of a state."""
        notes = []
        if self.main == "values" and self.error is not None:
            notes.append(f"Δ {words.number(self.error[state])}")
        if self.main in ("values", "error") and self.visits is not None:
            notes.append(f"n = {words.count(self.visits[state].sum())}")
        return "  ".join(notes)

    def arrows(self, legal: NDArray[np.bool_]) -> NDArray[np.float64]:
        """[s, a]: each legal action's probability over the state's greatest, or 0 if too faint to draw."""
        if self.policy is None:
            return np.zeros(legal.shape)
        given = self.policy if self.policy.ndim == 2 else self.policy[:, None] == np.arange(legal.shape[1])
        own = given * legal.astype(float)
        own[np.arange(len(own)), legal.argmax(1)] += (given - own).sum(1)  # what illegal actions act as
        relative = own / np.maximum(own.max(axis=1, keepdims=True), 1e-300)
        return relative * (relative >= _FAINTEST_ARROW)


def _palette(stops: list[tuple[int, int, int]]) -> NDArray[np.uint32]:
    places = np.linspace(0, len(stops) - 1, _SHADES)
    shades = np.transpose([np.interp(places, range(len(stops)), channel) for channel in np.transpose(stops)])
    return (np.vstack([shades.round(), _UNKNOWN]) @ [1 << 16, 1 << 8, 1]).astype(np.uint32)


_VALUE_PALETTE, _VISIT_PALETTE = _palette(_DIVERGING), _palette(_SEQUENTIAL)

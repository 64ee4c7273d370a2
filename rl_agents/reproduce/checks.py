"""Our number beside a reference. Tolerances come only from its digits and the spread of runs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Right code then misses a check on many runs about once in 15,000 tries.
STANDARD_ERRORS = 4


class Check(NamedTuple):
    """One of our results beside its reference, both as they are printed."""

    what: str
    ours: str
    reference: str
    passed: bool


Reproduction: TypeAlias = "tuple[list[Check], Figure]"


def exactly(what: str, ours: Any, reference: str) -> Check:
    """Each number equals its reference to the decimals printed, and to two at least."""
    ours, texts = np.ravel(ours).astype(float), reference.split()
    decimals = [max(_decimals(text), 2) for text in texts]
    passed = len(ours) == len(texts) and all(
        abs(value - float(text)) <= 0.5 * 10**-places + 1e-9
        for value, text, places in zip(ours, texts, decimals, strict=True)
    )
    shown = " ".join(f"{round(value, max(decimals) + 1) + 0:.10g}" for value in ours)
    return Check(what, shown, reference, passed)


def same(what: str, ours: str, reference: str) -> Check:
    """Two texts are equal."""
    return Check(what, ours, reference, ours == reference)


def mean_is(
    what: str, runs: Any, reference: str, spread: float | None = None, reference_runs: int | None = None
) -> Check:
    """The mean of `runs`, against a mean of other runs with standard deviation `spread`.

    Where the source does not give its spread or its number of runs, they are taken to be ours.
    """
    spread = float(np.std(runs, ddof=1)) if spread is None else spread
    error = spread * math.sqrt(1 / len(runs) + 1 / (reference_runs or len(runs)))
    return _within(what, float(np.mean(runs)), reference, STANDARD_ERRORS * error + _rounding(reference))


def about(what: str, ours: float, reference: str, give_or_take: float) -> Check:
    """For a reference that is itself stated only roughly."""
    return _within(what, ours, reference, give_or_take)


def less(what: str, smaller: Any, larger: Any, reference: str = "less") -> Check:
    """One mean is below another by more than chance would give."""
    error = math.sqrt(sum(np.var(runs, ddof=1) / len(runs) for runs in (smaller, larger)))
    low, high = float(np.mean(smaller)), float(np.mean(larger))
    digits = ",.0f" if abs(high) >= 1000 else ".4g"
    return Check(what, f"{low:{digits}} < {high:{digits}}", reference, high - low > STANDARD_ERRORS * error)


def _within(what: str, ours: float, reference: str, tolerance: float) -> Check:
    places = _decimals(reference) + 1
    passed = bool(abs(ours - float(reference)) <= tolerance)
    return Check(what, f"{ours:,.{places}f}", f"{reference} ± {tolerance:,.{places}f}", passed)


def _decimals(text: str) -> int:
    return len(text.partition(".")[2])


def _rounding(text: str) -> float:
    """Half of the last digit printed."""
    return 0.5 * 10.0 ** -_decimals(text)

"""What an MDP has beside its outcomes, and the checks on its start and its mask."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_envs.outcomes.columns import PROBABILITY_TOLERANCE, ROUNDING
from rl_envs.support.labels import Labels
from rl_envs.support.validation import number


class Details(TypedDict, total=False):
    """What an MDP may have beside its outcomes. `MDP` describes each."""

    start: ArrayLike | Hashable | Mapping[Any, float]
    states: Sequence[Hashable] | None
    actions: Sequence[Hashable] | None
    state_names: Sequence[str] | None
    action_names: Sequence[str] | None
    exits: ArrayLike
    mask: ArrayLike | None


def checked_start(start: Any, states: Labels) -> NDArray[np.float64]:
    """[s]: the probability of starting there. `start` is a state, probabilities, or {state: probability}."""
    if isinstance(start, Mapping):
        start = np.bincount([*map(states.index, start)], [*start.values()], states.count)
    elif (isinstance(start, tuple) and start in states.values) or np.ndim(start) == 0:
        start = np.arange(states.count) == states.index(start)
    start = np.array(start, float)
    if start.shape != (states.count,):
        raise ValueError(f"start needs one probability for each of the {states.count} states.")
    total = start.sum()
    if not (start >= 0).all() or abs(total - 1) > PROBABILITY_TOLERANCE:
        fault = "One is negative" if (start < 0).any() else f"These sum to {total:g}"
        raise ValueError(f"start must be probabilities that sum to 1. {fault}.")
    return start / total if abs(total - 1) > ROUNDING else start


def start_by_name(start: Any, index_of: Callable[[Any], int], n_states: int) -> NDArray[np.float64]:
    """The same from what a person typed: a state's name, or {name: probability}."""
    probabilities = np.zeros(n_states)
    for name, probability in (start if isinstance(start, Mapping) else {start: 1}).items():
        probabilities[index_of(name)] += number("start", probability, 0, 1)
    return probabilities


def checked_mask(mask: ArrayLike | None, legal: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """[s, a]: the legal actions that `mask` allows."""
    if mask is None:
        return legal
    advice = np.array(mask, bool)
    if advice.shape != legal.shape or not (advice & legal).any(axis=1).all():
        raise ValueError(f"mask must have shape {legal.shape} and allow an action in every state.")
    return advice & legal

"""How long the runs of an experiment are, how often they are measured, and with which seeds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from rl_agents.component import Array
from rl_envs.support.validation import whole_number

MAX_SEEDS = 1_000_000
MAX_POINTS = 1_000_000
MAX_LENGTH = 10**12
_TYPICAL_EPISODE = 20  # steps


@dataclass(frozen=True)
class Budget:
    """How long each run is, and how often it is measured."""

    unit: str  # "steps" or "episodes"
    length: int
    points: int  # times that the running totals are noted
    evaluations: int  # times that the greedy policy is scored
    eval_episodes: int | None  # where it is scored by playing. None is enough to mean something

    def __post_init__(self) -> None:
        if self.unit not in ("steps", "episodes"):
            raise ValueError(f"A run is counted in steps or episodes, not {self.unit!r}.")
        length = whole_number(self.unit, self.length, 1, MAX_LENGTH)
        evaluations = min(whole_number("evaluations", self.evaluations, 1, MAX_POINTS), length)
        points = max(min(whole_number("points", self.points, 1, MAX_POINTS), length), evaluations)
        episodes = (
            None if self.eval_episodes is None else whole_number("eval_episodes", self.eval_episodes, 1)
        )
        vars(self).update(length=length, points=points, evaluations=evaluations, eval_episodes=episodes)

    @property
    def typical_steps(self) -> int:
        """The steps in a run, or a guess at them where it is counted in episodes."""
        return self.length * (_TYPICAL_EPISODE if self.unit == "episodes" else 1)

    @cached_property
    def marks(self) -> Array:
        """The steps or episodes at which the running totals are noted."""
        return spread(self.length, self.points)

    @cached_property
    def evaluated(self) -> Array:
        """Which of the marks the greedy policy is scored at. The last is among them."""
        return spread(self.points, self.evaluations) - 1


def default_evaluations(unit: str, length: int, seeds: int) -> int:
    """25, but fewer for very many short runs, since a pause costs as much as thousands of compiled steps."""
    steps = whole_number(unit, length, 1, MAX_LENGTH) * (10 if unit == "episodes" else 1)
    return min(25, max(1, 2500 // seeds, steps // 10_000))


def checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    """The seeds in rising order. A count stands for that many seeds from 0."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, MAX_SEEDS)))
    listed = [whole_number("A seed", seed, 0, 2**32 - 1) for seed in islice(seeds, MAX_SEEDS + 1)]
    if not 0 < len(listed) <= MAX_SEEDS:
        raise ValueError(f"Give from 1 to {MAX_SEEDS:,} seeds.")
    if len(set(listed)) < len(listed):
        raise ValueError("A seed is given twice, which would make the confidence intervals too narrow.")
    return sorted(listed)


def spread(last: int, count: int) -> Array:
    """`count` whole numbers that rise evenly to `last`."""
    return np.arange(1, count + 1) * last // count

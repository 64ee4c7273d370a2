"""What an experiment is made of: a budget, and a cell for each agent in each world."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from rl_agents.component import Array
from rl_envs.support.validation import whole_number

if TYPE_CHECKING:
    from rl_agents.experiments.choices import Choice
    from rl_agents.experiments.worlds import World

MAX_SEEDS = 1_000_000
MAX_POINTS = 1_000_000
MAX_LENGTH = 10**12
SCORES = ("value", "value_error", "eval_return")


@dataclass(frozen=True)
class Budget:
    """How long each run is, and how often it is measured."""

    unit: str  # "steps" or "episodes"
    length: int
    points: int  # times that the running totals are noted
    evaluations: int  # times that the greedy policy is scored
    eval_episodes: int

    def __post_init__(self) -> None:
        if self.unit not in ("steps", "episodes"):
            raise ValueError(f"A run is counted in steps or episodes, not {self.unit!r}.")
        length = whole_number(self.unit, self.length, 1, MAX_LENGTH)
        evaluations = min(whole_number("evaluations", self.evaluations, 1, MAX_POINTS), length)
        points = max(min(whole_number("points", self.points, 1, MAX_POINTS), length), evaluations)
        episodes = whole_number("eval_episodes", self.eval_episodes, 1)
        vars(self).update(length=length, points=points, evaluations=evaluations, eval_episodes=episodes)

    @cached_property
    def marks(self) -> Array:
        return spread(self.length, self.points)

    @cached_property
    def evaluated(self) -> Array:
        """Which of the marks the greedy policy is scored at. The last is among them."""
        return spread(self.points, self.evaluations) - 1

    def record_type(self, mapped_states: int) -> np.dtype:
        """All that is kept of one run."""
        return np.dtype(
            [
                ("seed", "<i8"),
                ("seconds", "<f8"),
                ("optimum", "<f8"),
                ("loops", "<f8"),  # NaN unless γ = 1 with no time limit
                ("steps_taken", "<f8"),
                ("cut_at", "<f8"),  # the steps after which an evaluation episode was cut short, or 0
                ("totals", "<f8", (self.points, 6)),
                ("scores", "<f8", (self.evaluations, len(SCORES))),
                ("values", "<f8", (mapped_states,)),
                ("policy", "<i4", (mapped_states,)),
            ]
        )


@dataclass(eq=False)
class Cell:
    agent: Choice
    world: World
    budget: Budget
    runs: int  # how many seeds in all, which decides whether compiling pays
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # by which a worker knows it again

    @property
    def record_type(self) -> np.dtype:
        return self.budget.record_type(self.world.mapped_states)


def default_evaluations(unit: str, length: Any, seeds: int) -> int:
    """25, but fewer for very many short runs, since a pause costs as much as thousands of compiled steps."""
    steps = whole_number(unit, length, 1, MAX_LENGTH) * (10 if unit == "episodes" else 1)
    return min(25, max(1, 2500 // seeds, steps // 10_000))


def checked_seeds(seeds: Any) -> list[int]:
    """A count stands for the seeds from 0."""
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

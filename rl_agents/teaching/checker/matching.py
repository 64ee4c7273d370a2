"""Naming a slip only when making it would give the student's numbers in every case."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

from rl_agents.teaching.slips import Slip

Slips = tuple[Slip, ...]


def explanations(slips: Sequence[Slip], most: int = 2) -> Iterator[Slips]:
    """No slip, then each one, then each pair that are in different parts of the rule, and so on."""
    for count in range(most + 1):
        for chosen in itertools.combinations(slips, count):
            if len({slip.part for slip in chosen}) == count:
                yield chosen


def simplest_explanation(slips: Sequence[Slip], fits: Callable[[Slips], bool]) -> Slips | None:
    """The fewest slips that fit, which is none for right code. None if the mistake is not a known one."""
    return next(filter(fits, explanations(slips)), None)

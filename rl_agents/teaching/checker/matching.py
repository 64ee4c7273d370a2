"""Naming a slip only when making it would give the student's numbers in every case."""

from collections.abc import Callable, Sequence
from itertools import combinations

from rl_agents.teaching.slips import Slip

Slips = tuple[Slip, ...]


def simplest_explanation(slips: Sequence[Slip], fits: Callable[[Slips], bool]) -> Slips | None:
    """No slip, one, or two in different parts of the rule: the fewest that fit. None if none do."""
    for count in range(3):
        for chosen in combinations(slips, count):
            if len({slip.part for slip in chosen}) == count and fits(chosen):
                return chosen
    return None

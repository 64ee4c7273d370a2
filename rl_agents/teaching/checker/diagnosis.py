"""Naming a mistake only when making it would give the student's numbers in every case."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol

from rl_agents.teaching.checker.verdicts import Wrong

# The ways to write one part of a rule, each with its misconception. The right way is first, and has none.
Ways = Sequence[tuple[str | None, Any]]
_MOST_MISTAKES = 3


class Case(Protocol):
    topic: str

    def wrong(self, misconception: str | None) -> Wrong: ...


class Diagnosis:
    """`fits(case, *ways)` says whether the rule that is made of those ways does what the student did."""

    def __init__(self, cases: Sequence[Case], parts: Sequence[Ways], fits: Callable[..., bool]) -> None:
        self.misfits = [case for case in cases if not fits(case, *(ways[0][1] for ways in parts))]
        rules = _rules(parts) if self.misfits else iter(())
        telling_first = [*self.misfits, *cases]
        found = (names for names, ways in rules if all(fits(case, *ways) for case in telling_first))
        self.mistakes: list[str] = next(found, [])

    def judge(self, topic: str, misconceptions: Collection[str] = ()) -> None:
        """A known mistake fails only the test that lists it. An unknown one fails wherever it shows."""
        own = [case for case in self.misfits if case.topic == topic]
        for mistake in self.mistakes:
            if mistake in misconceptions:
                raise (own or self.misfits)[0].wrong(mistake)
        if own and not self.mistakes:
            raise own[0].wrong(None)


def _rules(parts: Sequence[Ways]) -> Iterator[tuple[list[str], list[Any]]]:
    """Each wrong rule's misconceptions and ways, those with the fewest mistakes first."""
    for count in range(1, _MOST_MISTAKES + 1):
        for faulty in itertools.combinations(range(len(parts)), count):
            choices = [ways[1:] if place in faulty else ways[:1] for place, ways in enumerate(parts)]
            for rule in itertools.product(*choices):
                yield [name for name, _ in rule if name], [way for _, way in rule]

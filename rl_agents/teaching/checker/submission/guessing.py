"""Finding what an unusual name stands for, by trying each thing that it could be.

No list of names is ever complete. So when code asks for a parameter or a part of the env that has none of
the usual names, its tests are run with one meaning after another.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from rl_agents.teaching.checker.report import FAILED, MISCONCEPTIONS, PASSED, UNTESTED, Result
from rl_agents.teaching.checker.submission.roles import role_of

# The search is limited by a count, and not by the clock, so that a grade is the same on any machine.
_MOST_EFFORT, _EFFORT_OF_ALL_TESTS = 600, 30
# Right code can show these if it is given a setting in the wrong place.
_FROM_A_BAD_GUESS = ("gamma-ignored", "alpha-ignored", "stops-early", "never-explores", "epsilon-reversed")


@dataclass
class Meanings:
    """What names stand for in one attempt, and those that the code asked for but that have no meaning yet."""

    guessed: dict[str, str] = field(default_factory=dict)
    unresolved: dict[str, list[str]] = field(default_factory=dict)  # the roles that each could have
    asked: set[str] = field(default_factory=set)  # the roles that it looked up in its settings

    def role_of(self, name: str) -> str | None:
        """The guess, or else the usual role."""
        return self.guessed.get(name) or role_of(name)

    def note_unresolved(self, name: str, roles: Iterable[str]) -> None:
        """Note that it could have any of these roles. So `g` is first tried as gamma."""

        def likeness(role: str) -> float:
            ratio = SequenceMatcher(None, name.casefold(), role.casefold()).ratio()
            return 1 if role.startswith(name) or role in name.split("_") else ratio * (ratio > 0.5)

        if name not in self.guessed and name not in self.unresolved and not name.startswith("__"):
            self.unresolved[name] = sorted(roles, key=likeness, reverse=True)


def ranking(results: list[Result]) -> tuple[bool, int, bool]:
    """Whether the code could be tested at all, how few tests it missed, and whether the reason is known."""
    is_named = any(result.misconception in MISCONCEPTIONS for result in results)
    return results[0].status != UNTESTED, -sum(result.status != PASSED for result in results), is_named


def with_best_guesses(run_tests: Callable[[Meanings], list[Result]]) -> list[Result]:
    """The results under the guesses that suit the code best. The likeliest are tried first."""
    attempts: list[tuple[Meanings, list[Result]]] = []
    waiting: list[tuple[int, list[tuple[str, str]]]] = [(0, [])]
    effort = 0
    while waiting and effort < _MOST_EFFORT:
        unlikeliness, guesses = heapq.heappop(waiting)
        meanings = Meanings(dict(guesses))
        attempts.append((meanings, results := run_tests(meanings)))
        if all(result.status == PASSED for result in results):
            break
        effort += _EFFORT_OF_ALL_TESTS if results[0].status == PASSED else 1
        if meanings.unresolved and any(
            each.status == UNTESTED or each.misconception == "crash" for each in results
        ):
            name, roles = meanings.unresolved.popitem()
            for place, role in enumerate(roles):
                heapq.heappush(waiting, (unlikeliness + place, [*guesses, (name, role)]))
    meanings, best = max(attempts, key=lambda attempt: ranking(attempt[1]))
    if not meanings.guessed or best[0].status == UNTESTED or best[0].misconception == "crash":
        return attempts[0][1]
    return _with_caution(best, meanings, tried_all=not waiting)


def _with_caution(results: list[Result], meanings: Meanings, tried_all: bool) -> list[Result]:
    """A bad guess must not fail right code, so failures stand only where there is a known misconception."""
    note = f"It was run with a guess at the meaning of {', '.join(meanings.guessed)}."
    named = {result.misconception for result in results} & MISCONCEPTIONS.keys()
    if named and (tried_all or named.isdisjoint(_FROM_A_BAD_GUESS)):
        return [replace(results[0], detail=f"{results[0].detail}\n{note}"), *results[1:]]
    return [
        replace(each, status=UNTESTED, detail=f"{each.detail}\n{note}", misconception=None)
        if each.status == FAILED
        else each
        for each in results
    ]

"""Finding what an unusual name stands for, by trying each thing that it could be.

No list of names is ever complete. So when code asks for a parameter or a part of the env that has none of
the usual names, its tests are run with one meaning after another.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from rl_agents.teaching.checker.report import FAILED, MISCONCEPTIONS, PASSED, UNTESTED, Result
from rl_agents.teaching.checker.roles import guessed, unknown


def merit(results: list[Result]) -> tuple[bool, int]:
    """Whether the code could be tested at all, and then how few tests it missed."""
    return results[0].status != UNTESTED, -sum(result.status != PASSED for result in results)


def with_best_guesses(run_tests: Callable[[], list[Result]], deadline: float) -> list[Result]:
    """The results under the guesses that suit the code best. Guessing ends at that processor time.

    A bad guess must not fail right code. So a failure stands only if it is a known misconception, and every
    other guess has been tried.
    """
    attempts: list[tuple[dict[str, str], list[Result]]] = []
    is_complete = True
    for guesses, results in _attempts(run_tests):
        attempts.append((guesses, results))
        if all(result.status == PASSED for result in results):
            break
        if time.process_time() > deadline:
            is_complete = False
            break
    guesses, best = max(attempts, key=lambda attempt: merit(attempt[1]))
    if not guesses:
        return best
    if best[0].status == UNTESTED or best[0].misconception == "crash":
        return attempts[0][1]
    note = f"It was run with a guess at the meaning of {', '.join(guesses)}."
    if is_complete and any(result.misconception in MISCONCEPTIONS for result in best):
        return [replace(best[0], detail=f"{best[0].detail}\n{note}"), *best[1:]]
    return [
        replace(each, status=UNTESTED, detail=f"{each.detail}\n{note}", misconception=None)
        if each.status == FAILED
        else each
        for each in best
    ]


def _attempts(run_tests: Callable[[], list[Result]]) -> Iterator[tuple[dict[str, str], list[Result]]]:
    """The results with no guess and then with each set of them, the likeliest first."""
    waiting: list[tuple[int, list[tuple[str, str]]]] = [(0, [])]
    while waiting:
        unlikeliness, guesses = heapq.heappop(waiting)
        unknown.clear()
        guessed.update(guesses)
        try:
            results = run_tests()
            name = next((name for name in reversed(unknown) if name not in guessed), None)
        finally:
            guessed.clear()
        yield dict(guesses), results
        if name and (results[0].status == UNTESTED or any(each.misconception == "crash" for each in results)):
            for place, role in enumerate(_most_alike_first(name, unknown[name])):
                heapq.heappush(waiting, (unlikeliness + place, [*guesses, (name, role)]))


def _most_alike_first(name: str, roles: list[str]) -> list[str]:
    """So `g` is first tried as gamma, and `n_estados` as n_states. Others keep their order."""

    def likeness(role: str) -> float:
        ratio = SequenceMatcher(None, name.casefold(), role.casefold()).ratio()
        return 1 if role.startswith(name) or role in name.split("_") else ratio * (ratio > 0.5)

    return sorted(roles, key=likeness, reverse=True)

"""Tests of a student's value iteration, and the wrong sweeps that it is compared with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from rl_agents.custom.planner import Outcome, PlainMDP, swept
from rl_agents.planning import sweeps
from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.backups import narrate_backup
from rl_agents.teaching.checker.diagnosis import Diagnosis, Ways
from rl_agents.teaching.checker.student import GAMMA, N_ACTIONS, NAMES, A, B, build
from rl_agents.teaching.checker.verdicts import Untestable, Wrong
from rl_envs import MDP

Rows = list[dict[int, list[Outcome]]]
C = 2

_WEIGHTS: Ways = [
    (None, lambda chance, count: chance),
    ("unweighted-outcomes", lambda chance, count: 1),
    ("unweighted-outcomes", lambda chance, count: 1 / count),
]
_DISCOUNTS: Ways = [
    (None, lambda reward, value: reward + GAMMA * value),
    ("missing-gamma", lambda reward, value: reward + value),
    ("wrong-gamma", lambda reward, value: GAMMA * (reward + value)),
    ("wrong-gamma", lambda reward, value: GAMMA * reward + value),
    ("wrong-gamma", lambda reward, value: reward + GAMMA**2 * value),
]
_STOPS: Ways = [(None, True), ("bootstraps-past-terminal", False)]
_MOVES_ON: Ways = [(None, True), ("state-for-next-state", False)]
_IN_PLACE: Ways = [(None, None), ("in-place-sweep", iter), ("in-place-sweep", reversed)]
_BESTS: Ways = [
    (None, max),
    ("max-over-illegal", lambda qs: max(qs + [0] * (N_ACTIONS - len(qs)))),
    ("max-from-zero", lambda qs: max(0, *qs)),
]
_TESTS = {
    "Outcomes are weighted by their probabilities": ("weights", ["unweighted-outcomes"]),
    "The next state's value is discounted by γ": (
        "discount",
        ["missing-gamma", "wrong-gamma", "state-for-next-state"],
    ),
    "A state is worth its best action": ("best", ["max-from-zero"]),
    "Nothing follows a terminal step": ("terminal", ["bootstraps-past-terminal"]),
    "A sweep reads only the old values": ("order", ["in-place-sweep"]),
    "The max is over legal actions": ("legal", ["max-over-illegal"]),
    "The parts work together": ("whole", []),
}


@dataclass
class Backup:
    """What one sweep by the student made of one state."""

    topic: str
    rows: Rows
    values: list[float]
    state: int
    actual: float

    def fits(self, *ways: Any) -> bool:
        weight, discount, stops, moves_on, in_place, best = ways
        values = list(self.values)

        def backed_up(state: int) -> float:
            def worth(there: int, reward: float, ends: bool) -> float:
                return discount(reward, 0 if ends and stops else values[there if moves_on else state])

            row = self.rows[state].values()
            return best([sum(weight(p, len(each)) * worth(s, r, t) for p, s, r, t in each) for each in row])

        for state in in_place(range(len(values))) if in_place else ():
            if state == self.state:
                break
            values[state] = backed_up(state)
        return math.isclose(self.actual, backed_up(self.state), abs_tol=0.006)

    def wrong(self, misconception: str | None) -> Wrong:
        rows, values = self.rows, self.values
        flat = [(s, a, *outcome) for s, row in enumerate(rows) for a in row for outcome in row[a]]
        keys = ("state", "action", "probability", "next_state", "reward", "terminated")
        columns: Any = dict(zip(keys, zip(*flat, strict=True), strict=True))
        mdp = MDP(len(rows), N_ACTIONS, **columns, gamma=GAMMA, state_names=NAMES[: len(rows)])
        sweep = next(sweeps(mdp, "value-iteration", initial=values))
        start = ", ".join(f"V({NAMES[state]}) = {numeral(value)}" for state, value in enumerate(values))
        case = f"One sweep from {start}, with γ = {GAMMA}. {' '.join(map(_described, NAMES, rows))}"
        expected = "; ".join(narrate_backup(mdp, self.state, values, sweep))
        return Wrong(case, expected, f"V({NAMES[self.state]}) = {numeral(self.actual)}", misconception)


class PlannerExam:
    FOUNDATIONS = 1

    def __init__(self, kind: type, options: Mapping[str, Any]) -> None:
        self.kind, self.options = kind, options

    def tests(self) -> dict[str, Callable[[], None]]:
        return {name: partial(self._judge, *test) for name, test in _TESTS.items()}

    def _judge(self, topic: str, misconceptions: list[str]) -> None:
        self.diagnosis.judge(topic, misconceptions)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        backups = []
        for topic, rows, *starts in _cases():
            planner, _ = build(self.kind, self.options, len(rows))
            if not hasattr(planner, "sweep"):
                raise Untestable(f"{self.kind.__name__} has no method sweep(self, mdp, values).")
            table = [{a: [(float(p), s, float(r), t) for p, s, r, t in row[a]] for a in row} for row in rows]
            mdp = PlainMDP(table, N_ACTIONS, GAMMA)
            for values in starts:
                actual = swept(planner, mdp, list(map(float, values)))
                backups += [Backup(topic, rows, values, *result) for result in enumerate(actual)]
        return Diagnosis(backups, (_WEIGHTS, _DISCOUNTS, _STOPS, _MOVES_ON, _IN_PLACE, _BESTS), Backup.fits)


def _cases() -> Iterator[tuple[Any, ...]]:
    """A topic, a world, and the values to sweep from. All but the last isolate one idea."""
    yield "weights", [_both((0.25, B, 2, True), (0.75, B, 10, True)), _both((1, B, 0, True))], [0, 0]
    # B is at its fixed point, so the order of the sweep does not matter.
    yield "discount", [_both((1, B, 3, False)), _both((1, B, 2, False))], [1, 2 / (1 - GAMMA)]
    for rewards in ((2, 5), (5, 2), (-5, -2)):
        yield "best", [{action: [(1, A, reward, True)] for action, reward in enumerate(rewards)}], [0]
    yield "terminal", [_both((1, A, 3, True))], [10]
    yield "order", [_both((1, B, 1, False)), _both((1, A, 2, False))], [0, 0]
    for legal in range(N_ACTIONS):
        yield "legal", [{legal: [(1, A, -3, True)]}], [0]
    tangle = [
        {0: [(0.25, B, 4, False), (0.75, C, -1, False)], 1: [(0.5, A, 2, False), (0.5, B, 7, True)]},
        {0: [(0.4, C, -3, True), (0.6, A, 1, False)], 1: [(0.1, C, 5, False), (0.9, C, -2, False)]},
        {1: [(0.2, A, 0, False), (0.3, B, -6, False), (0.5, C, 3, False)]},
    ]
    yield "whole", tangle, [-4, 6, 11], [9, -7, -12]


def _both(*outcomes: Outcome) -> dict[int, list[Outcome]]:
    return {action: list(outcomes) for action in range(N_ACTIONS)}


def _described(name: str, row: dict[int, list[Outcome]]) -> str:
    def effect(outcomes: list[Outcome]) -> str:
        return " or ".join(
            f"pays {numeral(reward)} and {'terminates in' if ends else 'leads to'} {NAMES[there]}"
            + (f" (probability {numeral(chance)})" if chance < 1 else "")
            for chance, there, reward, ends in outcomes
        )

    if row.get(0) == row.get(1):
        return f"In {name}, each action {effect(row[0])}."
    parts = [f"action {a} {effect(row[a]) if a in row else 'is illegal'}" for a in range(N_ACTIONS)]
    return f"In {name}, {', and '.join(parts)}."

"""Tests of a student's value iteration, against the planner's own sweeps."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from rl_agents.plain_planner import Outcome, PlainMDP, swept
from rl_agents.planning import sweeps
from rl_agents.teaching.arithmetic import numeral
from rl_agents.teaching.backups import narrate_backup
from rl_agents.teaching.student import GAMMA, N_ACTIONS, NAMES, A, B, build
from rl_agents.teaching.verdicts import Untestable, Wrong
from rl_envs import MDP

Rows = list[dict[int, list[Outcome]]]


class PlannerExam:
    """Each case isolates one idea. Where a case gives one action, the state's other action is the same."""

    FOUNDATIONS = 1

    def __init__(self, kind: type, options: Mapping[str, Any]) -> None:
        self.kind, self.options = kind, options

    def tests(self) -> dict[str, Callable[[], None]]:
        return {
            "Outcomes are weighted by their probabilities": self.expectation,
            "The future is discounted by γ": self.discount,
            "A state is worth its best action": self.best_action,
            "Nothing follows a terminal step": self.terminal,
            "A sweep reads only the old values": self.synchronous,
            "The max is over legal actions": self.legal_max,
        }

    def expectation(self) -> None:
        rows = [_both((0.25, B, 2, True), (0.75, B, 10, True)), _both((1, B, 0, True))]
        mistakes = {12: "unweighted-outcomes", 6: "unweighted-outcomes", GAMMA * 8: "wrong-gamma"}
        self._compare(rows, [0, 0], mistakes)

    def discount(self) -> None:
        # B is at its fixed point, so the order of the sweep does not matter.
        rows = [_both((1, B, 3, False)), _both((1, B, 10 * (1 - GAMMA), False))]
        self._compare(
            rows, [0, 10], {13: "missing-gamma", GAMMA * 13: "wrong-gamma", 3 + GAMMA**2 * 10: "wrong-gamma"}
        )

    def best_action(self) -> None:
        for rewards in ((2, 5), (5, 2), (-5, -2)):
            rows: Rows = [{action: [(1.0, A, reward, True)] for action, reward in enumerate(rewards)}]
            self._compare(rows, [0], {0: "max-from-zero"} if max(rewards) < 0 else {})

    def terminal(self) -> None:
        mistakes = dict.fromkeys((3 + GAMMA * 10, 13), "bootstraps-past-terminal")
        self._compare([_both((1, A, 3, True))], [10], mistakes)

    def synchronous(self) -> None:
        rows = [_both((1, B, 1, False)), _both((1, A, 2, False))]
        self._compare(rows, [0, 0], dict.fromkeys((1 + GAMMA * 2, 3), "in-place-sweep"))
        self._compare(rows, [0, 0], dict.fromkeys((2 + GAMMA * 1, 3), "in-place-sweep"), B)

    def legal_max(self) -> None:
        # A search that starts from 0 also gives 0 here, and has been reported already.
        from_zero = self._swept([_both((1, A, -3, True))], [0]) == [0]
        for legal in range(N_ACTIONS):
            self._compare(
                [{legal: [(1, A, -3, True)]}], [0], {0: "max-from-zero" if from_zero else "max-over-illegal"}
            )

    def _swept(self, rows: Rows, values: list[float]) -> list[float]:
        planner, _ = build(self.kind, self.options, len(rows))
        if not hasattr(planner, "sweep"):
            raise Untestable(f"{self.kind.__name__} has no method sweep(self, mdp, values).")
        table = [{a: [(float(p), s, float(r), t) for p, s, r, t in row[a]] for a in row} for row in rows]
        return swept(planner, PlainMDP(table, N_ACTIONS, GAMMA), list(map(float, values)))

    def _compare(
        self, rows: Rows, values: list[float], mistakes: Mapping[float, str], state: int = A
    ) -> None:
        flat = [(s, a, *outcome) for s, row in enumerate(rows) for a in row for outcome in row[a]]
        keys = ("state", "action", "probability", "next_state", "reward", "terminated")
        columns: Any = dict(zip(keys, zip(*flat, strict=True), strict=True))
        mdp = MDP(len(rows), N_ACTIONS, **columns, gamma=GAMMA, state_names=NAMES[: len(rows)])
        sweep, actual = next(sweeps(mdp, "value-iteration", initial=values)), self._swept(rows, values)[state]
        if not _close(actual, sweep.values[state]):
            start = ", ".join(
                f"V({name}) = {numeral(value)}" for name, value in zip(NAMES, values, strict=False)
            )
            case = f"One sweep from {start}, with γ = {GAMMA}. {' '.join(map(_described, NAMES, rows))}"
            likely = next((name for value, name in mistakes.items() if _close(actual, value)), None)
            expected = "; ".join(narrate_backup(mdp, state, values, sweep))
            raise Wrong(case, expected, f"V({NAMES[state]}) = {numeral(actual)}", likely)


def _both(*outcomes: Outcome) -> dict[int, list[Outcome]]:
    return {action: list(outcomes) for action in range(N_ACTIONS)}


def _close(actual: float, expected: float) -> bool:
    return math.isclose(actual, expected, abs_tol=0.006)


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

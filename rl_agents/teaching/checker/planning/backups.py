"""One backup by a student's planner, beside what any rule would have made of the same state."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rl_agents.teaching.arithmetic import Line, Term, greatest, numeral
from rl_agents.teaching.checker.matching import Slips
from rl_agents.teaching.checker.planning.plans import Plan
from rl_agents.teaching.checker.report import Wrong
from rl_agents.teaching.checker.worlds import LIVE, N_STATES
from rl_agents.teaching.slips import SLIPS, Model, Slip, action_values, backed_up, swept_values

TOLERANCE = 0.1  # code may stop at a loose threshold of its own. Mistakes are ten times as large
ZEROS = [0.0] * N_STATES
IN_PLACE = [slip for slip in SLIPS["value-iteration"] if slip.name == "in-place-sweep"]


@dataclass
class Backup:
    """What the student's code made of one state, from the values `old`."""

    topic: str
    model: Model
    old: list[float]
    state: int
    value: float
    action: int | None = None  # where the value is that of a policy

    def expected(self, slips: Slips, gamma: float) -> float:
        """What a sweep with the `slips` gives."""
        if self.action in self.model[self.state]:
            return action_values(self.model, self.state, self.old, gamma, *slips)[self.action or 0]
        if any(slip in IN_PLACE for slip in slips):
            return swept_values(self.model, self.old, gamma, *slips)[self.state]
        return backed_up(self.model, self.state, self.old, gamma, *slips)

    def fits(self, slips: Slips, gamma: float) -> bool:
        """Whether that is what the student's code gave."""
        return abs(self.value - self.expected(slips, gamma)) <= TOLERANCE

    def case(self, gamma: float) -> str:
        """The state's actions, and the values that they lead to."""
        row = self.model[self.state]
        ahead = sorted({there for outcomes in row.values() for _, there, _, ends in outcomes if not ends})
        values = "".join(f", V({s}) = {numeral(self.old[s])}" for s in ahead)
        lines = [f"γ = {gamma:g}{values}. In state {self.state}:"]
        for action, outcomes in row.items():
            effects = (
                f"pays {numeral(reward)} and {'ends in' if ends else 'leads to'} {there}"
                + f" (p = {p:.3g})" * (p < 1)
                for p, there, reward, ends in outcomes
            )
            lines.append(f"action {action} {', or '.join(effects)}")
        return "\n            ".join(lines)

    def wrong(self, gamma: float, misconception: str | None) -> Wrong:
        """The failure that shows this case, with the right arithmetic."""
        q = action_values(self.model, self.state, self.old, gamma)
        action = self.action if self.action is not None and self.action in q else max(q, key=q.__getitem__)
        total = sum(
            (Term(p) if p < 1 else 1)
            * (Term(reward) if ends else Term(reward) + Term(gamma) * Term(self.old[there]))
            for p, there, reward, ends in self.model[self.state][action]
        )
        value = greatest(list(q.values())) if self.action is None else q[action]
        expected = f"{Line.of(f'Q({self.state}, {action})', (), '=', total)}; "
        expected += f"{Line.of(f'V({self.state})', (), '=', value)}"
        expected += "" if self.action is None else f", as its policy takes action {action}"
        return Wrong(self.case(gamma), expected, f"V({self.state}) = {numeral(self.value)}", misconception)


def is_settled(model: Model, plan: Plan, gamma: float, *slips: Slip) -> bool:
    """Whether a sweep with the `slips` leaves the plan's values as they are."""
    values = plan.values or policy_values(model, plan, gamma)
    return all(Backup("", model, values, state, values[state]).fits(slips, gamma) for state in LIVE)


def after_sweeps(model: Model, count: int, gamma: float, *slips: Slip) -> list[float]:
    """The values after `count` sweeps from 0."""
    values = ZEROS
    for _ in range(count):
        values = swept_values(model, values, gamma, *slips)
    return values


def are_close(values: list[float] | None, others: list[float]) -> bool:
    """Whether there are `values`, and they equal the `others`."""
    return values is not None and np.allclose(values, others, rtol=0, atol=TOLERANCE)


def policy_values(model: Model, plan: Plan, gamma: float) -> list[float]:
    """Exact. An illegal action acts as the first legal one."""
    moves, rewards = np.zeros((N_STATES, N_STATES)), np.zeros(N_STATES)
    for state, action in (plan.policy or {}).items():
        outcomes = model[state].get(action) or next(iter(model[state].values()))
        for p, next_state, reward, terminated in outcomes:
            moves[state, next_state] += p * (not terminated)
            rewards[state] += p * reward
    return np.linalg.solve(np.eye(N_STATES) - min(gamma, 1 - 1e-9) * moves, rewards).tolist()

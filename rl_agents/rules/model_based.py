"""Estimate the model, then plan on the estimate."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl_agents.component import Array, array, part
from rl_agents.options import option
from rl_agents.rules.base import Step
from rl_agents.rules.model import NONE, OUTCOMES, STATES, ModelRule
from rl_envs.support.jit import Kernel

_NEWS = 1.25  # a pair's estimate is news once its count has grown by this factor
# A sweep that changes no value by more than this share of the largest is the last.
_ROUGH, _EXACT = 1e-4, 1e-13
_SWEEPS_PER_PLAN, _MOST_SWEEPS = 50, 20_000
_NEARLY_ONE = 1 - 1e-7
_BACKUPS_PER_CALL = 2_000_000


@dataclass
class PlanningRule(ModelRule):
    """Keeps Q̂ and V̂ of a learned model. Untried actions count only where exploration gives them a value."""

    q: Any = part()  # always a table
    v: Array = array("rows")

    def adopt(self, values: Any) -> None:
        self.q = values

    def back_up(self, state: int, action: int) -> None:
        """Q(s, a) ← Σ_s′ T̂(s, a, s′) [R̂(s, a, s′) + γ V(s′)]"""
        model, total = self.model, 0.0
        outcome = model.first[state, action]
        if outcome != NONE:
            while outcome != NONE:
                future = 0.0 if model.terminated[outcome] else self.v[model.next_state[outcome]]
                total += model.count[outcome] * (model.reward[outcome] + self.gamma * future)
                outcome = model.sibling[outcome]
            self.q.weights[state, action] = total / self.visits[state, action]

    def state_value(self, state: int) -> float:
        return self.best_value(state)

    def best_value(self, state: int) -> float:
        """max_a Q(s, a), or 0 where nothing has been tried"""
        best = -math.inf
        for action in range(len(self.actions)):
            if self.is_valued(state, action) and self.legal[state, action]:
                best = max(best, self.value_with_bonus(state, action))
        return best if best > -math.inf else 0.0

    def revalue(self, state: int) -> float:
        """Bring V(s) up to date with Q(s, ·), and return how far it moved."""
        old = self.v[state]
        self.v[state] = self.state_value(state)
        return abs(self.v[state] - old)

    def record(self, step: Step) -> float:
        """Count the step and back its pair up. Returns how far V(s) moved."""
        is_new = not step.terminated and not self.model.is_known[step.next_state]
        self.model.record(step)
        if is_new:
            self.revalue(step.next_state)
        self.back_up(step.state, step.action)
        return self.revalue(step.state)

    def is_valued(self, state: int, action: int) -> bool:
        return self.exploration.values_untried() or self.visits[state, action] > 0

    def value(self, state: int, action: int) -> float:
        # In a choice, an untried action ties with the best one, so that every strategy comes to try it.
        return self.q.get(state, action) if self.is_valued(state, action) else self.v[state]

    def action_values(self, rows: Array) -> Array:
        tried = self.visits[rows] > 0
        return np.where(tried | ~tried.any(axis=1, keepdims=True), self.q.of_rows(rows), -np.inf)

    def with_own_values(self) -> Any:
        """A copy that shares the model, and can plan without disturbing this rule."""
        twin = copy.copy(self)
        twin.q, twin.v = copy.deepcopy(self.q), self.v.copy()
        return twin


@dataclass
class ValueIterationRule(PlanningRule):
    """Replans from the last solution when the model has news, at up to `planning_budget` backups a step."""

    planning_budget: int = option(20, 0)
    news_at: Array = array("rows", "actions")
    credit: Array = array(1)
    stale: Array = array(1, dtype=bool)

    def learn(self, step: Step) -> None:
        self.replan(step)

    def replan(self, step: Step) -> None:
        self.record(step)
        if self.visits[step.state, step.action] >= self.news_at[step.state, step.action]:
            self.news_at[step.state, step.action] = _NEWS * self.visits[step.state, step.action]
            self.stale[0] = True
        cost = self.model.used[OUTCOMES]
        self.credit[0] = min(self.credit[0] + self.planning_budget, _SWEEPS_PER_PLAN * cost)
        while self.stale[0] and self.credit[0] >= cost:
            self.credit[0] -= cost
            self.stale[0] = not self.sweep(_ROUGH)

    def sweep(self, tolerance: float) -> bool:
        """One step of the planner. Returns whether it has converged."""
        return self.back_up_all(tolerance)

    def back_up_all(self, tolerance: float) -> bool:
        change, largest = 0.0, 0.0
        # States met last lie nearest the end, so going backwards carries values furthest.
        for index in range(self.model.used[STATES] - 1, -1, -1):
            state = self.model.known[index]
            for action in range(len(self.actions)):
                self.back_up(state, action)
            change = max(change, self.revalue(state))
            largest = max(largest, abs(self.v[state]))
        return change <= tolerance * largest

    def effort(self) -> float:
        return 1 + self.planning_budget / 5

    def settled(self) -> Any:
        """The model as it is now, solved exactly."""
        twin = self._solved(self.gamma)
        # Undiscounted, walking into a wall can tie with the way out. The least impatience breaks that tie.
        if self.gamma == 1:
            twin.impatient = self._solved(_NEARLY_ONE)
        return twin

    def preferences(self, rows: Array) -> Array:
        return vars(self).get("impatient", self).action_values(rows)

    def _solved(self, gamma: float) -> Any:
        twin = self.with_own_values()
        twin.gamma = gamma
        if self.gamma == 1:
            twin.v[:] = 0  # undiscounted, a loop that pays nothing would keep any value that it started with
        cost = max(1, int(self.model.used[OUTCOMES]))
        sweeps = max(1, min(_BACKUPS_PER_CALL // cost, 20))
        for _ in range(0, _MOST_SWEEPS, sweeps):
            if _SOLVE.bind(twin, sweeps, seconds=2e-5 * cost)():
                break
        return twin


@dataclass
class PolicyIterationRule(ValueIterationRule):
    """Sweeps evaluate the present policy. Once they converge, it is made greedy."""

    policy: Array = array("rows", dtype=np.int64, fill=NONE)
    evaluations: Array = array(1, dtype=np.int64)

    def state_value(self, state: int) -> float:
        action = self.policy[state]
        if not 0 <= action < len(self.actions):
            return self.best_value(state)
        return self.value_with_bonus(state, action)

    def sweep(self, tolerance: float) -> bool:
        evaluated = self.back_up_all(tolerance)
        self.evaluations[0] += 1
        # At γ = 1 a policy that loops has no finite value, so evaluation cannot wait to converge.
        if not evaluated and self.evaluations[0] < _SWEEPS_PER_PLAN:
            return False
        self.evaluations[0] = 0
        return self.improve() and evaluated

    def improve(self) -> bool:
        """π(s) ← argmax_a Q(s, a). Returns whether the policy stayed as it was."""
        stable = True
        for index in range(self.model.used[STATES]):
            state = self.model.known[index]
            best = self.state_value(state) if self.policy[state] != NONE else -math.inf
            for action in range(len(self.actions)):
                if (
                    self.is_valued(state, action)
                    and self.legal[state, action]
                    and self.value_with_bonus(state, action) > best
                ):
                    best, self.policy[state], stable = self.value_with_bonus(state, action), action, False
        return stable

    def with_own_values(self) -> Any:
        twin = super().with_own_values()
        twin.policy, twin.evaluations = self.policy.copy(), self.evaluations.copy()
        return twin


class PolicyEvaluationRule(ValueIterationRule):
    """The passive mode: V(s) = Σ_a π(a | s) Q(s, a). Where no π is given, it is the one observed."""

    exploration: Any  # a FixedPolicy

    def state_value(self, state: int) -> float:
        is_given = self.exploration.covers(self, state)
        if is_given:
            self.exploration.find_probabilities(self, state)
        total, weights = 0.0, 0.0
        for action in range(len(self.actions)):
            visits = self.visits[state, action]
            weight = self.chances[action] * (visits > 0) if is_given else float(visits)
            total += weight * self.q.get(state, action)
            weights += weight
        return total / weights if weights > 0 else 0.0

    def state_values(self, rows: Array) -> Array:
        return self.v[rows]

    def preferences(self, rows: Array) -> Array:
        return self.exploration.preferences(self, rows)


def _solve(rule: ValueIterationRule, sweeps: int) -> bool:
    for _ in range(sweeps):  # noqa: SIM110
        if rule.sweep(_EXACT):
            return True
    return False


_SOLVE = Kernel(_solve)

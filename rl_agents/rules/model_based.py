"""Estimate the model, then plan on the estimate."""

from __future__ import annotations

import copy
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from rl_agents.component import Array, array, variable
from rl_agents.options import option
from rl_agents.planning import UnboundedValuesError, policy_values, solve
from rl_agents.rules.base import Step
from rl_agents.rules.estimated_world import EstimatedWorld
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.model import NONE, ModelRule

_REPLAN_GROWTH = 1.25  # replan once a pair's count has grown by this factor
_TOLERANCE = 1e-4  # planning stops when no value changes by more than this share of the largest
_SWEEPS_PER_PLAN = 50
_NEARLY_ONE = 1 - 1e-6


@dataclass
class PlanningRule(ModelRule):
    """Keeps Q̂ and V̂ of a learned model. Untried actions count only where exploration gives them a value."""

    uses_step_size = False
    v: Array = array("rows")

    def back_up(self, state: int, action: int) -> int:
        """Q(s, a) ← Σ_s′ T̂(s, a, s′) [R̂(s, a, s′) + γ V(s′)]. Returns the number of terms."""
        model, total, terms = self.model, 0.0, 0
        outcome = model.first[state, action]
        if outcome != NONE:
            while outcome != NONE:
                future = 0.0 if model.terminated[outcome] else self.v[model.next_state[outcome]]
                total += model.count[outcome] * (model.reward[outcome] + self.gamma * future)
                outcome, terms = model.sibling[outcome], terms + 1
            self.q.weights[state, action] = total / self.visits[state, action]
        return terms

    def state_value(self, state: int) -> float:
        """What V(s) should be, given Q(s, ·)."""
        return self.best_value(state)

    def best_value(self, state: int) -> float:
        """max_a Q(s, a), or 0 where nothing has been tried"""
        best = -math.inf
        for action in self.actions:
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
        """Whether planning counts this action."""
        return self.exploration.values_untried() or self.visits[state, action] > 0

    def value(self, state: int, action: int) -> float:
        # In a choice, an untried action ties with the best one, so that every strategy comes to try it.
        return self.q.get(state, action) if self.is_valued(state, action) else self.v[state]

    def action_values(self, rows: Array) -> Array:
        tried = self.visits[rows] > 0
        return np.where(tried | ~tried.any(axis=1, keepdims=True), self.q.of_rows(rows), -np.inf)

    def with_own_values(self) -> Self:
        """A copy that shares the model, and can plan without disturbing this rule."""
        twin = copy.copy(self)
        twin.q, twin.v = copy.deepcopy(self.q), self.v.copy()
        return twin


@dataclass
class ValueIterationRule(PlanningRule):
    """Q(s, a) = Σ_s′ T̂(s, a, s′) [R̂(s, a, s′) + γ max_a′ Q(s′, a′)]

    It replans from its last solution as the model changes, at up to `planning_budget` backups a step.
    That plan is good enough to explore by. Questions are answered by solving the model exactly.
    """

    planning_budget: int = option(20, 0)
    replan_at: Array = array("rows", "actions", saved_as="news_at")  # the count that calls for a new plan
    credit: float = variable(0.0)  # backups that the budget has saved up
    stale: bool = variable(False)  # the model has changed since the plan converged

    # Set on the copy that `settled` returns.
    solved_policy = None  # [row, action]: true for the action that the solver chose
    is_unbounded = False

    def learn(self, step: Step) -> None:
        self.replan(step)

    def replan(self, step: Step) -> None:
        """Count the step, and then sweep for as long as the plan is stale and the budget lasts."""
        self.record(step)
        if self.visits[step.state, step.action] >= self.replan_at[step.state, step.action]:
            self.replan_at[step.state, step.action] = _REPLAN_GROWTH * self.visits[step.state, step.action]
            self.stale = True
        cost = self.model.n_outcomes
        self.credit = min(self.credit + self.planning_budget, _SWEEPS_PER_PLAN * cost)
        while self.stale and self.credit >= cost:
            self.credit -= cost
            self.stale = not self.sweep()

    def sweep(self) -> bool:
        """One step of the planner. Returns whether it has converged."""
        return self.back_up_all()

    def back_up_all(self) -> bool:
        """Back up every pair. Returns whether the values stayed nearly as they were."""
        change, largest = 0.0, 0.0
        # States met last lie nearest the end, so going backwards carries values furthest.
        for index in range(self.model.n_known - 1, -1, -1):
            state = self.model.known[index]
            for action in self.actions:
                self.back_up(state, action)
            change = max(change, self.revalue(state))
            largest = max(largest, abs(self.v[state]))
        return change <= _TOLERANCE * largest

    # The rest is for Python's side, and is never compiled.

    def effort(self) -> float:
        return 1 + self.planning_budget / 5

    def settled(self) -> Self:
        """The model as it is now, solved exactly."""
        twin = self.with_own_values()
        if self.model.n_outcomes:
            world = EstimatedWorld(self)
            try:
                twin.take_solution(world, self.gamma)
            except UnboundedValuesError:
                # There are no values to report, but a slight discount still gives a sensible policy.
                twin.take_solution(world, _NEARLY_ONE)
                twin.is_unbounded = True
        return twin

    def take_solution(self, world: EstimatedWorld, gamma: float) -> None:
        """Put the exact values of the estimated world into V and Q."""
        self.v[world.rows] = values = self.exact_values(world, gamma)
        unsolved = self.q.weights[world.rows]
        self.q.weights[world.rows] = np.where(world.visits > 0, world.q_values(values, gamma), unsolved)

    def exact_values(self, world: EstimatedWorld, gamma: float) -> Array:
        """V* of the estimated world."""
        if self.exploration.values_untried():
            with suppress(UnboundedValuesError):  # at γ = 1 a bonus can make a loop pay, and is then left out
                return solve(world.optimistic_mdp(self.exploration, self.q.weights[world.rows], gamma)).values
        solution = solve(world.mdp(world.legal, gamma))
        self.solved_policy = np.zeros(self.legal.shape, bool)
        self.solved_policy[world.rows, solution.policy] = ~solution.mdp.terminal
        return solution.values

    def action_values(self, rows: Array) -> Array:
        self.refuse_unbounded()
        return super().action_values(rows)

    def preferences(self, rows: Array) -> Array:
        q = super().action_values(rows)
        if self.solved_policy is None:
            return q
        # At γ = 1, walking into a wall can tie with the way out. The solver's own choice wins such ties.
        best = q.max(axis=1, keepdims=True, where=self.legal[rows], initial=-np.inf)
        return np.where(self.solved_policy[rows], np.nextafter(best, np.inf), q)

    def refuse_unbounded(self) -> None:
        """Raise if the model that was solved has no finite values."""
        if self.is_unbounded:
            raise UnboundedValuesError(
                "At gamma = 1 the learned model's values are unbounded: it has a loop whose rewards or "
                "costs go on for ever. Use a gamma below 1, or learn from more episodes."
            )


@dataclass
class PolicyIterationRule(ValueIterationRule):
    """Sweeps evaluate the present policy. Once they converge, it is made greedy."""

    policy: Array = array("rows", dtype=np.int64, fill=NONE)
    evaluations: int = variable(0)  # sweeps since the policy last changed

    def state_value(self, state: int) -> float:
        action = self.policy[state]
        if not 0 <= action < len(self.actions):
            return self.best_value(state)
        return self.value_with_bonus(state, action)

    def sweep(self) -> bool:
        evaluated = self.back_up_all()
        self.evaluations += 1
        # At γ = 1 a policy that loops has no finite value, so evaluation cannot wait to converge.
        if not evaluated and self.evaluations < _SWEEPS_PER_PLAN:
            return False
        self.evaluations = 0
        return self.improve() and evaluated

    def improve(self) -> bool:
        """π(s) ← argmax_a Q(s, a). Returns whether the policy stayed as it was."""
        stable = True
        for index in range(self.model.n_known):
            state = self.model.known[index]
            best = self.state_value(state) if self.policy[state] != NONE else -math.inf
            for action in self.actions:
                if (
                    self.is_valued(state, action)
                    and self.legal[state, action]
                    and self.value_with_bonus(state, action) > best
                ):
                    best, self.policy[state], stable = self.value_with_bonus(state, action), action, False
        return stable


class PolicyEvaluationRule(ValueIterationRule):
    """The passive mode: V(s) = Σ_a π(a | s) Q(s, a). Where no π is given, it is the one observed."""

    exploration: FixedPolicy

    def learn(self, step: Step) -> None:
        self.model.record(step)  # it acts by π whatever the values are, so it need not plan until asked

    def exact_values(self, world: EstimatedWorld, gamma: float) -> Array:
        is_given = self.exploration.is_given(world.rows)[:, None]
        given = self.exploration.of_rows(world.rows, world.legal)
        mdp = world.mdp(given > 0, gamma)
        weights = np.where(is_given, given, world.visits) * mdp.legal
        weights[mdp.terminal] = 1  # any policy will do there
        return policy_values(mdp, weights / weights.sum(axis=1, keepdims=True))

    def state_values(self, rows: Array) -> Array:
        self.refuse_unbounded()
        return self.v[rows]

    def preferences(self, rows: Array) -> Array:
        return self.exploration.preferences(self, rows)

    def followed_policy(self, rows: Array, legal: Array) -> Array:
        return self.exploration.of_rows(rows, legal)

    def effort(self) -> float:
        return 1.0

"""A world's exact solution, and the exact value of any policy in it."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np

from rl_agents.component import Array
from rl_agents.planning import (
    Solution,
    UnboundedValuesError,
    may_never_end,
    policy_gain,
    policy_values,
    solve,
    start_value,
)
from rl_agents.planning.model import model_of
from rl_envs.mdp import MDP

Criterion = Literal["discounted", "average"]
Limits = tuple[float, float]
_REMEMBERED_ACTIONS = 1_000_000
_MOST_OUTCOMES_SOLVED_TWICE = 100_000


class Objective:
    """What is to be maximised in one MDP, solved. Value, optimum and regret all share its horizon.

    Below γ = 1 that is for ever: a time limit only cuts training short. At γ = 1 it is the time limit.

    Attributes:
        optimum: The best value from the start, or NaN where that is not finite.
        gaps: [stage, state, action]: the regret of one step, V* − Q*. Stage k holds with k + 1 steps
            left, and the last stage from there up. None where there is no regret.
        why_no_regret: Then the reason.
    """

    def __init__(self, mdp: MDP, gamma: float, time_limit: int | None, criterion: Criterion) -> None:
        self.mdp, self.gamma, self.time_limit, self.criterion = mdp, gamma, time_limit, criterion
        self.horizon = time_limit if gamma == 1 and criterion == "discounted" else None
        self.optimum, self.why_no_regret = math.nan, ""
        self.gaps: Array | None = None
        self.solution: Solution | None = None
        self._values_of_policies: dict[bytes, float] = {}
        # In a bandit, an action's value is its mean reward. Experiments score thousands of different ones.
        self._rewards = model_of(mdp).reward if criterion == "discounted" and mdp.terminated.all() else None
        try:
            self.solution = self._solved(mdp)
        except UnboundedValuesError:
            self.why_no_regret = "with no time limit V* is not finite"
        else:
            self.optimum = self._from_start(self.solution)
            self._find_gaps(self.solution)

    def value_of(self, policy: Array) -> float:
        """From the start, of actions [state] or probabilities [state, action]. NaN if it is not finite."""
        if (value := self._values_of_policies.get(key := policy.tobytes())) is None:
            if self._rewards is not None and policy.ndim == 1:
                states = np.arange(len(policy))
                value = float(self.mdp.start @ self._rewards[states, self.mdp.acts_as[states, policy]])
            elif self.criterion == "average":
                value = policy_gain(self.mdp, policy)
            else:
                try:
                    value = start_value(self.mdp, policy, self.gamma, self.horizon)
                except UnboundedValuesError:
                    value = math.nan
            low, high = self.value_limits  # rounding can take a value a hair past them
            value = low if value < low else high if value > high else float(value)
            if len(self._values_of_policies) * (policy.size + 20) < _REMEMBERED_ACTIONS:
                self._values_of_policies[key] = value
        return value

    def value_by_step(self, policies: list[Array]) -> float:
        """From the start, of taking the actions `policies[t]` at step t."""
        model, states, values = model_of(self.mdp), np.arange(self.mdp.n_states), np.zeros(self.mdp.n_states)
        for policy in reversed(policies):
            values = model.q_values(values, self.gamma)[states, self.mdp.acts_as[states, policy]]
        return float(self.mdp.start @ values)

    def loops(self, policy: Array) -> float:
        """1 if an episode may never end, and else 0. NaN unless γ = 1 with no time limit."""
        if self.gamma < 1 or self.horizon or self.criterion == "average":
            return math.nan
        return float(may_never_end(self.mdp, policy))

    def value_error(self, estimates: Array, followed: Array | None) -> float:
        """The root mean square of V − V*, or where a policy is `followed`, of V less that policy's values.

        Learners do not see the time, so the true values are those with no time limit.
        """
        if self.criterion == "average":  # relative values have no one true level
            return math.nan
        try:
            true = self.optimal_values if followed is None else policy_values(self.mdp, followed, self.gamma)
        except UnboundedValuesError:
            return math.nan
        errors = (estimates - true)[self.acted_in]
        return math.sqrt(errors @ errors / len(errors)) if len(errors) else math.nan

    @cached_property
    def acted_in(self) -> Array:
        """[state]: whether an agent can come to act there. It can know nothing of the other states."""
        mdp, acted_in = self.mdp, self.mdp.start > 0
        if self._rewards is None:
            acted_in[mdp.next_state[mdp.reachable[mdp.pair // mdp.n_actions] & ~mdp.terminated]] = True
        return acted_in

    @cached_property
    def value_limits(self) -> Limits:
        """The values of the worst policy and of the best. In a large world, the first is a bound."""
        best = math.inf if math.isnan(self.optimum) else self.optimum
        if self._rewards is not None:
            return self.mdp.start @ self._rewards.min(axis=1, where=self.mdp.legal, initial=math.inf), best
        floor = return_limits(self.reward_limits, self.gamma, self.horizon)[0]
        if self.criterion == "average":
            floor = min(0.0, self.mdp.reward.min())
        if len(self.mdp.reward) > _MOST_OUTCOMES_SOLVED_TWICE:
            return floor, best
        try:
            return max(floor, -self._from_start(self._solved(_with_rewards_negated(self.mdp)))), best
        except ValueError:
            return floor, best

    @cached_property
    def reward_limits(self) -> Array:
        """The least and greatest reward of a step that goes on (row 0), and of any step (row 1)."""
        mdp = self.mdp
        if mdp.noise.any():
            return np.array([[-math.inf, math.inf]] * 2)
        possible = np.repeat(self.acted_in.repeat(mdp.n_actions), np.diff(mdp.offsets))
        return reward_limits(mdp.reward[possible & ~mdp.terminated], mdp.reward[possible])

    @cached_property
    def optimal_values(self) -> Array:
        """V* with no time limit, or NaN if that is not finite."""
        if self.solution is not None and not self.horizon:
            return self.solution.values
        with suppress(UnboundedValuesError):
            return solve(self.mdp, self.gamma).values
        return np.full(self.mdp.n_states, math.nan)

    def _solved(self, mdp: MDP) -> Solution:
        if self.criterion == "average":
            return solve(mdp, criterion="average")
        return solve(mdp, self.gamma, horizon=self.horizon)

    def _from_start(self, solution: Solution) -> float:
        return solution.gain if self.criterion == "average" else solution.start_value

    def _find_gaps(self, solution: Solution) -> None:
        if self.horizon:
            try:
                self.gaps = np.ascontiguousarray(solution.gaps_by_step()[::-1])
            except ValueError:
                self.why_no_regret = "Q* for each step of the time limit would not fit in memory"
        elif self.criterion == "average" and solution.gain_varies:
            self.why_no_regret = "the best gain differs from state to state"
        else:
            self.gaps = solution.gaps[None]


def _with_rewards_negated(mdp: MDP) -> MDP:
    states, actions = np.divmod(mdp.pair, mdp.n_actions)
    same = {name: getattr(mdp, name) for name in ("next_state", "probability", "terminated", "start")}
    return MDP(mdp.n_states, mdp.n_actions, state=states, action=actions, reward=-mdp.reward, **same)


def reward_limits(before_the_end: Array, all_rewards: Array) -> Array:
    """The least and greatest of each of the two. With no step before the last, those steps add nothing."""
    return np.array(
        [(each.min(), each.max()) if each.size else (0, 0) for each in (before_the_end, all_rewards)]
    )


def return_limits(rewards: Array, gamma: float, most_steps: int | None) -> Limits:
    """The least and greatest return of an episode, from its `reward_limits`.

    Each is that of the shortest episode or of the longest.
    """
    before_last = math.inf if most_steps is None else most_steps - 1
    discounted_steps = before_last if gamma == 1 else (1 - gamma**before_last) / (1 - gamma)
    low, high = (
        (step * discounted_steps if step and discounted_steps else 0.0)
        + (gamma**before_last * last if math.isfinite(last) else last)
        for step, last in rewards.T.tolist()
    )
    return min(low, rewards[1, 0]), max(high, rewards[1, 1])

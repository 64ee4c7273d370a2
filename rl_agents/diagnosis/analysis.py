"""The exact quantities that a run is compared with."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from rl_agents.component import Array
from rl_agents.diagnosis.facts import RunFacts
from rl_agents.planning import UnboundedValuesError, solve, start_value

_SHORT_BY = 0.1  # of V*
_LEAST_HORIZON = 1000


class Analysis:
    """Policies here are probabilities [state, action]. An occupancy is Σₜ γᵗ P(sₜ, aₜ) under a policy."""

    def __init__(self, facts: RunFacts) -> None:
        self.facts, self.mdp, self.gamma = facts, facts.mdp, facts.gamma
        mdp, self._pair = facts.mdp, facts.mdp.pair
        self.visits = np.zeros(mdp.legal.shape) if facts.visits is None else facts.visits
        self.greedy = self.one_hot(facts.policy)
        alpha = 0.0 if facts.step_size is None else facts.step_size
        self.step_size = np.broadcast_to(np.clip(alpha, 0, 1), mdp.legal.shape)
        self.uniform = mdp.mask / mdp.mask.sum(axis=1, keepdims=True)
        # A short time limit is one of the causes that we look for, so it does not count in the optimum.
        self._long_run = max(facts.time_limit or 0, _LEAST_HORIZON, 2 * mdp.n_states)
        try:
            self.solution = solve(mdp, self.gamma)
        except UnboundedValuesError:
            self._long_run = facts.time_limit or self._long_run
            self.solution = solve(mdp, self.gamma, horizon=self._long_run)
        self.optimum, self.value = self.solution.start_value, self.value_of(self.greedy)

    def falls_short(self, value: float) -> bool:
        """Whether a value is over 10% below V*, or is nearer to random play's than to V*."""
        # V* at the start can be near 0 by chance, as in Blackjack. The other states then give the scale.
        scale = max(abs(self.optimum), 0.1 * abs(self.solution.values[self.mdp.reachable]).max())
        allowed = min(_SHORT_BY * scale, (self.optimum - self._value_at_random) / 2)
        return self.optimum - value > allowed + 1e-6 * scale

    def value_of(self, policy: Array) -> float:
        """From the start. At γ = 1 a policy may loop, so its episodes are cut once they are very long."""
        return start_value(self.mdp, policy, self.gamma, horizon=self._long_run if self.gamma == 1 else None)

    def horizon_in_words(self) -> str | None:
        """How many steps the values count, where that matters."""
        if self.gamma < 1:
            return None
        is_the_limit = self._long_run == self.facts.time_limit or not self.facts.time_limit
        return f"over {self._long_run:,} steps" + ("" if is_the_limit else ", and not just the time limit")

    def one_hot(self, actions: Array) -> Array:
        """The policy that takes these actions."""
        taken = self.mdp.acts_as[np.arange(self.mdp.n_states), actions]
        return (taken[:, None] == np.arange(self.mdp.n_actions)).astype(float)

    def epsilon_greedy(self, policy: Array, epsilon: float) -> Array:
        """The ε-greedy form of a policy."""
        return (1 - epsilon) * policy + epsilon * self.uniform

    def expected(self, by_outcome: Array) -> Array:
        """[state, action]: the mean of a quantity over each pair's outcomes."""
        total = np.bincount(self._pair, self.mdp.probability * by_outcome, self.mdp.legal.size)
        return total.reshape(self.mdp.legal.shape)

    def at_greedy(self, table: Array) -> Array:
        """[state]: the greedy action's entry in a table [state, action]."""
        return table[np.arange(self.mdp.n_states), self.greedy.argmax(axis=1)]

    def at_best(self, table: Array) -> Array:
        """[state]: the best action's entry."""
        return table[np.arange(self.mdp.n_states), self.best_actions]

    def targets(self, values: Array) -> Array:
        """By outcome: r + γ V(s′)."""
        return self.mdp.reward + self.gamma * np.where(self.mdp.terminated, 0, values[self.mdp.next_state])

    def variance(self, values: Array) -> Array:
        """[state, action]: the variance of r + γ V(s′)."""
        targets = self.targets(values)
        return (self.expected(targets**2 + self.mdp.noise**2) - self.expected(targets) ** 2).clip(0)

    def occupancy(self, policy: Array, steps: int | None = None, gamma: float | None = None) -> Array:
        """[state, action], over the first `steps` steps of an episode. At γ = 1 it is the mean visits."""
        mdp, gamma = self.mdp, self.gamma if gamma is None else gamma
        flow = policy.ravel()[self._pair] * mdp.probability * ~mdp.terminated
        used = np.flatnonzero(flow)
        source, target, flow = self._pair[used] // mdp.n_actions, mdp.next_state[used], flow[used]
        here: Array = mdp.start
        total = np.zeros(mdp.n_states)
        for _ in range(steps or self._long_run):
            total += here
            here = gamma * np.bincount(target, here[source] * flow, mdp.n_states)
            if here.sum() < 1e-9:
                break
        return total[:, None] * policy

    @cached_property
    def losses(self) -> Array:
        """[state]: how often the greedy policy is there, times its action's V* − Q*. They sum to the loss."""
        return (self.occupancy(self.greedy) * self.solution.gaps).sum(axis=1)

    @cached_property
    def best_actions(self) -> Array:
        """[state]: the solution's action, unless the run has tried a tied one more often."""
        solution, states = self.solution, np.arange(self.mdp.n_states)
        if self.gamma == 1 and (self.mdp.reward == 0).any():
            return solution.policy  # a tied action might loop for ever
        is_best = self.mdp.legal & (solution.gaps <= 1e-9 * abs(solution.values)[:, None])
        is_best[states, solution.policy] = True
        return np.where(is_best, self.visits, -1).argmax(axis=1)

    @cached_property
    def optimal(self) -> Array:
        """The policy that takes the `best_actions`."""
        return self.one_hot(self.best_actions)

    @cached_property
    def optimal_path(self) -> Array:
        """[state, action]: the share of its steps that the optimal policy spends on each pair."""
        occupancy = self.occupancy(self.optimal)
        return occupancy / occupancy.sum()

    @cached_property
    def goal(self) -> Array:
        """[state, action]: the probability of a reward or, where there is none to earn, of an end."""
        rewarded = self.expected(self.mdp.reward > 0)
        return rewarded if (rewarded * self.optimal_path).any() else self.expected(self.mdp.terminated)

    def state_name(self, state: int) -> str:
        """For a sentence, in which a bare number would be taken for a count."""
        name = self.mdp.state_names[state]
        if self.facts.cells is not None and name.isdigit():
            return "({},{})".format(*self.facts.cells[state])
        return f"state {name}" if name.isdigit() else name

    def action_name(self, state: int, action: int) -> str:
        """For a sentence."""
        name = self.mdp.action_name(state, action)
        return f"action {name}" if name.lstrip("-").isdigit() else name

    def pair_name(self, state: int, action: int) -> str:
        """Such as "east in (3,2)"."""
        return f"{self.action_name(state, action)} in {self.state_name(state)}"

    @cached_property
    def _value_at_random(self) -> float:
        return self.value_of(self.uniform)

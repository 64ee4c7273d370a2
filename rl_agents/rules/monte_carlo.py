"""Learning from whole returns, once an episode is over."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Component, array, part, variable, where
from rl_agents.exploration import count_legal, random_action
from rl_agents.options import option
from rl_agents.rules.base import Rule, Step, ValueRule
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.memory import OffPolicyEpisode, weighted_step_size
from rl_agents.values.base import ValueFunction

_WORST = -1e300
_LEAST_WEIGHT = 1e-300  # a long episode's weight can fall so far that dividing by it overflows


@dataclass
class Averager(Component):
    """Moves each value towards the returns that followed it. With α = 1/n that is their mean.

    A return that a time limit cut short after k steps is completed with a guess, γᵏ V(s_k). Early guesses
    are poor, and a mean would hold on to them. So that part of a value has a larger step size of its own.
    """

    episode: OffPolicyEpisode = part(OffPolicyEpisode)
    samples: Array = array("rows", "actions")  # n, or the sum of the weights
    guessed_samples: Array = array("rows", "actions", optional=True)  # Σ γᵏ: how much of n was guesswork
    guessed_value: Array = array("rows", "actions", optional=True)  # the part of the value that is guesswork
    last_episode: Array = array("rows", "actions", dtype=np.int64, saved=False)
    episodes_seen: int = variable(0, saved=False)

    def average(
        self, rule: Rule, values: ValueFunction, step: Step, beyond: float, first_visit: bool, weighted: bool
    ) -> None:
        """Learn from the episode that `step` ends. `beyond` is the value of what would have followed."""
        episode, lane = self.episode, step.lane
        length = episode.length[lane]
        episode.find_returns(lane, rule.gamma, beyond)
        for t in range(length - 2, -1, -1):  # a return's weight is the product of the ratios from there on
            episode.weight[lane, t] *= episode.weight[lane, t + 1]
        self.episodes_seen += 1
        for t in range(length):
            state, action = episode.state[lane, t], episode.action[lane, t]
            if not first_visit or self.last_episode[state, action] != self.episodes_seen:
                self.last_episode[state, action] = self.episodes_seen
                discount = 0.0 if step.terminated else float(rule.gamma) ** float(length - t)
                self.include(rule, values, lane, t, weighted, discount, beyond)

    def include(
        self,
        rule: Rule,
        values: ValueFunction,
        lane: int,
        t: int,
        weighted: bool,
        discount: float,
        beyond: float,
    ) -> None:
        """Average in the return G of step t, of which `discount` × `beyond` is a guess.

        With weight W, weighted importance sampling counts G as W samples. Ordinary counts W G as one.
        """
        episode = self.episode
        state, action, weight = episode.state[lane, t], episode.action[lane, t], episode.weight[lane, t]
        target, guess, count = episode.returns[lane, t], discount * float(beyond), weight
        if not weighted and weight != 1:
            target, guess, count = weight * target, weight * guess, 1.0
        if count < _LEAST_WEIGHT:
            return
        self.samples[state, action] += count
        n = self.samples[state, action]
        step_size = weighted_step_size(rule.learning_rate.at(rule.clock, n), count)
        values.update(state, action, step_size, target - values.get(state, action))

        self.guessed_samples[state, action] += count * discount
        if self.guessed_samples[state, action] > 0:
            # Only what was really seen counts towards n here. √n keeps the step size falling even so.
            seen = max(n - self.guessed_samples[state, action], min(n, math.sqrt(n)))
            longer_step = weighted_step_size(rule.learning_rate.at(rule.clock, seen), count)
            error = guess - self.guessed_value[state, action]
            self.guessed_value[state, action] += longer_step * error
            if longer_step != step_size and error != 0:
                values.update(state, action, longer_step - step_size, error)


@dataclass
class MonteCarloRule(ValueRule):
    """Q(s, a) ← Q(s, a) + α [G − Q(s, a)]"""

    waits_for_the_end = True
    on_policy = True
    first_visit: bool = option(False)
    exploring_starts: bool = option(False)
    returns: Averager = part(Averager)

    def choose(self, lane: int, state: int) -> int:
        if self.exploring_starts and self.returns.episode.length[lane] == 0:
            return random_action(self, state)
        return self.exploration.choose(self, state)

    def learn(self, step: Step) -> None:
        self.returns.episode.add_weighted(step, step.action, 1.0)
        if step.terminated or step.truncated:
            beyond = 0.0 if step.terminated else self.expected_value(step.next_state)
            self.returns.average(self, self.q, step, beyond, self.first_visit, True)

    def forget(self, lane: int) -> None:
        self.returns.episode.forget(lane)


@dataclass
class OffPolicyMonteCarloRule(ValueRule):
    """Q(s, a) ← Q(s, a) + W/C [G − Q(s, a)], backwards through the episode (Sutton and Barto, 5.7).

    The target policy π is greedy. W = Π π(a | s) / b(a | s) over the later steps, and C is the sum of the Ws.
    An action with no return yet ranks last. If it looked best, π would take it, and W would always be 0.
    """

    waits_for_the_end = True
    weighted: bool = option(True)
    target_epsilon: float = option(0.0, 0, 1)
    largest_weight: float = option(None, 1)
    returns: Averager = part(Averager)

    def learn(self, step: Step) -> None:
        episode, lane = self.returns.episode, step.lane
        episode.add_weighted(step, step.action, self.behaviour_probability(step))
        if step.terminated or step.truncated:
            beyond = 0.0 if step.terminated else self.target_value(step.next_state)
            episode.find_returns(lane, self.gamma, beyond)
            weight, discount = 1.0, 0.0 if step.terminated else 1.0
            for t in range(episode.length[lane] - 1, -1, -1):
                behaviour, episode.weight[lane, t] = episode.weight[lane, t], weight
                discount *= float(self.gamma)
                self.returns.include(self, self.q, lane, t, self.weighted, discount, beyond)
                target = self.target_probability(episode.state[lane, t], episode.action[lane, t])
                weight = weight * target / behaviour if behaviour > 0 else 0.0
                if weight > self.largest_weight:
                    weight = self.largest_weight
                if weight < _LEAST_WEIGHT and self.weighted:
                    break

    def value(self, state: int, action: int) -> float:
        return where(self.returns.samples[state, action] > 0, self.q.get(state, action), _WORST)

    def target_probability(self, state: int, action: int) -> float:
        """π(a | s): the best actions share 1 − ε, where ε falls from `target_epsilon` to 0 over the run"""
        best, ties = self.best_value(state), 0
        for other in self.actions:
            ties += self.legal[state, other] and self.value_with_bonus(state, other) == best
        epsilon = self.target_epsilon * (1 - self.clock.progress())
        is_best = self.value_with_bonus(state, action) == best
        return epsilon / count_legal(self, state) + is_best * (1 - epsilon) / ties

    def target_value(self, state: int) -> float:
        """Σ_a π(a | s) Q(s, a)"""
        best = self.best_value(state)
        return best if best > _WORST else 0.0

    def forget(self, lane: int) -> None:
        self.returns.episode.forget(lane)

    def action_values(self, rows: Array) -> Array:
        known = self.returns.samples[rows] > 0
        return np.where(known | ~known.any(axis=1, keepdims=True), self.q.of_rows(rows), -np.inf)


class OffPolicyPredictionRule(OffPolicyMonteCarloRule):
    """The same for a target policy that is given (Sutton and Barto, 5.6)."""

    exploration: FixedPolicy

    def target_probability(self, state: int, action: int) -> float:
        self.exploration.find_target_probabilities(self, state)
        return self.probabilities[action]

    def target_value(self, state: int) -> float:
        self.exploration.find_target_probabilities(self, state)
        total = 0.0
        for action in self.actions:
            total += self.probabilities[action] * self.q.get(state, action)
        return total

    def followed_policy(self, rows: Array, legal: Array) -> Array:
        return self.exploration.of_rows(rows, legal)

    def state_values(self, rows: Array) -> Array:
        return (self.followed_policy(rows, self.legal[rows]) * self.q.of_rows(rows)).sum(axis=1)

    def preferences(self, rows: Array) -> Array:
        return self.exploration.preferences(self, rows)

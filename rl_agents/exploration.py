"""How an agent picks among its legal actions while it learns. Ties always break at random."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from rl_agents.component import Array, where
from rl_agents.schedules import Clock, as_schedule
from rl_envs.support.jit import Part
from rl_envs.support.validation import number, whole_number


class Rule(Protocol):
    """What a strategy may use of the learning rule that it chooses for. See `rules.base.Rule`."""

    actions: range
    rng: np.random.Generator
    clock: Clock
    legal: Array
    visits: Array
    probabilities: Array

    def value(self, state: int, action: int) -> float: ...

    def value_with_bonus(self, state: int, action: int) -> float: ...


class Exploration(Part):
    """The base of all strategies. It is greedy on `score`, and a strategy overrides what it changes."""

    @property
    def needs_counts(self) -> bool:
        """Whether it counts visits, and so needs a finite set of states."""
        return self.values_untried() or any(
            getattr(value, "needs_counts", False) for value in vars(self).values()
        )

    def with_bonus(self, value: float, visits: int) -> float:
        """The exploration function f(u, n), which stands for a value both in choices and in targets."""
        return value

    def values_untried(self) -> bool:
        """Whether `with_bonus` makes an action that was never tried worth planning for."""
        return False

    def parameter(self, rule: Rule, state: int) -> float:
        """What the strategy works out once for each choice: ε, τ, or UCB's ln N(s)."""
        return 0.0

    def score(self, rule: Rule, state: int, action: int, parameter: float) -> float:
        """The number that the greedy choice maximises."""
        return rule.value_with_bonus(state, action)

    def choose(self, rule: Rule, state: int) -> int:
        """The action to take."""
        return self.best_action(rule, state, self.parameter(rule, state))

    def find_probabilities(self, rule: Rule, state: int) -> None:
        """Put the probability that `choose` gives each action into `rule.probabilities`."""
        self.find_epsilon_greedy(rule, state, self.parameter(rule, state), 0.0)

    def find_best(self, rule: Rule, state: int, parameter: float) -> tuple[float, int, int]:
        """The best score, the first action that has it, and how many do."""
        best, first, ties = -math.inf, 0, 0
        for action in rule.actions:
            score = where(rule.legal[state, action], self.score(rule, state, action, parameter), -math.inf)
            better = score > best
            ties = 1 if better else ties + (score == best)
            first = action if better else first
            best = score if better else best
        return best, first, ties

    def best_action(self, rule: Rule, state: int, parameter: float) -> int:
        """One of the actions with the best score, at random."""
        best, choice, ties = self.find_best(rule, state, parameter)
        if ties > 1:
            skip = int(rule.rng.random() * ties)
            for action in range(choice, len(rule.actions)):
                if rule.legal[state, action] and self.score(rule, state, action, parameter) == best:
                    if skip == 0:
                        return action
                    skip -= 1
        return choice

    def find_epsilon_greedy(self, rule: Rule, state: int, parameter: float, epsilon: float) -> None:
        """Fill `rule.probabilities`: ε is shared among the legal actions, and 1 − ε among the best."""
        best, _, ties = self.find_best(rule, state, parameter)
        each = epsilon / count_legal(rule, state)
        for action in rule.actions:
            rule.probabilities[action] = 0.0
            if rule.legal[state, action]:
                is_best = self.score(rule, state, action, parameter) == best
                rule.probabilities[action] = each + is_best * (1 - epsilon) / ties


@dataclass
class EpsilonGreedy(Exploration):
    """A uniformly random legal action with probability ε, and otherwise a best one.

    Args:
        epsilon: A number from 0 to 1, or a schedule.

    Example:
        >>> EpsilonGreedy(0.2)
        EpsilonGreedy(epsilon=Constant(value=0.2))
    """

    epsilon: Any = 0.1

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = as_schedule(name, value, 0, 1)

    def parameter(self, rule: Rule, state: int) -> float:
        return self.epsilon.at(rule.clock, state_visits(rule, state) + 1)

    def choose(self, rule: Rule, state: int) -> int:
        if rule.rng.random() < self.parameter(rule, state):
            return random_action(rule, state)
        return self.best_action(rule, state, 0.0)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        self.find_epsilon_greedy(rule, state, 0.0, self.parameter(rule, state))


@dataclass
class Softmax(Exploration):
    """P(a | s) ∝ exp(Q(s, a) / τ). Also called Boltzmann exploration.

    Args:
        temperature: τ, in units of reward: a number or a schedule. At 0 the choice is greedy.
    """

    temperature: Any = 1.0

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = as_schedule(name, value)

    def parameter(self, rule: Rule, state: int) -> float:
        return self.temperature.at(rule.clock, state_visits(rule, state) + 1)

    def choose(self, rule: Rule, state: int) -> int:
        self.find_probabilities(rule, state)
        return weighted_action(rule)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        temperature, best, total = self.parameter(rule, state), -math.inf, 0.0
        for action in rule.actions:
            rule.probabilities[action] = where(
                rule.legal[state, action], rule.value_with_bonus(state, action), -math.inf
            )
            best = max(best, rule.probabilities[action])
        for action in rule.actions:
            # Subtracting the best value keeps exp from overflowing. Below exp(−700) the weight is 0.
            below = best - rule.probabilities[action]
            weight = (
                1.0 if below == 0 else math.exp(-below / temperature) if below / 700 < temperature else 0.0
            )
            rule.probabilities[action] = weight
            total += weight
        for action in rule.actions:
            rule.probabilities[action] /= total


@dataclass
class CountBonus(Exploration):
    """Greedy on f(u, n) = u + k / (n + 1). The lecture's k / n has no value at n = 0.

    f also stands inside the target, so the bonus travels back to earlier states.

    Args:
        k: The bonus of an action that was never tried, in units of reward.
    """

    k: float = 10.0

    def __post_init__(self) -> None:
        self.k = number("k", self.k, 0)

    def with_bonus(self, value: float, visits: int) -> float:
        return value + self.k / (visits + 1)

    def values_untried(self) -> bool:
        return True


@dataclass
class Optimistic(Exploration):
    """Greedy on f(u, n) = R⁺ (`value`) while n < N_e (`tries`), and u after that.

    Args:
        value: R⁺, which should be at least the best value possible.
        tries: N_e, how many times each action is tried before its own value counts.
    """

    value: float
    tries: int = 5

    def __post_init__(self) -> None:
        self.value, self.tries = number("value", self.value), whole_number("tries", self.tries)

    def with_bonus(self, value: float, visits: int) -> float:
        return self.value if visits < self.tries else value

    def values_untried(self) -> bool:
        return True


@dataclass
class UCB(Exploration):
    """Untried actions first, then greedy on Q(s, a) + c √(ln N(s) / N(s, a)). Targets get no bonus.

    Args:
        c: The width of the confidence bound, in units of reward.
    """

    c: float = 2.0
    needs_counts: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.c = number("c", self.c, 0)

    def parameter(self, rule: Rule, state: int) -> float:
        return math.log(max(1, state_visits(rule, state)))

    def score(self, rule: Rule, state: int, action: int, parameter: float) -> float:
        visits = rule.visits[state, action]
        return rule.value(state, action) + self.c * math.sqrt(parameter / visits) if visits > 0 else math.inf


@dataclass
class AnyAction(Exploration):
    """Uniform over all actions, whatever the mask says. For worlds whose mask is only advice, like Taxi's."""

    def choose(self, rule: Rule, state: int) -> int:
        return int(rule.rng.random() * len(rule.actions))

    def find_probabilities(self, rule: Rule, state: int) -> None:
        for action in rule.actions:
            rule.probabilities[action] = 1 / len(rule.actions)


def state_visits(rule: Rule, state: int) -> int:
    """N(s) = Σ_a N(s, a)"""
    total = 0
    for action in rule.actions:
        total += rule.visits[state, action]
    return total


def count_legal(rule: Rule, state: int) -> int:
    """How many actions are legal in the state."""
    total = 0
    for action in rule.actions:
        total += rule.legal[state, action]
    return total


def random_action(rule: Rule, state: int) -> int:
    """A legal action, uniformly at random."""
    skip = int(rule.rng.random() * count_legal(rule, state))
    choice = 0
    for action in range(len(rule.actions) - 1):
        skip -= rule.legal[state, action]
        choice += skip >= 0
    return choice


def weighted_action(rule: Rule) -> int:
    """An action drawn from `rule.probabilities`."""
    left, choice = rule.rng.random(), 0
    for action in rule.actions:
        # If rounding makes the probabilities sum to under 1, the last possible action gets the rest.
        choice = action if left >= 0 and rule.probabilities[action] > 0 else choice
        left -= rule.probabilities[action]
    return choice

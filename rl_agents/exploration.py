"""How an agent picks among its legal actions while it learns. Ties always break at random."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rl_agents.schedules import as_schedule
from rl_envs.support.jit import Part
from rl_envs.support.validation import number, whole_number

Rule = Any  # a rule of `rl_agents.rules`, which builds on this module
_CEILING = np.array([-math.inf, math.inf])


class Exploration(Part):
    """Greedy on `score`. A strategy overrides what it changes."""

    @property
    def needs_counts(self) -> bool:
        return self.values_untried() or any(
            getattr(value, "needs_counts", False) for value in vars(self).values()
        )

    def with_bonus(self, value: float, visits: int) -> float:
        """The exploration function f(u, n), which stands for a value both in choices and in targets."""
        return value

    def values_untried(self) -> bool:
        """Whether `with_bonus` makes an action that was never tried worth planning for."""
        return False

    def level(self, rule: Rule, state: int) -> float:
        """The strategy's parameter in this state at this time."""
        return 0.0

    def score(self, rule: Rule, state: int, action: int, level: float) -> float:
        return rule.value_with_bonus(state, action)

    def choose(self, rule: Rule, state: int) -> int:
        return self.best_action(rule, state, self.level(rule, state))

    def find_probabilities(self, rule: Rule, state: int) -> None:
        """Put the probability that `choose` gives each action into `rule.chances`."""
        self.mix(rule, state, self.level(rule, state), 0.0)

    def survey(self, rule: Rule, state: int, level: float) -> tuple[float, int, int]:
        """The best score, the first action that has it, and how many do."""
        best, first, ties = -math.inf, 0, 0
        for action in range(len(rule.actions)):
            score = if_legal(rule, state, action, self.score(rule, state, action, level))
            better = score > best
            ties = 1 if better else ties + (score == best)
            first = action if better else first
            best = score if better else best
        return best, first, ties

    def best_action(self, rule: Rule, state: int, level: float) -> int:
        best, choice, ties = self.survey(rule, state, level)
        if ties > 1:
            skip = int(rule.rng.random() * ties)
            for action in range(choice, len(rule.actions)):
                if rule.legal[state, action] and self.score(rule, state, action, level) == best:
                    if skip == 0:
                        return action
                    skip -= 1
        return choice

    def mix(self, rule: Rule, state: int, level: float, epsilon: float) -> None:
        """ε shared among the m legal actions, and 1 − ε among the best."""
        best, _, ties = self.survey(rule, state, level)
        each = epsilon / count_legal(rule, state)
        for action in range(len(rule.actions)):
            rule.chances[action] = 0.0
            if rule.legal[state, action]:
                is_best = self.score(rule, state, action, level) == best
                rule.chances[action] = each + is_best * (1 - epsilon) / ties


@dataclass
class EpsilonGreedy(Exploration):
    """A uniformly random legal action with probability ε, and otherwise a best one."""

    epsilon: Any = 0.1

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = as_schedule(name, value, 0, 1)

    def level(self, rule: Rule, state: int) -> float:
        return self.epsilon.at(rule.clock, state_visits(rule, state) + 1)

    def choose(self, rule: Rule, state: int) -> int:
        if rule.rng.random() < self.level(rule, state):
            return random_action(rule, state)
        return self.best_action(rule, state, 0.0)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        self.mix(rule, state, 0.0, self.level(rule, state))


@dataclass
class Softmax(Exploration):
    """P(a | s) ∝ exp(Q(s, a) / τ). A temperature of 0 is greedy."""

    temperature: Any = 1.0

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = as_schedule(name, value)

    def level(self, rule: Rule, state: int) -> float:
        return self.temperature.at(rule.clock, state_visits(rule, state) + 1)

    def choose(self, rule: Rule, state: int) -> int:
        self.find_probabilities(rule, state)
        return weighted_action(rule)

    def find_probabilities(self, rule: Rule, state: int) -> None:
        temperature, best, total = self.level(rule, state), -math.inf, 0.0
        for action in range(len(rule.actions)):
            rule.chances[action] = if_legal(rule, state, action, rule.value_with_bonus(state, action))
            best = max(best, rule.chances[action])
        for action in range(len(rule.actions)):
            # Measured down from the best, nothing overflows. Past 700 temperatures the weight is 0.
            below = best - rule.chances[action]
            weight = (
                1.0 if below == 0 else math.exp(-below / temperature) if below / 700 < temperature else 0.0
            )
            rule.chances[action] = weight
            total += weight
        for action in range(len(rule.actions)):
            rule.chances[action] /= total


@dataclass
class CountBonus(Exploration):
    """Greedy on f(u, n) = u + k / (n + 1). The lecture's k / n has no value at n = 0."""

    k: float = 10.0

    def __post_init__(self) -> None:
        self.k = number("k", self.k, 0)

    def with_bonus(self, value: float, visits: int) -> float:
        return value + self.k / (visits + 1)

    def values_untried(self) -> bool:
        return True


@dataclass
class Optimistic(Exploration):
    """Greedy on f(u, n) = R⁺ (`value`) while n < N_e (`tries`), and u after that."""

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
    """Untried actions first, then greedy on Q(s, a) + c √(ln N(s) / N(s, a)). Targets get no bonus."""

    c: float = 2.0
    needs_counts: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.c = number("c", self.c, 0)

    def level(self, rule: Rule, state: int) -> float:
        return math.log(max(1, state_visits(rule, state)))

    def score(self, rule: Rule, state: int, action: int, level: float) -> float:
        visits = rule.visits[state, action]
        return rule.value(state, action) + self.c * math.sqrt(level / visits) if visits > 0 else math.inf


def if_legal(rule: Rule, state: int, action: int, value: float) -> float:
    """`value`, or −∞ for an illegal action. A look-up, unlike a branch, cannot be mispredicted."""
    ceiling = _CEILING[np.uint8(rule.legal[state, action])]
    return value if value < ceiling else ceiling


def state_visits(rule: Rule, state: int) -> int:
    total = 0
    for action in range(len(rule.actions)):
        total += rule.visits[state, action]
    return total


def count_legal(rule: Rule, state: int) -> int:
    total = 0
    for action in range(len(rule.actions)):
        total += rule.legal[state, action]
    return total


def random_action(rule: Rule, state: int) -> int:
    skip = int(rule.rng.random() * count_legal(rule, state))
    choice = 0
    for action in range(len(rule.actions) - 1):
        skip -= rule.legal[state, action]
        choice += skip >= 0
    return choice


def weighted_action(rule: Rule) -> int:
    """An action drawn from `rule.chances`."""
    left, choice = rule.rng.random(), 0
    for action in range(len(rule.actions)):
        # Rounding can leave a sliver past the end. It goes to the last action that is possible.
        choice = action if left >= 0 and rule.chances[action] > 0 else choice
        left -= rule.chances[action]
    return choice

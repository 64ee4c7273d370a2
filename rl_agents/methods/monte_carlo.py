"""Monte Carlo control: agents that learn Q from whole returns."""

from __future__ import annotations

from typing import Any

import gymnasium as gym

import rl_envs
from rl_agents.exploration import EpsilonGreedy
from rl_agents.methods.following import Following
from rl_agents.methods.tuned import Tuned
from rl_agents.rules.base import Rule
from rl_agents.rules.monte_carlo import MonteCarloRule, OffPolicyMonteCarloRule, OffPolicyPredictionRule
from rl_agents.schedules import QuadraticDecay, VisitDecay
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.run import Run
from rl_agents.values.choice import TABLE
from rl_envs.building.inspection import finite_world


class MonteCarlo(Learner):
    """On-policy Monte Carlo control: towards the whole return.

    With one rare reward at the end of long episodes it learns poorly. On FrozenLake 8×8, the best settings
    that we found reach about two thirds of V* in a million steps.

    Args:
        first_visit: Count only the first visit to a state and action in each episode.
        exploring_starts: Begin each episode with a random action. In a world with a table, such as a grid,
            episodes also begin in a random state, in a copy of the env. Any other env keeps its own starts.
            With `exploration=EpsilonGreedy(0)` this is the method of Sutton and Barto, section 5.3.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("monte-carlo", "chain", seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "monte-carlo"
    rule_class = MonteCarloRule
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.3))
    default_learning_rate = VisitDecay(0.75, slowdown=7, shrink_to=0.2)
    exploring_starts: bool

    def start(self, *args: Any, **keywords: Any) -> Run:
        given = self.given_env
        if self.exploring_starts and isinstance(given, gym.Env) and (mdp := self._mdp):
            anywhere, limit = mdp.reachable & ~mdp.terminal, finite_world(given).time_limit
            self.given_env = rl_envs.make(
                mdp.replace(start=anywhere / anywhere.sum()), max_episode_steps=limit or -1
            )
            if self._env_seed is None:  # the copy is new, and has no generator to go on with
                self._env_seed = int(self.rule.rng.integers(2**32))
        try:
            return super().start(*args, **keywords)
        finally:
            self.given_env = given


class OffPolicyMonteCarlo(Following, Tuned):
    """Off-policy Monte Carlo: the greedy policy's Q from an explorer's returns, by importance sampling.

    It learns little from the start of a long episode, so it ends far short on the gambler, RiverSwim and
    large slippery lakes.

    Args:
        target_policy: A policy to learn Q for, in place of the greedy one.
        behaviour_policy: A policy to act by, in place of `exploration`, or the one that made a log.
        weighted: Weighted importance sampling, or if False ordinary, which is unbiased but noisier.
        target_epsilon: The greedy target policy starts out ε-greedy with this ε, which falls to 0.
        largest_weight: A cap on each return's weight. An agent that explores for itself and is given no
            `learning_rate` has 2 for this and 0.3 for `target_epsilon`, or it would often get stuck.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> agent = make("off-policy-monte-carlo", "chain", behaviour_policy="uniform", seed=0).learn(2000)
        >>> greedy_policy(agent).tolist()
        [1, 1, 1, 0]
    """

    name = "off-policy-monte-carlo"
    rule_class = OffPolicyMonteCarloRule
    policies = (TABLE,)
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.1))
    default_learning_rate = VisitDecay(1.0)

    def _build(self, task: Task) -> None:
        if self.learning_rate is None and not (self.has_own_policy or task.from_log):
            self.learning_rate = VisitDecay(0.6, slowdown=2, shrink_to=0.5)
            self._take_tuned_options({"target_epsilon": 0.3, "largest_weight": 2.0})
        super()._build(task)

    def _evaluates(self) -> bool:
        return self.target_policy is not None

    def _choose_rule(self) -> type[Rule]:
        return OffPolicyPredictionRule if self._evaluates() else self.rule_class

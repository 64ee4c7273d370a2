"""Model-free control."""

from rl_agents.exploration import EpsilonGreedy
from rl_agents.rules.control import DoubleQRule, ExpectedSarsaRule, QLearningRule, RandomRule, SarsaRule
from rl_agents.rules.monte_carlo import MonteCarloRule
from rl_agents.training.learner import Learner
from rl_agents.values.choice import LINEAR, MLP, TABLE


class QLearning(Learner):
    """Q-learning: off-policy, towards r + γ max Q(s′, ·)."""

    name = "q-learning"
    rule_class = QLearningRule
    policies = (TABLE, LINEAR, MLP)


class LinearQ(QLearning):
    """Q-learning with Q = w · f(s, a)."""

    name = "linear-q"
    policies = (LINEAR,)


class NeuralQ(QLearning):
    """Online Q-learning with a neural network: no replay, no target network."""

    name = "neural-q"
    policies = (MLP,)


class Sarsa(Learner):
    """SARSA and SARSA(λ): on-policy, towards r + γ Q(s′, a′)."""

    name = "sarsa"
    rule_class = SarsaRule


class LinearSarsa(Sarsa):
    """SARSA and SARSA(λ) with Q = w · f(s, a)."""

    name = "linear-sarsa"
    policies = (LINEAR,)


class ExpectedSarsa(Learner):
    """Expected SARSA: towards r + γ Σ π(a′ | s′) Q(s′, a′)."""

    name = "expected-sarsa"
    rule_class = ExpectedSarsaRule


class DoubleQ(Learner):
    """Double Q-learning: one estimate picks a′ and another values it."""

    name = "double-q"
    rule_class = DoubleQRule


class MonteCarlo(Learner):
    """On-policy Monte Carlo control: towards the whole return."""

    name = "monte-carlo"
    rule_class = MonteCarloRule


class RandomAgent(Learner):
    """Takes legal actions uniformly at random, and learns nothing."""

    name = "random"
    rule_class = RandomRule
    policies = (TABLE,)
    default_learning_rate = 0.0
    default_exploration = EpsilonGreedy(1.0)
    takes_exploration = False

    def _why_finite(self) -> None:
        return None

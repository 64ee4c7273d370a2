"""Model-free control."""

from rl_agents.agents.base import Agent
from rl_agents.exploration import EpsilonGreedy
from rl_agents.rules.control import DoubleQRule, ExpectedSarsaRule, QLearningRule, RandomRule, SarsaRule
from rl_agents.rules.monte_carlo import MonteCarloRule
from rl_agents.values.choice import LINEAR, MLP, TABLE


class QLearning(Agent):
    """Q-learning: off-policy, towards r + γ max Q(s′, ·)."""

    rule = QLearningRule
    policies = (TABLE, LINEAR, MLP)


class LinearQ(QLearning):
    """Q-learning with Q = w · f(s, a)."""

    policies = (LINEAR,)  # type: ignore[assignment]


class NeuralQ(QLearning):
    """Online Q-learning with a neural network: no replay, no target network."""

    policies = (MLP,)  # type: ignore[assignment]


class Sarsa(Agent):
    """SARSA and SARSA(λ): on-policy, towards r + γ Q(s′, a′)."""

    rule = SarsaRule


class LinearSarsa(Sarsa):
    """SARSA and SARSA(λ) with Q = w · f(s, a)."""

    policies = (LINEAR,)


class ExpectedSarsa(Agent):
    """Expected SARSA: towards r + γ Σ π(a′ | s′) Q(s′, a′)."""

    rule = ExpectedSarsaRule


class DoubleQ(Agent):
    """Double Q-learning: one estimate picks a′ and another values it."""

    rule = DoubleQRule


class MonteCarlo(Agent):
    """On-policy Monte Carlo control: towards the whole return."""

    rule = MonteCarloRule


class RandomAgent(Agent):
    """Takes legal actions uniformly at random, and learns nothing."""

    rule = RandomRule
    policies = (TABLE,)
    default_learning_rate = 0.0
    default_exploration = EpsilonGreedy(1.0)
    takes_exploration = False

    def _why_finite(self) -> None:
        return None

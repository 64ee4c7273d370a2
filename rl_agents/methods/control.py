"""Temporal-difference control: Q-learning, SARSA and their relatives."""

from typing import ClassVar

from rl_agents.exploration import AnyAction, EpsilonGreedy
from rl_agents.methods.following import mask_is_advice
from rl_agents.methods.tuned import Bootstrapping
from rl_agents.options import options_of
from rl_agents.rules.base import Rule
from rl_agents.rules.control import (
    DoubleQRule,
    ExpectedSarsaRule,
    QLearningRule,
    RandomRule,
    SarsaRule,
    WatkinsRule,
)
from rl_agents.rules.differential_sarsa import DifferentialSarsaRule
from rl_agents.rules.n_step_sarsa import NStepSarsaRule
from rl_agents.schedules import LinearDecay, QuadraticDecay, VisitDecay
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.settings import fixed_option
from rl_agents.values.choice import LINEAR, MLP, TABLE, Chosen


class QLearning(Bootstrapping):
    """Q-learning and Q(λ): off-policy, towards r + γ max Q(s′, ·).

    Args:
        trace_decay: λ. Above 0 this is Watkins's Q(λ), whose traces are cut whenever the agent explores.
        replacing_traces: A second visit sets a trace to 1, where it would otherwise add 1.

    Example:
        >>> from rl_agents import make, q_values
        >>> agent = make("q-learning", "chain", learning_rate=0.5).observe("S3", "right", -1, "S4")
        >>> q_values(agent)[2].tolist()
        [0.0, -0.5]
    """

    name = "q-learning"
    rule_class = QLearningRule
    policies: ClassVar[tuple[str, ...]] = (TABLE, LINEAR, MLP)
    trace_decay: float = fixed_option(0.0)
    replacing_traces: bool = fixed_option(False)

    def _choose_rule(self) -> type[Rule]:
        if not vars(self).get("trace_decay"):
            return self.rule_class
        if self.rule_class is not QLearningRule or self.policy_name == MLP:
            raise ValueError("trace_decay is for Q-learning's own rule, with a table or linear features.")
        return WatkinsRule

    def _build(self, task: Task) -> None:
        if type(self.rule) is WatkinsRule:
            for name, option in options_of(WatkinsRule).items():
                setattr(self.rule, name, option.checked(name, getattr(self, name)))
        super()._build(task)


class LinearQ(QLearning):
    """Q-learning with Q = w · f(s, a). The features f are given as `policy_kwargs={"features": ...}`.

    Args:
        trace_decay: λ. Above 0 this is Watkins's Q(λ).
        replacing_traces: A second visit sets a trace to 1, where it would otherwise add 1.

    Example:
        >>> from rl_agents import make
        >>> features = {"features": lambda state, action: {"bias": 1}}
        >>> agent = make("linear-q", "chain", learning_rate=0.5, policy_kwargs=features)
        >>> agent.observe("S1", "right", -1, "S2").weights
        {'bias': -0.5}
    """

    name = "linear-q"
    policies = (LINEAR,)
    # Neighbours move a state's value through the features they share, so α falls more slowly with its visits.
    default_learning_rate = VisitDecay(0.65, 0.8, slowdown=20, shrink_to=0.15)


class NeuralQ(QLearning):
    """Online Q-learning with a neural network: no replay, no target network.

    Args:
        trace_decay: Must stay 0, since a network has no eligibility traces.
        replacing_traces: Has no effect.

    Example:
        >>> from rl_agents import make
        >>> make("neural-q", "CartPole-v1", policy_kwargs={"net_arch": [16]}).learn(10).num_timesteps
        10
    """

    name = "neural-q"
    policies = (MLP,)


class Sarsa(Bootstrapping):
    """SARSA and SARSA(λ): on-policy, towards r + γ Q(s′, a′).

    Args:
        trace_decay: λ. With 0 there are no eligibility traces.
        replacing_traces: A second visit sets a trace to 1, where it would otherwise add 1.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("sarsa", "chain", trace_decay=0.5, seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "sarsa"
    rule_class = SarsaRule
    # It learns the values of its own exploring, so ε has to end near 0, and α must let Q keep up with that.
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.08, fraction=0.85))
    default_learning_rate = VisitDecay(0.3, 0.45, slowdown=40, shrink_to=0.02)
    trace_decay: float

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        if self.trace_decay > 0 and chosen.learning_rate is None:  # traces add up, so α has to fall faster
            chosen = chosen._replace(learning_rate=VisitDecay(0.9, slowdown=7))
        super()._fill_in_defaults(chosen)


class LinearSarsa(Sarsa):
    """SARSA and SARSA(λ) with Q = w · f(s, a).

    Args:
        trace_decay: λ. With 0 there are no eligibility traces.
        replacing_traces: A second visit sets a trace to 1, where it would otherwise add 1.

    Example:
        >>> from rl_agents import make
        >>> make("linear-sarsa", "MountainCar-v0", seed=0).learn(episodes=1).num_timesteps
        200
    """

    name = "linear-sarsa"
    policies = (LINEAR,)


class ExpectedSarsa(Bootstrapping):
    """Expected SARSA: towards r + γ Σ π(a′ | s′) Q(s′, a′).

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("expected-sarsa", "chain", seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "expected-sarsa"
    rule_class = ExpectedSarsaRule
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.06))
    default_learning_rate = VisitDecay(0.85, 0.7, slowdown=600, shrink_to=0.08)


class NStepSarsa(Bootstrapping):
    """n-step SARSA: between SARSA and Monte Carlo.

    Args:
        n_steps: How many rewards a target holds before it turns to Q. With 1 this is SARSA.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("n-step-sarsa", "chain", n_steps=2, seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "n-step-sarsa"
    rule_class = NStepSarsaRule
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.08, fraction=0.9))
    default_learning_rate = VisitDecay(0.25, 0.42, slowdown=8, shrink_to=0.03)


class DifferentialSarsa(Learner):
    """Differential SARSA: the most reward per step, in a task that never ends. It has no use for γ.

    Args:
        gain_learning_rate: β, the step size of the estimated reward per step.

    Example:
        >>> from rl_agents import make
        >>> agent = make("differential-sarsa", "chain", gain_learning_rate=0.1)
        >>> agent.observe("S1", "right", -1, "S2").gain
        -0.1
    """

    name = "differential-sarsa"
    rule_class = DifferentialSarsaRule
    default_exploration = EpsilonGreedy(QuadraticDecay(1.0, 0.01))
    default_learning_rate = VisitDecay(0.7, slowdown=50, shrink_to=0.05)
    rule: DifferentialSarsaRule

    @property
    def gain(self) -> float:
        """R̄: the estimated reward per step of the policy that it follows, exploring included."""
        return self.rule.gain if self.knows_its_world else 0.0


class DoubleQ(Bootstrapping):
    """Double Q-learning: one estimate picks a′ and another values it. Its Q is their mean.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("double-q", "chain", seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "double-q"
    rule_class = DoubleQRule
    default_exploration = EpsilonGreedy(LinearDecay(1.0, 0.08))
    default_learning_rate = VisitDecay(0.5, 0.6, slowdown=35, shrink_to=0.07)


class RandomAgent(Learner):
    """Takes legal actions uniformly at random, and learns nothing. In Taxi all six are legal.

    Example:
        >>> from rl_agents import make
        >>> make("random", "chain").action_probabilities("S1").tolist()
        [0.5, 0.5]
    """

    name = "random"
    rule_class = RandomRule
    policies = (TABLE,)
    default_learning_rate = 0.0
    default_exploration = EpsilonGreedy(1.0)
    takes_exploration = False

    def _build(self, task: Task) -> None:
        if mask_is_advice(task):
            self.rule.exploration = AnyAction()
        super()._build(task)

    def _why_finite(self) -> None:
        return None

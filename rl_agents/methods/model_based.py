"""Agents that learn a model of the world."""

from rl_agents.exploration import EpsilonGreedy
from rl_agents.methods.following import Following
from rl_agents.methods.learned_model import LearnedModel
from rl_agents.methods.logged_policy import LoggedPolicy
from rl_agents.methods.tuned import Bootstrapping
from rl_agents.rules.base import Rule
from rl_agents.rules.dyna import DynaQPlusRule, DynaQRule
from rl_agents.rules.model_based import PolicyEvaluationRule, PolicyIterationRule, ValueIterationRule
from rl_agents.rules.posterior import PosteriorSamplingRule
from rl_agents.rules.prioritized_sweeping import PrioritizedSweepingRule
from rl_agents.rules.tree_search import TreeSearchRule
from rl_agents.schedules import VisitDecay
from rl_agents.training.learner import Learner
from rl_agents.training.logged import Replay
from rl_agents.training.settings import fixed_option
from rl_agents.values.choice import TABLE
from rl_envs.support.names import unknown_name

_PLANNERS = {"value-iteration": ValueIterationRule, "policy-iteration": PolicyIterationRule}


class _WithModel(Learner):
    policies = (TABLE,)

    @property
    def model(self) -> LearnedModel:
        """The counts, T̂ and R̂."""
        return LearnedModel(self.engine)


class ModelBased(_WithModel, Following):
    """Estimates T and R by counting, and plans on the estimate. Its answers solve that model exactly.

    Args:
        planner: How it plans while it learns: "value-iteration" or "policy-iteration".
        planning_budget: The most backups that planning may cost, on average, for each real step.
        target_policy: A policy to value, in place of seeking the best one.
        passive: Value a policy even with no `target_policy`: uniform play, or whatever made a log.
        behaviour_policy: A policy to act by, in place of `exploration` or the target.

    Example:
        >>> from rl_agents import make
        >>> log = 3 * [[("A", "go", "B", 1)]] + [[("A", "go", None, 0)]]
        >>> make("model-based").learn_from(log).model.probability("A", "go", "B")
        0.75
    """

    name = "model-based"
    rule_class = ValueIterationRule
    planner: str = fixed_option("value-iteration")
    passive: bool = fixed_option(False)

    def _evaluates(self) -> bool:
        return self.passive or self.target_policy is not None

    def _choose_rule(self) -> type[Rule]:
        if (planner := str(self.planner).replace("_", "-")) not in _PLANNERS:
            raise ValueError(unknown_name("planner", self.planner, _PLANNERS))
        return PolicyEvaluationRule if self._evaluates() else _PLANNERS[planner]

    def _check_log(self, replay: Replay) -> None:
        """A model needs no importance sampling, but it must have seen what the target policy would do."""
        if self.target_policy is not None:
            logged = LoggedPolicy(replay, self._target, None)
            tried = logged.counts + self.rule.visits[replay.rows()] > 0
            logged.check_coverage(~tried & tried.any(axis=1, keepdims=True), self.gamma)


class DynaQ(_WithModel, Bootstrapping):
    """Dyna-Q: Q-learning on real steps and on steps replayed from a model (Sutton and Barto, 8.2).

    Args:
        planning_steps: Simulated updates after each real step. With 0 this is Q-learning.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("dyna-q", "chain", planning_steps=5, seed=0).learn(500)).tolist()
        [1, 1, 1, 0]
    """

    name = "dyna-q"
    rule_class = DynaQRule
    # Less than Q-learning's, as steps are replayed.
    default_learning_rate = VisitDecay(0.8, slowdown=7, shrink_to=0.3)


class DynaQPlus(_WithModel, Bootstrapping):
    """Dyna-Q+: Dyna-Q with a bonus for actions not tried lately, for worlds that change.

    Args:
        planning_steps: Simulated updates after each real step.
        kappa: A simulated step pays κ √τ more if its action was last tried τ steps ago.
            By default κ is 0.001 of the largest reward seen, or 0.00003 of it from γ = 0.99 up.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("dyna-q-plus", "chain", kappa=0.01, seed=0).learn(500)).tolist()
        [1, 1, 1, 0]
    """

    name = "dyna-q-plus"
    rule_class = DynaQPlusRule
    default_learning_rate = DynaQ.default_learning_rate


class PrioritizedSweeping(_WithModel):
    """Prioritized sweeping: plans backwards from the values that changed most.

    Args:
        planning_steps: The most states whose predecessors are backed up after each real step.
        threshold: A smaller change of value is not passed back. By default, 0.0001 of the largest reward.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("prioritized-sweeping", "chain", seed=0).learn(500)).tolist()
        [1, 1, 1, 0]
    """

    name = "prioritized-sweeping"
    rule_class = PrioritizedSweepingRule


class PSRL(_WithModel):
    """Posterior sampling. On a bandit it is Thompson sampling.

    Where γ > 0.99 and rewards come only at the ends of episodes, as for the gambler, a growing share of the
    draws give way to the estimated model's own plan, which would otherwise never be put to the test.

    Args:
        prior_mean: The reward expected of an untried action. By default, the best mean reward seen.
        prior_std: How far off that may be. By default, the range of the rewards seen.
        resample_every: The most steps between two draws of a world. An episode's end also brings one.
        planning_budget: Backups a step for the values of the plain estimated model, which the prior uses.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("psrl", "chain", seed=0).learn(500)).tolist()
        [1, 1, 1, 0]
    """

    name = "psrl"
    rule_class = PosteriorSamplingRule
    default_exploration = EpsilonGreedy(0.0)


class MCTS(_WithModel):
    """Monte Carlo tree search on a learned model, before each choice.

    Args:
        simulations: Descents of the tree in each search.
        depth: The most steps in a descent.
        uct_constant: How much a descent explores, in units of the largest |Q| in the state.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("mcts", "chain", simulations=3, seed=0).learn(300)).tolist()
        [1, 1, 1, 0]
    """

    name = "mcts"
    rule_class = TreeSearchRule

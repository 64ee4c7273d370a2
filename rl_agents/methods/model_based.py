"""Agents that learn a model of the world."""

from rl_agents.exploration import EpsilonGreedy
from rl_agents.methods.learned_model import LearnedModel
from rl_agents.methods.passive import Following
from rl_agents.rules.base import Rule
from rl_agents.rules.dyna import DynaQRule
from rl_agents.rules.model_based import PolicyEvaluationRule, PolicyIterationRule, ValueIterationRule
from rl_agents.rules.posterior import PosteriorSamplingRule
from rl_agents.rules.prioritized_sweeping import PrioritizedSweepingRule
from rl_agents.rules.tree_search import TreeSearchRule
from rl_agents.training.learner import Learner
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
    """Estimates T and R by counting, and plans on the estimate."""

    name = "model-based"
    rule_class = ValueIterationRule
    planner: str = fixed_option("value-iteration")
    passive: bool = fixed_option(False)

    def _follows(self) -> bool:
        return self.passive or self.target_policy is not None

    def _choose_rule(self) -> type[Rule]:
        if (planner := str(self.planner).replace("_", "-")) not in _PLANNERS:
            raise ValueError(unknown_name("planner", self.planner, _PLANNERS))
        return PolicyEvaluationRule if self._follows() else _PLANNERS[planner]


class DynaQ(_WithModel):
    """Dyna-Q: Q-learning on real steps and on steps replayed from a model."""

    name = "dyna-q"
    rule_class = DynaQRule


class PrioritizedSweeping(_WithModel):
    """Prioritized sweeping: plans backwards from the values that changed most."""

    name = "prioritized-sweeping"
    rule_class = PrioritizedSweepingRule


class PSRL(_WithModel):
    """Posterior sampling. On a bandit it is Thompson sampling."""

    name = "psrl"
    rule_class = PosteriorSamplingRule
    default_exploration = EpsilonGreedy(0.0)


class MCTS(_WithModel):
    """Monte Carlo tree search on a learned model."""

    name = "mcts"
    rule_class = TreeSearchRule

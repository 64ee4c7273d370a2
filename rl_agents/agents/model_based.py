"""Agents that learn a model of the world."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rl_agents.agents.base import Agent
from rl_agents.agents.learned_model import LearnedModel
from rl_agents.agents.passive import Following
from rl_agents.exploration import EpsilonGreedy
from rl_agents.rules.base import Rule
from rl_agents.rules.dyna import DynaQRule, PrioritizedSweepingRule
from rl_agents.rules.fixed_policy import FixedPolicy
from rl_agents.rules.model_based import PolicyEvaluationRule, PolicyIterationRule, ValueIterationRule
from rl_agents.rules.posterior import PosteriorSamplingRule
from rl_agents.rules.tree_search import TreeSearchRule
from rl_agents.values.choice import TABLE
from rl_envs.support.names import unknown_name

_PLANNERS = {"value-iteration": ValueIterationRule, "policy-iteration": PolicyIterationRule}


class _WithModel(Agent):
    policies = (TABLE,)

    @property
    def model(self) -> LearnedModel:
        """The counts, T̂ and R̂."""
        return LearnedModel(self.learner)


class ModelBased(_WithModel, Following):
    """Estimates T and R by counting, and plans on the estimate."""

    rule = ValueIterationRule
    own_options: ClassVar[Mapping[str, Any]] = {
        "planner": "value-iteration",
        "passive": False,
        "target_policy": None,
    }
    planner: str
    passive: bool

    def _follows(self) -> bool:
        follows = self.passive or self.target_policy is not None
        if follows and self._learner is None and not isinstance(self.exploration, FixedPolicy | None):
            raise ValueError(
                "A passive agent follows its target policy, so it takes no exploration strategy."
            )
        return follows

    def _rule_class(self) -> type[Rule]:
        if (planner := str(self.planner).replace("_", "-")) not in _PLANNERS:
            raise ValueError(unknown_name("planner", self.planner, _PLANNERS))
        return PolicyEvaluationRule if self._follows() else _PLANNERS[planner]


class DynaQ(_WithModel):
    """Dyna-Q: Q-learning on real steps and on steps replayed from a model."""

    rule = DynaQRule


class PrioritizedSweeping(_WithModel):
    """Prioritized sweeping: plans backwards from the values that changed most."""

    rule = PrioritizedSweepingRule


class PSRL(_WithModel):
    """Posterior sampling. On a bandit it is Thompson sampling."""

    rule = PosteriorSamplingRule
    default_exploration = EpsilonGreedy(0.0)


class MCTS(_WithModel):
    """Monte Carlo tree search on a learned model."""

    rule = TreeSearchRule

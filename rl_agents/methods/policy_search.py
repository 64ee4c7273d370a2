"""Agents that improve a policy directly."""

from typing import Any, ClassVar

import numpy as np

from rl_agents.exploration import EpsilonGreedy, Softmax
from rl_agents.methods.tuned import Tuned
from rl_agents.rules.hill_climb import HillClimbRule
from rl_agents.rules.policy_gradient import ActorCriticRule, GradientBanditRule, ReinforceRule
from rl_agents.schedules import as_schedule
from rl_agents.tasks.states import Enumerated, Passing, can_enumerate
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.logged import Replay
from rl_agents.training.run import Run
from rl_agents.training.settings import fixed_option
from rl_agents.values.choice import LINEAR, TABLE, Chosen


class _PolicySearch(Learner):
    takes_exploration = False
    largest_table_step = np.inf

    def _build(self, task: Task) -> None:
        if not self._policy_was_named and not can_enumerate(task.observation_space, task.n_actions):
            self.policy_name = LINEAR
        super()._build(task)


class _PolicyGradient(_PolicySearch, Tuned):
    """A table that is given no step size also gets the options that make one step size suit any world."""

    default_exploration = Softmax(1.0)
    default_learning_rate = 0.1
    tuned_options: ClassVar[dict[str, float]] = {"uniform_pull": 1.0}
    share_of_critics_step: ClassVar[float]  # with features, the actor's step size as a share of the critic's
    critic_learning_rate: float | None
    normalize_advantage: bool

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        if self.learning_rate is None and chosen.learning_rate is None:
            self._take_tuned_options({"normalize_advantage": True, **self.tuned_options})
        # Features suggest the step size that suits a value. A table's is 0.1.
        for_values = max(as_schedule("learning_rate", chosen.learning_rate or 0.1).extremes())
        if self.critic_learning_rate is None and not isinstance(self.rule, GradientBanditRule):
            self.critic_learning_rate = for_values
        for_actor = chosen.learning_rate and self.share_of_critics_step * for_values
        super()._fill_in_defaults(chosen._replace(learning_rate=for_actor))

    def _build(self, task: Task) -> None:
        super()._build(task)
        if self.normalize_advantage and isinstance(self.states, Passing):
            raise ValueError("normalize_advantage keeps a number for each state, so it needs finite states.")


class Reinforce(_PolicyGradient):
    """REINFORCE, with or without a baseline, on a softmax policy.

    With one rare reward at the end of long episodes it learns poorly. On FrozenLake 8×8, the best settings
    that we found reach 90% of V* in a million steps.

    Args:
        baseline: Subtract V(s) from each return.
        critic_learning_rate: The step size of V. By default 0.1, or the features' own.
        normalize_advantage: Divide each advantage by its recent root mean square in that state, and drop γᵗ.
        uniform_pull: How hard the policy is held near uniform, early in the run. If a table is given no
            `learning_rate`, this is 3, advantages are normalised, and V's step size is 0.02.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("reinforce", "chain", seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "reinforce"
    rule_class = ReinforceRule
    share_of_critics_step = 0.2
    default_learning_rate = 0.05
    tuned_options: ClassVar[dict[str, float]] = {"uniform_pull": 3.0, "critic_learning_rate": 0.02}


class ActorCritic(_PolicyGradient):
    """One-step actor-critic on a softmax policy.

    Args:
        critic_learning_rate: The step size of V. By default 0.1, or the features' own.
        normalize_advantage: Divide each TD error by its recent root mean square in that state, and drop γᵗ.
        uniform_pull: How hard the policy is held near uniform, early in the run. If a table is given no
            `learning_rate`, this is 8, errors are normalised, and V's step size is 0.07.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> greedy_policy(make("actor-critic", "chain", seed=0).learn(2000)).tolist()
        [1, 1, 1, 0]
    """

    name = "actor-critic"
    rule_class = ActorCriticRule
    share_of_critics_step = 0.5
    # TD errors are less noisy than returns, so they settle the policy sooner.
    tuned_options: ClassVar[dict[str, float]] = {"uniform_pull": 8.0, "critic_learning_rate": 0.07}


class GradientBandit(_PolicyGradient):
    """The gradient bandit: softmax preferences that follow each reward, with no look at what comes after.

    Args:
        baseline: Subtract the mean reward so far from each reward.
        critic_learning_rate: A constant step size for that mean, for rewards that drift.
        normalize_advantage: Divide each difference by its recent root mean square.
        uniform_pull: How hard the policy is held near uniform, early in the run. If there is no
            `learning_rate`, this is 1 and differences are normalised.

    Example:
        >>> from rl_agents import make
        >>> agent = make("gradient-bandit", "chain", learning_rate=1, baseline=False)
        >>> agent.observe("S1", "right", 2, "S2").action_probabilities("S1").round(2).tolist()
        [0.12, 0.88]
    """

    name = "gradient-bandit"
    rule_class = GradientBanditRule
    policies = (TABLE,)
    share_of_critics_step = 1.0


class HillClimb(_PolicySearch):
    """Hill-climbing on the return, from zero or from a trained Q agent's weights.

    Its `learning_rate` is the median size of a change, relative to the weights.

    Args:
        start_from: A tabular or linear agent with Q-values, whose weights and features it begins with.
        episodes_per_trial: How many episodes the old weights and the new each play in a round.
        wins_needed: How many rounds in a row a change must win to be kept.

    Example:
        >>> from rl_agents import greedy_policy, make
        >>> fitted = make("q-learning", "chain", seed=0).learn(500)
        >>> greedy_policy(make("hill-climb", "chain", start_from=fitted, seed=0).learn(500)).tolist()
        [1, 1, 1, 0]
    """

    name = "hill-climb"
    rule_class = HillClimbRule
    policies = (LINEAR, TABLE)
    default_exploration = EpsilonGreedy(0.0)
    default_learning_rate = 0.3
    start_from: Any = fixed_option(None)

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        super()._fill_in_defaults(chosen._replace(learning_rate=None))

    def _build(self, task: Task) -> None:
        source, self.start_from = self.start_from, None
        if source is None:
            return super()._build(task)
        learned = source.get_parameters()["policy"] if isinstance(source, Learner) else {}
        if "q.weights" not in learned:
            raise ValueError(
                "start_from must be a tabular or linear agent that has Q-values, such as linear-q."
            )
        self.policy_name, self.policy_kwargs = source.policy_name, dict(source.policy_kwargs)
        super()._build(task)
        shared = {
            name: learned[name]
            for name in ("q.weights", "q.features.names", "legal", "visited")
            if name in learned
        }
        copies = {
            name.replace("q.", copy, 1): shared[name] for copy in ("q.", "kept.", "tried.") for name in shared
        }
        self.set_parameters({"policy": copies}, exact_match=False)

    def start(self, *args: Any, **keywords: Any) -> Run:
        if isinstance(self.states, Enumerated):
            self.engine.all_rows()  # so that the noise covers the same weights on every training path
        return super().start(*args, **keywords)

    def _check_log(self, replay: Replay) -> None:
        raise ValueError("Hill-climbing has to try its own policies, so it cannot learn from a log.")

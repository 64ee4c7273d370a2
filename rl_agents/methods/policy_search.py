"""Agents that improve a policy directly."""

from typing import Any

import numpy as np

from rl_agents.exploration import EpsilonGreedy, Softmax
from rl_agents.rules.hill_climb import HillClimbRule
from rl_agents.rules.policy_gradient import ActorCriticRule, ReinforceRule
from rl_agents.schedules import as_schedule
from rl_agents.tasks.states import Enumerated, can_enumerate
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


class _PolicyGradient(_PolicySearch):
    default_exploration = Softmax(1.0)
    critic_learning_rate: float | None

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        # Features suggest the step size that suits a value. A table's is 0.1.
        for_values = max(as_schedule("learning_rate", chosen.learning_rate or 0.1).extremes())
        if self.critic_learning_rate is None:
            self.critic_learning_rate = for_values
        super()._fill_in_defaults(chosen._replace(learning_rate=self.default_learning_rate * for_values))


class Reinforce(_PolicyGradient):
    """REINFORCE, with or without a baseline, on a softmax policy."""

    name = "reinforce"
    rule_class = ReinforceRule
    default_learning_rate = 0.2  # as a share of the critic's


class ActorCritic(_PolicyGradient):
    """One-step actor-critic on a softmax policy."""

    name = "actor-critic"
    rule_class = ActorCriticRule
    default_learning_rate = 0.5  # as a share of the critic's


class HillClimb(_PolicySearch):
    """Hill-climbing on the return, from zero or from a trained Q agent's weights."""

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

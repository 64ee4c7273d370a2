"""Default step sizes that come with more than a schedule. Giving a `learning_rate` turns all this off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rl_agents.schedules import VisitDecay
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner


class Tuned(Learner):
    """An agent whose default step size was found together with some options."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        self._keywords_given = set(settings)
        super().__init__(*args, **settings)

    def _take_tuned_options(self, options: Mapping[str, object]) -> None:
        """Set those that the user has not."""
        for name in options.keys() - self._keywords_given:
            setattr(self, name, options[name])


class Bootstrapping(Learner):
    """An agent that learns Q from Q, and so can talk itself into an overestimate.

    The best of many noisy values is too high. Costs and discounting wear that error down, but where steps
    are free and γ is near 1, as for the gambler, an action that goes nowhere passes it on for ever.
    There the default step size is smaller, the more actions there are.
    """

    def _build(self, task: Task) -> None:
        was_given = self.learning_rate is not None
        super()._build(task)
        if was_given or task.from_log or self.gamma < 0.99 or self.exploration.values_untried():
            return
        if isinstance(self.learning_rate, VisitDecay) and task.n_actions > 4:
            share = max(4 / task.n_actions, 0.2) ** 2
            if getattr(self, "planning_steps", 0):  # each real step is replayed many times
                share *= share
            self.learning_rate = replace(self.learning_rate, while_sparse=round(share, 4))

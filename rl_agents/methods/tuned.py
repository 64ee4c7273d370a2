"""Default step sizes that come with options of their own."""

from collections.abc import Mapping
from typing import Any

from rl_agents.training.learner import Learner


class Tuned(Learner):
    """An agent whose default step size was found together with some options.

    Given a `learning_rate`, it leaves those options off, and is the textbook's method to the letter.
    """

    def __init__(self, *args: Any, **settings: Any) -> None:
        self._keywords_given = set(settings)
        super().__init__(*args, **settings)

    def _take_tuned_options(self, options: Mapping[str, object]) -> None:
        """Set those that the user has not."""
        for name in options.keys() - self._keywords_given:
            setattr(self, name, options[name])

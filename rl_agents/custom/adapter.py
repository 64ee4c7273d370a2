"""A Learner around a plain-Python agent. `rl_agents.custom.interface` describes such a class."""

from __future__ import annotations

import inspect
from functools import cache
from typing import Any, ClassVar, cast

from gymnasium.spaces import Box

from rl_agents.custom.interface import SUPPLIED, check_interface, construct
from rl_agents.custom.planner import as_plain_agent, is_planner
from rl_agents.custom.rule import PlainRule
from rl_agents.exploration import Exploration
from rl_agents.tasks.spaces import has_text, is_countable, leaves
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.training.policy import Policy
from rl_agents.values.choice import TABLE
from rl_envs.support.names import unknown_name


class PlainPolicy(Policy):
    def probabilities(self, observation: Any, mask: Any = None) -> Any:
        raise ValueError("A plain-Python agent does not give its action probabilities.")

    def _drawn_action(self, observation: Any, mask: Any) -> int:
        row, rule = self.engine.find(observation), self.engine.settled()
        return rule.ask_a_copy(row, self._legal(row, mask))  # type: ignore[attr-defined]


_OURS = ("gamma", "seed", "verbose", "tensorboard_log", "stats_window_size", "device")
_STARRED = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


class PlainLearner(Learner):
    """The base of the class that `as_learner` makes for each plain-Python agent class."""

    rule_class = PlainRule
    plain_class: ClassVar[type]
    policies = (TABLE,)
    takes_exploration = False
    default_learning_rate = 0.0  # the author's class has its own step size and exploration
    default_exploration = Exploration()
    policy_type = PlainPolicy

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        ours, own = (inspect.signature(kind).parameters for kind in (Learner, cls.plain_class))
        keywords = [ours[name] for name in _OURS if name not in cls._plain_keywords()]
        keywords += [each for name, each in own.items() if name not in (*SUPPLIED, "policy", "env")]
        shown = [each.replace(kind=each.KEYWORD_ONLY) for each in keywords if each.kind not in _STARRED]
        cls.__signature__ = inspect.Signature([ours["policy"], ours["env"], *shown])

    def __init__(self, policy: Any = None, env: Any = None, **settings: Any) -> None:
        # The author's keywords are kept apart, since they may be named like our attributes.
        self.plain_options = {name: settings.pop(name) for name in self._plain_keywords() & settings.keys()}
        for name in settings.keys() - {*_OURS}:
            raise ValueError(
                unknown_name(f"{type(self).__name__} option", name, [*self._plain_keywords(), *_OURS])
            )
        super().__init__(policy, env, **settings)

    @property
    def plain(self) -> Any:
        """The instance of the author's class."""
        return self.rule.agent  # type: ignore[attr-defined]

    def _why_finite(self) -> str | None:
        return None if self._gives_observations else "A table"

    def _build(self, task: Task) -> None:
        space = task.observation_space
        # A Box is handed over as it is, unless the class asks for `n_states` and its states can be listed.
        is_indexed = (
            can_enumerate(space, task.n_actions)
            and "n_states" in inspect.signature(self.plain_class).parameters
        )
        has_a_box = any(isinstance(leaf, Box) for leaf in leaves(space))
        self._gives_observations = not is_countable(space) or (
            has_a_box and not is_indexed and not has_text(space)
        )
        super()._build(task)
        states = self.states
        n_states = states.count if isinstance(states, Enumerated) and not self._gives_observations else None
        spaces = {"observation_space": task.observation_space, "action_space": task.action_space}
        supplied = {
            "n_states": n_states,
            "n_actions": task.n_actions,
            "gamma": self.gamma,
            "rng": self.rule.rng,
            **spaces,
        }
        agent = construct(self.plain_class, supplied, self.plain_options)
        cast(PlainRule, self.rule).attach(agent, states, self._gives_observations)

    def settings(self) -> dict[str, Any]:
        return {
            name: value for name, value in super().settings().items() if name in _OURS
        } | self.plain_options

    @classmethod
    def saved_algorithm(cls) -> str:
        return cls.saved_name()

    @classmethod
    def saved_name(cls) -> str:
        """A student's QLearning is not ours."""
        return f"plain-Python {cls.plain_class.__name__}"

    @classmethod
    def _plain_keywords(cls) -> set[str]:
        return set(inspect.signature(cls.plain_class).parameters) - set(SUPPLIED)


@cache
def as_learner(agent_class: type) -> type[Learner]:
    """The Learner class around a plain-Python agent or planner class. A Learner class stays as it is."""
    if issubclass(agent_class, Learner):
        return agent_class
    plain_class = as_plain_agent(cast(Any, agent_class)) if is_planner(agent_class) else agent_class
    check_interface(plain_class)
    return type(
        plain_class.__name__, (PlainLearner,), {"plain_class": plain_class, "__doc__": plain_class.__doc__}
    )

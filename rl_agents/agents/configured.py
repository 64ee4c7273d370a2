"""An agent's settings, and the learner that is built from them."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from rl_agents.agents.policy import Policy
from rl_agents.exploration import EpsilonGreedy, Exploration
from rl_agents.options import options_of
from rl_agents.rules.base import Rule
from rl_agents.schedules import EPISODES, STEPS, LinearDecay, VisitDecay, as_schedule
from rl_agents.tasks.states import Passing, states_for
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.values.choice import LINEAR, TABLE, Chosen, value_function
from rl_envs.mdp import checked_gamma
from rl_envs.support.jit import unrolled_range
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

_TUNABLE = ("learning_rate", "gamma", "exploration")
_COMMON = (*_TUNABLE, "policy_kwargs", "seed", "verbose", "tensorboard_log", "device")


class Configured(BaseAlgorithm):
    """Settings are attributes. Those of the rule can be changed at any time."""

    rule: ClassVar[type[Rule]]
    policies: ClassVar[tuple[str, ...]] = (TABLE, LINEAR)  # the first is the default
    default_learning_rate: ClassVar[Any] = VisitDecay(0.9, slowdown=7)
    default_exploration: ClassVar[Any] = EpsilonGreedy(LinearDecay(1.0, 0.1))
    takes_exploration: ClassVar[bool] = True
    largest_table_step: ClassVar[float] = 1.0
    policy_type: ClassVar[type[Policy]] = Policy
    own_options: ClassVar[Mapping[str, Any]] = {}  # keywords that are not the rule's, with their defaults

    _policy: Policy | None
    _env_seed: int | None  # for the env's next reset
    gamma: Any

    def __init__(
        self,
        policy: str | None = None,
        env: Any = None,
        learning_rate: Any = None,
        gamma: float | None = None,
        exploration: Exploration | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: Any = "auto",
        **options: Any,
    ) -> None:
        """A setting left as None takes the default for this agent, value function and world."""
        self._policy_was_named = policy is not None
        if (
            not isinstance(policy := self.policies[0] if policy is None else policy, str)
            or policy not in self.policies
        ):
            raise ValueError(
                f"{type(self).__name__} takes the policy {' or '.join(map(repr, self.policies))}, "
                f"then the env. It got {policy!r}."
            )
        if exploration is not None and not self.takes_exploration:
            raise ValueError(
                f"{type(self).__name__} follows its own policy, so it takes no exploration strategy."
            )
        self._learner: Learner | None = None
        self._rng = np.random.default_rng(0)
        self.policy_name, self.gamma, self.exploration = policy, gamma, exploration
        defaults = self._option_defaults()
        for name in options:
            if name not in defaults:
                raise ValueError(unknown_name(f"{type(self).__name__} option", name, [*defaults, *_COMMON]))
        vars(self).update(defaults | options)
        super().__init__(
            Policy,  # type: ignore[arg-type]
            None,
            learning_rate,
            dict(policy_kwargs or {}),
            whole_number("stats_window_size", stats_window_size, 1, 1_000_000),
            tensorboard_log,
            device="cpu" if device == "auto" else device,  # networks this small are faster there
        )
        self.verbose = verbose
        self._reseed(seed)
        if env is not None:
            self.set_env(env)

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            raise ValueError("This agent knows no world yet. Give it an env, or call learn_from(episodes).")
        return self._learner

    @property
    def policy(self) -> Any:  # type: ignore[override]
        if self._policy is None:
            self._policy = self.policy_type(self.learner, self.seed)
        return self._policy

    @property
    def task(self) -> Task:
        return self.learner.task

    @property
    def num_timesteps(self) -> int:
        return self._learner.steps if self._learner else 0

    @num_timesteps.setter
    def num_timesteps(self, steps: int) -> None:
        if self._learner:
            self._learner.rule.clock.counts[STEPS] = steps

    @property
    def _episode_num(self) -> int:
        return self._learner.episodes if self._learner else 0

    @_episode_num.setter
    def _episode_num(self, episodes: int) -> None:
        if self._learner:
            self._learner.rule.clock.counts[EPISODES] = episodes

    def set_task(self, task: Task) -> None:
        """For an agent with no env: the spaces and names that it is to learn about."""
        if self._learner is not None:
            raise ValueError("This agent knows its world already.")
        self._build(task)

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting takes effect at once. One that is refused stays as it was."""
        if vars(self).get("_learner") is None or name not in (
            *_TUNABLE,
            *self._option_defaults(),
            "policy_kwargs",
        ):
            return super().__setattr__(name, value)
        if name in (*self.own_options, "policy_kwargs") or (name == "exploration" and self._has_own_policy()):
            raise ValueError(f"{name} is fixed when the agent is made. Make a new agent to change it.")
        old, vars(self)[name] = vars(self)[name], value
        try:
            self._tune(self.learner.rule)
        except Exception:
            vars(self)[name] = old
            self._tune(self.learner.rule)
            raise

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seeds this agent and its env, and leaves the global generators alone."""
        if seed is not None:
            self._reseed(seed)
            if self._learner:
                self._learner.rows = None

    def _setup_model(self) -> None:
        """Nothing to do: the learner is built as soon as its world is known."""

    def _reseed(self, seed: int | None) -> None:
        self.seed = self._env_seed = None if seed is None else whole_number("seed", seed, 0, 2**128)
        self._policy = None
        # In place, because the rule shares this generator.
        self._rng.bit_generator.state = np.random.PCG64(None if self.seed is None else [self.seed, 1]).state

    @classmethod
    def _option_defaults(cls) -> dict[str, Any]:
        return {**{name: option.default for name, option in options_of(cls.rule).items()}, **cls.own_options}

    def _rule_class(self) -> type[Rule]:
        return self.rule

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        if self.learning_rate is None:
            # An exploration function never goes back to an action that a few unlucky samples have sunk.
            is_optimistic = isinstance(self.exploration, Exploration) and self.exploration.values_untried()
            for_a_table = VisitDecay(0.7) if is_optimistic else self.default_learning_rate
            self.learning_rate = chosen.learning_rate or for_a_table
        if self.exploration is None:
            self.exploration = copy(
                (self.takes_exploration and chosen.exploration) or self.default_exploration
            )

    def _build(self, task: Task, lanes: int = 1) -> None:
        if self.policy_name == TABLE:
            states = states_for(task.observation_space, task.n_actions, self._why_finite())
        chosen = value_function(self.policy_name, self.policy_kwargs, task, self._rng, self.device)
        self.gamma = task.gamma if self.gamma is None else self.gamma
        self._fill_in_defaults(chosen)
        rule = self._rule_class()(0.0, None, None, self._rng, unrolled_range(task.n_actions))  # type: ignore[arg-type]
        self._tune(rule)
        rule.adopt(chosen.values)
        if self.policy_name != TABLE:
            counts = rule.learning_rate.needs_counts or rule.exploration.needs_counts
            states = states_for(task.observation_space, task.n_actions, "Counting visits" if counts else None)
        self._learner = Learner(task, states, rule, lanes, self._stats_window_size)
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.n_envs = lanes

    def _has_own_policy(self) -> bool:
        return not self.takes_exploration

    def _why_finite(self) -> str | None:
        return "A table"

    def _tune(self, rule: Rule) -> None:
        """Check the settings, and hand them to the rule."""
        if not isinstance(self.exploration, Exploration):
            raise ValueError(
                f"exploration must be a strategy such as EpsilonGreedy(0.1), not {self.exploration!r}."
            )
        largest = self.largest_table_step if self.policy_name == TABLE else np.inf
        learning_rate = as_schedule("learning_rate", self.learning_rate, 0, largest)
        if (
            self._learner
            and isinstance(self._learner.states, Passing)
            and (learning_rate.needs_counts or self.exploration.needs_counts)
        ):
            raise ValueError(
                "Counting visits needs a finite observation space, "
                "and must be asked for when the agent is made."
            )
        rule.gamma = checked_gamma(self.gamma)
        rule.learning_rate, rule.exploration = learning_rate, self.exploration
        for name, option in options_of(type(rule)).items():
            setattr(rule, name, option.checked(name, getattr(self, name)))
        if self._learner:
            self._learner.refresh()

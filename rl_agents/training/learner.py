"""The Learner: a whole agent, with its settings, learning, predicting and saving, and no torch or SB3."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rl_agents.archive import File
from rl_agents.component import Array
from rl_agents.episodes import Episodes, as_episodes
from rl_agents.exploration import EpsilonGreedy, Exploration
from rl_agents.features import default_features
from rl_agents.rules.base import Rule
from rl_agents.schedules import EPISODES, STEPS, LinearDecay, VisitDecay
from rl_agents.tasks.envs import (
    Env,
    World,
    is_translated,
    is_vec_env,
    known_mdp,
    never_ends,
    usable_env,
    was_given_a_seed,
)
from rl_agents.tasks.keys import states_for
from rl_agents.tasks.matching import check_numbering, check_spaces
from rl_agents.tasks.states import Enumerated, States
from rl_agents.tasks.task import Task
from rl_agents.training import saving
from rl_agents.training.drivers import Listener
from rl_agents.training.engine import Engine
from rl_agents.training.logged import Replay, from_logs_numbers, in_logs_numbers, task_of_log
from rl_agents.training.observing import observe
from rl_agents.training.policy import Policy
from rl_agents.training.run import Run
from rl_agents.training.settings import (
    ExplorationSetting,
    FixedOption,
    GammaSetting,
    RuleOption,
    StepSize,
    StepSizeSetting,
    add_options,
    with_keywords,
)
from rl_agents.training.statistics import Statistics
from rl_agents.training.weights import assign_weights, named_weights
from rl_agents.values.choice import LINEAR, TABLE, Chosen, value_function
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import whole_number

_COMMON = (
    *("learning_rate", "gamma", "exploration", "policy_kwargs"),
    *("seed", "verbose", "tensorboard_log", "device"),
)


class Learner:
    """An agent: a rule, a value function and an exploration strategy, in one world.

    A subclass names its `rule_class`, whose options become its keywords and attributes.
    A setting that is left as None takes the default for this agent, value function and world.

    Args:
        policy: The value function: "TablePolicy", "LinearPolicy" or "MlpPolicy".
        env: An env, an SB3 VecEnv, an MDP, or a world's id or file. It can also be given later.
        learning_rate: The step size α: a number, a schedule, or a function of the progress remaining.
        gamma: The discount γ.
        exploration: How it picks actions while it learns, such as `EpsilonGreedy(0.1)`.
        policy_kwargs: A table's `initial_value`, and its `key`, a function that says which observations are
            alike. A linear function's `features`. A network's `net_arch`.
        stats_window_size: How many of the latest episodes the reports average over.
        tensorboard_log: A folder for TensorBoard's logs. Only an `Agent` writes them.
        verbose: With 1, an `Agent` prints reports as it learns.
        seed: Seeds the agent and its env.
        device: Where a network runs. "auto" is the CPU, on which networks this small are faster.
        options: The agent's own options, such as `planning_steps`.

    Example:
        >>> from rl_agents.registry import make_learner
        >>> learner = make_learner("q-learning", "chain", seed=0).learn(1000)
        >>> int(learner.predict(0, deterministic=True)[0])
        1
    """

    name: ClassVar[str]  # of a built-in agent, for `make` and the commands
    rule_class: ClassVar[type[Rule]]
    policies: ClassVar[tuple[str, ...]] = (TABLE, LINEAR)  # the first is the default
    policy_type: ClassVar[type[Policy]] = Policy
    default_learning_rate: ClassVar[Any] = VisitDecay(0.75, slowdown=10, shrink_to=0.4)
    default_exploration: ClassVar[Exploration] = EpsilonGreedy(LinearDecay(1.0, 0.1))
    takes_exploration: ClassVar[bool] = True
    largest_table_step: ClassVar[float] = 1.0
    options: ClassVar[Mapping[str, RuleOption | FixedOption]] = {}  # filled in for each subclass

    __signature__: ClassVar[inspect.Signature | None] = None  # for help(), with the options in it

    gamma = GammaSetting()
    learning_rate = StepSizeSetting()
    exploration = ExplorationSetting()
    given_env: Env | None = None  # the env or VecEnv that training steps
    seed: int | None
    _env_seed: int | None  # for the env's next reset
    _engine: Engine | None = None

    def __init_subclass__(cls) -> None:
        if declared := vars(cls).get("rule_class", vars(cls).get("rule")):  # a class may use either name
            cls.rule_class = cls.rule = declared
        if hasattr(cls, "rule_class"):
            cls.options = add_options(
                cls, lambda name: hasattr(Learner, name) or name in _SIGNATURE.parameters
            )
        defaults = {name: option.default for name, option in cls.options.items()}
        is_ours = cls.__init__.__module__.startswith("rl_agents.")  # a user's constructor speaks for itself
        cls.__signature__ = with_keywords(_SIGNATURE, defaults) if is_ours else None

    def __init__(
        self,
        policy: str | None = None,
        env: World | None = None,
        learning_rate: StepSize | None = None,
        gamma: float | None = None,
        exploration: Exploration | None = None,
        policy_kwargs: Mapping[str, object] | None = None,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: object = "auto",
        **options: object,
    ) -> None:
        kind = type(self).__name__
        if policy is not None and (not isinstance(policy, str) or policy not in self.policies):
            choices = " or ".join(map(repr, self.policies))
            raise ValueError(f"{kind} takes the policy {choices}, then the env. It got {policy!r}.")
        for name in options.keys() - self.options.keys():
            raise ValueError(unknown_name(f"{kind} option", name, [*self.options, *_COMMON]))
        self.policy_name, self._policy_was_named = policy or self.policies[0], policy is not None
        self._policy_kwargs = dict(policy_kwargs or {})
        self.stats_window_size = whole_number("stats_window_size", stats_window_size, 1, 1_000_000)
        self.tensorboard_log, self.verbose = tensorboard_log, verbose
        self.device: Any = "cpu" if device == "auto" else device

        # The fixed options come first, since they may choose the rule. The rule holds every other setting.
        vars(self).update({n: v for n, v in options.items() if isinstance(self.options[n], FixedOption)})
        self.rule: Rule = self._choose_rule()(None, None, None, None, None)  # type: ignore[arg-type]
        for name, option in self.options.items():
            if isinstance(option, RuleOption):
                setattr(self, name, options.get(name, option.default))
        self.learning_rate, self.gamma, self.exploration = learning_rate, gamma, exploration
        self._reseed(seed)
        if env is not None:
            self.set_env(env)

    # Settings

    @property
    def has_own_policy(self) -> bool:
        """Whether it acts by a policy of its own, and so takes no exploration strategy."""
        return not self.takes_exploration

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        """The settings of the value function, which are fixed when the agent is made."""
        return self._policy_kwargs

    @policy_kwargs.setter
    def policy_kwargs(self, keywords: dict[str, Any]) -> None:
        if self.knows_its_world:
            raise ValueError("policy_kwargs is fixed when the agent is made. Make a new agent to change it.")
        self._policy_kwargs = keywords

    def settings(self) -> dict[str, Any]:
        """The keywords that would make this agent again, with the defaults filled in."""
        names = ["learning_rate", "gamma", "policy_kwargs", "seed", "verbose", "stats_window_size"]
        return {name: getattr(self, name) for name in [*names, *self.options]} | {
            "policy": self.policy_name,
            "exploration": None if self.has_own_policy else self.exploration,
            "tensorboard_log": self.tensorboard_log and str(self.tensorboard_log),
        }

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed this agent and its env, with any draws from `random` and `np.random` while it trains."""
        if seed is not None:
            self._reseed(seed)
            if self._engine:
                self._engine.rows = None

    def refresh(self) -> None:
        """Call this after changing the rule's fields or arrays by hand."""
        if self._engine:
            self._engine.refresh()

    # The world

    @property
    def knows_its_world(self) -> bool:
        """False until it has been given an env, a task or a log."""
        return self._engine is not None

    @property
    def engine(self) -> Engine:
        """The rule with a row for each state, as the training loops use it."""
        if self._engine is None:
            raise ValueError("This agent knows no world yet. Give it an env, or call learn_from(episodes).")
        return self._engine

    @property
    def task(self) -> Task:
        """All that the agent is told about its world: the spaces, γ and names."""
        return self.engine.task

    @property
    def states(self) -> States:
        """Which row of the agent's arrays each observation has."""
        return self.engine.states

    def set_env(self, env: World, force_reset: bool = True) -> None:
        """Train on another env from now on.

        Args:
            env: An env, an SB3 VecEnv, an MDP, or a world's id or file.
            force_reset: With False, and the same env, the episode under way goes on.
        """
        given = usable_env(env)
        lanes, task = getattr(given, "num_envs", 1), Task.of(given)
        if self._engine is None:
            self._build(task)
        elif task.is_another_layout_of(self.task) and self.policy_name == LINEAR and self.engine.lends_rows:
            learned, self._engine = self.engine.snapshot(), None
            self._build(task)
            self.engine.restore(learned)
            self.policy.engine = self.engine
        else:
            check_spaces(self.task, task)
            if not is_translated(given):
                check_numbering(self.task, task)
            if self.task.from_log:
                self.engine.task = replace(self.task, goes_by_index=True)
        if force_reset or lanes != self.engine.lanes:
            self.engine.abandon_episodes(lanes)
        if self.num_timesteps and was_given_a_seed(given):
            self._env_seed = None
        elif self.seed is not None and self.num_timesteps:  # repeatable, without replaying the first episodes
            self._env_seed = int(np.random.SeedSequence([self.seed, self.num_timesteps]).generate_state(1)[0])
        self.given_env = given
        vars(self).pop("_mdp", None)

    def set_task(self, task: Task) -> None:
        """For an agent with no env: give it the spaces and names that it is to learn about."""
        if self._engine is not None:
            raise ValueError("This agent knows its world already.")
        self._build(task)

    # Learning

    @property
    def num_timesteps(self) -> int:
        """Steps learned from, since the count was last reset."""
        return self.rule.clock.counts.item(STEPS) if self._engine else 0

    @num_timesteps.setter
    def num_timesteps(self, steps: int) -> None:
        if self._engine:
            self.rule.clock.counts[STEPS] = steps

    @property
    def episodes(self) -> int:
        """Episodes finished, since the count was last reset."""
        return self._engine.episodes if self._engine else 0

    @episodes.setter
    def episodes(self, episodes: int) -> None:
        if self._engine:
            self.rule.clock.counts[EPISODES] = episodes

    @property
    def statistics(self) -> Statistics:
        """The totals of the present run, and its latest episodes."""
        return self.engine.statistics

    def learn(
        self,
        total_timesteps: int | None = None,
        *,
        episodes: int | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train in the env, and return the agent itself.

        Args:
            total_timesteps: How many steps to take.
            episodes: How many episodes to finish, in place of a number of steps.
            reset_num_timesteps: Whether to restart the counts, the schedules and the episode.
            progress_bar: Whether to show one.
        """
        run = self.start(total_timesteps, episodes, reset_num_timesteps)
        run.finish(type(self).__name__ if progress_bar else None)
        self._warn_if_no_episode_ended()
        return self

    def start(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        reset_num_timesteps: bool = True,
        listener: Listener | None = None,
    ) -> Run:
        """Begin what `learn` does, and return a `Run` that the caller advances a stretch at a time.

        Args:
            steps: How many steps the run lasts.
            episodes: How many episodes it lasts, in place of a number of steps.
            reset_num_timesteps: Whether to restart the counts, the schedules and the episode.
            listener: Hears of each step, and can stop the run.
        """
        if (steps is None) == (episodes is None):
            raise ValueError("Give either a number of steps or episodes=, and not both.")
        unit = STEPS if episodes is None else EPISODES
        length = whole_number(("The number of steps", "episodes")[unit], (steps, episodes)[unit])
        if self.given_env is None:
            raise ValueError(
                "learn() needs an env. Pass one when the agent is made or loaded, or call set_env()."
            )
        if unit == EPISODES and never_ends(self.given_env):
            raise ValueError(
                "No episode of this world can end. Train for steps, or give the env a time limit."
            )
        run = Run(self.engine, self._training_env(), listener)
        if run.begin(unit, length, reset_num_timesteps, self._env_seed):
            self._env_seed = None
        return run

    def learn_from(
        self,
        episodes: Episodes | Iterable[Iterable[tuple[object, ...]]] | str | os.PathLike[str],
        passes: int = 1,
    ) -> Self:
        """Learn from a log, and return the agent itself. With no env, the log is the world.

        Args:
            episodes: `Episodes`, a CSV file, or lists of (state, action, next state, reward).
            passes: How many times to go through the log, in order.
        """
        log = as_episodes(episodes)
        passes = whole_number("passes", passes, 1)
        if log.separate and self.rule.needs_whole_episodes():
            raise ValueError(
                f"{type(self).__name__} needs whole episodes, and this log has no episode column, so its "
                "rows are separate transitions. Add that column, or use a one-step method such as "
                "q-learning, td or model-based."
            )
        if self._engine is None:
            self.set_task(task_of_log(log))
        replay = Replay(self.engine, log, self.given_env, self._known_mdp())
        self._check_log(replay)
        replay.learn(passes)
        return self

    def observe(
        self,
        observation: object,
        action: object,
        reward: float,
        next_observation: object,
        terminated: bool = False,
        truncated: bool = False,
        *,
        next_action: object = None,
        action_mask: ArrayLike | None = None,
        next_action_mask: ArrayLike | None = None,
    ) -> Self:
        """Learn from one step that was taken elsewhere, and return the agent itself.

        Args:
            observation: The state, as an observation or by name.
            action: The action taken, as a number or by name.
            reward: What the step paid.
            next_observation: Where it led. None ends the episode.
            terminated: Whether the episode reached its end.
            truncated: Whether a time limit stopped it.
            next_action: a′, for methods such as SARSA.
            action_mask: Which actions were legal in the state.
            next_action_mask: Which are legal in the next one.
        """
        step = observation, action, reward, next_observation
        masks = action_mask, next_action_mask
        observe(self.engine, self._mdp, *step, (terminated, truncated), next_action, masks)
        return self

    # What it has learned

    @cached_property
    def policy(self) -> Policy:
        """Answers questions about actions and values."""
        return self.policy_type(self.engine, self.seed)

    def predict(
        self,
        observation: object,
        state: tuple[Array, ...] | None = None,
        episode_start: object = None,
        deterministic: bool = False,
        action_masks: ArrayLike | None = None,
    ) -> tuple[Array, tuple[Array, ...] | None]:
        """The action for an observation, or the actions for a batch of them, and then `state`, as in SB3.

        Args:
            observation: One observation, or a VecEnv's batch.
            state: Handed back as it is. It and `episode_start` are here for SB3's callers.
            deterministic: Take the first best legal action, and not one drawn as in training.
            action_masks: Which actions are legal, in place of the masks that the agent remembers.
        """
        task, observation = self.task, from_logs_numbers(self.task, observation)
        actions, state = self.policy.predict(observation, state, episode_start, deterministic, action_masks)
        return in_logs_numbers(task, actions), state

    def action_probabilities(self, observation: object, action_masks: ArrayLike | None = None) -> Array:
        """The probability that training would now take each action, in a state or its name."""
        return self.policy.probabilities(self.task.observation_named(observation), action_masks)

    @property
    def weights(self) -> dict[str, float]:
        """A linear agent's weights, by feature name. Assign a dict to set some, or an array for all."""
        return named_weights(self.engine)

    @weights.setter
    def weights(self, weights: Mapping[str, float] | ArrayLike) -> None:
        assign_weights(self.engine, weights)

    if TYPE_CHECKING:  # only some agents have these, but `make` cannot tell a type checker which

        @property
        def model(self) -> Any: ...

        @property
        def plain(self) -> Any: ...

    def get_parameters(self) -> saving.Parameters:
        """Copies of all that has been learned: values, counts, masks and models."""
        return saving.get_parameters(self.engine)

    def set_parameters(
        self, load_path_or_dict: saving.Parameters | File, exact_match: bool = True, device: object = "auto"
    ) -> None:
        """Take what another agent has learned. If it does not fit, nothing changes.

        Args:
            load_path_or_dict: What `get_parameters` gave, or a saved agent's file.
            exact_match: With False, the arrays that are not given stay as they are.
            device: Ignored. It is here for SB3's callers.
        """
        saving.set_parameters(self.engine, load_path_or_dict, exact_match)

    def save(
        self, path: File, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write everything but the env and the episodes under way.

        Args:
            path: The file. With no suffix, it gets ".zip".
            exclude: For SB3's callers. An agent is saved whole, so naming a setting is an error.
            include: For SB3's callers. Naming anything is an error.
        """
        if include or not self.settings().keys().isdisjoint(exclude or ()):
            raise ValueError(
                "These agents are saved whole, so save() cannot exclude a setting or include more."
            )
        saving.save(self, path)

    @classmethod
    def load(
        cls,
        path: File,
        env: World | None = None,
        device: object = "auto",
        custom_objects: Mapping[str, object] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **settings: object,
    ) -> Self:
        """A saved agent of this class.

        Args:
            path: The file. Its ".zip" may be left off.
            env: The env to go on learning in, if any.
            custom_objects: As in SB3, replacements for whichever of them the file holds.
            settings: These replace saved settings, and supply those that were your own functions.
        """
        learner = saving.load(cls, path, custom_objects or {}, {"device": device, **settings})
        if is_vec_env(env) and learner.seed is not None:
            cast(Any, env).unwrapped._reset_seeds()  # as in SB3, the saved seed comes first
        if env is not None:
            learner.set_env(env)
        return learner

    @classmethod
    def saved_name(cls) -> str:
        """The name by which `rl_agents.load` finds this class again."""
        return cls.__name__

    @classmethod
    def saved_algorithm(cls) -> str:
        """The class that chose the rule. Classes that differ only in defaults load each other's files."""
        return next(base.__name__ for base in cls.__mro__ if "rule_class" in vars(base))

    def _repr_png_(self) -> bytes | None:
        """Values and greedy actions, drawn inline in a notebook. None where the world has no such picture."""
        from rl_envs.drawing import Overlay, png

        if not isinstance(self.given_env, gym.Env) or known_mdp(self.given_env) is None:
            return None
        title = f"{type(self).__name__} after {self.num_timesteps:,} steps"
        overlay = Overlay(self.policy.state_values(), policy=self.policy.greedy_actions(), title=title)
        return png(self.given_env, overlay)

    # What a subclass may change

    def _choose_rule(self) -> type[Rule]:
        """The rule to use, where that depends on a fixed option."""
        return self.rule_class

    def _why_finite(self) -> str | None:
        """What makes a "TablePolicy" need a lasting row for each state. None if it has no such need."""
        return "A table"

    def _check_log(self, replay: Replay) -> None:
        """Refuse a log that this method would draw a wrong answer from."""

    def _fill_in_defaults(self, chosen: Chosen) -> None:
        """Set what was left as None, from what the value function suggests or else the class's defaults."""
        if self.learning_rate is None:
            # An exploration function never retries an action that a few bad samples have made look poor,
            # so its step size has to fall more slowly.
            is_optimistic = self.exploration is not None and self.exploration.values_untried()
            for_a_table = VisitDecay(0.5) if is_optimistic else self.default_learning_rate
            self.learning_rate = chosen.learning_rate or for_a_table
        if self.exploration is None:
            suggested = chosen.exploration if self.takes_exploration else None
            self.rule.exploration = copy(suggested or self.default_exploration)

    def _build(self, task: Task) -> None:
        """Make the value function and the engine, now that the world is known."""
        rule, space = self.rule, task.observation_space
        if self.policy_name == LINEAR and self.policy_kwargs.get("features") is None:
            self.policy_kwargs["features"] = default_features(task)  # so that a saved agent names them
        chosen = value_function(self.policy_name, self.policy_kwargs, task, rule.rng, self.device)
        if self.gamma is None:
            self.gamma = task.gamma
        self._fill_in_defaults(chosen.for_rule(getattr(rule, "trace_decay", 0.0), rule.waits_for_the_end))
        counts_visits = rule.learning_rate.needs_counts or rule.exploration.needs_counts
        why_finite = "Counting visits" if counts_visits else None
        if self.policy_name == TABLE:
            why_finite = self._why_finite()
        states = states_for(space, task.n_actions, why_finite, self.policy_kwargs.get("key"))
        rule.actions = range(task.n_actions)
        rule.adopt(chosen.values)
        self._engine = Engine(task, states, rule, 1, self.stats_window_size)
        self.observation_space, self.action_space = space, task.action_space

    def _training_env(self) -> Any:
        """What a run steps."""
        return self.given_env

    # Helpers

    @cached_property
    def _mdp(self) -> MDP | None:
        """Kept for `observe`, since reading a toy-text table takes as long as a hundred steps."""
        return self._known_mdp()

    def _known_mdp(self) -> MDP | None:
        """For the masks and endings that the env would show, where the agent's rows are its states."""
        return known_mdp(self.given_env) if isinstance(self.states, Enumerated) else None

    def _reseed(self, seed: int | None) -> None:
        self.seed = None if seed is None else whole_number("seed", seed, 0, 2**128)
        self._env_seed = self.seed
        vars(self).pop("policy", None)
        bits = np.random.PCG64(None if self.seed is None else [self.seed, 1])
        if self.rule.rng is None:
            self.rule.rng = np.random.Generator(bits)
        else:  # in place, since the value function or a plain-Python agent may share it
            self.rule.rng.bit_generator.state = bits.state

    def _warn_if_no_episode_ended(self) -> None:
        if self.rule.waits_for_the_end and self.num_timesteps and not self.episodes:
            warnings.warn(
                f"{type(self).__name__} learns from whole episodes, and none has ended in "
                f"{self.num_timesteps:,} steps. Train for longer, or give the env a shorter time limit.",
                RuntimeWarning,
                stacklevel=3,
            )


_SIGNATURE = inspect.signature(Learner.__init__)

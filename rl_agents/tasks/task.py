"""All that a learner is told about a world: its spaces, γ, names and layout. Never P or R."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rl_agents.component import Array
from rl_agents.tasks.envs import attribute_of, bins_of, gymnasium_layout, is_vec_env, world_gamma
from rl_agents.tasks.spaces import (
    Key,
    digit_ranges,
    from_digits,
    has_text,
    is_finite,
    is_text,
    to_digits,
)
from rl_envs.maze.layout import ACTIONS, Maze
from rl_envs.mdp import DEFAULT_GAMMA, EXIT, MDP
from rl_envs.support.labels import numbers_in
from rl_envs.support.names import index_finder, unknown_name

MAX_ACTIONS = 100_000
_STANDARD_DEVIATIONS = 3.0  # how far from 0 a normalised observation usually lies


@dataclass(frozen=True, eq=False)
class Task:
    """What a learner knows of its world. Observations and actions are the env's, and may have names."""

    observation_space: gym.Space
    action_space: Any
    gamma: float = DEFAULT_GAMMA
    state_names: Sequence[str] = field(default=(), repr=False)
    action_names: Sequence[str] = ()
    exits: Sequence[int] = ()  # the states whose action 0 is called "exit"
    coordinates: Array | None = field(default=None, repr=False)  # [state]: row and column
    maze: str | None = field(default=None, repr=False)  # the ghost maze's layout
    from_log: bool = False  # then a state's legal actions are those seen in it
    goes_by_index: bool = False  # a log's world has been matched to an env, whose numbers now hold
    reach: float | None = None  # where a Box's bounds do not hold, its numbers mostly lie within ± this
    bins: str | None = None  # how `discretize` has cut the observations, if it has

    states: Sequence[Hashable] = field(default=(), repr=False)  # the author's own values, by observation
    actions: Sequence[Hashable] = ()  # the same for actions

    def __post_init__(self) -> None:
        if not isinstance(self.action_space, spaces.Discrete):
            advice = "Use ppo."
            if isinstance(self.action_space, spaces.Box):
                advice = "Wrap the env in gymnasium.wrappers.DiscretizeAction(env, bins=5), or use ppo."
            raise ValueError(f"These agents need a Discrete action space, not {self.action_space}. {advice}")
        if self.action_space.n > MAX_ACTIONS:
            raise ValueError(f"{self.action_space.n:,} actions is past the limit of {MAX_ACTIONS:,}.")
        if self.from_log:  # with no env to show indices, a number can only be one of the log's own
            vars(self).update(
                states=numbers_in(self.state_names) or (), actions=numbers_in(self.action_names) or ()
            )

    @classmethod
    def of(cls, env: Any) -> Task:
        """From a Gymnasium env or an SB3 VecEnv."""
        space, actions = env.observation_space, env.action_space
        n_states = space.n if isinstance(space, spaces.Discrete) and space.start == 0 else None
        mdp, maze = attribute_of(env, "mdp"), attribute_of(env, "maze")
        known: dict[str, Any] = {}
        # A wrapper may have changed the spaces, and then the names no longer apply.
        if isinstance(mdp, MDP) and (mdp.n_states, mdp.n_actions) == (n_states, getattr(actions, "n", None)):
            known.update(state_names=mdp.state_names, action_names=mdp.action_names)
            known.update(states=_own_values(mdp.states), actions=_own_values(mdp.actions))
            known.update(exits=np.flatnonzero(mdp.exits).tolist())
            known.update(coordinates=getattr(attribute_of(env, "grid"), "coordinates", None))
        elif isinstance(maze, Maze) and isinstance(space, spaces.MultiDiscrete):
            known.update(maze=maze.text, action_names=ACTIONS)
        elif n_states is not None:
            known.update(gymnasium_layout(env, int(n_states)))
        known.update(bins=bins_of(env))
        if is_vec_env(env) and getattr(env, "norm_obs", False) and isinstance(space, spaces.Box):
            known.update(reach=_STANDARD_DEVIATIONS)  # VecNormalize keeps the bounds of the raw observations
        return cls(space, actions, world_gamma(env), **known)

    @property
    def n_actions(self) -> int:
        """How many actions there are."""
        return int(self.action_space.n)

    @cached_property
    def takes_logs_numbers(self) -> bool:
        """Whether its world is a log of numbered states, and no env has shown it indices for them."""
        if not self.from_log or self.goes_by_index:
            return False
        return all(name.lstrip("-").replace(".", "", 1).isdecimal() for name in self.state_names)

    def state_name(self, observation: Any) -> str:
        """An observation as text: its name, or else its numbers."""
        if isinstance(observation, Key):
            return str(observation.value)
        if self.state_names:
            return self.state_names[observation]
        if isinstance(self.observation_space, spaces.Discrete) or is_text(self.observation_space):
            return str(observation)
        return str(tuple(to_digits(self.observation_space, observation)))

    def action_name(self, observation: Any, action: int) -> str:
        """`action` counts from 0, wherever the space starts."""
        if action == 0 and self.exits and observation in self._exits:
            return EXIT
        return self.all_action_names[action]

    def observation_named(self, name: Any) -> Any:
        """The observation for a name or an author's own state. A whole number is an observation already.

        Where it `takes_logs_numbers`, it is the state that the log calls so.
        """
        space = self.observation_space
        if not isinstance(name, str):
            is_own = self.states and (
                self.takes_logs_numbers or not isinstance(name, int | np.integer | np.ndarray)
            )
            return self.observation_of(name) if is_own else name
        if self.state_names:
            return self._state_index(name)
        if is_text(space):
            return name
        try:
            parsed = ast.literal_eval(name.strip())
            if has_text(space):
                return from_digits(space, iter(parsed))
            digits = np.ravel(parsed)
            if not is_finite(space):
                return digits.astype(space.dtype).reshape(space.shape or ())
            if len(digits) == len(digit_ranges(space)[0]):
                return from_digits(space, iter(digits.tolist()))
        except (ValueError, SyntaxError, TypeError, OverflowError, StopIteration):
            pass
        raise ValueError(
            f"Unknown state {name!r}. This world's states are numbers in {self.observation_space}."
        )

    def action_named(self, observation: Any, name: Any) -> int:
        """The action, counted from 0, for a name or for a number in the action space."""
        if self.exits and observation in self._exits and str(name).casefold() == EXIT:
            return 0
        if self.takes_logs_numbers and self.actions and not isinstance(name, str):
            return self.action_of(observation, name)
        # Actions may have numerals for names. Then text is such a name, and a number is still the action.
        is_named = isinstance(name, str) and name in self.all_action_names
        if str(name) in self._numerals and not is_named:
            return self._numerals.index(str(name))
        return self._action_index(name)

    def own_state(self, observation: Any) -> Any:
        """The state as the world's author gave it, as in `MDP.from_function`. Otherwise the observation."""
        return self.states[observation] if self.states else observation

    def observation_of(self, state: Any) -> Any:
        """As `observation_named`, but where the author's states are numbers, a number is one of those."""
        if self.states and not isinstance(state, str):
            return _index_among("state", state, self._by_state)
        return self.observation_named(state)

    def action_of(self, observation: Any, action: Any) -> int:
        """As `action_named`, but where the author's actions are numbers, a number is one of those."""
        if self.actions and not isinstance(action, str):
            return _index_among("action", action, self._by_action)
        return self.action_named(observation, action)

    def with_true_bounds(self) -> Task:
        """This task, with the bounds that its observations really keep to. Features are fitted to these."""
        if self.reach is None:
            return self
        box = spaces.Box(-self.reach, self.reach, self.observation_space.shape)
        return replace(self, observation_space=box)

    def is_another_layout_of(self, other: Task) -> bool:
        """Whether this is the same game on another board, where features keep their meaning."""
        return None not in (self.maze, other.maze) and self.maze != other.maze

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not callable(value)}

    @cached_property
    def _exits(self) -> frozenset[int]:
        return frozenset(self.exits)

    @cached_property
    def _by_state(self) -> dict[Hashable, int]:
        return {state: index for index, state in enumerate(self.states)}

    @cached_property
    def _by_action(self) -> dict[Hashable, int]:
        return {action: index for index, action in enumerate(self.actions)}

    @cached_property
    def _numerals(self) -> list[str]:
        return [str(self.action_space.start + action) for action in range(self.n_actions)]

    @cached_property
    def all_action_names(self) -> Sequence[str]:
        """The actions' names, or else their numbers as text."""
        return self.action_names or self._numerals

    @cached_property
    def _state_index(self) -> Callable[[object], int]:
        return index_finder("state", self.state_names)

    @cached_property
    def _action_index(self) -> Callable[[object], int]:
        return index_finder("action", self.all_action_names)


def _own_values(values: Sequence[Hashable]) -> Sequence[Hashable]:
    """Empty if they are only indices or names."""
    return () if isinstance(values, range) or all(isinstance(value, str) for value in values) else values


def _index_among(kind: str, value: Any, indices: dict[Hashable, int]) -> int:
    """A loaded task knows an object of the author's own class only by its text."""
    for key in (value.item() if isinstance(value, np.ndarray) and value.size == 1 else value, repr(value)):
        if isinstance(key, Hashable) and key in indices:
            return indices[key]
    raise ValueError(unknown_name(kind, value, map(str, indices)))

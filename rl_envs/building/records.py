"""What has been seen of an env so far, by branching or by sampling, and the MDP that it adds up to."""

from __future__ import annotations

import copy
import math
import reprlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs.building.discretizing import discretizer_of
from rl_envs.building.errors import NoModelError
from rl_envs.building.toy_text import ACTION_NAMES
from rl_envs.building.translation import every_action
from rl_envs.building.wrappers import full_name, layers, mask_reader, only_watches
from rl_envs.env import MDPEnv
from rl_envs.mdp import MDP, Source
from rl_envs.outcomes.function import in_order
from rl_envs.support.labels import as_key

MOST_NUMBERED_PAIRS = 10_000_000  # a Discrete space up to this size keeps its numbers as the states' indices

_ACTION_NAMES = ACTION_NAMES | {
    "CartPoleEnv": ("left", "right"),
    "MountainCarEnv": ("left", "coast", "right"),
    "BlackjackEnv": ("stick", "hit"),
}

Outcome = tuple[Hashable, float, bool]  # the next state, the reward, and whether the episode ends
StateFunction = Callable[[gym.Env, Any], Hashable]  # of the env, and the observation that it has just given


class View(NamedTuple):
    """What an env shows in a state."""

    observation: Any
    key: Hashable  # the observation again
    legal: tuple[int, ...] | None  # the actions that its mask allows, if it has one


class Records:
    """The states, and the weight of each outcome of each action. Weights are probabilities or counts."""

    def __init__(self, env: gym.Env, state: StateFunction | None) -> None:
        self.env, self.state = env, state
        self.actions = every_action(env.action_space)
        self.views: dict[Hashable, View] = {}
        self.start: dict[Hashable, float] = {}
        self.rows: dict[Hashable, dict[int, dict[Outcome, float]]] = {}  # by state, then action
        self._mask, self._has_several_views = mask_reader(env), False

    def see(
        self, observation: Any, info: dict[str, Any], goes_on: bool
    ) -> tuple[Hashable, tuple[int, ...] | None]:
        """The state that the env is in and, if the episode goes on, the actions that its mask allows."""
        key = as_key(observation)
        state = key if self.state is None else self.state(self.env, observation)
        mask = self._mask(info) if goes_on else None
        legal = None if mask is None else self._allowed(mask)
        try:
            view = self.views.get(state)
        except TypeError:
            raise NoModelError(f"its state {reprlib.repr(state)} is not hashable") from None
        if view is None:
            self.views[state] = View(copy.deepcopy(observation), key, legal)
        elif view.key != key:
            self._has_several_views = True
        if view is not None and view.legal is None and legal is not None:
            self.views[state] = view._replace(legal=legal)
        return state, legal

    def legal(self, state: Hashable) -> tuple[int, ...] | range:
        """The actions to try in a state."""
        return self.views[state].legal or range(len(self.actions))

    def action(self, index: int) -> Any:
        """An action for `env.step`, which is free to change it."""
        action = self.actions[index]
        return action if type(action) is int else copy.deepcopy(action)

    def to_mdp(self, gamma: float | None, samples: int | None = None) -> MDP:
        """The model. A state with no rows is terminal."""
        states, index = self._numbered_states()
        rows = [
            (index[state], action, index[there], weight / total, reward, ends)
            for state, by_action in self.rows.items()
            for action, weights in by_action.items()
            for total in [math.fsum(weights.values())]
            for (there, reward, ends), weight in weights.items()
        ]
        names = ("state", "action", "next_state", "probability", "reward", "terminated")
        columns: dict[str, Any] = dict(zip(names, zip(*rows, strict=True), strict=True))
        start, observations = np.zeros(len(states)), [None] * len(states)
        start[[index[state] for state in self.start]] = list(self.start.values())
        for state, view in self.views.items():
            observations[index[state]] = view.observation
        inner = core.mdp if isinstance(core := self.env.unwrapped, MDPEnv) else None
        gamma = inner.gamma if gamma is None and inner else gamma
        actions = [as_key(action) for action in self.actions]
        mdp = MDP(
            len(states),
            len(actions),
            **columns,
            gamma=gamma,
            start=start / start.sum(),
            states=states,
            state_names=self._state_names(states),
            actions=actions,
            action_names=_action_names(self.env),
        )
        shown = None if self._has_several_views else observations
        source = Source(self.env.observation_space, self.env.action_space, shown, self.state, env=self.env)
        caveat = f"estimated from {samples:,} samples of each action" if samples else None
        if caveat and discretizer_of(self.env):
            caveat += ", and the bins blur the real values"
        return mdp.marked(caveat or (inner.caveat if inner else None), samples, source)

    def _state_names(self, states: Any) -> list[str] | None:
        """A Dict observation is named by its numbers in a row, as the agents name it."""
        space = self.env.observation_space
        if self.state is not None or not isinstance(space, gym.spaces.Dict):
            return None
        seen = [self.views[state].observation for state in states]
        if list(space) == sorted(space, key=str):
            names = [str(_row(space, observation)) for observation in seen]
        else:  # a state has its parts in the order of their keys, so a bare row would be ambiguous
            names = [str({key: as_key(observation.get(key)) for key in space}) for observation in seen]
        return names if len(set(names)) == len(names) else None

    def _allowed(self, mask: Any) -> tuple[int, ...]:
        mask = np.asarray(mask, bool)
        if mask.shape != (len(self.actions),):
            raise NoModelError(f"its action mask has the shape {mask.shape}, for {len(self.actions)} actions")
        return tuple(np.flatnonzero(mask).tolist())

    def _numbered_states(self) -> tuple[Any, dict[Hashable, int]]:
        space = self.env.observation_space
        if self.state is None and isinstance(space, gym.spaces.Discrete):
            numbers = range(int(space.start), int(space.start + space.n))
            if len(numbers) * len(self.actions) <= MOST_NUMBERED_PAIRS and all(
                s in numbers for s in self.views
            ):
                discretizer = discretizer_of(self.env)
                names = discretizer.centres() if discretizer else numbers
                return names, {state: numbers.index(state) for state in self.views}  # type: ignore[arg-type]
        states, _ = in_order(list(self.views))
        if self.state is None and isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
            with suppress(TypeError):  # in the order of counting through the space, like an agent's rows
                states = sorted(states, key=lambda state: _row(space, self.views[state].observation))
        return states, {state: index for index, state in enumerate(states)}


def _row(space: gym.Space | None, value: Any) -> tuple[Hashable, ...]:
    """The numbers in an observation, in the order that its space lists them in."""
    if isinstance(space, gym.spaces.Dict) and isinstance(value, dict):
        parts = [_row(part, value.get(key)) for key, part in space.items()]
    elif isinstance(space, gym.spaces.Tuple) and isinstance(value, tuple | list):
        parts = list(map(_row, space, value))
    elif isinstance(key := as_key(value), tuple):
        parts = [_row(None, part) for part in key]
    else:
        return (key,)
    return tuple(chain.from_iterable(parts))


def _action_names(env: gym.Env) -> tuple[str, ...] | None:
    """Those of one of Gymnasium's worlds or ours, unless a wrapper may have changed what they mean."""
    core, passive = env.unwrapped, (gym.RewardWrapper, gym.ObservationWrapper)
    if not all(only_watches(wrapper) or isinstance(wrapper, passive) for wrapper in layers(env)):
        return None
    if isinstance(core, MDPEnv):
        return core.mdp.action_names
    return _ACTION_NAMES.get(type(core).__name__) if full_name(type(core)).startswith("gymnasium.") else None

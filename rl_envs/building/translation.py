"""Between an env's observations and actions, and the numbered states and actions of its model."""

from __future__ import annotations

import itertools
import math
import reprlib
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rl_envs.building.errors import NoModelError, UnreadableError
from rl_envs.building.wrappers import keeps_numbers, layers
from rl_envs.env import MDPEnv
from rl_envs.mdp import MDP
from rl_envs.support.labels import Labels, as_key

MAX_ACTIONS = 100_000


class Translation:
    """How to act in an env with what is known of its model, and the other way round.

    Args:
        mdp: The model.
        env: The env that it describes. By default, the one it was read from, or else `rl_envs.make(mdp)`.
    """

    def __init__(self, mdp: MDP, env: gym.Env | None = None) -> None:
        self.mdp = mdp
        sampled = env.unwrapped.mdp if env is not None and isinstance(env.unwrapped, MDPEnv) else None
        samples_the_model = sampled is not None and sampled.state_labels is mdp.state_labels
        # Another model's env may have the same states and actions in other places.
        is_another = env and not (samples_the_model or mdp.source) and all(map(keeps_numbers, layers(env)))
        is_a_grid = env and getattr(env.unwrapped, "grid", None)  # whose numbers go by its map
        self._other = sampled if is_another and not is_a_grid else None
        self._source = None if samples_the_model else mdp.source
        has_spaces = env or self._source or MDPEnv(mdp)
        self.observation_space: gym.Space = has_spaces.observation_space
        self.action_space: gym.Space = has_spaces.action_space
        # The env of an MDP goes by index. Any other env shows the states and takes the actions themselves.
        self._by_index = samples_the_model or (env is None and self._source is None)

    @cached_property
    def observations(self) -> list[Any]:
        """By state: what the env shows there, or None if it was never seen."""
        if self._other and (places := _by_name(self.mdp.state_labels, self._other.state_labels)):
            return places
        if self._source is None:
            return self._in_space(self.observation_space, self.mdp.states)
        if self._source.observations is None:
            raise NoModelError("One state can be observed in several ways, so a policy has no action for it.")
        return self._source.observations

    @cached_property
    def actions(self) -> list[Any]:
        """By action: what `env.step` takes."""
        if self._other and (places := _by_name(self.mdp.action_labels, self._other.action_labels)):
            return places
        if self._source is not None:
            return every_action(self.action_space)
        return self._in_space(self.action_space, self.mdp.actions)

    def state_of(self, observation: Any) -> int:
        """The state that an observation shows. An estimated model gives the nearest one that it knows."""
        key = as_key(observation)
        states = self._states_by_observation.get(key, ())
        if self.mdp.samples and (not states or self.mdp.terminal[states[0]]):
            return self._nearest(key)
        if not states:
            raise NoModelError(f"The observation {reprlib.repr(observation)} is not a state of the model.")
        if len(states) > 1 and not (self._source and self._source.observation_suffices):
            one, other = (self.mdp.state_names[state] for state in states[:2])
            raise NoModelError(
                f"The states {one:.60} and {other:.60} look alike to an observer, so the state is unknown."
            )
        return states[0]

    def state_in(self, env: gym.Env, observation: Any) -> int:
        """The state that an env is in now, which has just shown `observation`."""
        if self._source is None or self._source.state is None:
            return self.state_of(observation)
        state = self._source.state(env, observation)
        try:
            return self.mdp.state_index(state)
        except ValueError:
            raise NoModelError(f"{reprlib.repr(state)} is not a state of the model.") from None

    def action_of(self, action: Any) -> int:
        """The index of an action that `env.step` takes."""
        if (key := as_key(action)) not in self._action_by_key:
            raise NoModelError(f"{reprlib.repr(action)} is not an action of the model.")
        return self._action_by_key[key]

    def _in_space(self, space: gym.Space, values: Any) -> list[Any]:
        """A model's own states or actions, as members of a space."""
        if not isinstance(space, spaces.Discrete):
            if isinstance(values, range) and _count(space) == len(values):
                return _members(space)
            return [_member(space, value) for value in values]
        numbers = range(int(space.start), int(space.start + space.n))
        is_numbered = (
            self._by_index or values == range(len(values)) or not all(type(v) is int for v in values)
        )
        if is_numbered and len(values) != len(numbers):
            raise NoModelError(f"The model has {len(values):,} states or actions, where the env has {space}.")
        if not is_numbered and len(values) == len(numbers) and not set(values) <= set(numbers):
            is_numbered = True  # such as moves of −1, 0 and 1, which the env numbers from 0
        return list(numbers if is_numbered else values)

    @cached_property
    def _states_by_observation(self) -> dict[Hashable, list[int]]:
        states: dict[Hashable, list[int]] = {}
        for state, observation in enumerate(self.observations):
            if observation is not None:
                states.setdefault(as_key(observation), []).append(state)
        return states

    @cached_property
    def _action_by_key(self) -> dict[Hashable, int]:
        return {as_key(action): index for index, action in enumerate(self.actions)}

    def _nearest(self, key: Any) -> int:
        if (
            isinstance(self.observation_space, spaces.Discrete)
            and self.mdp.n_states == self.observation_space.n
        ):
            key = self.mdp.states[key - self.observation_space.start]
        live, points = self._live_points
        scale = np.ptp(points, axis=0) + 1e-300
        return int(live[(((points - _numbers(key)) / scale).clip(-1e6, 1e6) ** 2).sum(axis=1).argmin()])

    @cached_property
    def _live_points(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        live = np.flatnonzero(~self.mdp.terminal)
        shown = self.observations if self._source and self._source.state else self.mdp.states
        return live, np.array([_numbers(as_key(shown[state])) for state in live.tolist()], np.float64)


def _by_name(labels: Labels, others: Labels) -> list[int | None] | None:
    """Where each name is among the others, or None if only their order can match them.

    So it is where they share no name, or where one has only indices and the other has not just those.
    """
    place = {name: index for index, name in enumerate(others.names)}
    are_indices = any(each.values == range(each.count) for each in (labels, others))
    if place.keys().isdisjoint(labels.names) or (are_indices and place.keys() != set(labels.names)):
        return None
    return [place.get(name) for name in labels.names]


def every_action(space: gym.Space) -> list[Any]:
    """All the members of a finite action space, in the order of counting."""
    if _choices(space) is None:
        raise UnreadableError(
            f"its actions, {space}, are not a finite set. gymnasium.wrappers.DiscretizeAction makes them one"
        )
    if (count := _count(space)) > MAX_ACTIONS:
        raise UnreadableError(f"it has {count:,} actions, which is past the limit of {MAX_ACTIONS:,}")
    return _members(space)


def _choices(space: Any) -> list[range] | None:
    """The values that each whole number in a member of the space can take, or None if it is not finite."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = [_choices(part) for part in (space.values() if isinstance(space, spaces.Dict) else space)]
        return None if None in parts else [choice for part in parts for choice in part or ()]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        low, stop = space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec)
    elif isinstance(space, spaces.MultiBinary):
        low, stop = np.zeros(space.shape, int), np.full(space.shape, 2)
    elif isinstance(space, spaces.Box) and space.dtype.kind in "iu" and space.is_bounded():
        low, stop = space.low, space.high.astype(object) + 1
    else:
        return None
    return list(map(range, np.ravel(low).tolist(), np.ravel(stop).tolist()))


def _count(space: gym.Space) -> int:
    return math.prod([len(choice) for choice in _choices(space) or [range(0)]])


def _members(space: gym.Space) -> list[Any]:
    return [_member(space, numbers) for numbers in itertools.product(*_choices(space) or ())]


def _member(space: gym.Space, value: Any) -> Any:
    """The member of a space that holds the same numbers as `value`."""
    numbers = iter(_numbers(value))

    def taken(space: Any) -> Any:
        if isinstance(space, spaces.Tuple):
            return tuple(map(taken, space))
        if isinstance(space, spaces.Dict):
            return {name: taken(part) for name, part in space.items()}
        if isinstance(space, spaces.Discrete):
            return int(np.fromiter(numbers, np.int64, 1)[0])
        return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)

    try:
        member = taken(space)
        if next(numbers, None) is None:
            return member
    except (TypeError, ValueError):
        pass
    raise NoModelError(f"The model's {reprlib.repr(value)} is not in the env's space, {space}.")


def _numbers(value: Any) -> list[Any]:
    """The numbers in a nest of tuples."""
    if isinstance(value, tuple):
        return [number for part in value for number in _numbers(part)]
    return [value] if isinstance(value, int | float) else []

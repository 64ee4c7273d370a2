"""`tabulate` and `discretize`: from any env to a finite model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any

import gymnasium as gym

from rl_envs.building.discretizing import Bounds, Discretized
from rl_envs.building.inspection import known_world
from rl_envs.building.limits import MAX_STATES, Limits
from rl_envs.building.reading import estimate, read_exactly
from rl_envs.building.wrappers import layers
from rl_envs.making import World, make
from rl_envs.mdp import MDP
from rl_envs.support.labels import as_key
from rl_envs.support.validation import whole_number

State = Callable[[Any], object] | str | Sequence[str]


def tabulate(
    env: World,
    state: State | None = None,
    samples: int | None = None,
    *,
    gamma: float | None = None,
    seed: int = 0,
    seconds: float | None = None,
    max_states: int = MAX_STATES,
) -> MDP:
    """The MDP of an env that has only `reset` and `step`, wrappers included. The env is left as it was.

    Each step is replayed once for every way that its draws from `self.np_random` can go. The result is
    checked against real episodes. Truncation is no part of an MDP, so a time limit is left out.

    Args:
        env: An env, or anything that `rl_envs.make` takes.
        state: The true state, where the observation is not all of it: a function of the env, or the names
            of its attributes, among which "observation" stands for the observation.
        samples: Estimate the model from this many real steps with each action in each state. This works
            with any kind of randomness, and `mdp.exact` is then False.
        gamma: The discount. The default is the world's own, or 0.99.
        seed: For the samples.
        seconds: Give up after this long. The default is two minutes.
        max_states: Give up after finding more states than this.

    Returns:
        The MDP. With Discrete observations, a state's index is its observation. Otherwise `mdp.states`
        holds the observations that can be reached, as numbers and tuples.

    Raises:
        ValueError: If the model would not be exact, with the cause: hidden state, another generator, a
            continuous draw, or a limit.

    Example:
        >>> costly = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward - 0.01)
        >>> tabulate(costly)
        MDP(16 states, 4 actions, gamma=0.99)
    """
    env = make(env)
    limits = Limits(seconds, whole_number("max_states", max_states, 1))
    known, function = known_world(env), None if state is None else _StateOf(state)
    if samples is not None:
        return estimate(env, function, gamma, limits, whole_number("samples", samples, 1), seed)
    if known and state is None:
        return known.mdp if gamma is None else known.mdp.replace(gamma=gamma)
    return read_exactly(env, function, gamma, limits)[0]


def discretize(
    env: World, bins: int | Sequence[int] | None = None, bounds: Bounds | None = None
) -> Discretized:
    """The same env with finite observations: the number of the cell that its Box observation lies in.

    Args:
        env: An env with Box observations, or anything that `rl_envs.make` takes.
        bins: How many equal bins each dimension is cut into: one number, or one for each. CartPole,
            MountainCar and Acrobot have their own defaults. Other envs get about 10,000 cells.
        bounds: The (low, high) that the bins cover in each dimension, or None for the usual one, which is
            the space's own except in those three envs. Values beyond count as in the outermost bin.

    Returns:
        The wrapped env. `tabulate(env, samples=100)` estimates its model, with each state named by the
        centre of its cell.

    Example:
        >>> discretize("MountainCar-v0", bins=(10, 6)).observation_space
        Discrete(60)
    """
    return Discretized(make(env), bins, bounds)


class _StateOf:
    """The user's `state`, as a function from an env to something hashable."""

    def __init__(self, state: State) -> None:
        names = [state] if isinstance(state, str) else state
        if not callable(names) and not (
            isinstance(names, Sequence) and names and all(isinstance(n, str) for n in names)
        ):
            raise ValueError(
                f"state must be a function of the env, or names of attributes, not {state!r:.60}."
            )
        self._function = names if callable(names) else None
        self.names = ["observation"] if callable(names) else list(names)

    def __call__(self, env: gym.Env, observation: object) -> Hashable:
        view = _ThroughWrappers(env) if isinstance(env, gym.Wrapper) else env
        if self._function is not None:
            return as_key(self._function(view))
        parts = [observation if name == "observation" else attrgetter(name)(view) for name in self.names]
        return as_key(parts if len(parts) > 1 else parts[0])


class _ThroughWrappers:
    """An env on which `env.stock` finds the attribute under any number of wrappers."""

    def __init__(self, env: gym.Env) -> None:
        self.__layers = [*layers(env), env.unwrapped]

    def __getattr__(self, name: str) -> Any:
        return getattr(
            next((layer for layer in self.__layers if hasattr(layer, name)), self.__layers[-1]), name
        )

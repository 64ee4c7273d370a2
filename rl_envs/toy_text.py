"""Reading the table `P[state][action] = [(probability, next state, reward, terminated), ...]` of any env."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.inspection import NoModelError, gymnasium_world
from rl_envs.mdp import MDP, check_size

_ACTION_NAMES = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}


def read_toy_text(core: Any) -> MDP:
    """The MDP of an unwrapped env. States and actions are counted from the first of each space."""
    states, actions = _labels(core, "observation_space"), _labels(core, "action_space")
    check_size(len(states), len(actions))
    state, action, probability, next_state, reward, terminated = np.array([*_rows(core, states, actions)]).T
    world = gymnasium_world(core)
    names = _ACTION_NAMES.get(world or "", ())
    return MDP(
        len(states),
        len(actions),
        state=state.astype(np.int64) - states.start,
        action=action.astype(np.int64) - actions.start,
        next_state=next_state.astype(np.int64) - states.start,
        probability=probability,
        reward=reward,
        terminated=terminated != 0,
        start=_start(core, states),
        state_names=[*map(str, states)] if states.start else None,
        action_names=names if len(names) == len(actions) else [*map(str, actions)],
        mask=[core.action_mask(s) for s in states] if world == "TaxiEnv" else None,
    )


def _labels(core: Any, which: str) -> range:
    space = getattr(core, which, None)
    if not isinstance(space, gym.spaces.Discrete):
        raise NoModelError(f"A table P needs a Discrete {which}, but {type(core).__name__} has {space}.")
    return range(int(space.start), int(space.start + space.n))


def _rows(core: Any, states: range, actions: range) -> Iterator[tuple[float, ...]]:
    table, empty = core.P, True
    for state in states:
        for action in actions:
            try:
                for probability, next_state, reward, terminated in _outcomes(table[state], action):
                    if int(next_state) != next_state or int(next_state) not in states:
                        raise ValueError(f"{next_state!r} is not a state")
                    yield state, action, float(probability), int(next_state), float(reward), bool(terminated)
                    empty = False
            except (LookupError, TypeError, ValueError) as error:
                form = "a list of (probability, next state, reward, terminated)"
                raise NoModelError(f"P[{state}][{action}] is not {form}: {error!r}.") from None
    if empty:
        raise NoModelError("P has no outcomes.")


def _outcomes(by_action: Any, action: int) -> Any:
    return by_action.get(action, ()) if isinstance(by_action, dict) else by_action[action]


def _start(core: Any, states: range) -> Any:
    """The env's declared start. Gym's old DiscreteEnv called it `isd`. With neither, any state is as likely."""
    for name in ("initial_state_distrib", "isd"):
        if getattr(core, name, None) is not None:
            return getattr(core, name)
    return np.full(len(states), 1 / len(states))

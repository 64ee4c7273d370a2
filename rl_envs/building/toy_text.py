"""Reading the table `P[state][action] = [(probability, next state, reward, terminated), ...]` of any env."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.inspection import NoModelError, gymnasium_world
from rl_envs.mdp import MDP, check_size

_RESETS = 2000
_STEPS = 300
ACTION_NAMES = {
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
    names = ACTION_NAMES.get(world or "", ())
    mdp = MDP(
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
    if world is None:
        _check_by_stepping(core, mdp, states, actions)
    return mdp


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
    """The declared start distribution (`isd` in old Gym), or else an estimate of what `reset` does."""
    for name in ("initial_state_distrib", "isd"):
        if getattr(core, name, None) is not None:
            return getattr(core, name)
    env = _spare_copy(core)
    starts = [_state(env.reset(seed=None if index else 0)[0], states) for index in range(_RESETS)]
    return np.bincount(starts, minlength=len(states)) / _RESETS


def _check_by_stepping(core: Any, mdp: MDP, states: range, actions: range) -> None:
    """A stranger's `step` need not follow its `P`. A short random walk catches most that do not."""
    env, rng = _spare_copy(core), np.random.default_rng(0)
    state = _state(env.reset(seed=0)[0], states)
    for _ in range(_STEPS):
        action = int(rng.choice(np.flatnonzero(mdp.legal[state])))
        observation, reward, terminated, truncated, _ = env.step(actions[action])
        reached = _state(observation, states)
        if not any(
            (listed, ends) == (reached, bool(terminated)) and math.isclose(pays, reward, rel_tol=1e-5)
            for _, listed, pays, ends in mdp.outcomes(state, action)
        ):
            raise NoModelError(
                f"P does not describe this env: P[{states[state]}][{actions[action]}] does not list what "
                f"step returned, which was state {observation}, reward {reward} and terminated={terminated}."
            )
        state = _state(env.reset()[0], states) if terminated or truncated else reached


def _spare_copy(core: Any) -> Any:
    """A copy to experiment on, which leaves the user's episode and random generator as they were."""
    try:
        env = copy.deepcopy(core, {id(core.P): core.P})
    except (TypeError, copy.Error) as error:
        raise NoModelError(f"P cannot be checked, since the env cannot be copied: {error}.") from None
    env.render_mode = None
    return env


def _state(observation: Any, states: range) -> int:
    if not isinstance(observation, int | np.integer) or int(observation) not in states:
        raise NoModelError(f"P does not describe this env: the observation {observation!r} is not a state.")
    return int(observation) - states.start

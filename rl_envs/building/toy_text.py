"""Reading the table `P[state][action] = [(probability, next state, reward, terminated), ...]`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.errors import NoModelError
from rl_envs.building.wrappers import full_name
from rl_envs.mdp import MDP, check_size
from rl_envs.outcomes.columns import Outcomes
from rl_envs.outcomes.function import in_order

_TOY_TEXT = "gymnasium.envs.toy_text"
GYMNASIUM_WORLDS = {
    f"{_TOY_TEXT}.frozen_lake.FrozenLakeEnv",
    f"{_TOY_TEXT}.cliffwalking.CliffWalkingEnv",
    f"{_TOY_TEXT}.taxi.TaxiEnv",
}
ACTION_NAMES = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}

Row = Sequence[tuple[float, Any, float, bool]]
ToyText = Mapping[Any, Mapping[Any, Row] | Sequence[Row]] | Sequence[Mapping[Any, Row] | Sequence[Row]]


def gymnasium_world(core: gym.Env) -> str | None:
    """The class name of the Gymnasium toy-text world that an unwrapped env is, or derives from."""
    return next((kind.__name__ for kind in type(core).__mro__ if full_name(kind) in GYMNASIUM_WORLDS), None)


def read_toy_text(env: Any) -> MDP:
    """The MDP that an env's `P` and `initial_state_distrib` claim. Nothing here shows that they are right."""
    states, actions = _numbers(env, "observation_space"), _numbers(env, "action_space")
    core = env.unwrapped
    world = gymnasium_world(core)
    names = ACTION_NAMES.get(world or "", ())
    start = declared_start(env)
    return MDP.from_outcomes(
        _outcomes(env.get_wrapper_attr("P"), states, actions),
        None,
        start=np.eye(1, len(states))[0] if start is None else start,
        states=states,
        actions=actions,
        action_names=names if len(names) == len(actions) else None,
        mask=[core.action_mask(s) for s in states] if world == "TaxiEnv" else None,
    )


def read_bare_table(table: ToyText) -> MDP:
    """The MDP of a table that comes with no env. Any state may be the start."""
    try:
        states = in_order(_keys(table))[0]
        actions = in_order([*dict.fromkeys(action for state in states for action in _keys(table[state]))])[0]
    except TypeError:
        raise NoModelError(f"A table must have the form P[state][action], unlike {table!r:.60}.") from None
    outcomes = _outcomes(table, states, actions)
    return MDP.from_outcomes(outcomes, None, loops_end=True, states=states, actions=actions).all_reachable()


def declared_start(env: gym.Env) -> Any:
    """The start probabilities that an env claims, under Gymnasium's name or the old gym's, or None."""
    names = filter(env.has_wrapper_attr, ("initial_state_distrib", "isd"))
    return next(map(env.get_wrapper_attr, names), None)


def _keys(table: Any) -> list[Any]:
    return list(table if isinstance(table, Mapping) else range(len(table)))


def _numbers(env: Any, which: str) -> range:
    space = getattr(env, which, None)
    if not isinstance(space, gym.spaces.Discrete):
        raise NoModelError(f"A table P needs a Discrete {which}, but the env has {space}.")
    return range(int(space.start), int(space.start + space.n))


def _outcomes(table: Any, states: Sequence[Any], actions: Sequence[Any]) -> Outcomes:
    check_size(len(states), len(actions))
    if not (rows := list(_rows(table, states, actions))):
        raise NoModelError("P has no outcomes.")
    names = ("state", "action", "next_state", "probability", "reward", "terminated")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return Outcomes.in_any_order(len(states), len(actions), noise=0.0, **columns)


def _rows(table: Any, states: Sequence[Any], actions: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    index = {state: number for number, state in enumerate(states)}
    for s, state in enumerate(states):
        for a, action in enumerate(actions):
            try:
                row = table[state]
                for chance, there, reward, ends in (
                    row.get(action, ()) if isinstance(row, Mapping) else row[action]
                ):
                    if there not in index and not ends:  # an ending needs no state, and some write -1
                        raise ValueError(f"{there!r} is not a state")
                    yield s, a, index.get(there, s), float(chance), float(reward), bool(ends)
            except (LookupError, TypeError, ValueError) as error:
                form = "a list of (probability, next state, reward, terminated)"
                raise NoModelError(f"P[{state!r}][{action!r}] is not {form}: {error!r}.") from None

"""The one door from an env to its model, and whether sampling the model can stand in for stepping."""

from __future__ import annotations

import marshal
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs.building.errors import NoModelError
from rl_envs.building.limits import Limits
from rl_envs.building.stock_code import has_own_dynamics
from rl_envs.building.toy_text import (
    GYMNASIUM_WORLDS,
    ToyText,
    gymnasium_world,
    read_bare_table,
    read_toy_text,
)
from rl_envs.building.wrappers import (
    INVISIBLE_WRAPPERS,
    full_name,
    layers,
    mask_reader,
    only_watches,
    time_limit,
    time_limits,
)
from rl_envs.env import MDPEnv
from rl_envs.grid import Grid
from rl_envs.mdp import MDP

__all__ = [
    "FiniteWorld",
    "NoModelError",
    "can_be_simulated",
    "finite_world",
    "gymnasium_world",
    "has_usual_cards",
    "layers",
    "mask_reader",
    "table_stamp",
    "time_limit",
    "time_limits",
    "why_no_model",
]

_BLACKJACK = "gymnasium.envs.toy_text.blackjack.BlackjackEnv"
_MAZE = "rl_envs.maze.env.GhostMaze"
CHANGES = "This world changes during a run, so it has no single model."


class FiniteWorld(NamedTuple):
    """A model, with what its env adds to it."""

    mdp: MDP
    time_limit: int | None = None
    grid: Grid | None = None


def finite_world(
    env: gym.Env | MDP | ToyText, *, seconds: float | None = None, model: MDP | None = None
) -> FiniteWorld:
    """The model of an env. One that has no model of its own is tabulated, and nothing is kept between calls.

    Args:
        env: An env, an MDP, or a bare toy-text table.
        seconds: The time allowed for tabulating, two minutes by default. With 0, nothing is stepped.
        model: A model that the user already has, which is checked against the env.

    Raises:
        NoModelError: With the cause, and what can be done.
    """
    if isinstance(env, MDP):
        return FiniteWorld(env)
    if isinstance(env, Mapping | list | tuple):
        return FiniteWorld(read_bare_table(env))
    known = known_world(env)
    if known and (model is None or model is known.mdp):
        return known
    assert isinstance(env, gym.Env)
    if seconds == 0:
        raise NoModelError(why_no_model(env) or "The model has not been checked against the env.")
    if model is None and full_name(type(env.unwrapped)) == _MAZE:  # saves every command a hopeless search
        raise NoModelError(
            "The ghost maze has too many states for a table. rl_envs.tabulate reads a tiny one."
        )
    from rl_envs.building import reading  # most programs never need it

    limits = Limits(seconds)
    if model is None:
        return FiniteWorld(*reading.read_foreign(env, limits))
    return FiniteWorld(*reading.checked_model(model, env, limits, known.mdp if known else None))


def known_world(env: Any) -> FiniteWorld | None:
    """The model of one of our envs or Gymnasium's, which is known without stepping it."""
    if not isinstance(env, gym.Env):
        raise NoModelError(why_no_model(env))
    core = env.unwrapped
    if getattr(core, "changes", False) is True:
        raise NoModelError(CHANGES)
    if why_no_model(env) is None:
        if isinstance(core, MDPEnv):
            return FiniteWorld(core.mdp, time_limit(env), core.grid)
        return FiniteWorld(read_toy_text(core), time_limit(env))
    if full_name(type(core)) == _BLACKJACK and has_usual_cards(core) and all(map(only_watches, layers(env))):
        from rl_envs.building.blackjack import blackjack_mdp

        return FiniteWorld(blackjack_mdp(core), time_limit(env))
    return None


def has_usual_cards(blackjack: gym.Env) -> bool:
    """People change Gymnasium's Blackjack by editing its module's deck or functions."""
    deck = vars(sys.modules[type(blackjack).__module__])["deck"]
    return deck == [*range(1, 11), 10, 10, 10] and not has_own_dynamics(blackjack, type(blackjack))


def why_no_model(env: Any) -> str | None:
    """Why `env` has no table that is known to describe it, or None if it has. This never steps the env."""
    if not isinstance(env, gym.Env):
        return f"Expected one Gymnasium env or an MDP, not {type(env).__name__}."
    core = env.unwrapped
    name = type(core).__name__
    if getattr(core, "changes", False) is True:
        return CHANGES
    known = next(filter(_is_known, type(core).__mro__), None)
    if known is None:
        return f"{name} has no transition table that is known to describe it."
    for wrapper in layers(env):
        if not only_watches(wrapper):
            return (
                f"P does not describe this env: the wrapper {type(wrapper).__name__} can change what it does."
            )
    if has_own_dynamics(core, known):
        return f"P does not describe this env: {name} has a step or reset of its own."
    if getattr(core, "fickle_passenger", False):
        return "P does not describe this env: fickle_passenger changes destinations outside the table."
    return None


def can_be_simulated(env: Any) -> bool:
    """Whether sampling the MDP in place of calling `env.step` is something that nobody could notice."""
    return (
        why_no_model(env) is None
        and _is_known(type(env.unwrapped))
        and env.render_mode != "human"
        and all(type(wrapper) in INVISIBLE_WRAPPERS for wrapper in layers(env))
    )


def table_stamp(env: gym.Env) -> object:
    """For an env that `can_be_simulated`: while this stays equal, so does its model."""
    core: Any = env.unwrapped
    if isinstance(core, MDPEnv):
        return core.mdp
    arrays = [np.asarray(getattr(core, name, ())).tobytes() for name in ("initial_state_distrib", "desc")]
    try:
        return marshal.dumps([core.P, *arrays], 2)  # version 2 writes values alone, and not who shares them
    except ValueError:  # somebody's own kind of dict, so assume that it has changed
        return object()


def _is_known(kind: type) -> bool:
    return kind is MDPEnv or full_name(kind) in GYMNASIUM_WORLDS

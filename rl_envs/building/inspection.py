"""What can be known about an env from outside: its MDP, and whether sampling that MDP can stand in for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym

from rl_envs.env import MDPEnv
from rl_envs.grid import Grid
from rl_envs.mdp import MDP
from rl_envs.support.tripwire import is_patched

_TOY_TEXT = "gymnasium.envs.toy_text"
_GYMNASIUM_WORLDS = {
    f"{_TOY_TEXT}.frozen_lake.FrozenLakeEnv",
    f"{_TOY_TEXT}.cliffwalking.CliffWalkingEnv",
    f"{_TOY_TEXT}.taxi.TaxiEnv",
}
_INVISIBLE_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
# Named, not imported: SB3 would bring in torch.
_WATCHING_WRAPPERS = {
    "stable_baselines3.common.monitor.Monitor",
    "gymnasium.wrappers.common.RecordEpisodeStatistics",
    "gymnasium.wrappers.rendering.RecordVideo",
    "gymnasium.wrappers.rendering.RenderCollection",
    "gymnasium.wrappers.rendering.HumanRendering",
}


class NoModelError(ValueError):
    """The env has no transition table, or one that does not describe what it does."""


class FiniteWorld(NamedTuple):
    mdp: MDP
    time_limit: int | None = None
    grid: Grid | None = None


def finite_world(env: gym.Env | MDP) -> FiniteWorld:
    """The MDP that `env` samples. Raises `NoModelError`, with the reason, where there is none."""
    if isinstance(env, MDP):
        return FiniteWorld(env)
    if reason := why_no_model(env):
        raise NoModelError(reason)
    core = env.unwrapped
    if isinstance(core, MDPEnv):
        return FiniteWorld(core.mdp, time_limit(env), core.grid)
    from rl_envs.building.toy_text import read_toy_text

    return FiniteWorld(read_toy_text(core), time_limit(env))


def why_no_model(env: Any) -> str | None:
    """Why no transition table describes `env`, or None if one does."""
    if not isinstance(env, gym.Env):
        return f"Expected one Gymnasium env or an MDP, not {type(env).__name__}."
    core = env.unwrapped
    name = type(core).__name__
    if not isinstance(core, MDPEnv) and not hasattr(core, "P"):
        return f"{name} has no transition table P, so it cannot be solved exactly."
    for wrapper in layers(env):
        kind = type(wrapper)
        watches = kind in _INVISIBLE_WRAPPERS or _full_name(kind) in _WATCHING_WRAPPERS
        if (not watches and _replaces_dynamics(kind, gym.Wrapper)) or is_patched(wrapper):
            return f"P does not describe this env: the wrapper {kind.__name__} can change what it does."
    known = next(filter(_is_known, type(core).__mro__), None)
    if (known and _replaces_dynamics(type(core), known)) or is_patched(core):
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
        and all(type(wrapper) in _INVISIBLE_WRAPPERS for wrapper in layers(env))
    )


def gymnasium_world(core: gym.Env) -> str | None:
    """The class name of the Gymnasium toy-text world that an unwrapped env is, or derives from."""
    return next((kind.__name__ for kind in type(core).__mro__ if _full_name(kind) in _GYMNASIUM_WORLDS), None)


def mask_reader(env: gym.Env) -> Callable[[dict[str, Any]], Any]:
    """From the latest info to the legal actions: those in it, or else `action_masks()`, or else None."""
    ask = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else lambda: None
    return lambda info: info["action_mask"] if "action_mask" in info else ask()


def layers(env: gym.Env) -> Iterator[gym.Wrapper]:
    """The wrappers of `env`, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def time_limits(env: gym.Env) -> list[gym.wrappers.TimeLimit]:
    return [wrapper for wrapper in layers(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]


def time_limit(env: gym.Env) -> int | None:
    return min((wrapper._max_episode_steps for wrapper in time_limits(env)), default=None)


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _is_known(kind: type) -> bool:
    return kind is MDPEnv or _full_name(kind) in _GYMNASIUM_WORLDS


def _replaces_dynamics(kind: type, base: type) -> bool:
    return any(getattr(kind, method) is not getattr(base, method) for method in ("step", "reset"))

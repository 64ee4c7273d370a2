"""What the wrappers round an env do to it, as far as their classes show."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.stock_code import has_own_dynamics
from rl_envs.support.tripwire import is_patched

INVISIBLE_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_BLIND_TO_TIME = [
    kind.step for kind in (gym.Wrapper, gym.RewardWrapper, gym.ObservationWrapper, gym.ActionWrapper)
]
# Named, not imported: SB3 would bring in torch.
_WATCHING_WRAPPERS = {
    "stable_baselines3.common.monitor.Monitor",
    "gymnasium.wrappers.common.RecordEpisodeStatistics",
    "gymnasium.wrappers.rendering.RecordVideo",
    "gymnasium.wrappers.rendering.RenderCollection",
    "gymnasium.wrappers.rendering.HumanRendering",
}


def layers(env: gym.Env) -> Iterator[gym.Wrapper]:
    """The wrappers of `env`, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def time_limits(env: gym.Env) -> list[gym.wrappers.TimeLimit]:
    """The TimeLimit wrappers of `env`."""
    return [wrapper for wrapper in layers(env) if isinstance(wrapper, gym.wrappers.TimeLimit)]


def time_limit(env: gym.Env) -> int | None:
    """The tightest limit that a TimeLimit wrapper sets."""
    return min((wrapper._max_episode_steps for wrapper in time_limits(env)), default=None)


def only_watches(wrapper: gym.Wrapper) -> bool:
    """Whether it passes on actions, observations, rewards and endings as they are. It may truncate."""
    known = (
        kind
        for kind in type(wrapper).__mro__
        if kind in INVISIBLE_WRAPPERS or full_name(kind) in _WATCHING_WRAPPERS
    )
    return not has_own_dynamics(wrapper, next(known, gym.Wrapper))


def only_records(wrapper: gym.Wrapper) -> bool:
    """Whether it only keeps a record, as Monitor and RecordVideo do."""
    return full_name(type(wrapper)) in _WATCHING_WRAPPERS and only_watches(wrapper)


def reads_statistics(wrapper: gym.Env) -> bool:
    """Whether its `step` names the `info["episode"]` that such a wrapper adds."""
    return "episode" in getattr(getattr(wrapper.step, "__code__", None), "co_consts", ())


def is_blind_to_time(wrapper: gym.Wrapper) -> bool:
    """Whether it only maps rewards, observations or actions, and so never sees a truncation."""
    return type(wrapper).step in _BLIND_TO_TIME and not is_patched(wrapper)


def keeps_observations(wrapper: gym.Wrapper) -> bool:
    """Whether its kind shows that it passes on observations as they are."""
    return only_watches(wrapper) or isinstance(wrapper, gym.RewardWrapper | gym.ActionWrapper)


def keeps_numbers(wrapper: gym.Wrapper) -> bool:
    """False if its kind shows that it changes observations or actions."""
    return not isinstance(wrapper, gym.ObservationWrapper | gym.ActionWrapper)


def mask_reader(env: gym.Env) -> Callable[[dict[str, Any]], Any]:
    """From the latest info to the legal actions: those that it and `action_masks()` allow, or None."""
    if not env.has_wrapper_attr("action_masks"):
        return lambda info: info.get("action_mask")
    ask = env.get_wrapper_attr("action_masks")
    if is_our_mask(ask):
        return lambda info: info["action_mask"] if "action_mask" in info else ask()
    return lambda info: np.logical_and(ask(), info["action_mask"]) if "action_mask" in info else ask()


def is_our_mask(action_masks: object) -> bool:
    """Whether this is the method of one of our envs, which says no more than their info does."""
    return str(getattr(action_masks, "__module__", "")).startswith("rl_envs.")


def full_name(kind: type) -> str:
    """A class's module and name, by which it can be recognised without importing it."""
    return f"{kind.__module__}.{kind.__name__}"

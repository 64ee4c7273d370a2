"""Carrying what Gymnasium's `NormalizeObservation` has learned in training over to another env.

Its running mean and variance are part of the policy: with others, the agent would see other observations.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import gymnasium as gym
from gymnasium.wrappers.utils import RunningMeanStd

from rl_envs.building.wrappers import layers


def running_means(env: gym.Env | None) -> list[RunningMeanStd]:
    """A copy of each such wrapper's statistics."""
    return [] if env is None else [deepcopy(wrapper.obs_rms) for wrapper in _normalizers(env)]


@contextmanager
def normalised_by(means: list[RunningMeanStd], env: gym.Env) -> Iterator[None]:
    """Within the block, the env's wrappers use these statistics, and do not update them."""
    before = [(wrapper, wrapper.obs_rms, wrapper.update_running_mean) for wrapper in _normalizers(env)]
    try:
        for wrapper, statistics in zip(_normalizers(env), means, strict=False):
            wrapper.obs_rms, wrapper.update_running_mean = statistics, False
        yield
    finally:
        for wrapper, statistics, updates in before:
            wrapper.obs_rms, wrapper.update_running_mean = statistics, updates


def _normalizers(env: gym.Env) -> list[gym.wrappers.NormalizeObservation]:
    return [wrapper for wrapper in layers(env) if isinstance(wrapper, gym.wrappers.NormalizeObservation)]

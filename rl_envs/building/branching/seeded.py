"""Resets that do more with their seed than seed `np_random`, such as drawing a new map."""

from __future__ import annotations

from collections.abc import Generator

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.sandbox import ConstantChangedError, Sandbox
from rl_envs.building.branching.snapshots import Tree, merged
from rl_envs.building.branching.unknown import UnknownUsedError
from rl_envs.building.interface import checked_reset

SEEDS = range(3)


def after_seeded_resets(env: gym.Env) -> Generator[None, None, None]:
    """Pause with the env as a seeded reset leaves it, if an unseeded reset with the same draws would not."""
    for seed in SEEDS:
        generator = np.random.default_rng(seed)  # the one that Gymnasium makes from this seed
        with Sandbox(env, generator, Paths()) as sandbox:
            before = sandbox.save()
            try:
                unseeded = _reset(sandbox, before, None, generator)
                seeded = _reset(sandbox, before, seed, generator)
            except UnknownUsedError:  # it needs what cannot be copied, so only real steps can tell
                return
            if unseeded is None or seeded is None or merged(unseeded, seeded, []) is not unseeded:
                yield


def _reset(sandbox: Sandbox, before: Tree, seed: int | None, generator: np.random.Generator) -> Tree | None:
    """The env's state after a reset, apart from its generator. None if a large attribute has changed."""
    sandbox.restore(before)
    checked_reset(sandbox.env, seed)
    vars(sandbox.layers[-1]).update(_np_random=generator, _np_random_seed=None)
    try:
        sandbox.check_constants()
        return sandbox.save()
    except ConstantChangedError:
        return None

"""Playing real episodes of an env in a sandbox, to test a model against them."""

from __future__ import annotations

import copy
import random
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.randomness import global_generators_kept
from rl_envs.building.branching.sandbox import Sandbox
from rl_envs.building.checking import END, ModelCheck
from rl_envs.building.errors import NoModelError
from rl_envs.building.interface import checked_reset, checked_step
from rl_envs.building.sample_check import SampleCheck
from rl_envs.building.wrappers import mask_reader, time_limit
from rl_envs.mdp import MDP
from rl_envs.support.labels import as_key

FEWEST_STEPS = 100  # even of a slow env
SHORT_EPISODE = 50


class Played(NamedTuple):
    """What random play has shown."""

    steps: int
    longest: int  # of the episodes
    truncated_at: set[int]  # the lengths of those that were cut short, where the model would go on

    def fits(self, limit: int | None) -> bool:
        """Whether episodes were truncated at this time limit, and nowhere else."""
        return self.truncated_at <= {limit} and self.longest <= (limit or self.longest)


def check_by_playing(mdp: MDP, env: gym.Env, steps: int, seconds: float, with_masks: bool = False) -> Played:
    """Raise `NoModelError` if random play contradicts the model, or if asked, the actions that it allows."""
    rng, mask_of = random.Random(0), mask_reader(env)
    limit = time_limit(env)
    ending = np.bincount(mdp.pair, mdp.probability * mdp.terminated, mdp.legal.size).reshape(mdp.legal.shape)

    @cache
    def actions_in(state: int, avoids_ending: bool) -> list[int]:
        allowed = np.flatnonzero(mdp.mask[state])
        risks = ending[state, allowed] * avoids_ending
        return allowed[risks <= risks.min()].tolist()

    truncated_at: set[int] = set()
    longest = played = 0
    with _real(env, keep_time_limit=bool(mdp.source and mdp.source.state)) as real:
        check, deadline = (SampleCheck if mdp.samples else ModelCheck)(mdp, real), time.monotonic() + seconds
        while played < FEWEST_STEPS or (played < steps and time.monotonic() < deadline):
            # The first episodes last as long as they can, to meet a limit that the env counts for itself.
            is_long = played < steps // 2 and not truncated_at
            observation, info = checked_reset(real, seed=None if played else 0)
            check.start(observation)
            for length in range(1, min(steps // 2 if is_long else SHORT_EPISODE, limit or steps) + 1):
                if check.state == END:  # the samples never came here
                    played += 1
                    break
                if (
                    with_masks
                    and (mask := mask_of(info)) is not None
                    and (mdp.mask[check.state] > mask).any()
                ):
                    name = mdp.state_names[check.state]
                    raise NoModelError(f"In state {name} it allows an action that the env masks.")
                action = check.translation.actions[rng.choice(actions_in(check.state, is_long))]
                observation, reward, terminated, truncated, info = checked_step(
                    real.step(copy.deepcopy(action))
                )
                check.step(action, observation, reward, terminated)
                played, longest = played + 1, max(longest, length)
                if truncated and not terminated and not mdp.terminal[check.state]:
                    truncated_at.add(length)
                if terminated or truncated or (played >= FEWEST_STEPS and time.monotonic() > deadline):
                    break
        check.finish()
    return Played(played, longest, truncated_at)


def count_starts(env: gym.Env, resets: int, seconds: float) -> Counter[Hashable]:
    """How often each observation begins an episode."""
    starts: Counter[Hashable] = Counter()
    deadline = time.monotonic() + seconds
    with _real(env) as real:
        for count in range(resets):
            starts[as_key(checked_reset(real, seed=None if count else 1)[0])] += 1
            if count >= FEWEST_STEPS and time.monotonic() > deadline:
                break
    return starts


def has_a_mask_in_info(env: gym.Env) -> bool:
    """Whether a reset gives one. False if the env cannot be reset in a sandbox."""
    with suppress(Exception), _real(env) as real:
        return "action_mask" in checked_reset(real, seed=0)[1]
    return False


@contextmanager
def _real(env: gym.Env, keep_time_limit: bool = False) -> Iterator[gym.Env]:
    with (
        global_generators_kept(),
        Sandbox(env, np.random.default_rng(0), Paths(), keep_time_limit) as sandbox,
    ):
        yield sandbox.env

"""Estimating a policy's value by playing episodes, where no model gives it exactly."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.playing import Player, RandomPlayer
from rl_agents.experiments.exact import Criterion, reward_limits
from rl_agents.experiments.seeding import SCORING, reseed
from rl_agents.training.global_generators import GlobalGenerators, may_draw_from_them
from rl_envs.building.wrappers import is_blind_to_time, layers, only_watches, time_limit, time_limits

LONGEST_EPISODE = 10_000  # steps, where the env has no time limit
_SHORTEST_CUT = 1000
_NEGLIGIBLE_DISCOUNT, _TOLERABLE_DISCOUNT = 1e-6, 1e-4
# With no number of episodes given, about this many steps are played, in this many episodes.
_STEPS, _FEWEST_EPISODES, _MOST_EPISODES = 20_000, 10, 5000
# The scores along a learning curve are many, so each has fewer episodes than the final one.
_FEWER_IF_GIVEN, _FEWER_IF_CHOSEN = 5, 20
_RANDOM_STEPS = 300


class Rollouts(NamedTuple):
    """By episode: its discounted return (or its reward per step), and its plain return.

    A value is NaN if the episode was stopped while later rewards still mattered.
    """

    values: Array
    returns: Array
    reward_limits: Array
    cut_at: int  # the steps after which an episode with no time limit was cut short, or 0


def play(
    player: Player,
    gamma: float,
    criterion: Criterion,
    episodes: int | None,
    seed: int,
    training_steps: int,
    is_final: bool = True,
) -> Rollouts:
    """Have an agent play, and measure each episode over the horizon that an exact value would have.

    So below γ = 1 an episode goes on past the time limit, until the discount has made the rest negligible.
    Its plain return still stops at the limit.
    """
    limit = time_limit(player.env)
    most_steps = _steps_needed(gamma, criterion, limit, training_steps)
    sample = partial(_sample, player, episodes, seed, is_final, limit)
    # A wrapper may act on the limit, as by a fine for running out of time, so then it is first left in place.
    timed = []
    if limit and not all(only_watches(each) or is_blind_to_time(each) for each in layers(player.env)):
        timed = sample(max(limit, LONGEST_EPISODE))
    stops_at_limit = gamma == 1 and criterion == "discounted"
    if timed and (stops_at_limit or all(episode.terminated for episode in timed)):
        played = timed
    else:
        with _no_time_limit(player.env):
            played = sample(most_steps)
    returns = [each.rewards.sum() for each in timed] or [each.rewards[:limit].sum() for each in played]
    # A policy's own rewards may be far from the least and greatest that the world can pay.
    seen = played + timed + (_at_random(player) if is_final else [])
    was_cut = not limit and not all(episode.terminated or episode.truncated for episode in played)
    going_on = [episode.rewards[: -1 if episode.terminated else None] for episode in seen]
    return Rollouts(
        np.array([_value(episode, gamma, criterion, limit, most_steps) for episode in played]),
        np.array(returns),
        reward_limits(np.concatenate(going_on), np.concatenate([episode.rewards for episode in seen])),
        most_steps if was_cut else 0,
    )


class _Episode(NamedTuple):
    rewards: Array
    terminated: bool
    truncated: bool


def _sample(
    player: Player, episodes: int | None, seed: int, is_final: bool, limit: int | None, most_steps: int
) -> list[_Episode]:
    """As many episodes as were asked for, or else enough to mean something."""
    first_seed = _same_world_new_noise(player.env, getattr(player.agent, "seed", None), seed)
    if episodes is not None:
        wanted = episodes if is_final else math.ceil(episodes / _FEWER_IF_GIVEN)
        return _episodes(player, wanted, first_seed, limit, most_steps)
    fewer = 1 if is_final else _FEWER_IF_CHOSEN
    played = _episodes(player, math.ceil(_FEWEST_EPISODES / fewer), first_seed, limit, most_steps)
    length = np.mean([len(episode.rewards) for episode in played])
    wanted = int(min(_STEPS / length, _MOST_EPISODES) / fewer)
    return played + _episodes(player, wanted - len(played), None, limit, most_steps)


def _same_world_new_noise(env: gym.Env, agents_seed: object, seed: int) -> int | None:
    """Ready the env for other episodes than those of training. Returns the seed of the first, if any."""
    if not may_draw_from_them(env):  # a stock env
        return seed + 2**32  # past the largest seed of a run
    trained_with = agents_seed if isinstance(agents_seed, int) else seed
    with GlobalGenerators(trained_with):  # as in training, since this reset may draw the layout
        env.reset(seed=trained_with)
    reseed(env, seed, SCORING)
    return None


def _episodes(
    player: Player, count: int, seed: int | None, limit: int | None, most_steps: int
) -> list[_Episode]:
    episodes = []
    for index in range(count):
        rewards = []
        try:
            for step in islice(player.episode(None if index else seed), most_steps):
                rewards.append(step.reward)
        except Exception:
            if not limit or len(rewards) < limit:  # an env need not work past its time limit
                raise
        episodes.append(_Episode(np.array(rewards), step.terminated, step.truncated))
    return episodes


def _at_random(player: Player) -> list[_Episode]:
    episodes, left, explorer = [], _RANDOM_STEPS, RandomPlayer(player.agent, player.env)
    while left > 0:
        episodes += _episodes(explorer, 1, None, None, left)
        left -= len(episodes[-1].rewards)
    return episodes


def _value(
    episode: _Episode, gamma: float, criterion: Criterion, limit: int | None, most_steps: int
) -> float:
    rewards, steps = episode.rewards, len(episode.rewards)
    if criterion == "average":  # the first half is left out, so that the start is forgotten
        return (
            0.0 if episode.terminated else rewards[steps // 2 :].mean() if steps == most_steps else math.nan
        )
    is_at_horizon = gamma == 1 and (episode.truncated or steps == limit)
    if episode.terminated or is_at_horizon or gamma**steps <= _TOLERABLE_DISCOUNT:
        return float(rewards @ gamma ** np.arange(steps))
    return math.nan


def _steps_needed(gamma: float, criterion: Criterion, limit: int | None, training_steps: int) -> int:
    if criterion == "average":
        return max(2 * _SHORTEST_CUT, limit or 0)
    if gamma == 1:
        return limit or LONGEST_EPISODE
    discounted_away = math.ceil(math.log(_NEGLIGIBLE_DISCOUNT, gamma)) if gamma else 1
    if limit:
        return max(limit, min(discounted_away, LONGEST_EPISODE))
    return min(max(_SHORTEST_CUT, discounted_away, training_steps), LONGEST_EPISODE)


@contextmanager
def _no_time_limit(env: gym.Env) -> Iterator[None]:
    limits = {wrapper: wrapper._max_episode_steps for wrapper in time_limits(env)}
    try:
        for wrapper in limits:
            wrapper._max_episode_steps = 2**62
        yield
    finally:
        for wrapper, steps in limits.items():
            wrapper._max_episode_steps = steps

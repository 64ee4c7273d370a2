"""Bandits: one state, in which every pull ends the episode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rl_envs.mdp import MDP
from rl_envs.support.validation import number, of_type, whole_number

MAX_ARMS = 1_000_000


def world_generator(world_seed: int) -> np.random.Generator:
    """For drawing a world. It differs from default_rng(n), or run n's luck would repeat world n's."""
    seed = np.random.SeedSequence(whole_number("world_seed", world_seed, 0, 2**128), spawn_key=(0xBA4D17,))
    return np.random.default_rng(seed)


def ten_armed_bandit(
    *,
    world_seed: int = 0,
    arms: int = 10,
    offset: float = 0.0,
    spread: float = 1.0,
    gamma: float | None = None,
) -> MDP:
    """Sutton and Barto, section 2.3: means are drawn from N(offset, spread²), and an arm pays N(mean, 1)."""
    arms = whole_number("arms", arms, 1, MAX_ARMS)
    means = world_generator(world_seed).normal(number("offset", offset), number("spread", spread, 0), arms)
    return bandit([f"arm {arm + 1}" for arm in range(arms)], np.arange(arms), 1.0, means, 1.0, gamma)


def ad_bandit(
    *,
    click_rates: Sequence[float] | Mapping[str, float] = (0.02, 0.04, 0.1, 0.06, 0.03),
    gamma: float | None = None,
) -> MDP:
    """Choose an ad to show. A click pays 1. `click_rates` is a list, or a mapping from the ads' names."""
    of_type("click_rates", click_rates, list | tuple | np.ndarray | Mapping, "a list of probabilities")
    if not isinstance(click_rates, Mapping):
        click_rates = {f"ad {index + 1}": rate for index, rate in enumerate(click_rates)}
    rates = np.array([number("click_rates", rate, 0, 1) for rate in click_rates.values()])
    ad, clicked = np.tile(np.arange(len(rates)), 2), np.repeat([0.0, 1.0], len(rates))
    return bandit(list(click_rates), ad, np.concatenate([1 - rates, rates]), clicked, 0.0, gamma)


def bandit(
    names: Sequence[str],
    arm: ArrayLike,
    probability: ArrayLike,
    reward: ArrayLike,
    noise: ArrayLike,
    gamma: float | None,
) -> MDP:
    """A bandit from its arms' names, and the arm, probability, mean reward and noise of each outcome."""
    return MDP(
        1,
        len(names),
        state=np.zeros_like(arm),
        action=arm,
        next_state=0,
        probability=probability,
        reward=reward,
        noise=noise,
        terminated=True,
        gamma=gamma,
        state_names=["choose"],
        action_names=names,
    )

"""Worlds whose shape or payoffs come from their options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.building.inspection import FiniteWorld
from rl_envs.grid import Grid, Tile
from rl_envs.mdp import MDP
from rl_envs.support.validation import number, of_type, whole_number

MAX_LENGTH = 1_000_000
MAX_ARMS = 1_000_000


def chain(
    *,
    length: int = 4,
    slip: float = 0.0,
    step_reward: float = -1.0,
    gamma: float = 0.9,
    rewards: Any = "exit",
) -> FiniteWorld:
    """S1 - S2 - ... with an exit worth 10 at the far end. A slip is to the side, so it stays in place."""
    names = tuple(f"S{index + 1}" for index in range(whole_number("length", length, 2, MAX_LENGTH)))
    tiles = {
        name: Tile(name=name, start=name == "S1", exit=10 if name == names[-1] else None) for name in names
    }
    grid = Grid((names,), tiles, ("left", "right"), slip, step_reward, rewards, gamma)
    return FiniteWorld(grid_mdp(grid), grid=grid)


def ten_armed_bandit(*, world_seed: int = 0, arms: int = 10, gamma: float | None = None) -> FiniteWorld:
    """Sutton and Barto's testbed (section 2.3): means are drawn from N(0, 1), and an arm pays N(mean, 1)."""
    # A stream apart from default_rng(n), or the noise of a run with seed n would repeat the means of world n.
    seed = np.random.SeedSequence(whole_number("world_seed", world_seed, 0, 2**128), spawn_key=(0xBA4D17,))
    arms = whole_number("arms", arms, 1, MAX_ARMS)
    means = np.random.default_rng(seed).standard_normal(arms)
    names = [f"arm {index + 1}" for index in range(arms)]
    return _bandit(names, action=np.arange(arms), reward=means, noise=1.0, gamma=gamma)


def ad_bandit(
    *,
    click_rates: Sequence[float] | Mapping[str, float] = (0.02, 0.04, 0.1, 0.06, 0.03),
    gamma: float | None = None,
) -> FiniteWorld:
    """Choose an ad to show. A click pays 1. `click_rates` is a list, or a mapping from the ads' names."""
    of_type("click_rates", click_rates, list | tuple | np.ndarray | Mapping, "a list of probabilities")
    if not isinstance(click_rates, Mapping):
        click_rates = {f"ad {index + 1}": rate for index, rate in enumerate(click_rates)}
    rates = np.array([number("click_rates", rate, 0, 1) for rate in click_rates.values()])
    return _bandit(
        list(click_rates),
        action=np.tile(np.arange(len(rates)), 2),
        probability=np.concatenate([1 - rates, rates]),
        reward=np.repeat([0.0, 1.0], len(rates)),
        gamma=gamma,
    )


def _bandit(arms: list[str], action: Any, **outcomes: Any) -> FiniteWorld:
    """One state, in which every pull ends the episode."""
    named: dict[str, Any] = {"state_names": ["choose"], "action_names": arms}
    state = np.zeros_like(action)
    return FiniteWorld(
        MDP(1, len(arms), state=state, action=action, next_state=0, terminated=True, **named, **outcomes)
    )


GENERATED: dict[str, Callable[..., FiniteWorld]] = {
    "Chain": chain,
    "TenArmedBandit": ten_armed_bandit,
    "AdBandit": ad_bandit,
}

"""Scoring an agent's greedy policy: exactly where the world has a model, and otherwise by playing it."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from rl_agents.component import Array
from rl_agents.planning import UnboundedValuesError, solve, start_value
from rl_agents.planning.inputs import checked_policy
from rl_agents.planning.loops import can_reach
from rl_agents.planning.model import model_of
from rl_agents.queries import NoValuesError, greedy_policy, state_values, takes_masks
from rl_envs.inspection import FiniteWorld

LONGEST_EVALUATION = 10_000  # steps of an episode, where the env has no time limit
_REMEMBERED_ACTIONS = 1_000_000


class Score(NamedTuple):
    value: float
    value_error: float = math.nan
    eval_return: float = math.nan
    values: Array | None = None
    policy: Array | None = None


class Yardstick:
    """The exact solution of a world. Where V* is not finite there is no `gap`, and so no regret."""

    def __init__(self, world: FiniteWorld, gamma: float) -> None:
        self.mdp, self.gamma = world.mdp, gamma
        self.horizon = world.time_limit if gamma == 1 else None
        self.optimum, self.values, self.gap = math.nan, None, None
        with suppress(UnboundedValuesError):
            best = solve(self.mdp, gamma)
            self.optimum, self.values, self.gap = best.start_value, best.values, best.gaps
        if self.horizon:
            self.optimum = solve(self.mdp, gamma, horizon=self.horizon).start_value
        self._value_of: dict[bytes, float] = {}

    def score(self, agent: Any) -> Score:
        policy, values, error = greedy_policy(agent, self.mdp.mask), None, math.nan
        with suppress(NoValuesError):
            values = state_values(agent)
            if self.values is not None:
                errors = (values - self.values)[self._decided]
                error = math.sqrt(errors @ errors / len(errors))
        return Score(self._value(policy), error, values=values, policy=policy)

    def loops(self, policy: Array) -> float:
        """1 if an episode may never end, and else 0. NaN where a discount or a time limit makes it moot."""
        if self.gamma < 1 or self.horizon:
            return math.nan
        chain = model_of(self.mdp).following(checked_policy(self.mdp, policy))
        trapped = ~can_reach(chain, chain.ends)
        return float(can_reach(chain, trapped[:, None])[self.mdp.start > 0].any())

    def _value(self, policy: Array) -> float:
        if (value := self._value_of.get(key := policy.tobytes())) is None:
            try:
                value = start_value(self.mdp, policy, self.gamma, self.horizon)
            except UnboundedValuesError:
                value = math.nan
            if len(self._value_of) * (len(policy) + 20) < _REMEMBERED_ACTIONS:
                self._value_of[key] = value
        return value

    @cached_property
    def _decided(self) -> Array:
        """The states that an agent can come to act in. It can know nothing of the others."""
        mdp, starts = self.mdp, np.flatnonzero(self.mdp.start)
        if len(starts) == mdp.n_states:
            return starts
        going = ~mdp.terminated
        moves = mdp.pair[going] // mdp.n_actions, mdp.next_state[going]
        graph = sparse.csr_matrix((np.ones(going.sum()), moves), (mdp.n_states, mdp.n_states))
        return np.flatnonzero(np.isfinite(dijkstra(graph, indices=starts, min_only=True)))


def score_by_playing(agent: Any, env: gym.Env, gamma: float, episodes: int, seed: int, most: int) -> Score:
    """The mean discounted and plain returns of greedy episodes of at most `most` steps."""
    is_masked = takes_masks(agent)
    normalizer = agent.get_vec_normalize_env()
    discounted = plain = 0.0
    for episode in range(episodes):
        # Past the largest seed of a run, so that these are not the episodes that it trained on.
        observation, info = env.reset(seed=None if episode else seed + 2**32)
        memory = None
        for step in range(most):
            masks = {"action_masks": info["action_mask"]} if is_masked and "action_mask" in info else {}
            seen = normalizer.normalize_obs(observation) if normalizer else observation
            action, memory = agent.predict(seen, memory, deterministic=True, **masks)
            observation, reward, terminated, truncated, info = env.step(np.asarray(action)[()])
            discounted += gamma**step * float(reward)
            plain += float(reward)
            if terminated or truncated:
                break
    return Score(discounted / episodes, eval_return=plain / episodes)

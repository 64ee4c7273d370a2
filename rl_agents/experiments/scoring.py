"""Scoring an agent's greedy policy: exactly where the world has a model, and otherwise by playing it."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from rl_agents.component import Array
from rl_agents.evaluation.playing import Player
from rl_agents.evaluation.queries import NoValuesError, greedy_policy, state_values
from rl_agents.planning import UnboundedValuesError, solve, start_value
from rl_agents.planning.inputs import checked_policy
from rl_agents.planning.loops import can_reach
from rl_agents.planning.model import model_of
from rl_envs.building.inspection import FiniteWorld

LONGEST_EVALUATION = 10_000  # steps of an episode, where the env has no time limit
_SHORTEST_CUT = 1000
_NEGLIGIBLE_DISCOUNT = 1e-6
_REMEMBERED_ACTIONS = 1_000_000


class Score(NamedTuple):
    value: float
    value_error: float = math.nan
    eval_return: float = math.nan
    values: Array | None = None
    policy: Array | None = None
    cut_at: int = 0  # the steps after which an episode was cut short, if any was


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
        self._remembered: dict[bytes, float] = {}

    def score(self, agent: Any) -> Score:
        policy, values, error = greedy_policy(agent, self.mdp.mask), None, math.nan
        with suppress(NoValuesError):
            values = state_values(agent)
            if self.values is not None:
                errors = (values - self.values)[self._decided]
                error = math.sqrt(errors @ errors / len(errors))
        return Score(self.value_of(policy), error, values=values, policy=policy)

    def loops(self, policy: Array) -> float:
        """1 if an episode may never end, and else 0. NaN where a discount or a time limit makes it moot."""
        if self.gamma < 1 or self.horizon:
            return math.nan
        chain = model_of(self.mdp).following(checked_policy(self.mdp, policy))
        trapped = ~can_reach(chain, chain.ends)
        return float(can_reach(chain, trapped[:, None])[self.mdp.start > 0].any())

    def value_of(self, policy: Array) -> float:
        """From the start, or NaN if it has none."""
        if (value := self._remembered.get(key := policy.tobytes())) is None:
            try:
                value = start_value(self.mdp, policy, self.gamma, self.horizon)
            except UnboundedValuesError:
                value = math.nan
            if len(self._remembered) * (len(policy) + 20) < _REMEMBERED_ACTIONS:
                self._remembered[key] = value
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


def longest_evaluation(gamma: float, training_steps: int) -> int:
    """Where to cut an episode with no time limit: once it outlasts both the discount and the run."""
    if gamma**LONGEST_EVALUATION > _NEGLIGIBLE_DISCOUNT:
        return LONGEST_EVALUATION
    discounted_away = math.ceil(math.log(_NEGLIGIBLE_DISCOUNT, gamma)) if gamma else 1
    return min(max(_SHORTEST_CUT, discounted_away, training_steps), LONGEST_EVALUATION)


def score_by_playing(agent: Any, env: gym.Env, gamma: float, episodes: int, seed: int, most: int) -> Score:
    """The mean discounted and plain returns of greedy episodes of at most `most` steps."""
    player, discounted, plain, cut_at = Player(agent, env), 0.0, 0.0, 0
    for episode in range(episodes):
        # Past the largest seed of a run, so that these are not the episodes that it trained on.
        for t, step in enumerate(islice(player.episode(None if episode else seed + 2**32), most)):
            discounted += gamma**t * step.reward
            plain += step.reward
        cut_at = cut_at if step.ends else most
    return Score(discounted / episodes, eval_return=plain / episodes, cut_at=cut_at)

"""A learned model as an MDP, which the exact solver can answer questions about. None of this is compiled."""

from __future__ import annotations

import numpy as np

from rl_agents.component import Array
from rl_agents.exploration import Exploration
from rl_agents.planning.loops import can_reach
from rl_agents.planning.model import model_of
from rl_agents.rules.model import ModelRule
from rl_envs.mdp import MDP


class EstimatedWorld:
    """The states that a rule has met, numbered in that order, with T̂ and R̂ between them."""

    def __init__(self, rule: ModelRule) -> None:
        model, seen = rule.model, slice(rule.model.n_outcomes)
        self.rows = model.known[: model.n_known].astype(np.int64)
        self.legal, self.visits = rule.legal[self.rows], rule.visits[self.rows]
        number = np.zeros(len(model.known), np.int64)
        number[self.rows] = np.arange(len(self.rows))
        self.state, self.next_state = number[model.state[seen]], number[model.next_state[seen]]
        self.action, self.reward = model.action[seen].astype(np.int64), model.reward[seen]
        self.terminated = model.terminated[seen]
        self.probability = model.count[seen] / self.visits[self.state, self.action]

    def q_values(self, values: Array, gamma: float) -> Array:
        """Q(s, a) = Σ_s′ T̂(s, a, s′) [R̂(s, a, s′) + γ V(s′)]"""
        targets = self.reward + gamma * np.where(self.terminated, 0, values[self.next_state])
        pair = np.ravel_multi_index((self.state, self.action), self.legal.shape)
        return np.bincount(pair, self.probability * targets, self.legal.size).reshape(self.legal.shape)

    def mdp(self, wanted: Array, gamma: float) -> MDP:
        """An MDP of the `wanted` [s, a] pairs that were tried. A state with none is terminal: it is worth 0.

        At γ = 1, so is a state from which no way to end is known yet, while it has wanted actions untried.
        """
        tried = wanted & (self.visits > 0)
        mdp = self._mdp(tried, gamma)
        if gamma == 1:
            graph = model_of(mdp)
            unexplored = ~can_reach(graph, graph.ends) & (wanted & ~tried).any(axis=1)
            if unexplored.any():
                return self._mdp(tried & ~unexplored[:, None], gamma)
        return mdp

    def optimistic_mdp(self, exploration: Exploration, q: Array, gamma: float) -> MDP:
        """An MDP whose optimal values are max_a f(Q(s, a), N(s, a)), for an exploration function f.

        Where f adds a bonus to Q, that joins the reward. Any other pair pays f and ends.
        """
        counts, place = np.unique(self.visits, return_inverse=True)
        f = np.vectorize(exploration.with_bonus, otypes=[float])
        bonus, of_one = (f(value, counts)[place].reshape(self.visits.shape) for value in (0.0, 1.0))
        adds = self.legal & (self.visits > 0) & (of_one != bonus)
        fixed = np.nonzero(self.legal & ~adds)
        pays = f(q[fixed], self.visits[fixed])
        return self._mdp(adds, gamma, bonus[self.state, self.action], (*fixed, pays))

    def _mdp(
        self, pairs: Array, gamma: float, bonus: Array | float = 0.0, endings: tuple[Array, ...] = ()
    ) -> MDP:
        """`endings` are more outcomes, as states, actions and rewards, which surely end the episode."""
        kept = pairs[self.state, self.action]
        state, action, reward = endings or [np.zeros(0, np.int64)] * 3
        return MDP(
            *self.legal.shape,
            state=np.append(self.state[kept], state),
            action=np.append(self.action[kept], action),
            next_state=np.append(self.next_state[kept], state),
            probability=np.append(self.probability[kept], np.ones(len(state))),
            reward=np.append((self.reward + bonus)[kept], reward),
            terminated=np.append(self.terminated[kept], np.ones(len(state), bool)),
            gamma=gamma,
        )

"""What planning needs of an MDP: expected rewards, and where each action can lead."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_envs.jit import unrolled_range
from rl_envs.mdp import MDP

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNIT_ROUNDOFF = 2.0**-53
MAX_REWARD = 1e100
# Up to here NumPy alone is quick, so neither Numba nor SciPy is loaded.
_MOST_SMALL_STATES = 600
_MOST_SMALL_OUTCOMES = 100_000


@dataclass(frozen=True, eq=False)
class Model:
    """Outcomes are laid out by pair, as in `MDP`. Following a policy gives a model with one action."""

    reward: Floats  # [s, a]: the expected reward, or −∞ where the action is illegal
    ends: Flags  # [s, a]: the action can end the episode
    offsets: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats  # by outcome: its probability, or 0 if it ends the episode
    name_of: Callable[[int], str]

    @property
    def n_states(self) -> int:
        return len(self.reward)

    @property
    def is_small(self) -> bool:
        return self.n_states <= _MOST_SMALL_STATES and self.weight.size <= _MOST_SMALL_OUTCOMES

    @cached_property
    def moves(self) -> tuple[NDArray, ...]:
        """For kernels. All are read-only views, or each mix of flags would be compiled anew."""
        return tuple(np.broadcast_to(a, a.shape) for a in (self.offsets, self.next_state, self.weight))

    @cached_property
    def counts(self) -> NDArray[np.uint32]:
        """By pair: how many outcomes it has."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def pair(self) -> Indices:
        """By outcome: `state * n_actions + action`."""
        return np.arange(self.reward.size).repeat(self.counts)

    @cached_property
    def most_outcomes(self) -> int:
        return int(self.counts.max())

    @property
    def relative_rounding(self) -> float:
        return (self.most_outcomes + 3) * UNIT_ROUNDOFF

    def expected(self, values: Floats) -> Floats:
        """[s, a]: Σ P(s′|s,a) V(s′), with nothing after the episode's end."""
        if not self.is_small:
            return self._backed_up(np.zeros(self.reward.size), 1.0, values)
        terms = self.weight * values.take(self.next_state)
        return sums(self.pair, terms, self.reward.size).reshape(self.reward.shape)

    def q_values(self, values: Floats, gamma: float) -> Floats:
        """Q(s,a) = R(s,a) + γ Σ P(s′|s,a) V(s′)."""
        if not self.is_small:
            return self._backed_up(self.reward.ravel(), gamma, values)
        return self.reward + gamma * self.expected(values)

    def _backed_up(self, reward: Floats, gamma: float, values: Floats) -> Floats:
        q = np.empty(self.reward.shape)
        arguments = self.moves, unrolled_range(self.most_outcomes), reward, gamma, values, q.ravel()
        kernels.in_parts(kernels.back_up, *arguments, rows=q.size, work=self.weight.size)
        return q

    def greedy(self, q: Floats) -> Indices:
        """argmax_a Q(s,a). Of actions that differ by rounding alone, the first."""
        if self.is_small:
            top = best(q)
            return (q >= (top - self.relative_rounding * abs(top))[:, None]).argmax(axis=1)
        policy = np.empty(self.n_states, np.int64)
        kernels.in_parts(kernels.first_best, q, self.relative_rounding, policy, rows=len(q), work=q.size)
        return policy

    def rounding(self, values: Floats) -> float:
        """The most that floating point can add to one backup of `values`."""
        return self.relative_rounding * largest(values)

    def settled_change(self, values: Floats, gamma: float, tolerance: float) -> float:
        """A backup that moves `values` by no more than this meets the tolerance, or is down to rounding."""
        rounding = self.rounding(values)
        return max(tolerance * (1 - gamma) - 3 * rounding, rounding)

    def following(self, policy: Indices | Floats) -> Model:
        """The Markov chain of a policy, given as legal actions [s] or as probabilities [s, a]."""
        if policy.ndim == 1:
            pairs = pairs_of(self.reward, policy)
            reward, ends = self.reward.take(pairs), self.ends.take(pairs)
        else:
            pairs = np.flatnonzero(policy)
            reward = (policy * np.where(policy > 0, self.reward, 0)).sum(axis=1)
            ends = np.count_nonzero(self.ends & (policy > 0), axis=1) > 0
        counts = self.counts.take(pairs)
        offsets = np.zeros(pairs.size + 1, np.uint32)
        counts.cumsum(out=offsets[1:])
        if self.is_small:
            outcomes = (self.offsets[pairs] - offsets[:-1]).repeat(counts) + np.arange(offsets[-1])
            next_state, weight = self.next_state[outcomes], self.weight[outcomes]
        else:
            next_state, weight = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1])
            into = offsets, next_state, weight
            kernels.in_parts(kernels.gather, self.moves, pairs, into, rows=pairs.size, work=weight.size)
        if policy.ndim == 2:
            weight *= policy.take(pairs).repeat(counts)
            offsets = offsets[np.append(0, np.count_nonzero(policy, axis=1).cumsum())]
        return Model(reward[:, None], ends[:, None], offsets, next_state, weight, self.name_of)


_small_models: WeakKeyDictionary[MDP, Model] = WeakKeyDictionary()


def model_of(mdp: MDP) -> Model:
    if mdp in _small_models:
        return _small_models[mdp]
    offsets, ends = mdp.offsets.astype(np.uint32), np.zeros(mdp.legal.shape, bool)
    ending = np.flatnonzero(mdp.terminated)
    ends.ravel()[mdp.offsets.searchsorted(ending, "right") - 1] = True
    weight = np.where(mdp.terminated, 0, mdp.probability) if ending.size else mdp.probability
    names = vars(mdp).get("state_names")  # not the MDP itself, which the cache must not keep alive
    model = Model(
        np.empty(ends.shape), ends, offsets, mdp.next_state, weight, names.__getitem__ if names else str
    )
    reward = model.reward.ravel()
    # A fair bet must pay exactly 0, or at γ = 1 its rounding error would add up without bound.
    if model.is_small:
        paid = mdp.probability * mdp.reward
        total, size = (sums(model.pair, terms, reward.size) for terms in (paid, abs(paid)))
        reward[:] = np.where(mdp.legal.ravel(), total * (abs(total) > kernels.FAIR * size), -np.inf)
    else:
        arguments = offsets, mdp.probability, mdp.reward, reward
        kernels.in_parts(kernels.average, *arguments, rows=reward.size, work=weight.size)
    if reward.max() > MAX_REWARD or (mdp.legal.ravel() & (reward < -MAX_REWARD)).any():
        raise ValueError(f"Rewards beyond ±{MAX_REWARD:g} are too large to plan with.")
    if model.is_small:
        _small_models[mdp] = model
    return model


def sums(groups: Indices, terms: Floats, n_groups: int) -> Floats:
    return np.bincount(groups, terms, n_groups).astype(float, copy=False)


def pairs_of(table: NDArray, actions: NDArray) -> Indices:
    """Where each state's action lies in the flattened `table` [s, a]."""
    pairs = np.arange(0, table.size, table.shape[1])
    pairs += actions
    return pairs


def chosen(table: NDArray, actions: NDArray) -> NDArray:
    """[s]: the entry of `table` [s, a] for each state's action."""
    return table.take(pairs_of(table, actions))


def best(q_values: Floats) -> Floats:
    """[s]: max_a Q(s,a). Over short rows this is several times as fast as `max`."""
    return chosen(q_values, q_values.argmax(axis=1))


def largest(values: Floats) -> float:
    return float(abs(values).max())

"""A model whose outcomes are listed, pair by pair."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Flags, Floats, Indices, PolicyArray, largest
from rl_agents.planning.model.afterstates import find_afterstates
from rl_agents.planning.running import Runner
from rl_envs.outcomes.table import read_only
from rl_envs.support.jit import Kernel

UNIT_ROUNDOFF = 2.0**-53
_MOST_TINY_STATES = 128
_LEAST_OUTCOMES_TO_SHARE = 12  # of a pair, on average. Shorter lists are summed as quickly as compared
_NO_PAIRS, _NO_AFTERSTATES = np.empty(0, np.int64), np.empty(0, np.uint32)

Moves = tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]


class Model:
    """Outcomes are laid out by pair, as in `MDP`. A policy's chain is a model with one action.

    Attributes:
        reward: [s, a]: the expected reward, or −∞ where the action is illegal.
        ends: [s, a]: the action can end the episode.
        moves: The offsets, and by outcome its next state and its weight: its probability, or 0 if it ends.
        is_small: It starts in NumPy. So do its chains.
        work: That of one sweep, counted in listed outcomes.
    """

    is_dense = False

    def __init__(
        self, reward: Floats, ends: Flags, moves: Moves, name_of: Callable[[int], str], is_small: bool
    ) -> None:
        self.reward, self.ends, self.moves, self.name_of = reward, ends, moves, name_of
        self.is_small = is_small
        self.n_states, self.n_actions = reward.shape
        self.can_end = bool(np.count_nonzero(ends))
        for array in moves:  # as the MDP's are. Each mix of read-only and not would be compiled anew
            read_only(array)
        self.counts = counts = moves[0][1:] - moves[0][:-1]  # by pair: how many outcomes it has
        self.work, self.most_outcomes = len(moves[2]), counts.item(counts.argmax())
        self.relative_rounding = (self.most_outcomes + 3) * UNIT_ROUNDOFF
        self._runners: dict[Kernel, Runner] = {}

    def q_values(self, values: Floats, gamma: float) -> Floats:
        """[s, a]: Q(s,a) = Σ P(s′|s,a)[R + γV(s′)]"""
        q, runner = np.empty(self.reward.shape), self.runner(kernels.fill_q_kernel)
        if runner.threads == 1:  # on a small model, even one more call in Python shows
            runner.call(float(gamma), self.ahead(values), q.ravel(), 0, q.size)
        else:
            runner.over(q.size, float(gamma), self.ahead(values), q.ravel())
        return q

    def backed_up(self, values: Floats, gamma: float) -> Floats:
        """[s]: R + γPV, in a chain."""
        return self.q_values(values, gamma)[:, 0]

    def ahead(self, values: Floats) -> Floats:
        """What a backup reads: `values` themselves or, if there are `afterstates`, the values of those."""
        if self.afterstates:
            return self.afterstates[1].backed_up(values, 1.0)
        return np.ascontiguousarray(values, float)

    def maximise(self, q: Floats) -> tuple[Floats, Indices]:
        """max_a Q(s,a) and argmax_a Q(s,a). Of actions that differ by rounding alone, it takes the first."""
        values, policy = np.empty(len(q)), np.empty(len(q), np.int64)
        self.runner(kernels.maximise).call(np.ascontiguousarray(q), values, policy)
        return values, policy

    def greedy(self, q: Floats) -> Indices:
        """argmax_a Q(s,a)"""
        return self.maximise(q)[1]

    def compare(
        self, old: Floats, new: Floats, policy: Indices = _NO_PAIRS, improved: Indices = _NO_PAIRS
    ) -> tuple[float, float, float, int]:
        """The least and the greatest change, the largest new value in size, and the actions switched."""
        return self.runner(kernels.compare_sweeps, len(old)).call(old, new, policy, improved)

    def following(self, policy: PolicyArray) -> Model:
        """The Markov chain of a policy, given as legal actions [s] or as probabilities [s, a]."""
        if policy.ndim == 1:
            pairs = np.arange(0, self.reward.size, self.n_actions) + policy
            reward, ends = self.reward.take(pairs), self.ends.take(pairs)
        else:
            pairs = np.flatnonzero(policy)
            reward = (policy * np.where(policy > 0, self.reward, 0)).sum(axis=1)
            ends = np.count_nonzero(self.ends & (policy > 0), axis=1) > 0
        return self._chain(reward[:, None], ends[:, None], policy, pairs)

    def _chain(self, reward: Floats, ends: Flags, policy: PolicyArray, pairs: Indices) -> Model:
        offsets, next_state, weight = self._outcomes_of(pairs)
        if policy.ndim == 2:
            weight *= policy.take(pairs).repeat(self.counts.take(pairs))
            offsets = offsets[np.append(0, np.count_nonzero(policy, axis=1).cumsum())]
        return Model(reward, ends, (offsets, next_state, weight), self.name_of, self.is_small)

    def _outcomes_of(self, pairs: Indices) -> Moves:
        offsets = np.zeros(pairs.size + 1, np.uint32)
        self.counts.take(pairs).cumsum(out=offsets[1:])
        moves = offsets, np.empty(offsets[-1], np.uint32), np.empty(offsets[-1])
        self.runner(kernels.gather, moves[2].size).over(pairs.size, pairs, moves)
        return moves

    def stopped_at(self, pairs: Flags) -> Model:
        """The same model, except that the episode ends after each of `pairs` [s, a]."""
        offsets, next_state, weight = self.moves
        moves = offsets, next_state, np.where(pairs.take(self.pair), 0, weight)
        return Model(self.reward, self.ends | pairs, moves, self.name_of, self.is_small)

    def paying(self, reward: Floats | float) -> Model:
        """The same moves, with other rewards: one for all, or [s, a]."""
        model = copy(self)
        model.reward, model._runners = np.full(self.reward.shape, reward, float), {}
        return model

    def expected(self, values: Floats) -> Floats:
        """[s, a]: Σ P(s′|s,a) V(s′), with nothing after the episode's end."""
        return self._unpaid.q_values(values, 1.0)

    def chance_of_ending(self) -> Floats:
        """[s, a]"""
        return np.where(self.ends, np.maximum(1 - self.expected(np.ones(self.n_states)), 0), 0)

    def as_matrix(self) -> Floats:
        """[s, s']: a chain's weights."""
        n = self.n_states
        entries = np.bincount(self.pair * n + self.next_state, self.weight, n * n)
        return entries.astype(float, copy=False).reshape(n, n)

    def rounding(self, values: Floats) -> float:
        """The most that floating point can add to one backup of `values`."""
        return self.relative_rounding * largest(values)

    def runner(self, kernel: Kernel, work: int | None = None) -> Runner:
        """What calls `kernel` on this model. `work` is the outcomes that it visits, if not all."""
        if (runner := self._runners.get(kernel)) is None:
            runner = self._runners[kernel] = self._new_runner(kernel, work or self.work)
        return runner

    def _new_runner(self, kernel: Kernel, work: int) -> Runner:
        sums = kernel in kernels.USE_OUTCOMES
        shared = self.afterstates if sums else None
        problem = kernels.Problem(
            self.reward.reshape(-1),
            *self.moves,
            _NO_PAIRS,
            shared[0] if shared else _NO_AFTERSTATES,
            range(self.n_actions if kernel in kernels.USE_ACTIONS else 0),
            range(self.most_outcomes if sums and self.most_outcomes <= kernels.FEW else 0),
            self.relative_rounding,
            self.can_end,
            self.is_small,
            False,
        )
        return Runner(kernel, problem, self.reward.size if shared else work, self.is_small)

    @property
    def next_state(self) -> NDArray[np.uint32]:
        return self.moves[1]

    @property
    def weight(self) -> Floats:
        return self.moves[2]

    @property
    def is_tiny(self) -> bool:
        """Whether a matrix by state and next state is the quickest way to work on it."""
        return self.is_small and self.n_states <= _MOST_TINY_STATES

    @property
    def legal(self) -> Flags:
        return self.reward > -np.inf

    @cached_property
    def afterstates(self) -> tuple[NDArray[np.uint32], Model] | None:
        """Where many pairs have the same outcomes: each pair's afterstate, and a model of those alone."""
        if self.n_actions == 1 or self.is_small or self.most_outcomes <= kernels.FEW:
            return None
        n_legal = int(np.count_nonzero(self.counts))
        is_worth_looking = self.work >= _LEAST_OUTCOMES_TO_SHARE * n_legal
        if not (is_worth_looking and (found := find_afterstates(*self.moves, n_legal))):
            return None
        afterstate, firsts = found
        unpaid, ends = np.zeros((len(firsts), 1)), self.ends.take(firsts)[:, None]
        return afterstate, Model(unpaid, ends, self._outcomes_of(firsts), self.name_of, False)

    @cached_property
    def pair(self) -> Indices:
        """By outcome: `state * n_actions + action`."""
        return np.arange(self.reward.size).repeat(np.diff(self.moves[0]))

    @cached_property
    def _unpaid(self) -> Model:
        return self.paying(0.0)

"""What planning needs of an MDP: expected rewards, and where each action can lead."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.afterstates import find_afterstates
from rl_agents.planning.arrays import Flags, Floats, Indices, PolicyArray, largest
from rl_agents.planning.running import Runner
from rl_envs.mdp import MDP
from rl_envs.support.jit import Kernel

UNIT_ROUNDOFF = 2.0**-53
MAX_REWARD = 1e100
# Up to here NumPy alone is quick, so a first answer need not load Numba.
_MOST_SMALL_STATES = 600
_MOST_SMALL_OUTCOMES = 100_000
_LEAST_OUTCOMES_TO_SHARE = (
    12  # of a pair, on average. Shorter lists are summed as quickly as they are compared
)
_NO_PAIRS, _NO_AFTERSTATES = np.empty(0, np.int64), np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Model:
    """Outcomes are laid out by pair, as in `MDP`. A policy's chain is a model with one action."""

    reward: Floats  # [s, a]: the expected reward, or −∞ where the action is illegal
    ends: Flags  # [s, a]: the action can end the episode
    offsets: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats  # by outcome: its probability, or 0 if it ends the episode
    name_of: Callable[[int], str]
    is_small: bool  # it starts in NumPy. So do its chains
    known_ascending: bool = False  # see `ascending`
    _runners: dict[Kernel, Runner] = field(default_factory=dict, init=False)

    def q_values(self, values: Floats, gamma: float) -> Floats:
        """[s, a]: Q(s,a) = Σ P(s′|s,a)[R + γV(s′)]"""
        q, runner = np.empty(self.reward.shape), self.runner(kernels.fill_q_kernel)
        if runner.threads == 1:  # on a small model, even one more call in Python shows
            runner.call(float(gamma), self.ahead(values), q.ravel(), 0, q.size)
        else:
            runner.over(q.size, float(gamma), self.ahead(values), q.ravel())
        return q

    def ahead(self, values: Floats) -> Floats:
        """What a backup reads: `values` themselves or, if there are `afterstates`, the values of those."""
        if self.afterstates:
            return self.afterstates[1].q_values(values, 1.0)[:, 0]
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
        offsets, next_state, weight = self._outcomes_of(pairs)
        if policy.ndim == 2:
            weight *= policy.take(pairs).repeat(self.counts.take(pairs))
            offsets = offsets[np.append(0, np.count_nonzero(policy, axis=1).cumsum())]
        facts = self.name_of, self.is_small, self.known_ascending and policy.ndim == 1
        return Model(reward[:, None], ends[:, None], offsets, next_state, weight, *facts)

    def _outcomes_of(self, pairs: Indices) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
        offsets = np.zeros(pairs.size + 1, np.uint32)
        self.counts.take(pairs).cumsum(out=offsets[1:])
        moves = offsets, np.empty(offsets[-1], np.uint32), np.empty(offsets[-1])
        self.runner(kernels.gather, moves[2].size).over(pairs.size, pairs, moves)
        return moves

    def stopped_at(self, pairs: Flags) -> Model:
        """The same model, except that the episode ends after each of `pairs` [s, a]."""
        weight = np.where(pairs.ravel().repeat(self.counts), 0, self.weight)
        return replace(self, weight=weight, ends=self.ends | pairs)

    def paying(self, reward: Floats | float) -> Model:
        """The same moves, with other rewards: one for all, or [s, a]."""
        return replace(self, reward=np.full(self.reward.shape, reward, float))

    def expected(self, values: Floats) -> Floats:
        """[s, a]: Σ P(s′|s,a) V(s′), with nothing after the episode's end."""
        return self._unpaid.q_values(values, 1.0)

    def chance_of_ending(self) -> Floats:
        """[s, a]"""
        return np.where(self.ends, np.maximum(1 - self.expected(np.ones(self.n_states)), 0), 0)

    def rounding(self, values: Floats) -> float:
        """The most that floating point can add to one backup of `values`."""
        return self.relative_rounding * largest(values)

    def runner(self, kernel: Kernel, work: int | None = None) -> Runner:
        """What calls `kernel` on this model. `work` is the outcomes that it visits, if not all."""
        if (runner := self._runners.get(kernel)) is None:
            sums = kernel in kernels.USE_OUTCOMES
            afterstate = self.afterstates[0] if sums and self.afterstates else _NO_AFTERSTATES
            problem = kernels.Problem(
                self.reward.reshape(-1),
                *self.moves,
                self.pair if self.is_small else _NO_PAIRS,
                afterstate,
                range(self.n_actions if kernel in kernels.USE_ACTIONS else 0),
                range(self.most_outcomes if sums and self.most_outcomes <= kernels.FEW else 0),
                self.relative_rounding,
                self.can_end,
                sums and self.ascending,
            )
            work = afterstate.size or work or self.weight.size
            runner = self._runners[kernel] = Runner(kernel, problem, work, self.is_small)
        return runner

    @property
    def n_states(self) -> int:
        return len(self.reward)

    @property
    def n_actions(self) -> int:
        return self.reward.shape[1]

    @property
    def legal(self) -> Flags:
        return self.reward > -np.inf

    @cached_property
    def afterstates(self) -> tuple[NDArray[np.uint32], Model] | None:
        """Where many pairs have the same outcomes: each pair's afterstate, and a model of those alone."""
        if (
            self.n_actions == 1
            or self.weight.size <= _MOST_SMALL_OUTCOMES
            or self.most_outcomes <= kernels.FEW
        ):
            return None
        n_legal = int(np.count_nonzero(self.counts))
        is_worth_looking = self.weight.size >= _LEAST_OUTCOMES_TO_SHARE * n_legal
        if not (is_worth_looking and (found := find_afterstates(*self.moves, n_legal))):
            return None
        afterstate, firsts = found
        unpaid, ends = np.zeros((len(firsts), 1)), self.ends.take(firsts)[:, None]
        return afterstate, Model(unpaid, ends, *self._outcomes_of(firsts), self.name_of, False)

    @cached_property
    def ascending(self) -> bool:
        """Whether each pair's next states are in increasing order, in a large model whose pairs have many."""
        there, lasts = self.next_state, self.offsets[1:]
        if self.is_small or self.most_outcomes < kernels.LONG_ROW or self.afterstates:
            return False
        if there.size < kernels.LONG_ROW * np.count_nonzero(self.counts):
            return False
        if self.known_ascending:
            return True
        falls = there[1:] <= there[:-1]
        falls[lasts[(lasts > 0) & (lasts < there.size)] - 1] = False  # from one pair to the next
        return not falls.any()

    @cached_property
    def can_end(self) -> bool:
        return bool(np.count_nonzero(self.ends))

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
        return self.counts.item(self.counts.argmax())

    @cached_property
    def relative_rounding(self) -> float:
        return (self.most_outcomes + 3) * UNIT_ROUNDOFF

    @cached_property
    def moves(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
        """The MDP's arrays are read-only. If some of ours were not, each mix would be compiled anew."""
        for array in (moves := (self.offsets, self.next_state, self.weight)):
            array.setflags(write=False)
        return moves

    @cached_property
    def _unpaid(self) -> Model:
        return self.paying(0.0)


_small_models: WeakKeyDictionary[MDP, Model] = WeakKeyDictionary()


def model_of(mdp: MDP) -> Model:
    """The planner's form of an MDP."""
    if mdp in _small_models:
        return _small_models[mdp]
    ends = np.zeros(mdp.legal.shape, bool)
    weight = probability = np.ascontiguousarray(mdp.probability, float)
    if mdp.terminated.any():
        ending = np.flatnonzero(mdp.terminated)
        ends.ravel()[mdp.offsets.searchsorted(ending, "right") - 1] = True
        weight = weight.copy()
        weight[ending] = 0
    labels = mdp.state_labels  # not the MDP itself, which the cache must not keep alive
    is_small = mdp.n_states <= _MOST_SMALL_STATES and weight.size <= _MOST_SMALL_OUTCOMES
    moves = mdp.offsets.astype(np.uint32), np.ascontiguousarray(mdp.next_state, np.uint32), weight
    given = mdp.pair_reward
    reward = np.empty(ends.shape) if given is None else np.where(mdp.legal, given, -np.inf)
    model = Model(reward, ends, *moves, lambda state: labels.names[state], is_small, mdp.ascending)
    if given is None:
        paid = np.ascontiguousarray(mdp.reward, float)
        size = max(model.runner(kernels.average).over(ends.size, probability, paid))
    else:
        size = max(given.max(), -given.min())
    if size > MAX_REWARD:
        raise ValueError(f"Rewards beyond ±{MAX_REWARD:g} are too large to plan with.")
    if is_small:
        _small_models[mdp] = model
    return model

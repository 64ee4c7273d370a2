"""What planning needs of an MDP: expected rewards, and where each action can lead."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import kernels
from rl_agents.planning.sweeper import Sweeper
from rl_agents.planning.threads import in_parts, threads_for
from rl_agents.planning.whole_arrays import best, first_best, largest, pairs_of
from rl_envs.mdp import MDP
from rl_envs.support.jit import Kernel, unrolled_range

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

UNIT_ROUNDOFF = 2.0**-53
MAX_REWARD = 1e100
# Up to here NumPy alone is quick, so a first answer loads neither Numba nor SciPy.
_MOST_SMALL_STATES = 600
_MOST_SMALL_OUTCOMES = 100_000
_LEAST_WORK_TO_BIND = 2000  # outcomes. NumPy is through fewer before a kernel could be readied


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
    def moves(self) -> kernels.Moves:
        """For kernels. The MDP's arrays are read-only, so all are, or each mix would be compiled anew."""
        for array in (arrays := (self.offsets, self.next_state, self.weight)):
            array.setflags(write=False)
        return kernels.Moves(*arrays, self.pair if self.is_small else np.empty(0, np.int64))

    @cached_property
    def problem(self) -> kernels.Problem:
        actions, usual = map(unrolled_range, (self.reward.shape[1], self.most_outcomes))
        return kernels.Problem(self.moves, actions, usual, self.reward.reshape(-1), self.relative_rounding)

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

    @cached_property
    def can_end(self) -> bool:
        return bool(self.ends.any())

    def bind(self, kernel: Kernel, *args: Any, then: tuple[Any, ...] = ()) -> Any:
        """A large model is compiled at once, and a small one when NumPy has used enough time."""
        return kernel.bind(*args, then=then, seconds=0.0 if self.is_small else 1e6)

    def once(self, kernel: Kernel, *args: Any, rows: int, work: int) -> list[Any]:
        """`kernel(*args, first, last)` over all rows, with a result for each thread."""
        if self.is_small and work < _LEAST_WORK_TO_BIND:
            return [kernel.function(*args, 0, rows)]
        return in_parts(self.bind(kernel, *args, then=(0, 0)), rows, threads_for(work))

    def expected(self, values: Floats) -> Floats:
        """[s, a]: Σ P(s′|s,a) V(s′), with nothing after the episode's end."""
        return self.paying(0.0).q_values(values, 1.0)

    def paying(self, reward: float) -> Model:
        """The same moves, with one reward for all."""
        return replace(self, reward=np.full_like(self.reward, reward))

    def q_values(self, values: Floats, gamma: float) -> Floats:
        """Q(s,a) = R(s,a) + γ Σ P(s′|s,a) V(s′)."""
        return self.swept(values, gamma).q

    def swept(self, values: Floats, gamma: float, times: int = 1, chooses: bool = False) -> Sweeper:
        sweeper = Sweeper(self, gamma, values)
        sweeper.run(times, chooses=chooses)
        return sweeper

    def greedy(self, q: Floats) -> Indices:
        """argmax_a Q(s,a). Of actions that differ by rounding alone, the first."""
        return first_best(q, best(q), self.relative_rounding)

    def rounding(self, values: Floats) -> float:
        """The most that floating point can add to one backup of `values`."""
        return self.relative_rounding * largest(values)

    def settled_change(self, values: Floats, gamma: float, tolerance: float) -> float:
        """A backup that moves `values` by no more than this meets the tolerance, or is down to rounding."""
        return kernels.settled_change(tolerance * (1 - gamma), self.rounding(values))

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
        next_state, weight = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1])
        into = offsets, next_state, weight
        self.once(kernels.gather, self.moves, pairs, into, rows=pairs.size, work=weight.size)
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
    arguments = model.moves, mdp.probability, mdp.reward, reward
    if max(model.once(kernels.average, *arguments, rows=reward.size, work=weight.size)) > MAX_REWARD:
        raise ValueError(f"Rewards beyond ±{MAX_REWARD:g} are too large to plan with.")
    if model.is_small:
        _small_models[mdp] = model
    return model

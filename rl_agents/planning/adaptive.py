"""`method="auto"`: policy iteration that does only as much of each step as its measured progress calls for.

A policy is evaluated roughly while many actions still switch, and closely once few do. When improving it
one step at a time is slow, as where a reward is many moves away, sweeps of value iteration carry it further.
Progress is counted in sweeps and not in seconds, so the result is the same on every run.
"""

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Floats, Indices, best, largest
from rl_agents.planning.chains import chain_values, sweep_chain
from rl_agents.planning.history import Recorder
from rl_agents.planning.loops import ending_policy
from rl_agents.planning.model import DenseModel, Model
from rl_agents.planning.stopping import change_to_come, has_settled, settled_change
from rl_agents.planning.sweeper import Sweeper

_MOST_ROUNDS, _MOST_CLIMBS = 500, 30
_MANY_ACTIONS = 64


class _Progress:
    """What the improvements so far say about how to go on."""

    def __init__(self) -> None:
        self.change = self.switched = np.inf
        self.slow_rounds = 0  # in a row, that halved neither the change nor the number of switches
        self.roughness = 1.0

    def note(self, change: float, switched: int) -> None:
        is_slow = change > self.change / 2 and switched > self.switched / 2
        self.slow_rounds = self.slow_rounds + 1 if is_slow else 0
        if change > 2 * self.change:  # too rough an evaluation can undo progress, again and again
            self.roughness /= 4
        self.change, self.switched = change, switched

    def residual_to_reach(self, sweeper: Sweeper, chain: Model) -> float:
        """The cheaper an evaluation is beside an improvement, and the fewer actions switch, the smaller."""
        model, change = sweeper.model, self.change
        switching = self.switched / model.n_states
        share = min(0.4 * chain.work / model.work, 4 * switching)
        if chain.most_outcomes > kernels.FEW:  # such a chain mostly mixes fast, so more digits cost little
            share = min(share, 0.03) if switching > 0.04 else 0.0
            change = change_to_come(model.can_end, sweeper.gamma, sweeper.low, sweeper.high)
        return self.roughness * share * change


def iterate_adaptively(
    model: Model, gamma: float, allowed: float, recorder: Recorder, start: Indices | None = None
) -> Sweeper:
    """Improve and evaluate in turns, until a sweep changes no value by more than `allowed`. For γ < 1."""
    sweeper = Sweeper(model, gamma, model.reward.argmax(axis=1) if start is None else start, recorder)
    is_begun = model.is_small or (start is None and isinstance(model, DenseModel) and not model.shares_rows)
    if is_begun:
        sweeper.solve_in_one_call(allowed)
        if has_settled(sweeper.change, 0.0, allowed, model.relative_rounding * sweeper.size):
            return sweeper
    chain, progress = model.following(sweeper.policy), _Progress()
    if not is_begun:
        sweeper.values[:] = _low_guess(chain, gamma) if start is None else chain_values(chain, gamma)
    if start is None and (model.is_dense or model.n_actions > kernels.FEW):  # cheaper than an improvement
        sweep_chain(chain, gamma, sweeper.values, 4)
    has_loops = not (model.is_small or model.is_dense)  # the two below have no form for NumPy or for a matrix
    may_climb = has_loops and model.n_actions > _MANY_ACTIONS
    for _ in range(_MOST_ROUNDS):
        sweeper.run()
        rounding = model.relative_rounding * sweeper.size
        if has_settled(sweeper.change, progress.change, allowed, rounding):
            break
        enough = settled_change(allowed, rounding)
        progress.note(sweeper.change, sweeper.switched)
        # A sweep in place skips no action, so where there are many it is a last resort.
        if has_loops and progress.slow_rounds >= (1 if model.n_actions <= kernels.FEW else 3):
            _sweep_in_place(sweeper)
        if sweeper.switched:
            chain = model.following(sweeper.policy)
        residual = max(progress.residual_to_reach(sweeper, chain), enough / 2)
        sweeper.values[:] = chain_values(chain, gamma, sweeper.values, residual)
        if sweeper.switched and may_climb:
            chain, may_climb = _climb(sweeper, chain, enough)
    return sweeper


def far_sighted(model: Model, recorder: Recorder) -> Sweeper:
    """Solve for a discount of nearly 1. Its policy is a good start for γ = 1, and for average reward."""
    start = None
    if model.can_end and not model.is_small:  # a policy that loops is worth so much less that it says little
        ending = ending_policy(model, model.legal, np.zeros_like(model.ends))
        start = np.where(ending < 0, model.reward.argmax(axis=1), ending)
    return iterate_adaptively(model, 1 - 2.0**-20, 1e-7 * largest(best(model.reward)), recorder, start)


def _climb(sweeper: Sweeper, chain: Model, enough: float) -> tuple[Model, bool]:
    """Policy iteration that tries only the actions next to the present one.

    Where actions are amounts, such as what to save or to order, this finds the best at little cost.
    Returns the new policy's chain, and whether it switched enough actions to be worth trying again.
    """
    model, gamma, total = sweeper.model, sweeper.gamma, 0
    for _ in range(_MOST_CLIMBS):
        change, switched = model.runner(kernels.climb).call(gamma, sweeper.values, sweeper.policy)
        if not switched:
            break
        chain, total = model.following(sweeper.policy), total + switched
        sweeper.values[:] = chain_values(chain, gamma, sweeper.values, max(change / 20, enough / 2))
    return chain, total > sweeper.switched / 8


def _sweep_in_place(sweeper: Sweeper) -> None:
    """Gauss-Seidel, backwards and then forwards. One such sweep can carry a reward across a whole grid."""
    sweep, forwards = sweeper.model.runner(kernels.sweep_in_place).call, np.arange(sweeper.model.n_states)
    for order in (forwards[::-1].copy(), forwards):
        change, switched = sweep(sweeper.gamma, sweeper.values, sweeper.policy, order)
        sweeper.recorder.add(change, switched)


def _low_guess(chain: Model, gamma: float) -> Floats:
    """Values to start from, mostly below V*: Gauss-Seidel converges faster from below."""
    going_on = 1 - chain.chance_of_ending() if chain.can_end else 1
    repeating = np.ravel(chain.reward / (1 - gamma * going_on))  # each state's own reward, for ever
    sample = np.sort(repeating[:: 1 + len(repeating) // 1000])
    return np.minimum(repeating, sample[len(sample) // 10])

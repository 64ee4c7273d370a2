"""`method="auto"`: policy iteration that does only as much of each step as its measured progress calls for.

A policy is evaluated roughly while many actions still switch, and closely once few do. When improving it
one step at a time is slow, as where a reward is many moves away, sweeps of value iteration carry it further.
Progress is counted in sweeps and not in seconds, so the result is the same on every run.
"""

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Floats
from rl_agents.planning.chains import chain_values
from rl_agents.planning.history import Recorder
from rl_agents.planning.model import Model
from rl_agents.planning.sweeper import Sweeper, settled_change

NEARLY_ONE = 1 - 2.0**-20  # a discount whose best policy is a good start for γ = 1, and for average reward
_MOST_ROUNDS = 500
# In a small model, sweeps over this many outcomes cost no more than setting up one evaluation.
_OUTCOMES_PER_ROUND, _MOST_SWEEPS_PER_ROUND = 100_000, 32


def iterate_adaptively(model: Model, gamma: float, allowed: float, recorder: Recorder) -> Sweeper:
    """Improve and evaluate in turns, until a sweep changes no value by more than `allowed`. For γ < 1."""
    sweeper = Sweeper(model, gamma, model.reward.argmax(axis=1), recorder)
    if model.is_small:
        at_once = min(_MOST_SWEEPS_PER_ROUND, 1 + _OUTCOMES_PER_ROUND // model.weight.size)
    else:
        at_once, chain = 1, model.following(sweeper.policy)
        sweeper.values[:] = _low_guess(chain, gamma)
    enough, change_before, switched_before = allowed, np.inf, np.inf
    for _ in range(_MOST_ROUNDS):
        sweeper.run(at_once, enough)
        change, switched = sweeper.change, sweeper.switched
        if change <= (enough := settled_change(allowed, model.relative_rounding * sweeper.size)):
            break
        if at_once > 8 and (switched or change < recorder.change[-at_once] / 30):
            continue  # cheap sweeps are still getting somewhere
        if not model.is_small and change > change_before / 2 and switched > switched_before / 2:
            _sweep_in_place(sweeper)
        change_before, switched_before = change, switched
        if switched or model.is_small:
            chain = model.following(sweeper.policy)
        # The cheaper an evaluation is beside an improvement, the closer it is worth making it.
        shrink = min(0.2 * chain.weight.size / model.weight.size, 4 * switched / model.n_states)
        sweeper.values[:] = chain_values(chain, gamma, sweeper.values, max(shrink * change, enough / 2))
    return sweeper


def _sweep_in_place(sweeper: Sweeper) -> None:
    """Gauss-Seidel, backwards and then forwards. One such sweep can carry a reward across a whole grid."""
    sweep, forwards = sweeper.model.runner(kernels.sweep_in_place), np.arange(sweeper.model.n_states)
    for order in (forwards[::-1].copy(), forwards):
        change, switched = sweep(sweeper.gamma, sweeper.values, sweeper.policy, order)
        sweeper.recorder.add([change], [switched])


def _low_guess(chain: Model, gamma: float) -> Floats:
    """Values to start from, mostly below V*: Gauss-Seidel converges faster from below."""
    going_on = 1 - chain.chance_of_ending() if chain.can_end else 1
    repeating = (chain.reward / (1 - gamma * going_on))[
        :, 0
    ]  # as if each state earned its own reward for ever
    return np.minimum(repeating, np.partition(repeating, len(repeating) // 10)[len(repeating) // 10])

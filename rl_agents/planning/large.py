"""Quick routes to the values of large models. They promise nothing: the caller checks the result by a backup.

In a local model, such as a grid or a chain, news of a reward has far to travel, and sweeping in place carries
it across in one go. In a scattered model it arrives within a few sweeps, and the error that is left is nearly
a multiple of one vector, which can be removed in one jump.
"""

import math
from typing import Any

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.model import Floats, Indices, Model
from rl_agents.planning.sweeper import Sweeper
from rl_agents.planning.whole_arrays import best, largest
from rl_envs.support.jit import interruptibly

_SAMPLES = 499  # a prime, so as not to keep to one column of a grid
_MOST_ROUNDS = 200
_MOST_EVALUATION_SWEEPS = 30
_MOST_OUTCOMES_SWEPT_FIRST = 200_000  # up to here, whole sweeps cost less than setting up a policy's
_MOST_KRYLOV_STEPS = 200
_IN_PLACE_EVALUATIONS = 12
_SHORT_SIGHTED = 0.97  # news fades so soon that synchronous sweeps, at a fifth of the cost, carry it as well


def is_local(model: Model) -> bool:
    """Whether most moves go to a state whose index is near."""
    sample = (np.arange(_SAMPLES) * model.weight.size // _SAMPLES).astype(np.uint32)
    states = (model.offsets.searchsorted(sample, "right") - 1) // model.reward.shape[1]
    return bool(np.mean(abs(states - model.next_state[sample]) < model.n_states / 10) > 0.9)


def solve_in_place(model: Model, gamma: float, tolerance: float) -> tuple[Floats, int]:
    """Gauss-Seidel, helped by an exact evaluation whenever it is slow to settle. Also returns the sweeps."""
    values, total = low_guess(model, gamma), 0
    for _ in range(_MOST_ROUNDS):
        values, count, settled = gauss_seidel(model, gamma, tolerance * (1 - gamma) / 2, values)
        total += count
        if settled:
            break
        chain = model.following(model.swept(values, gamma, chooses=True).policy)
        earlier, values = values, solve_chain(chain, gamma, values)
        if largest(values - earlier) * (1 - gamma) <= model.rounding(values):
            break
    return values, total


def low_guess(model: Model, gamma: float) -> Floats:
    """What a typical state is worth if it hears no news. From below, each max picks a neighbour that has."""
    lasting = 1 - gamma * np.minimum(model.expected(np.ones(model.n_states)), 1)
    alone = best(model.reward / lasting)
    return np.minimum(alone, np.partition(alone, len(alone) // 10)[len(alone) // 10])


def gauss_seidel(model: Model, gamma: float, enough: float, start: Floats) -> tuple[Floats, int, bool]:
    """Sweep in place, forwards and backwards in turn, for about as long as an exact evaluation takes.

    Returns the values, the number of full sweeps, and whether the last changed less than `enough`.
    """
    values, policy = start.copy(), np.zeros(model.n_states, np.int64)

    def sweeper(swept: Model, actions: Indices) -> Any:
        arguments = swept.moves, swept.reward, gamma, values, actions
        return kernels.sweep_in_place.bind(*arguments, then=(True,), seconds=1e6)

    sweep, has_choice = sweeper(model, policy), model.reward.shape[1] > 1
    most = (30 + math.isqrt(model.n_states) // 8) * (1 if has_choice else 16)
    for count in range(1, most + 1):
        if sweep(count % 2 == 0) <= max(enough, model.rounding(values)) / 2:
            return values, count, True
        if not has_choice or count % 2:
            continue
        chain = model.following(policy)  # whose sweeps cost much less
        if gamma <= _SHORT_SIGHTED:
            values[:] = chain.swept(values, gamma, _MOST_EVALUATION_SWEEPS).values
        else:
            evaluate = sweeper(chain, np.empty_like(policy))
            for turn in range(_IN_PLACE_EVALUATIONS):
                evaluate(turn % 2 == 1)
    return values, most, False


def extrapolated_policy_iteration(improver: Sweeper, allowed: float) -> None:
    """Modified policy iteration that evaluates each policy only as well as the last improvement deserves.

    The last sweep of `improver`, which is new, shows how near it has come.
    """
    model, gamma = improver.model, improver.gamma
    if model.can_end or model.weight.size > _MOST_OUTCOMES_SWEPT_FIRST:
        improver.run(chooses=True, gamma=0.0)  # from values of zero, Q is R
    else:
        improver.settle(_MOST_EVALUATION_SWEEPS * 2, allowed)
        if improver.improve(improver.estimate(), allowed=allowed):
            return
    switched = model.n_states
    while improver.count < _MOST_ROUNDS:
        if switched:
            chain = model.following(improver.policy)
        deserved = max(improver.change * switched / model.n_states / 2, allowed)
        if improver.improve(_evaluate_roughly(chain, gamma, improver.values, deserved), allowed=allowed):
            return
        switched = improver.switched


def _evaluate_roughly(chain: Model, gamma: float, values: Floats, enough: float) -> Floats:
    """Sweep until the steps still to come are predictable to within `enough`, then add them all."""
    sweeper = Sweeper(chain, gamma, values)
    if sweeper.settle(_MOST_EVALUATION_SWEEPS, enough) or not chain.can_end:
        return sweeper.estimate()
    earlier = sweeper.values - sweeper.earlier
    sweeper.run()
    step = sweeper.values - sweeper.earlier
    ratio = (step * earlier).sum() / (earlier * earlier).sum()
    if 0 < ratio <= gamma and largest(step - ratio * earlier) < (1 - ratio) * largest(step):
        return sweeper.values + step * (ratio / (1 - ratio))
    return sweeper.values


def solve_chain(chain: Model, gamma: float, guess: Floats | None, enough: float = 0.0) -> Floats:
    """Solve V = R + γPV to a residual of `enough`, or of rounding. Factors can be huge, so they come last."""

    def residual(values: Floats) -> Floats:
        return chain.q_values(values, gamma)[:, 0] - values

    def is_solved(values: Floats) -> bool:
        return largest(residual(values)) <= max(enough, 4 * chain.rounding(values))

    n = chain.n_states
    values = np.zeros(n) if guess is None else guess
    if local := is_local(chain):
        values = gauss_seidel(chain, gamma, enough, values)[0]
    if is_solved(values):
        return values
    from scipy import sparse
    from scipy.sparse.linalg import bicgstab, spsolve

    moves = sparse.csr_array((gamma * chain.weight, chain.next_state, chain.offsets), (n, n), copy=True)
    system = sparse.eye_array(n, format="csr") - moves
    for _ in range(0 if local else 4):
        size = largest(left := residual(values))
        # The added ripple keeps the method from breaking down on a right-hand side that is nearly all zeros.
        ripple = np.cos(np.arange(n)) / 100
        correction, _ = bicgstab(system, left / size, ripple, rtol=1e-9, maxiter=_MOST_KRYLOV_STEPS)
        if not largest(residual(better := values + size * correction)) < size:
            break
        if is_solved(values := better):
            return values
    return interruptibly(lambda: spsolve(system, chain.reward[:, 0]))

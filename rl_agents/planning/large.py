"""Quick routes to the values of large models. They promise nothing: the caller checks the result by a backup.

In a local model, such as a grid or a chain, news of a reward has far to travel, and sweeping in place carries
it across in one go. In a scattered model it arrives within a few sweeps, and the error that is left is nearly
a multiple of one vector, which can be removed in one jump.
"""

import math
from typing import Any

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.model import Floats, Indices, Model, best, chosen, largest
from rl_envs.jit import interruptibly

_MOST_ROUNDS = 200
_MOST_EVALUATION_SWEEPS = 30
_MOST_KRYLOV_STEPS = 200
_IN_PLACE_EVALUATIONS = 16


def is_local(model: Model) -> bool:
    """Whether most moves go to a state whose index is near."""
    sample = np.linspace(0, model.weight.size - 1, 1001, dtype=np.uint32)
    states = (model.offsets.searchsorted(sample, "right") - 1) // model.reward.shape[1]
    return bool(np.quantile(abs(states - model.next_state[sample]), 0.9) < model.n_states / 10)


def solve_in_place(model: Model, gamma: float, tolerance: float) -> tuple[Floats, int]:
    """Gauss-Seidel, helped by an exact evaluation whenever it is slow to settle. Also returns the sweeps."""
    values, total = _lower_bound(model, gamma), 0
    for _ in range(_MOST_ROUNDS):
        values, count, settled = gauss_seidel(model, gamma, tolerance * (1 - gamma) / 2, values)
        total += count
        if settled:
            break
        chain = model.following(model.greedy(model.q_values(values, gamma)))
        earlier, values = values, solve_chain(chain, gamma, values)
        if largest(values - earlier) * (1 - gamma) <= model.rounding(values):
            break
    return values, total


def _lower_bound(model: Model, gamma: float) -> Floats:
    """Equal values that no backup lowers. From below, each max picks a neighbour that has heard the news."""
    lasting = 1 - gamma * np.minimum(model.expected(np.ones(model.n_states)), 1)
    return np.full(model.n_states, best(model.reward / lasting).min())


def gauss_seidel(model: Model, gamma: float, enough: float, start: Floats) -> tuple[Floats, int, bool]:
    """Sweep in place, forwards and backwards in turn, for about as long as an exact evaluation takes.

    Returns the values, the number of full sweeps, and whether the last changed less than `enough`.
    """
    values, policy = start.copy(), np.zeros(model.n_states, np.int64)

    def sweeper(swept: Model, actions: Indices) -> Any:
        arguments = swept.moves, swept.reward, gamma, values, actions
        return kernels.bound(kernels.sweep_in_place, *arguments, then=(True,))

    sweep, has_choice = sweeper(model, policy), model.reward.shape[1] > 1
    most = (30 + math.isqrt(model.n_states) // 8) * (1 if has_choice else 16)
    for count in range(1, most + 1):
        if sweep(count % 2 == 0) <= max(enough, model.rounding(values)) / 2:
            return values, count, True
        if has_choice and count % 2 == 0:  # sweeps of one policy cost much less
            evaluate = sweeper(model.following(policy), np.empty_like(policy))
            for turn in range(_IN_PLACE_EVALUATIONS):
                evaluate(turn % 2 == 1)
    return values, most, False


def extrapolated_policy_iteration(model: Model, gamma: float, tolerance: float) -> tuple[Floats, Floats, int]:
    """Modified policy iteration that evaluates each policy only as well as the last improvement deserves.

    Returns the values, their backup, and the number of improvements.
    """
    values, q = np.zeros(model.n_states), model.reward
    policy = np.full(model.n_states, -1)
    for count in range(1, _MOST_ROUNDS):  # noqa: B007
        previous, policy = policy, model.greedy(q)
        improved = chosen(q, policy)
        change, settled = largest(improved - values), model.settled_change(values, gamma, tolerance)
        if change <= settled:
            break
        switched = np.count_nonzero(policy != previous) / len(policy)
        if switched:
            chain = model.following(policy)
        values = _evaluate_roughly(chain, gamma, improved, max(change * switched / 2, settled))
        q = model.q_values(values, gamma)
    return values, q, count


def _evaluate_roughly(chain: Model, gamma: float, values: Floats, enough: float) -> Floats:
    """Sweep until the steps still to come are predictable to within `enough`, then add them all."""
    can_end = chain.ends.any()
    for _ in range(_MOST_EVALUATION_SWEEPS // 2):
        before, middle = values, chain.q_values(values, gamma)[:, 0]
        values = chain.q_values(middle, gamma)[:, 0]
        step = values - middle
        low, high = step.min(), step.max()
        if not can_end and (high - low) / 2 <= enough:
            break
        if can_end and max(high, -low) <= enough:
            return values
    if not can_end:  # what is common to all states shrinks by exactly γ a sweep
        return values + (low + high) / 2 * gamma / (1 - gamma)
    earlier = middle - before
    ratio = (step * earlier).sum() / (earlier * earlier).sum()
    if 0 < ratio <= gamma and largest(step - ratio * earlier) < (1 - ratio) * largest(step):
        return values + step * (ratio / (1 - ratio))
    return values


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

"""The values of a Markov chain: the solution of V = R + γPV, by the cheapest way that makes progress."""

import math

import numpy as np

from rl_agents.planning import kernels
from rl_agents.planning.arrays import Flags, Floats, largest
from rl_agents.planning.krylov import DenseKrylovSolver, KrylovSolver
from rl_agents.planning.loops import can_reach, resting_actions, surely_ends, unbounded
from rl_agents.planning.model import UNIT_ROUNDOFF, DenseModel, Model
from rl_agents.planning.running import threads_for
from rl_agents.planning.stopping import change_to_come, still_to_gain
from rl_envs.support.jit import interruptibly

_MOST_STATES_SOLVED_DENSELY = 1000
_SWEEPS_BETWEEN_CHECKS = 4
_MOST_SWEEPS_AHEAD = 30  # Krylov's method costs about this many
_MOST_KRYLOV_STEPS, _MOST_RESTARTS = 150, 6
TOO_LONG = (
    "Episodes can last too long for floating point to add up their rewards. Lower gamma, or give a horizon."
)


def chain_values(chain: Model, gamma: float, guess: Floats | None = None, enough: float = 0.0) -> Floats:
    """Solve V = R + γPV, until a sweep would change no value by more than `enough` or rounding error.

    At γ = 1 the chain must surely end.
    """
    if chain.is_tiny and chain.most_outcomes > 1:
        return _by_elimination(chain, gamma)
    if chain.most_outcomes == 1 and (chain.is_small or not enough):
        negligible_after = math.log(UNIT_ROUNDOFF**2) / math.log(gamma) if 0 < gamma < 1 else chain.n_states
        return first_steps(chain, gamma, 1 << int(negligible_after).bit_length())
    values = np.zeros(chain.n_states) if guess is None else guess.copy()
    if not chain.is_dense and _by_sweeps(chain, gamma, values, enough):
        return values
    return values if _by_krylov(chain, gamma, values, enough) else _by_elimination(chain, gamma)


def sweep_chain(chain: Model, gamma: float, values: Floats, times: int) -> tuple[float, float, float]:
    """V ← R + γPV in `values`, an even number of `times`. Returns `kernels.compare` of the last sweep."""
    if not chain.is_dense and threads_for(chain.work) == 1:
        runner = chain.runner(kernels.evaluate, chain.work * _SWEEPS_BETWEEN_CHECKS)
        return runner.call(gamma, values, np.empty_like(values), times // 2)
    latest = values
    for _ in range(times):
        earlier, latest = latest, chain.backed_up(latest, gamma)
    values[:] = latest
    return chain.compare(earlier, values)[:3]


def _by_sweeps(chain: Model, gamma: float, values: Floats, enough: float) -> bool:
    """Sweep `values` for as long as their rate of progress promises an end soon. Whether they got there."""
    before, times = math.inf, _SWEEPS_BETWEEN_CHECKS
    while True:
        low, high, size = sweep_chain(chain, gamma, values, times)
        left, goal = (
            change_to_come(chain.can_end, gamma, low, high),
            max(enough, chain.relative_rounding * size),
        )
        ahead = sweeps_ahead(before, left, goal, times)
        if left <= goal or ahead > _MOST_SWEEPS_AHEAD:
            values += (
                still_to_gain(chain.can_end, gamma, low, high) if left <= goal or low * high > 0 else 0.0
            )
            return left <= goal
        before, times = left, max(_SWEEPS_BETWEEN_CHECKS, 2 * int(ahead / 4))


def sweeps_ahead(before: float, left: float, goal: float, times: int) -> float:
    """How many more sweeps take an error to `goal`, if the last `times` took it from `before` to `left`."""
    if left <= goal or before == math.inf:
        return 0.0
    return times * math.log(goal / left) / math.log(left / before) if left < before and goal > 0 else math.inf


def _by_krylov(chain: Model, gamma: float, values: Floats, enough: float) -> bool:
    """Correct `values` for as long as that makes their residual smaller. Whether they got there."""
    solver = DenseKrylovSolver(chain, gamma) if isinstance(chain, DenseModel) else KrylovSolver(chain, gamma)
    lumped = 0.95 if chain.most_outcomes <= kernels.FEW else 0.0
    residual, caution = chain.backed_up(values, gamma) - values, 0.3
    for _ in range(_MOST_RESTARTS):
        left, rounding = largest(residual), chain.rounding(values)
        if left <= (goal := max(enough, 2 * rounding)):
            return True
        shrink = max(caution * goal / left, 1e-12)
        better = values + left * solver.solve(residual / left, shrink, _MOST_KRYLOV_STEPS, lumped)
        with np.errstate(all="ignore"):
            following = chain.backed_up(better, gamma) - better
        if np.isfinite(better).all() and largest(following) < left:
            values[:], residual = better, following
        elif left <= 8 * rounding:
            return True
        else:
            lumped = 0.0
        caution /= 10  # the solver sees only a preconditioned residual, which may be far from the true one
    return False


def _by_elimination(chain: Model, gamma: float) -> Floats:
    """An LU factorisation always works, but that of a large chain can be huge."""
    n = chain.n_states
    if n <= _MOST_STATES_SOLVED_DENSELY or chain.is_dense:
        system = -gamma * chain.as_matrix()
        system.reshape(-1)[:: n + 1] += 1
        try:
            return np.linalg.solve(system, chain.reward[:, 0]).astype(float, copy=False)
        except np.linalg.LinAlgError:
            raise ValueError(TOO_LONG) from None
    from scipy import sparse
    from scipy.sparse.linalg import splu

    moves = gamma * sparse.csr_array(chain.moves[::-1], (n, n), copy=True)
    try:
        return interruptibly(lambda: splu((sparse.eye_array(n) - moves).tocsc()).solve(chain.reward[:, 0]))
    except RuntimeError:
        raise ValueError(TOO_LONG) from None


def first_steps(chain: Model, gamma: float, horizon: int) -> Floats:
    """Σ (γP)ᵗR over t < horizon. Squaring γP covers twice the steps each time, where that is cheaper."""
    values, block = np.zeros(chain.n_states), chain.reward[:, 0]
    if chain.most_outcomes == 1:
        weight, target = gamma * chain.weight, chain.next_state.astype(np.int64)
        for bit in f"{horizon:b}"[::-1]:
            if bit == "1":
                values = block + weight * values[target]
            block = block + weight * block[target]
            weight, target = weight * weight[target], target[target]
    elif chain.is_small and chain.n_states**3 * horizon.bit_length() < 200_000 * horizon:
        matrix = gamma * chain.as_matrix()
        for bit in f"{horizon:b}"[::-1]:
            if bit == "1":
                values = block + matrix @ values
            block, matrix = block + matrix @ block, matrix @ matrix
    else:
        values += horizon % 2 * block
        for left in range(horizon // 2 * 2, 0, -1000):  # Ctrl-C is seen between calls
            sweep_chain(chain, gamma, values, min(left, 1000))
    return values


def ending_chain(chain: Model, wanted: Flags | None = None, why: str = "this policy loops for ever") -> Model:
    """A chain that surely ends, and that has the same undiscounted values at the `wanted` states."""
    if surely_ends(chain):
        return chain
    stopped = resting_actions(chain)
    trapped = ~can_reach(chain, chain.ends | stopped)
    if trapped.any():
        endless = can_reach(chain, trapped[:, None])
        if (refused := trapped if wanted is None else endless & wanted).any():
            raise unbounded(chain, refused, why)
        stopped |= endless[:, None]
    return chain.stopped_at(stopped)


def effective_horizon(chain: Model, gamma: float) -> float:
    """How many times over an error in one backup can count in a value: the most discounted steps to come."""
    if gamma < 1:
        return 1 / (1 - gamma)
    counting = chain.paying(1.0)
    try:
        steps = chain_values(counting, gamma, enough=0.25)
    except ValueError:
        return math.inf
    miscount = largest(counting.backed_up(steps, gamma) - steps) + chain.rounding(steps)
    return largest(steps) / (1 - miscount) if miscount < 1 else math.inf


def chain_error(chain: Model, gamma: float, values: Floats) -> float:
    """The furthest that `values` can be from the chain's exact ones."""
    change = largest(chain.backed_up(values, gamma) - values) + chain.rounding(values)
    return change * effective_horizon(chain, gamma)

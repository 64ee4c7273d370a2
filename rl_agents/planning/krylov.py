"""Solving (I − γP) x = b on a chain that mixes slowly, where plain sweeps would take thousands of turns.

The method is BiCGStab (van der Vorst, 1992). It is preconditioned by an incomplete LU factorisation that
changes only the diagonal, which is exact for single queues and for chains that move one way.
Eisenstat's trick (1981) makes a preconditioned product cost one pass over the chain.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Floats
from rl_agents.planning.kernels import ONE
from rl_agents.planning.model import DenseModel, Model
from rl_envs.support.jit import Kernel

_SECONDS_PER_OUTCOME = 2e-5  # of a typical solve, interpreted


class Triangle(NamedTuple):
    """The moves to states of lower index, or to those of higher, each divided by its row's pivot."""

    offsets: NDArray[np.uint32]
    column: NDArray[np.uint32]
    weight: Floats
    neighbour: Floats  # the move to the adjacent state. Kept apart, its value stays in a register


class Factors(NamedTuple):
    """I − γP is close to diag(1 / scale) (I − lower)(I − upper)."""

    lower: Triangle
    upper: Triangle
    scale: Floats
    excess: Floats  # the diagonal of (I − lower) + (I − upper) − diag(scale) (I − γP)


class KrylovSolver:
    """Holds the space that solving on one chain needs."""

    def __init__(self, chain: Model, gamma: float) -> None:
        n, size = chain.n_states, len(chain.weight)
        lower, upper = (
            Triangle(np.zeros(n + 1, np.uint32), np.empty(size, np.uint32), np.empty(size), np.empty(n))
            for _ in range(2)
        )
        arguments = gamma, Factors(lower, upper, np.empty(n), np.empty(n)), np.empty((7, n))
        seconds = size * _SECONDS_PER_OUTCOME if chain.is_small else 1e6
        self._solve = _solve.bind(*chain.moves, *arguments, then=(0.0, np.empty(0), 0.0, 0), seconds=seconds)

    def solve(self, target: Floats, shrink: float, most: int, lumped: float) -> Floats:
        """x, after `most` steps or once the residual is about `shrink` times `target`. It may be far off.

        `lumped` is the share of what the factors leave out that is put on their diagonal. Near 1 it makes
        them far better on queues and grids, whose values are smooth, and far worse on most other chains.
        """
        solution = target.copy()
        with np.errstate(all="ignore"):
            self._solve(lumped, solution, shrink, most)
        return solution


class DenseKrylovSolver:
    """The same job where P is a matrix, by generalised conjugate residuals.

    Each step takes the best sum of all the directions so far (Eisenstat, Elman and Schultz, 1983).
    """

    def __init__(self, chain: DenseModel, gamma: float) -> None:
        self._chain, self._gamma = chain, gamma

    def solve(self, target: Floats, shrink: float, most: int, lumped: float) -> Floats:
        """As `KrylovSolver.solve`."""
        n = len(target)
        # Each row is a direction, and then (I − γP) times it. Those second halves are orthonormal.
        steps, found = np.empty((most, 2 * n)), np.concatenate([np.zeros(n), -target])
        miss, enough = found[n:], shrink * shrink * (target @ target)
        for count, step in enumerate(steps):
            step[:n] = miss if count else 1  # what all values share is the slowest part to settle
            step[n:] = step[:n] - self._gamma * self._chain.product(step[:n])
            step -= (steps[:count, n:] @ step[n:]) @ steps[:count]
            if not (square := step[n:] @ step[n:]) > 0:
                break
            step *= square**-0.5
            found -= (step[n:] @ miss) * step
            if not miss @ miss > enough:
                break
        return found[:n]


def _factorise(
    offsets: NDArray,
    next_state: NDArray,
    weight: Floats,
    gamma: float,
    factors: Factors,
    lumped: float,
    rising: Floats,
) -> None:
    """`rising` is space for the row sums of `upper`."""
    lower, upper = factors.lower, factors.upper
    below = above = np.uint64(0)
    last_up = 0.0
    for state in range(np.uint64(len(rising))):
        diagonal, returning, down, up, all_up = 1.0, 0.0, 0.0, 0.0, 0.0
        for outcome in range(offsets[state], offsets[state + ONE]):
            there, chance = np.uint64(next_state[outcome]), gamma * weight[outcome]
            if there < state:
                returning += chance * rising[there]
            elif there > state:
                all_up += chance
            if there == state:
                diagonal -= chance
            elif there + ONE == state:
                down += chance
            elif there == state + ONE:
                up += chance
            elif there < state:
                lower.column[below], lower.weight[below] = there, chance
                below += ONE
            else:
                upper.column[above], upper.weight[above] = there, chance
                above += ONE
        lower.offsets[state + ONE], upper.offsets[state + ONE] = below, above
        # A step down and then up comes back here. To a smooth solution, coming near is much the same.
        scale = 1 / np.float64(diagonal - lumped * returning - (1 - lumped) * down * last_up)
        factors.scale[state], factors.excess[state], rising[state] = (
            scale,
            2 - diagonal * scale,
            all_up * scale,
        )
        last_up = up * scale
        lower.neighbour[state], upper.neighbour[state] = down * scale, last_up
        for at in range(lower.offsets[state], lower.offsets[state + ONE]):
            lower.weight[at] *= scale
        for at in range(upper.offsets[state], upper.offsets[state + ONE]):
            upper.weight[at] *= scale


def _substitute(triangle: Triangle, x: Floats, state: int | np.uint64, total: float, last: float) -> float:
    """One row of a triangular solve. `last` is the result of the row before."""
    at, end = np.uint64(triangle.offsets[state]), np.uint64(triangle.offsets[state + ONE])
    while at < end:
        total += triangle.weight[at] * x[triangle.column[at]]
        at += ONE
    x[state] = total = total + triangle.neighbour[state] * last
    return total


def _solve_upper(factors: Factors, vector: Floats, out: Floats) -> None:
    last = 0.0
    for index in range(len(vector) - 1, -1, -1):
        state = np.uint64(index)
        last = _substitute(factors.upper, out, state, vector[state], last)


def _multiply(
    factors: Factors, vector: Floats, out: Floats, spare: Floats, other: Floats
) -> tuple[float, float]:
    """`out` ← the preconditioned matrix times `vector`. Returns out · other and out · out."""
    _solve_upper(factors, vector, out)
    along = square = last = 0.0
    for state in range(np.uint64(len(vector))):
        last = _substitute(
            factors.lower, spare, state, vector[state] - factors.excess[state] * out[state], last
        )
        out[state] = entry = out[state] + last
        along, square = along + entry * other[state], square + entry * entry
    return along, square


@Kernel
def _solve(
    offsets: NDArray,
    next_state: NDArray,
    weight: Floats,
    gamma: float,
    factors: Factors,
    space: Floats,
    lumped: float,
    target: Floats,
    shrink: float,
    most: int,
) -> None:
    """Overwrites `target` with the solution."""
    _factorise(offsets, next_state, weight, gamma, factors, lumped, space[0])
    x, residual, shadow, direction = space[0], space[1], space[2], space[3]
    moved, turned, spare = space[4], space[5], space[6]
    n, rho, square, last = np.uint64(len(x)), 0.0, 0.0, 0.0
    for i in range(n):
        direction[i] = last = _substitute(factors.lower, residual, i, factors.scale[i] * target[i], last)
        square += residual[i] * residual[i]
    ripple, enough = (square / n) ** 0.5, square * shrink * shrink
    for i in range(n):  # without the ripple, a target that is nearly all zeros breaks the method down
        x[i], shadow[i] = 0.0, residual[i] + ripple * (i * 0.6180339887 - np.floor(i * 0.6180339887))
        rho += shadow[i] * residual[i]
    for _ in range(most):
        alpha = rho / np.float64(_multiply(factors, direction, moved, spare, shadow)[0])
        square = 0.0
        for i in range(n):
            x[i] += alpha * direction[i]
            residual[i] -= alpha * moved[i]
            square += residual[i] * residual[i]
        if not square > enough:
            break
        along, length = _multiply(factors, residual, turned, spare, residual)
        omega, earlier = along / np.float64(length), rho
        rho = square = 0.0
        for i in range(n):
            x[i] += omega * residual[i]
            residual[i] -= omega * turned[i]
            rho, square = rho + shadow[i] * residual[i], square + residual[i] * residual[i]
        if not square > enough:
            break
        beta = rho * alpha / np.float64(earlier * omega)
        for i in range(n):
            direction[i] = residual[i] + beta * (direction[i] - omega * moved[i])
    _solve_upper(factors, x, target)

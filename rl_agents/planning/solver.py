"""Running a method until its answer is provably close enough.

If one backup moves no value by more than δ, the backed-up values are within γδ/(1 − γ) of the exact ones,
whichever method found them. At γ = 1 there is no such test, so every method ends with policy iteration.
"""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rl_agents.planning import large
from rl_agents.planning.evaluation import chain_values, effective_horizon, ending_chain
from rl_agents.planning.inputs import Policy, World, checked_horizon, checked_policy, mdp_and_gamma, opened
from rl_agents.planning.kernels import settled_change
from rl_agents.planning.loops import finite_policy, refuse_balanced_loops
from rl_agents.planning.methods import (
    EVALUATION_SWEEPS,
    TEXTBOOK_METHODS,
    Sweep,
    as_acted,
    checked_method,
    first_policy,
    policy_sweeps,
)
from rl_agents.planning.model import Floats, Indices, Model, model_of
from rl_agents.planning.solution import Solution
from rl_agents.planning.sweeper import Sweeper
from rl_agents.planning.whole_arrays import best, largest
from rl_envs.mdp import MDP

METHODS = ("auto", *TEXTBOOK_METHODS)
DEFAULT_TOLERANCE = 1e-9
# A method that has not settled by then hands over to policy iteration.
_MOST_SWEEPS = 50_000
_MOST_UNDISCOUNTED_SWEEPS = 500


def solve(
    world: World,
    gamma: float | None = None,
    *,
    method: str = "auto",
    tolerance: float | None = None,
    horizon: int | None = None,
) -> Solution:
    """The optimal values and policy of an env, an MDP, an id or a file. `gamma=None` takes the world's own.

    Every value is within `tolerance` of the exact one, or ValueError says that floating point cannot
    promise it. The default is 1e-9, or as near to that as floating point allows: see `error_bound`.
    With a `horizon`, only that many steps count. An env's time limit is not a horizon.
    """
    found = opened(world)
    mdp, gamma = mdp_and_gamma(found.mdp, gamma)
    method, tolerance = checked_method(method, METHODS), _checked_tolerance(tolerance)
    if horizon is None:
        solution = _plan_for_ever(mdp, gamma, method, tolerance)
    elif method in ("auto", "value-iteration", "q-value-iteration"):
        solution = _plan_backwards(mdp, gamma, checked_horizon(horizon))
    else:
        raise ValueError(f"A horizon is solved by value iteration, not by {method}.")
    return _within(tolerance, replace(solution, grid=found.grid))


def value_iteration(world: World, gamma: float | None = None, **options: Any) -> Solution:
    """`solve` by V(s) ← max_a Σ P(s′|s,a)[R + γV(s′)]."""
    return solve(world, gamma, method="value-iteration", **options)


def q_value_iteration(world: World, gamma: float | None = None, **options: Any) -> Solution:
    """`solve` by Q(s,a) ← Σ P(s′|s,a)[R + γ max_a′ Q(s′,a′)]."""
    return solve(world, gamma, method="q-value-iteration", **options)


def policy_iteration(world: World, gamma: float | None = None, **options: Any) -> Solution:
    """`solve` by evaluating a policy exactly and making it greedy, in turns."""
    return solve(world, gamma, method="policy-iteration", **options)


def modified_policy_iteration(world: World, gamma: float | None = None, **options: Any) -> Solution:
    """`solve` by evaluating a policy for a few sweeps and making it greedy, in turns."""
    return solve(world, gamma, method="modified-policy-iteration", **options)


def policy_evaluation(
    world: World, policy: Policy, gamma: float | None = None, *, tolerance: float | None = None
) -> Solution:
    """V and Q of `policy`, with an error bound. The result's policy is its likeliest action in each state."""
    found = opened(world)
    mdp, gamma = mdp_and_gamma(found.mdp, gamma)
    _checked_tolerance(tolerance)
    model, policy = model_of(mdp), checked_policy(mdp, policy)
    chain = ending_chain(model.following(policy)) if gamma == 1 else model.following(policy)
    values = chain_values(chain, gamma)
    change = largest(chain.q_values(values, gamma)[:, 0] - values) + chain.rounding(values)
    error = change * effective_horizon(chain, gamma)
    q = as_acted(mdp, model.q_values(values, gamma))
    actions = policy.argmax(axis=1) if policy.ndim == 2 else policy.astype(np.int64)
    solution = Solution(values, q, actions, mdp, gamma, "policy-evaluation", 1, error, grid=found.grid)
    return _within(tolerance, solution)


def _plan_for_ever(mdp: MDP, gamma: float, method: str, tolerance: float | None) -> Solution:
    model = model_of(mdp)
    if tolerance is None:  # a small model can afford to be exact, which keeps its ties exact
        tolerance = 0.0 if model.is_small and method == "auto" else DEFAULT_TOLERANCE
    if mdp.terminated.all():  # a bandit: nothing follows the first step
        q = model.reward.copy()
        used = "value-iteration" if method == "auto" else method
        return Solution(best(q), as_acted(mdp, q), model.greedy(q), mdp, gamma, used, 1, 0.0)
    start = first_policy(model, gamma) if gamma == 1 or method == "policy-iteration" else None
    values, count = np.zeros(mdp.n_states), 0
    if method != "policy-iteration":
        last, count, used = _estimate(model, gamma, method, tolerance, start)
        values, change = last.earlier, last.change
        rounding = model.relative_rounding * last.largest
        if gamma < 1 and change <= settled_change(tolerance * (1 - gamma), rounding):
            error = (gamma * change + 2 * rounding) / (1 - gamma)
            return Solution(last.values, as_acted(mdp, last.q), last.policy, mdp, gamma, used, count, error)
        start = last.policy if gamma < 1 else _greedy_and_finite(model, gamma, last.q, values)
    assert start is not None
    (values, q, policy), rounds, error = _iterate_policies(model, gamma, tolerance, start, values)
    used = "policy-iteration" if method == "auto" else method
    return Solution(values, as_acted(mdp, q), policy, mdp, gamma, used, count + rounds, error)


def _estimate(
    model: Model, gamma: float, method: str, tolerance: float, ending: Indices | None
) -> tuple[Sweeper, int, str]:
    """A backup of nearly optimal values, the sweeps taken, and the name of the route taken."""
    sweeper, allowed = Sweeper(model, gamma), tolerance * (1 - gamma)
    most = _MOST_SWEEPS if gamma < 1 else _MOST_UNDISCOUNTED_SWEEPS
    if method == "auto" and not model.is_small:
        if ending is not None:
            start = chain_values(ending_chain(model.following(ending)), gamma)
            values, count, _ = large.gauss_seidel(model, gamma, 0.0, start)
        elif large.is_local(model):
            values, count = large.solve_in_place(model, gamma, tolerance)
        else:
            large.extrapolated_policy_iteration(sweeper, allowed)
            return sweeper, sweeper.count, "modified-policy-iteration"
        sweeper.improve(values)
        return sweeper, count + 1, "gauss-seidel"
    if method == "modified-policy-iteration":
        _iterate_roughly(sweeper, allowed, most)
    elif method == "auto":  # a sweep costs far less than an exact evaluation, and often saves one
        sweeper.settle(48 + model.n_states // 2, allowed)
    else:  # Q-value iteration passes through the same values
        sweeper.settle(most, allowed)
    sweeper.improve(sweeper.estimate())
    return sweeper, sweeper.count - 1, "value-iteration" if method == "auto" else method


def _iterate_roughly(improver: Sweeper, allowed: float, most: int) -> None:
    """`methods.modified_policy_sweeps` until it settles."""
    model, gamma = improver.model, improver.gamma
    improver.values[:] = large.low_guess(model, gamma) if gamma < 1 else 0.0
    followed = None
    while not improver.settle(1, allowed, chooses=True) and improver.count < most:
        # Ties go to each action in turn. Were it always the first, news would spread in one direction only.
        turn, top = improver.count % model.reward.shape[1], improver.values
        policy = np.where(improver.q[:, turn] >= top - model.rounding(top), turn, improver.policy)
        if followed is None or (policy != followed).any():
            followed, evaluator = policy, Sweeper(model.following(policy), gamma)
        evaluator.values[:] = top
        evaluator.run(EVALUATION_SWEEPS)
        top[:] = evaluator.values


def _iterate_policies(
    model: Model, gamma: float, tolerance: float, policy: Indices, guess: Floats
) -> tuple[Sweep, int, float]:
    """The final sweep of policy iteration, the number of sweeps, and the error bound."""
    count, change = 0, math.inf
    while True:
        for sweep in policy_sweeps(model, gamma, policy, guess):  # noqa: B007
            count += 1
        if (left := largest(best(sweep.q_values) - sweep.values)) >= change:
            break
        (values, q, last), change = sweep, left
        if change <= max(model.settled_change(values, gamma, tolerance), 4 * model.rounding(values)):
            break
        # Policy iteration passes over gains that might be rounding. Take them for as long as that helps.
        policy, guess = _greedy_and_finite(model, gamma, q, values), values
    change += model.rounding(values)
    if gamma < 1:
        return Sweep(best(q), q, model.greedy(q)), count, change / (1 - gamma)
    error = change * effective_horizon(ending_chain(model.following(last)), gamma)
    refuse_balanced_loops(model, q, values, 2 * error)
    return Sweep(best(q), q, last), count, error


def _greedy_and_finite(model: Model, gamma: float, q: Floats, values: Floats) -> Indices:
    return model.greedy(q) if gamma < 1 else finite_policy(model, q, 2 * model.rounding(values))


def _plan_backwards(mdp: MDP, gamma: float, horizon: int) -> Solution:
    """The k-th sweep of value iteration from zero is optimal with k steps left."""
    model = model_of(mdp)
    sweeper, size = Sweeper(model, gamma), 0.0
    stages: list[tuple[int, Any]] = []
    compact = np.min_scalar_type(mdp.n_actions)
    while sweeper.count < horizon and not (stages and sweeper.low == sweeper.high == 0):
        sweeper.run(horizon - sweeper.count if stages else 1, chooses=True, until_switch=True)
        size = max(size, sweeper.largest)
        if sweeper.switched or not stages:
            stages.append((sweeper.count, sweeper.policy.astype(compact)))
    error = model.relative_rounding * size * (horizon if gamma == 1 else min(horizon, 1 / (1 - gamma)))
    found = sweeper.values, as_acted(mdp, sweeper.q), sweeper.policy
    return Solution(
        *found, mdp, gamma, "value-iteration", sweeper.count, error, horizon, stages=tuple(stages)
    )


def _checked_tolerance(tolerance: float | None) -> float | None:
    if tolerance is None:
        return None
    if not isinstance(tolerance, Real) or not 0 < tolerance < math.inf:
        raise ValueError(f"tolerance must be a number above 0, not {tolerance!r}.")
    return float(tolerance)


def _within(tolerance: float | None, solution: Solution) -> Solution:
    if not math.isfinite(solution.error_bound):
        raise ValueError("Episodes last too long for floating point to add up their rewards. Lower gamma.")
    if tolerance is not None and solution.error_bound > tolerance:
        raise ValueError(
            f"A tolerance of {tolerance:g} is finer than floating point can promise for these values at "
            f"gamma = {solution.gamma}. The error can be held to {solution.error_bound:.1e}."
        )
    return solution

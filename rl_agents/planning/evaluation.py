"""The exact value of a policy: the solution of V = R + γPV on its Markov chain."""

import math
from dataclasses import replace

import numpy as np

from rl_agents.planning.inputs import Policy, World, checked_horizon, checked_policy, mdp_and_gamma
from rl_agents.planning.large import solve_chain
from rl_agents.planning.loops import can_reach, resting_actions, unbounded
from rl_agents.planning.model import UNIT_ROUNDOFF, Flags, Floats, Model, model_of
from rl_agents.planning.sweeper import Sweeper
from rl_agents.planning.whole_arrays import largest
from rl_envs.mdp import MDP

_MOST_STATES_SOLVED_OUTRIGHT = 200  # past this, sweeps that settle soon cost less than elimination


def policy_values(
    world: World, policy: Policy, gamma: float | None = None, *, horizon: int | None = None
) -> Floats:
    """[s]: the expected return of `policy`, which is actions [s], probabilities [s, a] or a dict by names.

    With a `horizon`, only that many steps count. Without one, at γ = 1, `UnboundedValuesError` is raised
    if the policy loops for ever, from any state, on rewards that are not zero.
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    return _values(mdp, policy, gamma, horizon, wanted=np.ones(mdp.n_states, bool))


def start_value(
    world: World, policy: Policy, gamma: float | None = None, horizon: int | None = None
) -> float:
    """The expected return of `policy` from the start. Loops that it cannot reach from there do not matter."""
    mdp, gamma = mdp_and_gamma(world, gamma)
    return float(mdp.start @ _values(mdp, policy, gamma, horizon, wanted=mdp.start > 0))


def _values(mdp: MDP, policy: Policy, gamma: float, horizon: int | None, wanted: Flags) -> Floats:
    chain = model_of(mdp).following(checked_policy(mdp, policy))
    if horizon is not None:
        return _first_steps(chain, gamma, checked_horizon(horizon))
    return chain_values(ending_chain(chain, wanted) if gamma == 1 else chain, gamma)


def ending_chain(chain: Model, wanted: Flags | None = None, why: str = "this policy loops for ever") -> Model:
    """A chain that surely ends, and that has the same undiscounted values at the `wanted` states."""
    stopped = resting_actions(chain)
    trapped = ~can_reach(chain, chain.ends | stopped)
    if trapped.any():
        endless = can_reach(chain, trapped[:, None])
        if (refused := trapped if wanted is None else endless & wanted).any():
            raise unbounded(chain, refused, why)
        stopped |= endless[:, None]
    weight = np.where(stopped.take(chain.pair), 0, chain.weight)
    return replace(chain, weight=weight, ends=chain.ends | stopped)


def chain_values(chain: Model, gamma: float, guess: Floats | None = None, enough: float = 0.0) -> Floats:
    """Solve V = R + γPV, at least to a residual of `enough`. At γ = 1 the chain must surely end."""
    if chain.most_outcomes == 1:
        negligible_after = math.log(UNIT_ROUNDOFF**2) / math.log(gamma) if 0 < gamma < 1 else chain.n_states
        return _first_steps(chain, gamma, 1 << int(negligible_after).bit_length())
    if chain.is_small:
        if chain.n_states > _MOST_STATES_SOLVED_OUTRIGHT:
            sweeper = Sweeper(chain, gamma, 0.0 if guess is None else guess)
            if sweeper.settle(chain.n_states, 0.0):
                return sweeper.estimate()
        system = np.eye(chain.n_states) - gamma * _dense(chain)
        return np.linalg.solve(system, chain.reward[:, 0]).astype(float)
    return solve_chain(chain, gamma, guess, enough)


def effective_horizon(chain: Model, gamma: float) -> float:
    """How many times over an error in one backup can count in a value: the most discounted steps to come."""
    if gamma < 1:
        return 1 / (1 - gamma)
    counting = chain.paying(1.0)
    steps = chain_values(counting, gamma, enough=0.25)
    miscount = largest(counting.q_values(steps, gamma)[:, 0] - steps) + chain.rounding(steps)
    return largest(steps) / (1 - miscount) if miscount < 1 else math.inf


def _dense(chain: Model) -> Floats:
    n = chain.n_states
    return (
        np.bincount(chain.pair * n + chain.next_state, chain.weight, n * n)
        .astype(float, copy=False)
        .reshape(n, n)
    )


def _first_steps(chain: Model, gamma: float, horizon: int) -> Floats:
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
        matrix = gamma * _dense(chain)
        for bit in f"{horizon:b}"[::-1]:
            if bit == "1":
                values = block + matrix @ values
            block, matrix = block + matrix @ block, matrix @ matrix
    else:
        values = chain.swept(values, gamma, horizon).values
    return values

"""Average reward: the gain g, which is the long-run reward per step, and the bias h.

They solve g = max_a Pg, and g + h = max_a [R + Ph] over the actions that keep the gain. This is multichain
policy iteration (Puterman, 1994, section 9.2), which is right on periodic chains and where the gain differs
by state. The end of an episode counts as a state that pays 0 for ever.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rl_agents.planning.adaptive import far_sighted
from rl_agents.planning.arrays import Flags, Floats, Indices, best, chosen, largest
from rl_agents.planning.chains import chain_values, sweeps_ahead
from rl_agents.planning.converging import Plan
from rl_agents.planning.history import Recorder
from rl_agents.planning.loops import end_components
from rl_agents.planning.model import Model
from rl_agents.planning.undiscounted import hidden_gain
from rl_envs.support.jit import interruptibly

SAME_GAIN = 1e-12  # relative to the largest gain
_MOST_ROUNDS = 1000
_MOST_STATES_FACTORISED_OUTRIGHT = 1000
_SWEEPS_BETWEEN_CHECKS, _MOST_SWEEPS_AHEAD = 10, 1000


def plan_for_gain(model: Model, recorder: Recorder) -> tuple[Plan, Floats]:
    """A policy of the highest gain in every state, with its bias as the values, and its gains."""
    start = far_sighted(model, recorder)
    policy, bias = start.policy, start.values - start.values[0]
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        gains, bias = gain_and_bias(model.following(policy), bias)
        keeping, q = keeps_gain(model, gains), model.q_values(bias, 1.0)
        top, greedy = model.maximise(np.where(keeping, q, -np.inf))
        own = chosen(q, policy)
        noise = largest(own - bias - gains) + model.rounding(own) + model.rounding(bias)
        switches = ~chosen(keeping, policy) | (top - own > 16 * noise)
        recorder.add(largest(top - own), int(switches.sum()))
        if not switches.any() or not rounds_left:
            break
        policy = np.where(switches, greedy, policy)
    error = bound = largest(top - own) + noise
    lowest, highest = (f(gains, initial=0.0) if model.can_end else f(gains) for f in (np.min, np.max))
    if (slack := 4 * SAME_GAIN * largest(gains)) < highest - lowest:
        # A step that seems to keep the gain may add a little to it, each time that it is taken.
        following = np.where(model.legal, model.expected(gains), -np.inf)
        added = largest(best(following) - gains) + model.rounding(gains)
        bound += hidden_gain(model, gains, following, policy, added, slack, highest)
    return Plan(bias, policy, bias, error, bound), gains


def keeps_gain(model: Model, gains: Floats) -> Flags:
    """[s, a]: the legal actions after which the expected gain is the highest."""
    if not model.can_end and gains.min() == gains.max():
        return model.legal
    following = np.where(model.legal, model.expected(gains), -np.inf)
    return following >= best(following)[:, None] - (SAME_GAIN + model.relative_rounding) * 4 * largest(gains)


def gain_and_bias(chain: Model, guess: Floats | None = None) -> tuple[Floats, Floats]:
    """[s] and [s]. In the long run, the bias averages 0. `guess` is at the bias, give or take a constant."""
    looping, labels = end_components(chain, chain.legal)
    recurrent, reward = looping[:, 0], chain.reward[:, 0]
    gains, bias = np.zeros(chain.n_states), np.zeros(chain.n_states)
    if recurrent.any():
        solve = _recurrent_solver(chain, recurrent, labels[recurrent])
        gains[recurrent], relative = solve(reward[recurrent], (bias if guess is None else guess)[recurrent])
        bias[recurrent] = relative - solve(relative, bias[recurrent])[0]
    if not recurrent.all():  # the other states are passed through on the way to those, or to the end
        passing, reached = chain.stopped_at(looping), gains[recurrent]
        if not chain.can_end and reached.min() == reached.max():
            gains[:] = reached[0]
        else:
            gains = chain_values(passing.paying(gains[:, None]), 1.0)
        bias = chain_values(passing.paying(np.where(recurrent, bias, reward - gains)[:, None]), 1.0)
    return gains, bias


def _recurrent_solver(
    chain: Model, recurrent: Flags, labels: Indices
) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
    """A function from R and a guess at h to a solution (g, h) of g + h = R + Ph on the recurrent classes."""
    if chain.is_tiny or chain.is_dense:
        moves: Any = chain.as_matrix()
    else:
        from scipy import sparse

        moves = sparse.csr_array(chain.moves[::-1], (chain.n_states,) * 2, copy=True)
    n = len(labels)
    moves = moves if n == chain.n_states else moves[recurrent][:, recurrent]
    first = np.full(chain.n_states, n)
    np.minimum.at(first, labels, np.arange(n))
    first = first[labels]  # by state: the first of its class
    is_first, eliminated = first == np.arange(n), None

    def solve(reward: Floats, guess: Floats) -> tuple[Floats, Floats]:
        nonlocal eliminated
        is_worth_sweeping = n > _MOST_STATES_FACTORISED_OUTRIGHT and not first.any()
        if is_worth_sweeping and (swept := _sweep(moves, reward, guess, chain.relative_rounding)):
            return swept
        eliminated = eliminated or _eliminated(moves, first, is_first)
        solution = eliminated(reward)
        return solution[first], np.where(is_first, 0, solution)

    return solve


def _eliminated(moves: Any, first: Indices, is_first: Flags) -> Callable[[Floats], Floats]:
    """A solver of g + (I − P)h = R. Each class's first state has h = 0, so its column can stand for g."""
    n = len(first)
    if isinstance(moves, np.ndarray):
        system = (np.eye(n) - moves) * ~is_first
        system[np.arange(n), first] = 1
        return partial(np.linalg.solve, system)
    from scipy import sparse
    from scipy.sparse.linalg import splu

    others = sparse.diags_array((~is_first).astype(float))
    gain_columns = sparse.csr_array((np.ones(n), (np.arange(n), first)), (n, n))
    return interruptibly(lambda: splu(((sparse.eye_array(n) - moves) @ others + gain_columns).tocsc())).solve


def _sweep(moves: Any, reward: Floats, guess: Floats, rounding: float) -> tuple[Floats, Floats] | None:
    """Relative value iteration, for as long as its rate of progress promises an end soon."""
    relative, before = guess - guess[0], np.inf
    while True:
        for _ in range(_SWEEPS_BETWEEN_CHECKS):
            change = reward + moves @ relative - relative
            relative += 0.8 * (change - change[0])  # a whole step would swing for ever on a periodic chain
        left, goal = np.ptp(change), 8 * rounding * (largest(relative) + largest(reward))
        if left <= goal:
            return np.full(len(reward), change.mean()), relative
        if sweeps_ahead(before, left, goal, _SWEEPS_BETWEEN_CHECKS) > _MOST_SWEEPS_AHEAD:
            return None
        before = left

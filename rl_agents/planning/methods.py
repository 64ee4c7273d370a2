"""The lecture's planning methods. `value_iteration` and the others run these loops, and `sweeps` yields them.

`model.q_values(V, γ)` is Q(s,a) = Σ P(s′|s,a)[R + γV(s′)].
`model.maximise(Q)` is max_a Q(s,a), with argmax_a Q(s,a).
`model.following(π)` is the Markov chain that the policy π makes of the model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.planning.arrays import Floats, Indices, PolicyArray, chosen, largest
from rl_agents.planning.chains import chain_values, effective_horizon, ending_chain, sweep_chain
from rl_agents.planning.inputs import World, checked_values, mdp_and_gamma
from rl_agents.planning.loops import finite_policy, greedy_ending_policy, resting_actions, surely_ends
from rl_agents.planning.model import Model, model_of
from rl_agents.planning.policies import Policy, checked_policy
from rl_envs.support.names import unknown_name

EVALUATION_SWEEPS = 20
_CLOSE_ENOUGH_TO_TIE = 1e-7
_LONGEST_FIRST_EPISODE = 1e6  # steps. The values of a policy that takes longer would be mostly rounding error


class Sweep(NamedTuple):
    """One iterate of a method. `sweeps` says what the values are for each method.

    Attributes:
        values: V by state.
        q_values: Q by state and action, with −∞ where the action is illegal.
        policy: An action for each state, greedy for `q_values`.
    """

    values: Floats
    q_values: Floats
    policy: Indices


def value_iteration_sweeps(model: Model, gamma: float, values: Floats) -> Iterator[Sweep]:
    """V(s) ← max_a Σ P(s′|s,a)[R + γV(s′)]"""
    while True:
        q = model.q_values(values, gamma)
        values, policy = model.maximise(q)
        yield Sweep(values, q, policy)


def q_value_iteration_sweeps(model: Model, gamma: float, q: Floats) -> Iterator[Sweep]:
    """Q(s,a) ← Σ P(s′|s,a)[R + γ max_a′ Q(s′,a′)]"""
    best_q, _ = model.maximise(q)
    while True:
        q = model.q_values(best_q, gamma)
        best_q, policy = model.maximise(q)
        yield Sweep(best_q, q, policy)


def policy_evaluation_sweeps(
    model: Model, gamma: float, values: Floats, policy: PolicyArray
) -> Iterator[Sweep]:
    """V(s) ← Σ_a π(a|s) Σ P(s′|s,a)[R + γV(s′)]"""
    chain = model.following(policy)
    while True:
        q = model.q_values(values, gamma)
        values = chain.backed_up(values, gamma)
        yield Sweep(values, q, model.greedy(q))


def modified_policy_iteration_sweeps(model: Model, gamma: float, values: Floats) -> Iterator[Sweep]:
    """Take the greedy policy, then evaluate it only roughly, by a few sweeps."""
    while True:
        q = model.q_values(values, gamma)
        policy = q.argmax(axis=1)  # by however faint a lead: far from any reward, there is no other
        values = chosen(q, policy)
        sweep_chain(model.following(policy), gamma, values, EVALUATION_SWEEPS)
        yield Sweep(values, q, policy)


def policy_iteration_sweeps(
    model: Model, gamma: float, policy: PolicyArray, values: Floats | None = None
) -> Iterator[Sweep]:
    """Evaluate π exactly, then π(s) ← argmax_a Σ P(s′|s,a)[R + γV(s′)], until no action changes."""
    why = "this policy loops for ever"
    while True:
        chain = model.following(policy)
        if gamma == 1:
            chain = ending_chain(chain, why=why)
        values = chain_values(chain, gamma, guess=values)
        q = model.q_values(values, gamma)
        improved = _improved(model, gamma, policy, chain, values, q)
        yield Sweep(values, q, improved)
        if np.array_equal(improved, policy):
            return
        policy, why = improved, "the agent can collect reward for ever"


def _improved(
    model: Model, gamma: float, policy: PolicyArray, chain: Model, values: Floats, q: Floats
) -> Indices:
    """The greedy policy. An action changes only for more than rounding error, so ties never flip."""
    worth = q
    if gamma == 1 and values.min() < 0:  # one step ahead, a free loop does not seem to beat a costly end
        worth = np.where(resting_actions(model), np.maximum(q, 0), q)
    top, greedy = model.maximise(worth)
    if policy.ndim == 2:
        return finite_policy(model, worth, 2 * model.rounding(values)) if gamma == 1 else greedy
    own = chosen(q, policy)
    noise = largest(own - values) + model.rounding(values)
    return np.where(top - own > 2 * noise * effective_horizon(chain, gamma), greedy, policy)


def starting_policy(model: Model, gamma: float, values: Floats) -> PolicyArray:
    """Where policy iteration starts: the policy that is greedy for `values`.

    At γ = 1 the first of tied actions may loop for ever, so they are equally likely, as in Sutton and Barto's
    figure 4.1. Where that would not end in good time either, the policy heads for the end.
    """
    q = model.q_values(values, gamma)
    top, greedy = model.maximise(q)
    if gamma < 1:
        return greedy
    tied = q >= top[:, None] - 2 * model.rounding(top)
    shared = greedy if tied.sum() == len(tied) else tied / tied.sum(axis=1, keepdims=True)
    chain = model.following(shared)
    if surely_ends(chain) and effective_horizon(chain, gamma) < _LONGEST_FIRST_EPISODE:
        return shared
    return finite_policy(model)


def first_policy(model: Model, gamma: float) -> Indices:
    """`starting_policy` for values of zero, with one action in each state."""
    policy = starting_policy(model, gamma, np.zeros(model.n_states))
    return policy if policy.ndim == 1 else finite_policy(model, model.reward)


def extract_policy(world: World, values: ArrayLike, gamma: float | None = None) -> Indices:
    """The greedy policy for some values: π(s) = argmax_a Σ P(s′|s,a)[R + γV(s′)].

    Args:
        world: Anything that `solve` takes.
        values: V by state.
        gamma: The discount. By default the world's own. At 1, ties go to actions that head for the end.

    Returns:
        An action's index for each state.

    Example:
        >>> extract_policy("chain", [0, 1, 2, 10]).tolist()
        [1, 1, 1, 0]
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    model, values = model_of(mdp), checked_values(mdp, values)
    q = model.q_values(values, gamma)
    policy = model.greedy(q)
    if gamma == 1:
        for margin in (_CLOSE_ENOUGH_TO_TIE * largest(values), 2 * model.rounding(values)):
            ending = greedy_ending_policy(model, q, margin, resting_actions(model))
            policy = np.where(ending < 0, policy, ending)
    return policy


TEXTBOOK_METHODS = ("value-iteration", "q-value-iteration", "policy-iteration", "modified-policy-iteration")


def sweeps_from(model: Model, method: str, gamma: float, start: Floats) -> Iterator[Sweep]:
    """The iterates of one of `TEXTBOOK_METHODS`, from values by state or, for Q-value iteration, by pair."""
    if method == "value-iteration":
        return value_iteration_sweeps(model, gamma, start)
    if method == "q-value-iteration":
        q = np.where(model.legal, start.reshape(model.n_states, -1), -np.inf)
        return q_value_iteration_sweeps(model, gamma, q)
    if method == "policy-iteration":
        return policy_iteration_sweeps(model, gamma, starting_policy(model, gamma, start))
    return modified_policy_iteration_sweeps(model, gamma, start)


def sweeps(
    world: World,
    method: str,
    gamma: float | None = None,
    initial: ArrayLike | None = None,
    policy: Policy | None = None,
) -> Iterator[Sweep]:
    """A method's iterates, one synchronous sweep at a time.

    Args:
        world: Anything that `solve` takes.
        method: With "value-iteration", "q-value-iteration" and "policy-evaluation", the k-th sweep has V_k,
            and the Q_k that was backed up from V_(k−1). "modified-policy-iteration" is the same, but its
            values are those after evaluating the sweep's policy. "policy-iteration" gives the exact V and Q
            of the current policy, with the improved policy.
        gamma: The discount. By default the world's own.
        initial: The values to start from, zeros by default. Q-value iteration also takes them by pair.
            Policy iteration starts from the policy that is greedy for them.
        policy: The policy to evaluate, or for policy iteration to start from.

    Returns:
        An iterator of `Sweep`s. Only policy iteration stops, after the sweep that changes no action.

    Example:
        >>> next(sweeps("chain", "value-iteration")).values.tolist()
        [-1.0, -1.0, -1.0, 10.0]
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    model, method = model_of(mdp), checked_method(method, (*TEXTBOOK_METHODS, "policy-evaluation"))
    if policy is not None and not method.startswith("policy"):
        raise ValueError(f"{method} starts from values, not from a policy.")
    if initial is not None and policy is not None and method == "policy-iteration":
        raise ValueError("policy-iteration starts from values or from a policy, not from both.")
    if policy is None and method == "policy-evaluation":
        raise ValueError("policy-evaluation needs a policy.")
    by_action = method == "q-value-iteration" and np.asarray(initial).ndim == 2
    start = np.zeros(mdp.n_states) if initial is None else checked_values(mdp, initial, by_action=by_action)
    if policy is None:
        iterates = sweeps_from(model, method, gamma, start)
    elif method == "policy-iteration":
        iterates = policy_iteration_sweeps(model, gamma, checked_policy(mdp, policy))
    else:
        iterates = policy_evaluation_sweeps(model, gamma, start, checked_policy(mdp, policy))
    # Copies, so that changing one sweep cannot change the next.
    return (Sweep(values.copy(), q, policy.copy()) for values, q, policy in iterates)


def checked_method(method: str, known: tuple[str, ...]) -> str:
    """The name as it is spelled in `known`."""
    name = str(method).lower().replace("_", "-").replace(" ", "-")
    if name not in known:
        raise ValueError(unknown_name("method", method, known))
    return name

"""The lecture's methods, a synchronous sweep at a time.

`model.q_values(V, γ)` is Σ P(s′|s,a)[R + γV(s′)], and `best(Q)` is max_a Q(s,a).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rl_agents.planning.evaluation import chain_values, effective_horizon, ending_chain
from rl_agents.planning.inputs import Policy, World, checked_policy, checked_values, mdp_and_gamma
from rl_agents.planning.loops import finite_policy, greedy_ending_policy, resting_actions
from rl_agents.planning.model import Floats, Indices, Model, model_of
from rl_agents.planning.sweeper import Sweeper
from rl_agents.planning.whole_arrays import best, chosen, largest
from rl_envs.mdp import MDP
from rl_envs.support.names import unknown_name

TEXTBOOK_METHODS = ("value-iteration", "q-value-iteration", "policy-iteration", "modified-policy-iteration")
EVALUATION_SWEEPS = 20
_CLOSE_ENOUGH_TO_TIE = 1e-7


class Sweep(NamedTuple):
    """One iterate. `policy` is greedy for `q_values`; `sweeps` says what the others are for each method."""

    values: Floats
    q_values: Floats
    policy: Indices


def evaluation_sweeps(
    model: Model, gamma: float, values: Floats, policy: Indices | Floats
) -> Iterator[Sweep]:
    """V(s) ← Σ_a π(a|s) Σ P(s′|s,a)[R + γV(s′)]"""
    chain = model.following(policy)
    while True:
        q = model.q_values(values, gamma)
        values = chain.q_values(values, gamma)[:, 0]
        yield Sweep(values, q, model.greedy(q))


def value_sweeps(model: Model, gamma: float, values: Floats) -> Iterator[Sweep]:
    """V(s) ← max_a Σ P(s′|s,a)[R + γV(s′)]"""
    while True:
        q = model.q_values(values, gamma)
        values = best(q)
        yield Sweep(values, q, model.greedy(q))


def q_value_sweeps(model: Model, gamma: float, q: Floats) -> Iterator[Sweep]:
    """Q(s,a) ← Σ P(s′|s,a)[R + γ max_a′ Q(s′,a′)]"""
    while True:
        q = model.q_values(best(q), gamma)
        yield Sweep(best(q), q, model.greedy(q))


def modified_policy_sweeps(model: Model, gamma: float, values: Floats) -> Iterator[Sweep]:
    """Take the greedy policy, then evaluate it only roughly, by a few sweeps."""
    while True:
        improved = model.swept(values, gamma, chooses=True)
        values = model.following(improved.policy).swept(improved.values, gamma, EVALUATION_SWEEPS).values
        yield Sweep(values, improved.q, improved.policy)


def policy_sweeps(
    model: Model, gamma: float, policy: Indices | Floats, guess: Floats | None = None
) -> Iterator[Sweep]:
    """Evaluate π exactly, then π(s) ← argmax_a Σ P(s′|s,a)[R + γV(s′)], until no action changes."""
    resting = resting_actions(model) if gamma == 1 else None
    why, sweeper = "this policy loops for ever", Sweeper(model, gamma)
    while True:
        chain = model.following(policy)
        if gamma == 1:
            chain = ending_chain(chain, why=why)
        values = guess = chain_values(chain, gamma, guess)
        sweeper.improve(values)
        worth = q = sweeper.q.copy()
        top, improved = sweeper.values, sweeper.policy.copy()
        if resting is not None:  # one step of looking ahead cannot see that a free loop beats a costly end
            worth = np.where(resting, np.maximum(q, 0), q)
            top, improved = best(worth), model.greedy(worth)
        if policy.ndim == 1:
            # An action changes only for a gain that rounding cannot explain, so ties never flip.
            own = chosen(q, policy)
            noise = largest(own - values) + model.rounding(values)
            gains = top - own > 2 * noise * effective_horizon(chain, gamma)
            improved = np.where(gains, improved, policy)
        elif gamma == 1:
            improved = finite_policy(model, worth, 2 * model.rounding(values))
        yield Sweep(values, q, improved)
        if np.array_equal(improved, policy):
            return
        policy, why = improved, "the agent can collect reward for ever"


def first_policy(model: Model, gamma: float) -> Indices:
    """Where policy iteration starts: the first legal action, or at γ = 1 a policy that does not loop."""
    return finite_policy(model) if gamma == 1 else (model.reward > -np.inf).argmax(axis=1)


def extract_policy(world: World, values: ArrayLike, gamma: float | None = None) -> Indices:
    """π(s) = argmax_a Σ P(s′|s,a)[R + γV(s′)]. At γ = 1, ties go to actions that head for the end."""
    mdp, gamma = mdp_and_gamma(world, gamma)
    model, values = model_of(mdp), checked_values(mdp, values)
    q = model.q_values(values, gamma)
    policy = model.greedy(q)
    if gamma == 1:
        for margin in (_CLOSE_ENOUGH_TO_TIE * largest(values), 2 * model.rounding(values)):
            ending = greedy_ending_policy(model, q, margin, resting_actions(model))
            policy = np.where(ending < 0, policy, ending)
    return policy


def sweeps(
    world: World,
    method: str,
    gamma: float | None = None,
    initial: ArrayLike | None = None,
    policy: Policy | None = None,
) -> Iterator[Sweep]:
    """The iterates of a method, from the `initial` values (zeros by default) or from `policy`.

    "value-iteration", "q-value-iteration", "policy-evaluation": the k-th sweep has V_k, and the Q_k that
    was backed up from V_(k−1). Q-value iteration may start from values [s, a]. These never stop.
    "modified-policy-iteration": the same, but the values are those after evaluating the sweep's policy.
    "policy-iteration": the exact V and Q of the current policy, and the improved policy. It stops
    after the sweep that changes no action.
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    model, method = model_of(mdp), checked_method(method, (*TEXTBOOK_METHODS, "policy-evaluation"))
    if policy is not None and not method.startswith("policy"):
        raise ValueError(f"{method} starts from values, not from a policy.")
    if initial is not None and policy is not None and method == "policy-iteration":
        raise ValueError("policy-iteration starts from values or from a policy, not from both.")
    by_action = method == "q-value-iteration" and np.ndim(initial) == 2  # type: ignore[arg-type]
    start = np.zeros(mdp.n_states) if initial is None else checked_values(mdp, initial, by_action=by_action)
    if method == "policy-evaluation":
        if policy is None:
            raise ValueError("policy-evaluation needs a policy.")
        iterates = evaluation_sweeps(model, gamma, start, checked_policy(mdp, policy))
    elif method == "policy-iteration":
        if policy is None:
            policy = first_policy(model, gamma) if initial is None else extract_policy(mdp, start, gamma)
        iterates = policy_sweeps(model, gamma, checked_policy(mdp, policy))
    else:
        iterates = _sweeps_from(model, method, gamma, start)
    return (Sweep(values.copy(), as_acted(mdp, q), policy.copy()) for values, q, policy in iterates)


def _sweeps_from(model: Model, method: str, gamma: float, start: Floats) -> Iterator[Sweep]:
    if method == "q-value-iteration":
        q = np.where(model.reward > -np.inf, start.reshape(model.n_states, -1), -np.inf)
        return q_value_sweeps(model, gamma, q)
    return (value_sweeps if method == "value-iteration" else modified_policy_sweeps)(model, gamma, start)


def as_acted(mdp: MDP, q: Floats) -> Floats:
    """`q` with each illegal action given the value of the action that it acts as."""
    return q if mdp.legal.all() else np.where(mdp.legal, q, chosen(q, mdp.legal.argmax(axis=1))[:, None])


def checked_method(method: str, known: tuple[str, ...]) -> str:
    name = str(method).lower().replace("_", "-").replace(" ", "-")
    if name not in known:
        raise ValueError(unknown_name("method", method, known))
    return name

"""What γ = 1 adds: a return is finite only if the episode ends, or comes to rest where nothing is paid.

Which policies do so depends only on which moves are possible, so these are searches of a graph.
"""

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning.arrays import Flags, Floats, Indices, best
from rl_agents.planning.model import Model
from rl_envs.support.jit import Kernel

NEVER = np.iinfo(np.int64).max
_SECONDS_PER_OUTCOME = 1e-6


class UnboundedValuesError(ValueError):
    """At γ = 1, the rewards from some state do not add up to a finite number."""


def unbounded(model: Model, states: Flags, why: str) -> UnboundedValuesError:
    """The error to raise about the first of `states`."""
    return UnboundedValuesError(
        f"At gamma = 1 the value of state {model.name_of(int(states.argmax()))!r} is unbounded or "
        f"undefined: {why}. Use a gamma below 1, or a horizon."
    )


def lasting_actions(model: Model, allowed: Flags) -> Flags:
    """[s, a]: the allowed actions after which, whatever happens, allowed actions never run out."""
    _, doomed = _search_back(model, allowed, np.zeros_like(allowed), needed=allowed.sum(axis=1))
    return allowed & ~doomed


def resting_actions(model: Model) -> Flags:
    """[s, a]: the actions with which the agent can go on earning exactly nothing."""
    return lasting_actions(model, model.reward == 0)


def steps_to(model: Model, goals: Flags, allowed: Flags | None = None) -> Indices:
    """[s]: the fewest allowed moves that can lead to taking one of the actions `goals` [s, a]."""
    allowed = model.legal if allowed is None else allowed
    return _search_back(model, allowed, goals & allowed, needed=np.ones(model.n_states, np.int64))[0]


def can_reach(model: Model, goals: Flags) -> Flags:
    """[s]: whether some moves can lead to taking one of the actions `goals` [s, a]."""
    return steps_to(model, goals) < NEVER


def surely_ends(chain: Model) -> bool:
    """Whether the episode ends, sooner or later, from every state."""
    return bool(can_reach(chain, chain.ends).all())


def end_components(model: Model, allowed: Flags) -> tuple[Flags, Indices]:
    """[s, a]: the allowed actions that can be taken again and again for ever, and [s]: a label for each loop.

    In a chain, these loops are the recurrent classes.
    """
    looping, labels = lasting_actions(model, allowed & ~model.ends), np.arange(model.n_states)
    while looping.any():
        used = looping.take(model.pair)
        pair, there = model.pair[used], model.next_state[used]
        here = pair // model.n_actions
        labels = _strong_components(model, here, there)
        if not (leaving := pair[labels[here] != labels[there]]).size:
            break
        looping.put(leaving, False)
        looping = lasting_actions(model, looping)
    return looping, labels


def _strong_components(model: Model, here: Indices, there: NDArray) -> Indices:
    """[s]: a label that is shared by the states that can reach each other by these moves."""
    n = model.n_states
    if model.is_tiny:  # importing SciPy would take longer than the whole solve
        reach = np.eye(n, dtype=np.float32)
        reach[here, there] = 1
        for _ in range(n.bit_length()):
            reach = np.sign(reach @ reach)
        return (reach * reach.T).argmax(axis=1)
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    graph = sparse.csr_array((np.ones(len(here), bool), (here, there)), (n, n))
    return connected_components(graph, connection="strong")[1]


def ending_policy(model: Model, allowed: Flags, resting: Flags) -> Indices:
    """Allowed actions that head for the episode's end or for rest, or −1 where none can."""
    steps = steps_to(model, model.ends | resting, allowed)
    nearer = (steps[model.next_state] < steps[model.pair // allowed.shape[1]]) & (model.weight > 0)
    advances = np.bincount(model.pair[nearer], minlength=allowed.size).reshape(allowed.shape) > 0
    # Any chance of advancing ends in theory, but a policy that mostly drifts away takes astronomically long.
    remaining = model.expected(np.minimum(steps, model.n_states) + 1.0)
    remaining[resting] = -1
    policy = np.where(allowed & (advances | model.ends | resting), remaining, np.inf).argmin(axis=1)
    return np.where(steps < NEVER, policy, -1)


def greedy_ending_policy(model: Model, q_values: Floats, margin: float, resting: Flags) -> Indices:
    """The same among the actions within `margin` of the best. It rests only where nothing is to gain."""
    top = best(q_values)[:, None]
    allowed = q_values >= top - margin
    return ending_policy(model, allowed, lasting_actions(model, resting & allowed & (top <= margin)))


def finite_policy(model: Model, q_values: Floats | None = None, margin: float = 0.0) -> Indices:
    """A policy with finite values. Where that allows, it is within `margin` of greedy for `q_values`."""
    resting = resting_actions(model)
    policy = np.full(model.n_states, -1)
    if q_values is not None:
        policy = greedy_ending_policy(model, q_values, margin, resting)
        if policy.min() >= 0:
            return policy
    fallback = ending_policy(model, model.legal, resting)
    if fallback.min() < 0:
        raise unbounded(model, fallback < 0, "whatever the agent does, rewards or costs go on for ever")
    return np.where(policy < 0, fallback, policy)


def refuse_balanced_loops(model: Model, q_values: Floats, values: Floats, margin: float) -> None:
    """Raise if ending costs more than a loop whose rewards cancel out. Such a loop's sum has no limit."""
    free = (q_values >= values[:, None] - margin) & (values < -margin)[:, None] & ~model.ends
    if (model.reward[free] > 0).any() and (looping := lasting_actions(model, free).max(axis=1)).any():
        raise unbounded(model, looping, "it is best to loop for ever, on rewards whose sum never settles")


def _search_back(model: Model, allowed: Flags, marked: Flags, needed: Indices) -> tuple[Indices, Flags]:
    """Mark each allowed action that can lead to a marked state, and each state with `needed` marked actions.

    Returns the round in which each state was marked, and the marked actions.
    """
    needed = needed - marked.sum(axis=1)
    rounds = np.where(needed > 0, NEVER, 0)
    marked = marked.copy()
    if 0 < np.count_nonzero(rounds) < model.n_states:
        unmarked = (allowed & ~marked).ravel()
        links = np.empty((2, len(model.weight)), np.int64)
        arguments = unmarked, needed, marked.ravel(), rounds, links, np.full((2, model.n_states), -1)
        seconds = len(model.weight) * _SECONDS_PER_OUTCOME if model.is_small else 1e6
        _spread.bind(*model.moves, *arguments, seconds=seconds)()
    return rounds, marked


@Kernel
def _spread(
    offsets: NDArray,
    next_state: NDArray,
    weight: Floats,
    unmarked: Flags,
    needed: Indices,
    marked: Flags,
    rounds: Indices,
    links: Indices,
    space: Indices,
) -> None:
    """A breadth-first search against the moves, from the states whose round is 0."""
    source, earlier, last_into, queue = links[0], links[1], space[0], space[1]
    n_actions = len(marked) // len(rounds)
    for pair in range(len(marked)):  # a linked list, for each state, of the outcomes that lead to it
        if unmarked[pair]:
            for outcome in range(offsets[pair], offsets[pair + 1]):
                if weight[outcome] > 0:
                    source[outcome], earlier[outcome] = pair, last_into[next_state[outcome]]
                    last_into[next_state[outcome]] = outcome
    head = tail = 0
    for state in range(len(rounds)):
        if rounds[state] == 0:
            queue[tail] = state
            tail += 1
    while head < tail:
        link = last_into[queue[head]]
        while link >= 0:
            if not marked[source[link]]:
                marked[source[link]] = True
                before = source[link] // n_actions
                needed[before] -= 1
                if needed[before] == 0:
                    rounds[before] = rounds[queue[head]] + 1
                    queue[tail] = before
                    tail += 1
            link = earlier[link]
        head += 1

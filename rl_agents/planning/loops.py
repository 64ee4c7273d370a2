"""What γ = 1 adds: a return is finite only if the episode ends, or comes to rest where nothing is paid.

Which policies do so depends only on which moves are possible, so these are searches of a graph.
"""

from typing import Any

import numpy as np

from rl_agents.planning.model import Flags, Floats, Indices, Model
from rl_agents.planning.whole_arrays import best
from rl_envs.support.jit import Kernel

_NEVER = np.iinfo(np.int64).max
_SECONDS_PER_OUTCOME = 1e-6


class UnboundedValuesError(ValueError):
    """At γ = 1, the rewards from some state do not add up to a finite number."""


def unbounded(model: Model, states: Flags, why: str) -> UnboundedValuesError:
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
    allowed = model.reward > -np.inf if allowed is None else allowed
    return _search_back(model, allowed, goals & allowed, needed=np.ones(model.n_states, np.int64))[0]


def can_reach(model: Model, goals: Flags) -> Flags:
    return steps_to(model, goals) < _NEVER


def ending_policy(model: Model, allowed: Flags, resting: Flags) -> Indices:
    """Allowed actions that head for the episode's end or for rest, or −1 where none can."""
    steps = steps_to(model, model.ends | resting, allowed)
    nearer = (steps[model.next_state] < steps[model.pair // allowed.shape[1]]) & (model.weight > 0)
    advances = np.bincount(model.pair[nearer], minlength=allowed.size).reshape(allowed.shape) > 0
    # Any chance of advancing ends in theory, but a policy that mostly drifts away takes astronomically long.
    remaining = model.expected(np.minimum(steps, model.n_states) + 1.0)
    remaining[resting] = -1
    policy = np.where(allowed & (advances | model.ends | resting), remaining, np.inf).argmin(axis=1)
    return np.where(steps < _NEVER, policy, -1)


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
    fallback = ending_policy(model, model.reward > -np.inf, resting)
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
    rounds = np.where(needed > 0, _NEVER, 0)
    marked = marked.copy()
    if 0 < np.count_nonzero(rounds) < model.n_states:
        open_outcomes = (allowed & ~marked).ravel().repeat(model.counts) & (model.weight > 0)
        sources, targets = model.pair[open_outcomes], model.next_state[open_outcomes]
        space = np.full(model.n_states, -1), np.empty_like(sources), np.empty_like(rounds)
        arguments = sources, targets, allowed.shape[1], needed, marked.ravel(), rounds, *space
        _spread.bind(*arguments, seconds=sources.size * _SECONDS_PER_OUTCOME)()
    return rounds, marked


@Kernel
def _spread(
    sources: Any,
    targets: Any,
    n_actions: int,
    needed: Any,
    marked: Any,
    rounds: Any,
    last_into: Any,
    earlier: Any,
    queue: Any,
) -> None:
    for edge in range(len(sources)):  # a linked list, for each state, of the edges into it
        earlier[edge] = last_into[targets[edge]]
        last_into[targets[edge]] = edge
    head = tail = 0
    for state in range(len(rounds)):
        if rounds[state] == 0:
            queue[tail] = state
            tail += 1
    while head < tail:
        edge = last_into[queue[head]]
        while edge >= 0:
            if not marked[sources[edge]]:
                marked[sources[edge]] = True
                source = sources[edge] // n_actions
                needed[source] -= 1
                if needed[source] == 0:
                    rounds[source] = rounds[queue[head]] + 1
                    queue[tail] = source
                    tail += 1
            edge = earlier[edge]
        head += 1

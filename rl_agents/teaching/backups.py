"""A planner's Bellman backups, written out term by term."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rl_agents.planning import Sweep
from rl_agents.planning.inputs import World, mdp_and_gamma
from rl_agents.teaching.arithmetic import Line, Term, as_term, fraction, greatest
from rl_agents.teaching.slips import Outcome
from rl_agents.teaching.state_names import shown_name
from rl_envs import MDP

Values = Sequence[float] | Mapping[int, float] | NDArray[np.float64]  # by the index of the state


def narrate_backup(
    world: World,
    state: int,
    before: Values,
    sweep: Sweep,
    gamma: float | None = None,
    coordinates: NDArray[np.int64] | None = None,
) -> list[str]:
    """One state's part in a sweep of `rl_agents.sweeps`: a line for each action's Q, and last the line for V.

    Args:
        world: What was swept.
        state: The index of the state.
        before: The values that the sweep backed up: the previous sweep's, or in policy iteration its own.
        sweep: The sweep.
        gamma: The discount, if it is not the world's own.
        coordinates: Each state's row and column, so that a grid's cells are called by them.
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    name = shown_name(mdp.state_names[state], state, coordinates)
    lines = backup(mdp, gamma, state, name, before, sweep)
    best = greatest([line.value for line in lines] or [0.0])
    # In a sweep that evaluates a policy, V is not the greatest Q.
    value = best if best == sweep.values[state] else sweep.values[state]
    return [*map(str, lines), str(Line.of("V", (name,), "←", value))]


def backup(mdp: MDP, gamma: float, state: int, name: str, before: Values, sweep: Sweep) -> list[Line]:
    """Q(s, a) = Σ P·(R + γ·V(s′)) for each legal action. The results are the planner's."""
    lines = []
    for action in [] if mdp.terminal[state] else np.flatnonzero(mdp.legal[state]).tolist():
        names = name, mdp.action_name(state, action)
        working = expectation(mdp.outcomes(state, action), gamma, before)
        lines.append(Line.of("Q", names, "=", working, sweep.q_values[state, action]))
    return lines


def merged(outcomes: Iterable[Outcome], state: int = 0) -> list[Outcome]:
    """Each distinct outcome once. One that ends the episode is given `state` for its next state."""
    totals: dict[tuple[int, float, bool], float] = {}
    for probability, next_state, reward, ends in outcomes:
        outcome = state if ends else next_state, reward, ends
        totals[outcome] = totals.get(outcome, 0) + probability
    return [(probability, *outcome) for outcome, probability in totals.items()]


def expectation(outcomes: Iterable[Outcome], gamma: float, values: Values) -> Term:
    """Σ P·(R + γ·V(s′)), written out without the rewards and values that are 0."""
    distinct = merged(outcomes)
    total: float = 0
    for probability, next_state, reward, ends in distinct:
        value = 0 if ends else values[next_state]
        parts = [Term(reward)] if reward else []
        if value or isinstance(value, Term):  # an unknown in an equation is written even if it comes to 0
            parts.append(Term(gamma) * as_term(value))
        if parts:
            total += sum(parts) if len(distinct) == 1 else fraction(probability) * sum(parts)
    return as_term(total)


def policy_equation(
    state: int,
    outcomes: Sequence[Outcome],
    gamma: float,
    values: Values,
    names: Sequence[str],
    unknown: Container[int],
) -> Line:
    """V(s) = Σ P·(R + γ·V(s′)), with the `unknown` states' V by name, and the others' from `values`."""
    reached = {there: values[there] for _, there, _, ends in outcomes if not ends}
    mentioned = [there for there in reached if there in unknown]
    reached |= {there: Term(values[there], f"V({{{place}}})") for place, there in enumerate(mentioned)}
    line = Line.of("V", (names[state],), "=", expectation(outcomes, gamma, reached), values[state])
    return line._replace(mentions=tuple(names[there] for there in mentioned))

"""A planner's Bellman backups, written out term by term."""

from __future__ import annotations

from typing import Any

import numpy as np

from rl_agents.planning import Sweep
from rl_agents.planning.inputs import World, mdp_and_gamma
from rl_agents.teaching.arithmetic import Line, Term, as_term, greatest
from rl_envs.mdp import MDP


def narrate_backup(
    world: World, state: int, before: Any, sweep: Sweep, gamma: float | None = None
) -> list[str]:
    """One state's part in a sweep of `rl_agents.sweeps`: a line for each action's Q, and last the line for V.

    `before` is the values that the sweep backed up: the previous sweep's, or in policy iteration its own.
    """
    mdp, gamma = mdp_and_gamma(world, gamma)
    lines = backup(mdp, gamma, state, before, sweep)
    best = greatest([line.value for line in lines] or [0.0])
    # In a sweep that evaluates a policy, V is not the greatest Q.
    value = best if best == sweep.values[state] else sweep.values[state]
    return [*map(str, lines), str(Line.of("V", (mdp.state_names[state],), "←", value))]


def backup(mdp: MDP, gamma: float, state: int, before: Any, sweep: Sweep) -> list[Line]:
    """Q(s, a) = Σ P·(R + γ·V(s′)) for each legal action. The results are the planner's."""
    actions = [] if mdp.terminal[state] else np.flatnonzero(mdp.legal[state]).tolist()
    return [
        Line.of(
            "Q",
            (mdp.state_names[state], mdp.action_name(state, action)),
            "=",
            expectation(mdp, gamma, state, action, before),
            sweep.q_values[state, action],
        )
        for action in actions
    ]


def expectation(mdp: MDP, gamma: float, state: int, action: int, values: Any) -> Term:
    """Σ P·(R + γ·V(s′)), written out with each distinct outcome once."""
    chances: dict[tuple[int | None, float], float] = {}
    for chance, following, reward, ends in mdp.outcomes(state, action):
        outcome = None if ends else following, reward
        chances[outcome] = chances.get(outcome, 0) + chance
    total: Any = 0
    for (there, reward), chance in chances.items():
        worth = Term(reward) if there is None else Term(reward) + Term(gamma) * as_term(values[there])
        total += worth if len(chances) == 1 else Term(chance) * worth
    return total

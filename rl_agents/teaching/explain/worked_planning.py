"""Worked solutions for value and policy iteration. Every result is the planner's, from `sweeps`."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np

from rl_agents import planning
from rl_agents.agents.target_policy import probabilities_of
from rl_agents.planning.inputs import World, checked_policy, mdp_and_gamma
from rl_agents.planning.methods import first_policy
from rl_agents.planning.model import model_of
from rl_agents.tasks.task import Task
from rl_agents.teaching.arithmetic import Line, Term, greatest, numeral
from rl_agents.teaching.backups import backup, expectation
from rl_agents.teaching.documents.model import Block, Heading, Table
from rl_agents.teaching.explain import starting_values
from rl_envs import MDP, MDPEnv
from rl_envs.support.validation import whole_number

MOST_TERMS = 200_000
BACKUP = "Q(s, a) = Σ T(s, a, s′)·(R(s, a, s′) + γ·V(s′))"


def work_value_iteration(
    world: World, gamma: float | None, initial: Any = None, sweeps: int = 3
) -> tuple[list[Block], dict[str, Any]]:
    mdp, gamma = mdp_and_gamma(world, gamma)
    _check_size(mdp, whole_number("sweeps", sweeps, 1))
    values, states = _starting_values(mdp, initial), np.flatnonzero(~mdp.terminal).tolist()
    blocks: list[Block] = [
        f"{BACKUP}, and V(s) ← max Q(s, ·). A sweep reads only the values from before it.",
        f"Here γ = {numeral(gamma)}. Nothing follows the end of an episode.",
    ]
    if initial is not None:
        blocks += [Heading("Starting values"), Table(("state", "V"), [*_by_name(mdp, values).items()])]
    iterates = planning.sweeps(mdp, "value-iteration", gamma, values)
    for count, sweep in enumerate(islice(iterates, int(sweeps)), 1):
        lines = []
        for state in states:
            q = backup(mdp, gamma, state, values, sweep)
            best = greatest([line.value for line in q])
            lines += [*q, Line.of("V", (mdp.state_names[state],), "←", best, sweep.values[state])]
        blocks += [Heading(f"Sweep {count}"), lines]
        values = sweep.values
    rows = [(mdp.state_names[s], values[s], _best_actions(mdp, s, sweep.q_values)) for s in states]
    return [*blocks, Heading("Result"), Table(("state", "V", "best action"), rows)], _by_name(mdp, values)


def work_policy_iteration(
    world: World, gamma: float | None, initial: Any = None, policy: Any = None
) -> tuple[list[Block], dict[str, Any]]:
    mdp, gamma = mdp_and_gamma(world, gamma)
    _check_size(mdp, 1)
    policy, states = _starting_policy(mdp, gamma, initial, policy), np.flatnonzero(~mdp.terminal).tolist()
    blocks: list[Block] = [
        f"{BACKUP}. Each round solves the equations V(s) = Q(s, π(s)), and then makes π greedy for Q. "
        "An action that ties for the best is kept.",
        f"Here γ = {numeral(gamma)}. Nothing follows the end of an episode.",
    ]
    for count, sweep in enumerate(planning.sweeps(mdp, "policy-iteration", gamma, policy=policy), 1):
        _check_size(mdp, count)
        rows = []
        for s in states:
            old, new = mdp.action_name(s, policy[s]), mdp.action_name(s, sweep.policy[s])
            rows.append((mdp.state_names[s], old, sweep.values[s], new))
        blocks += [Heading(f"Round {count}"), "Evaluate π:"]
        blocks += [[_equation(mdp, gamma, s, policy[s], sweep.values) for s in states], "Improve π:"]
        blocks += [[line for s in states for line in backup(mdp, gamma, s, sweep.values, sweep)]]
        blocks.append(Table(("state", "π", "V", "improved π"), rows))
        policy = sweep.policy
    result = Table(("state", "V", "π"), [(name, value, action) for name, _, value, action in rows])
    blocks += [Heading("Result"), "No action changed, so π is optimal.", result]
    return blocks, _by_name(mdp, sweep.values)


def _equation(mdp: MDP, gamma: float, state: int, action: int, values: Any) -> Line:
    reached = list(dict.fromkeys(following for _, following, _, _ in mdp.outcomes(state, action)))
    unknowns = {there: Term(values[there], f"V({{{place}}})") for place, there in enumerate(reached)}
    working = expectation(mdp, gamma, state, action, unknowns)
    line = Line.of("V", (mdp.state_names[state],), "=", working, values[state])
    return line._replace(mentions=tuple(mdp.state_names[there] for there in reached))


def _best_actions(mdp: MDP, state: int, q_values: Any) -> str:
    ties = mdp.legal[state] & np.isclose(q_values[state], q_values[state].max(), rtol=1e-12, atol=1e-12)
    return " or ".join(mdp.action_name(state, action) for action in np.flatnonzero(ties).tolist())


def _by_name(mdp: MDP, values: Any) -> dict[str, float]:
    return {mdp.state_names[state]: float(values[state]) for state in np.flatnonzero(~mdp.terminal)}


def _starting_values(mdp: MDP, initial: Any) -> Any:
    values = np.zeros(mdp.n_states)
    starting_values.fill(values, starting_values.entries(initial, mdp.state_names), Task.of(MDPEnv(mdp)))
    return values


def _starting_policy(mdp: MDP, gamma: float, initial: Any, policy: Any) -> Any:
    """States that a policy given by names leaves out take the planner's own first choice."""
    if policy is not None and initial is not None:
        raise ValueError("Policy iteration starts from values or from a policy, not from both.")
    if initial is not None:
        return planning.extract_policy(mdp, _starting_values(mdp, initial), gamma)
    states = range(mdp.n_states)
    chances = probabilities_of({} if policy is None else policy, Task.of(MDPEnv(mdp)))(states, states)
    if ((chances > 0).sum(axis=1) > 1).any():
        raise ValueError("Policy iteration is explained from a policy with one action in each state.")
    chosen = np.where(chances.any(axis=1), chances.argmax(axis=1), first_policy(model_of(mdp), gamma))
    return checked_policy(mdp, chosen)


def _check_size(mdp: MDP, sweeps: int) -> None:
    if (terms := mdp.probability.size * sweeps) > MOST_TERMS:
        raise ValueError(
            f"That is {terms:,} terms to write out, past the limit of {MOST_TERMS:,}. "
            "Use a smaller world or fewer sweeps, or `solve` for the answer alone."
        )

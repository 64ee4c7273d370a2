"""Worked solutions for value and policy iteration. Every result is the planner's, from `sweeps`."""

from __future__ import annotations

from itertools import islice

import gymnasium as gym
import numpy as np

from rl_agents import planning
from rl_agents.planning.arrays import Floats
from rl_agents.planning.inputs import mdp_and_gamma
from rl_agents.planning.methods import starting_policy
from rl_agents.planning.model import model_of
from rl_agents.planning.policies import Policy
from rl_agents.tasks.task import Task
from rl_agents.teaching.arithmetic import Line, greatest, numeral
from rl_agents.teaching.backups import backup, policy_equation
from rl_agents.teaching.documents.blocks import Beside, Heading
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.explain import starting_values
from rl_agents.teaching.explain.starting_values import Initial
from rl_agents.teaching.layout import Layout, as_probabilities, best_actions, laid_out
from rl_agents.teaching.state_names import CELL_LEGEND
from rl_agents.teaching.worked import Explanation
from rl_agents.teaching.world_picture import world_picture
from rl_envs import MDP, MDPEnv
from rl_envs.support.validation import whole_number

MOST_TERMS = 200_000
BACKUP = "Q(s, a) = Σ T(s, a, s′)·(R(s, a, s′) + γ·V(s′))"
_MOST_CELLS = 400  # past this a grid's numbers are too small to read, and it is shown as a table


def work_value_iteration(
    handout: Explanation,
    env: gym.Env | None,
    model: MDP | None,
    gamma: float | None,
    initial: Initial | None = None,
    sweeps: int = 3,
) -> None:
    """Plan on the estimated `model` if there is one, and otherwise on the `env`."""
    layout, gamma, states = _prepared(env, model, gamma)
    mdp, names, is_a_grid = layout.mdp, layout.names, layout.is_a_grid_within(_MOST_CELLS)
    _check_size(mdp, whole_number("sweeps", sweeps, 1))
    values = _starting_values(mdp, initial)
    handout.blocks += [
        f"{BACKUP}, and V(s) ← max Q(s, ·). A sweep reads only the values from before it.",
        f"{_facts(layout, gamma)} Zeros are left out, and so is a backup that repeats the last sweep's.",
    ]
    if initial is not None:
        table = DataTable(("state", "V"), [(names[s], values[s]) for s in states])
        handout.blocks += [Heading("Starting values"), world_picture(layout, values) if is_a_grid else table]
    earlier: dict[int, list[Line]] = {}
    iterates = planning.sweeps(mdp, "value-iteration", gamma, values)
    for count, sweep in enumerate(islice(iterates, int(sweeps)), 1):
        shown: list[Line] = []
        for state in states:
            q = backup(mdp, gamma, state, names[state], values, sweep)
            v = Line.of("V", (names[state],), "←", greatest([line.value for line in q]), sweep.values[state])
            handout.lines += [*q, v]
            if q != earlier.get(state) and (values[state] or _without_zeros(q)):
                only = q[0]._replace(symbol="V", names=v.names, sign="←")
                are_alike = len({(line.working, line.value) for line in q}) == 1  # so no max is needed
                shown += [only] if are_alike else [*_without_zeros(q), v]
            earlier[state] = q
        lines = shown or "No value changes."
        picture = world_picture(layout, sweep.values, None, sweep.q_values) if is_a_grid else None
        handout.blocks += [Heading(f"Sweep {count}"), lines if picture is None else Beside(lines, picture)]
        values = sweep.values
    if not is_a_grid:
        rows = [(names[s], values[s], " or ".join(best_actions(mdp, s, sweep.q_values))) for s in states]
        handout.blocks += [Heading("Result"), DataTable(("state", "V", "best action"), rows)]
    handout.values = {mdp.state_names[state]: float(values[state]) for state in states}


def work_policy_iteration(
    handout: Explanation,
    env: gym.Env | None,
    model: MDP | None,
    gamma: float | None,
    initial: Initial | None = None,
    policy: Policy | None = None,
) -> None:
    """Plan on the estimated `model` if there is one, and otherwise on the `env`."""
    layout, gamma, states = _prepared(env, model, gamma)
    mdp, names, is_a_grid = layout.mdp, layout.names, layout.is_a_grid_within(_MOST_CELLS)
    _check_size(mdp, 1)
    old = _starting_policy(mdp, gamma, initial, policy)
    is_random = bool(((old > 0).sum(axis=1) > 1).any())
    handout.blocks += [
        f"{BACKUP}. Each round solves the equations V(s) = Q(s, π(s)), and then makes π greedy for Q. "
        "An action that ties for the best is kept.",
        f"{_facts(layout, gamma)} Zeros are left out."
        + " The first π picks at random in some states, and V there is the mean of Q under π." * is_random,
    ]
    iterates = planning.sweeps(
        mdp, "policy-iteration", gamma, policy=old if is_random else old.argmax(axis=1)
    )
    for count, sweep in enumerate(iterates, 1):
        _check_size(mdp, count)
        values, new = sweep.values, as_probabilities(mdp, sweep.policy)
        equations = [_equation(mdp, gamma, state, old, values, names) for state in states]
        q = [line for s in states for line in backup(mdp, gamma, s, names[s], values, sweep)]
        handout.lines += [*equations, *q]
        handout.blocks += [Heading(f"Round {count}"), "Evaluate π:", equations]
        handout.blocks += ["Improve π:", _without_zeros(q) or "Every Q is 0."]
        rows = [(names[s], _actions(mdp, s, old), values[s], _actions(mdp, s, new)) for s in states]
        if is_a_grid:
            pictures = Beside(
                world_picture(layout, values, None, old), world_picture(layout, None, None, new)
            )
            handout.blocks += ["π with its values, and the improved π:", pictures]
        else:
            handout.blocks.append(DataTable(("state", "π", "V", "improved π"), rows))
        old = new
    handout.blocks += [Heading("Result"), "No action changed, so π is optimal."]
    if not is_a_grid:
        handout.blocks.append(DataTable(("state", "V", "π"), [(name, v, a) for name, _, v, a in rows]))
    handout.values = {mdp.state_names[state]: float(values[state]) for state in states}


def _equation(mdp: MDP, gamma: float, state: int, policy: Floats, values: Floats, names: list[str]) -> Line:
    outcomes = [
        (policy[state, action] * probability, there, reward, ends)
        for action in np.flatnonzero(policy[state]).tolist()
        for probability, there, reward, ends in mdp.outcomes(state, action)
    ]
    return policy_equation(state, outcomes, gamma, values, names, unknown=range(mdp.n_states))


def _actions(mdp: MDP, state: int, policy: Floats) -> str:
    return " or ".join(mdp.action_name(state, action) for action in np.flatnonzero(policy[state]).tolist())


def _prepared(env: gym.Env | None, model: MDP | None, gamma: float | None) -> tuple[Layout, float, list[int]]:
    """What to plan on, its γ, and the states in which there is something to do."""
    if model is None:
        assert env is not None
        layout = laid_out(env)
    else:
        layout = Layout(model, None, None if env is None else Task.of(env).coordinates)
    return layout, mdp_and_gamma(layout.mdp, gamma)[1], np.flatnonzero(~layout.mdp.terminal).tolist()


def _facts(layout: Layout, gamma: float) -> str:
    cells = f" {CELL_LEGEND}" if layout.uses_coordinates else ""
    estimate = "" if layout.mdp.exact else f" The model is {layout.mdp.caveat}."
    return f"Here γ = {numeral(gamma)}. Nothing follows the end of an episode.{cells}{estimate}"


def _without_zeros(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.working or line.value]


def _starting_values(mdp: MDP, initial: Initial | None) -> Floats:
    values = np.zeros(mdp.n_states)
    starting_values.fill(values, starting_values.entries(initial, mdp.state_names), Task.of(MDPEnv(mdp)))
    return values


def _starting_policy(mdp: MDP, gamma: float, initial: Initial | None, policy: Policy | None) -> Floats:
    """[s, a]: probabilities. States that a policy given by names leaves out take the planner's own start."""
    if policy is not None and initial is not None:
        raise ValueError("Policy iteration starts from values or from a policy, not from both.")
    own = as_probabilities(mdp, starting_policy(model_of(mdp), gamma, _starting_values(mdp, initial)))
    if policy is None:
        return own
    from rl_agents.methods.target_policy import probabilities_of  # slow to import, with the learners

    states = range(mdp.n_states)
    given = probabilities_of(policy, Task.of(MDPEnv(mdp)))(states, states)
    return as_probabilities(mdp, np.where(given.any(axis=1, keepdims=True), given, own))


def _check_size(mdp: MDP, sweeps: int) -> None:
    if (terms := mdp.probability.size * sweeps) > MOST_TERMS:
        raise ValueError(
            f"That is {terms:,} terms to write out, past the limit of {MOST_TERMS:,}. "
            "Use a smaller world or fewer sweeps, or `solve` for the answer alone."
        )

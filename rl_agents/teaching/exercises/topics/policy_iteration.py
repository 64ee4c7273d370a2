"""Policy iteration: evaluate a policy, and improve it.

On a graph or a grid its equations are solved. From a table, it is evaluated by two sweeps.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rl_agents.planning import policy_values
from rl_agents.teaching.arithmetic import Line, Term, as_term, numeral
from rl_agents.teaching.backups import policy_equation
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import world_blocks
from rl_agents.teaching.exercises.topics.value_iteration import legend, looked_ahead, neighbourhood
from rl_agents.teaching.exercises.working import Problem, UnfairError, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.slips import action_value, slips_in_parts, usual_slips

_USUAL = usual_slips(
    "min-for-max missing-gamma wrong-gamma unweighted-outcomes one-outcome", "policy-iteration"
)
_RARE = slips_in_parts("policy-iteration", "target", "weighted", "outcomes")


class Equation(NamedTuple):
    """V(s) = constant + Σ weights[s′]·V(s′), over the states whose values are unknown."""

    constant: float
    weights: dict[int, float]

    def solved_for(self, state: int) -> Equation:
        """With V(state) gone from the right side."""
        remainder = 1 - self.weights.get(state, 0)
        remainder = remainder if abs(remainder) > 1e-9 else 1e-9  # a slip can leave no solution
        others = {there: weight / remainder for there, weight in self.weights.items() if there != state}
        return Equation(self.constant / remainder, others)

    def substituting(self, state: int, solved: Equation) -> Equation:
        """With the right side of `solved` in place of V(state)."""
        weights = dict(self.weights)
        share = weights.pop(state, 0)
        if share:
            for there, weight in solved.weights.items():
                weights[there] = weights.get(there, 0) + share * weight
        return Equation(self.constant + share * solved.constant, weights)


def draw(dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """Evaluate and improve. Level 2 adds an inverse part, and level 3 the next evaluation, off a grid."""
    _, asked = neighbourhood(dice, world, 3)
    model, names, gamma = world.model, world.names, world.mdp.gamma
    start = {state: dice.pick(list(model[state])) for state in asked}
    leads_to = {s: {there for _, there, _, ends in model[s][start[s]] if not ends} & {*asked} for s in asked}
    require(world.form == "own" or sum(map(len, leads_to.values())) >= 3)  # or there is little to solve
    others = sorted({there for state in asked for there in world.successors(state)} - {*asked})
    known = _known_values(world, start, others)
    # Whether every state with a choice is asked about. The values of any others depend on π, and are given.
    is_whole = all(world.mdp.exits[state] for state in others)
    stay, solution = dice.pick(range(1, 10)), dice.pick((0.5, 0.6, 0.75, 0.8, 0.9, 0.95))

    def statement() -> list[Block]:
        intro = f"Policy iteration runs on this MDP with γ = {numeral(gamma)}, from the policy π shown."
        if not is_whole:
            intro += " The values of π in the other states are given."
        shown = {} if is_whole else {state: known[state] for state in others}
        return [f"{intro} {legend(world)}".strip(), *world_blocks(world, shown, asked, start)]

    def solve(work: Work) -> dict[str, float]:
        if world.form == "table":
            values = _two_sweeps(work, world, start)
        else:
            work.part("Evaluate π exactly, by solving its equations.")
            values = _evaluate(work, world, start, known, "under π")
        work.part("Improve the policy: which action is greedy for those values?")
        policy = dict(start)
        ahead = [0.0] * len(values) if work.slipped("greedy-on-reward") else values
        for state in [state for state in asked if len(model[state]) > 1]:
            q = looked_ahead(work, world, state, ahead)
            q = {action: work.step("Q", (names[state], action), value) for action, value in q.items()}
            policy[state] = work.best(f"In {names[state]}", q)
        work.require(policy != start)
        if level == 3 and is_whole and world.coordinates is None:
            work.part("Evaluate the improved policy exactly.")
            values = _evaluate(work, world, policy, known, "under the new policy")
        if level > 1:
            _stay_or_leave(work, stay, solution)
        return {names[state]: values[state] for state in asked}

    given = {"world": world.mdp, "policy": {world.mdp.state_names[s]: action for s, action in start.items()}}
    evaluation = "in-place-sweep max-in-evaluation" if world.form == "table" else "one-backup"
    # Every move on our grids pays the same, so nobody could choose by the reward.
    usual = usual_slips(evaluation + " greedy-on-reward" * (world.form != "grid")) + _USUAL
    return Problem(statement, solve, usual, _RARE, given, world.tolerance)


def _known_values(world: ProblemWorld, start: Mapping[int, str], others: Sequence[int]) -> list[float]:
    """An exit's value is its reward. Other states that are not asked about follow the optimal policy."""
    mdp, values = world.mdp, [0.0] * len(world.names)
    if not all(mdp.exits[state] for state in others):
        policy = np.array(world.optimal_policy)
        for state, action in start.items():
            policy[state] = mdp.action_names.index(action)
        try:
            values = np.round(policy_values(mdp, policy), 2).tolist()
        except ValueError:  # at γ = 1, this policy never ends
            raise UnfairError from None
    return [world.exit_reward(s) if mdp.exits[s] else value for s, value in enumerate(values)]


def _two_sweeps(work: Work, world: ProblemWorld, policy: Mapping[int, str]) -> list[float]:
    """Iterative evaluation, cut short as in modified policy iteration."""
    work.part("Evaluate π by two sweeps from V₀ = 0. Each sweep reads only the values from before it.")
    values = [0.0] * len(world.names)
    for symbol in ("V₁", "V₂"):
        before = values if work.slipped("in-place-sweep") else list(values)
        for state, action in policy.items():
            q = looked_ahead(work, world, state, before)
            value = max(q.values()) if work.slipped("max-in-evaluation") else q[action]
            values[state] = work.number(symbol, (world.names[state],), value, "←")
    return values


def _evaluate(
    work: Work, world: ProblemWorld, policy: Mapping[int, str], known: list[float], when: str
) -> list[float]:
    """Solve by substitution: take out the last state's value, then the one before, and work back."""
    names, states = world.names, list(policy)
    equations = {state: _equation(work, world, state, policy, known) for state in states}
    if work.written:
        work.note("The equations:")
        for state, action in policy.items():
            line = policy_equation(state, world.model[state][action], world.mdp.gamma, known, names, states)
            work.note(line._replace(shows_value=False))
        work.note("From the last to the first, substitute those below, collect the terms, and solve:")
    for place, state in reversed(list(enumerate(states))):
        collected = equations[state]
        remainder = 1 - collected.weights.get(state, 0)
        work.require(remainder > 0.01)
        equations[state] = collected.solved_for(state)
        if work.written:
            shown = [equations[state]] if remainder == 1 else [collected, equations[state]]
            work.note(*(_written(work, state, each, names) for each in shown))
        for earlier in states[:place]:
            equations[earlier] = equations[earlier].substituting(state, equations[state])
    if work.written:
        work.note("So, from the first to the last:")
    values, number = list(known), work.coefficient if work.written else float
    for state, (constant, weights) in equations.items():
        value = number(constant) + sum(number(w) * work.term(values[there]) for there, w in weights.items())
        values[state] = work.number("V", (names[state],), value, when=when)
    return values


def _equation(
    work: Work, world: ProblemWorld, state: int, policy: Mapping[int, str], known: list[float]
) -> Equation:
    """A backup is linear in the unknown values, so setting each to 1 in turn, and the rest to 0, gives it."""

    def backup(one: int | None) -> float:
        values = [float(s == one) if s in policy else value for s, value in enumerate(known)]
        return action_value(world.model[state][policy[state]], state, values, world.mdp.gamma, *work.slips)

    constant = backup(None)
    weights = {} if work.slipped("one-backup") else {there: backup(there) - constant for there in policy}
    return Equation(constant, {there: weight for there, weight in weights.items() if abs(weight) > 1e-12})


def _written(work: Work, state: int, equation: Equation, names: Sequence[str]) -> Line:
    constant, *weights = map(work.coefficient, [equation.constant, *equation.weights.values()])
    total = as_term(constant + sum(w * Term(1, f"V({{{place}}})") for place, w in enumerate(weights)))
    mentions = tuple(names[there] for there in equation.weights)
    return Line("V", (names[state],), "=", total.text, 0, total.exact, mentions, shows_value=False)


def _stay_or_leave(work: Work, stay: int, gamma: float) -> None:
    leave = stay / (1 - gamma)
    work.part(
        f"In another MDP, one state has two actions. “Stay” pays {stay} and stays there. “Leave” pays "
        f"{numeral(leave)} and ends the episode. For which γ are always staying and leaving at once equally "
        "good?"
    )
    if work.written:
        work.note(f"Always staying is worth V = {stay} + γ·V, and that must hold with V = {numeral(leave)}.")
    work.unknown("γ", lambda gamma: work.term(stay) + gamma * work.term(leave), lambda _: work.term(leave))

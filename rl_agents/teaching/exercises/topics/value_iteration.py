"""Value iteration.

A graph shows the transitions, and on a grid they follow from the rules. From a table, it iterates on Q.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rl_agents.teaching.arithmetic import greatest, numeral
from rl_agents.teaching.backups import expectation
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.documents.tables import q_table
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import END_LEGEND, fits_a_page, side_by_side, world_blocks
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.slips import SLIPS, action_value, best_value, in_place_order, usual_slips
from rl_envs.drawing.words import counted

_SUBSCRIPTS = "₀₁₂₃"
_MOST_ASKED = 5
_USUAL = usual_slips(
    "in-place-sweep missing-gamma wrong-gamma unweighted-outcomes partly-weighted one-outcome min-for-max "
    "mean-for-max",
    "value-iteration",
)


def draw(dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """One sweep at level 1, and two after that, with an inverse part. Level 3 also asks for the policy."""
    focus, asked = neighbourhood(dice, world, 3 if level == 1 else _MOST_ASKED)
    model, names, gamma = world.model, world.names, world.mdp.gamma
    # A second sweep can be asked only where the first has given every value that it reads.
    again = [s for s in asked if all(to in asked or world.mdp.exits[to] for to in world.successors(s))]
    sweeps = [asked]
    if level > 1 and focus in again:
        sweeps.append([focus] if world.form in ("own", "table") else again)
    initial = [0.0] * len(names)
    read = sorted({*asked, *(there for state in asked for there in world.successors(state))})
    for state in read:
        choices = (-20, -10, 0, 10, 20, 30) if world.form == "grid" else (-10, -4, -2, 0, 2, 4, 6, 10)
        initial[state] = world.exit_reward(state) if world.mdp.exits[state] else dice.pick(choices)
    case = dice.pick(range(1000))  # decides the numbers of the question about two exits
    on_q = world.form == "table"
    first_q = {}  # whose greatest in each state is the starting value
    for state in asked if on_q else ():
        row = dice.distinct([initial[state], initial[state] - dice.pick((2, 4, 6, 10))], 2)
        first_q[state] = dict(zip(model[state], row, strict=True))

    def statement() -> list[Block]:
        intro = (
            f"{'Q-value' if on_q else 'Value'} iteration runs on this MDP with γ = {numeral(gamma)}, from "
            f"the values shown. Each sweep reads only the values from before it. {legend(world)}"
        )
        if on_q:
            table = q_table({names[state]: row for state, row in first_q.items()}, "Q₀")
            return [intro, *side_by_side([*world_blocks(world, model_of=asked), table])]
        return [intro.strip(), *world_blocks(world, {state: initial[state] for state in read}, asked)]

    def solve(work: Work) -> dict[str, float]:
        values = list(initial)
        for count, states in enumerate(sweeps, 1):
            work.part(f"Give these values after sweep {count}.")
            for state, row in first_q.items() if count == 1 else ():
                values[state] = work.step("V₀", (names[state],), _best(work, row))
            before = values
            values, q_values = _sweep(work, world, states, before, _SUBSCRIPTS[count], on_q)
        work.part(f"Which action is the best in sweep {len(sweeps)}?")
        for state in states if level == 3 else [focus]:
            work.best(f"In {names[state]}", q_values[state], is_read_off=not on_q)
        if level > 1 and world.form in ("graph", "table"):
            _tie_question(work, world, focus, before)
        elif level > 1:
            _two_exits_question(work, case)
        return {names[state]: values[state] for state in read if state in states or world.mdp.exits[state]}

    given = {
        "world": world.mdp,
        "sweeps": len(sweeps),
        "initial": {world.mdp.state_names[s]: initial[s] for s in read},
    }
    rare, is_ours = SLIPS["value-iteration"], world.form != "own"
    return Problem(statement, solve, _USUAL, rare, given, world.tolerance, slips_change_result=is_ours)


def neighbourhood(dice: Dice, world: ProblemWorld, most: int) -> tuple[int, list[int]]:
    """A state with a choice of actions, and at most `most` states around it, itself included."""
    require(choices := [state for state in world.states if len(world.model[state]) > 1])
    around = [dice.pick(choices)]
    for state in around:
        onward = [to for to in world.successors(state) if to not in around and not world.mdp.exits[to]]
        around += onward[: most - len(around)]
    require(world.form == "own" or len(around) == len(choices))
    while len(around) > 1 and not fits_a_page(world, around):
        around.pop()
    require(fits_a_page(world, around))
    return around[0], sorted(around)


def legend(world: ProblemWorld) -> str:
    """What "end" means, where the transitions are not given in words."""
    return "" if world.form == "grid" else END_LEGEND


def looked_ahead(work: Work, world: ProblemWorld, state: int, values: Sequence[float]) -> dict[str, float]:
    """Q(state, ·), which the key writes out."""
    gamma, model = world.mdp.gamma, world.model
    if work.written:
        return {action: expectation(outcomes, gamma, values) for action, outcomes in model[state].items()}
    return {
        action: action_value(each, state, values, gamma, *work.slips) for action, each in model[state].items()
    }


def _best(work: Work, q: Mapping[str, float]) -> float:
    return greatest([*q.values()]) if work.written else best_value([*q.values()], (), *work.slips)


def _sweep(
    work: Work, world: ProblemWorld, states: list[int], before: list[float], count: str, on_q: bool
) -> tuple[list[float], Mapping[int, dict[str, float]]]:
    """The boxes ask for the Q-values if it is `on_q`, and otherwise for their greatest."""
    # The values that each state reads. They differ only under the slip of sweeping in place.
    read, changing = dict.fromkeys(states, before), list(before)
    for state in in_place_order(states, *work.slips):
        read[state] = list(changing)
        changing[state] = _best(work, looked_ahead(work, world, state, changing))
    after, q_values = list(before), {}
    write_q, write_v = (work.number, work.step) if on_q else (work.step, work.number)
    for state in states:
        name, q = world.names[state], looked_ahead(work, world, state, read[state])
        q_values[state] = {action: write_q(f"Q{count}", (name, action), value) for action, value in q.items()}
        after[state] = write_v(f"V{count}", (name,), _best(work, q_values[state]), "←")
    return after, q_values


def _tie_question(work: Work, world: ProblemWorld, state: int, values: list[float]) -> None:
    one, other = world.model[state]
    work.part(
        "Keep the values after sweep 1, but let γ change in sweep 2. For which γ would "
        f"{one} and {other} be equally good in {world.names[state]}?"
    )

    def q_value(action: str, gamma: float) -> float:
        outcomes, term = world.model[state][action], work.term
        reward = sum(p * r for p, _, r, _ in outcomes)
        future = sum(p * values[there] for p, there, _, ends in outcomes if not ends)
        return term(reward) + gamma * term(future)

    if work.written:
        work.note("Each Q is the expected reward, plus γ times the expected next value.")
    gamma = work.unknown("γ", lambda gamma: q_value(one, gamma), lambda gamma: q_value(other, gamma))
    work.require(0 < gamma < 1)


def _two_exits_question(work: Work, case: int) -> None:
    gamma = (0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)[case % 7]
    moves, far = 1 + case % 3, (10, 20, 50, 100)[case % 4]
    near = far * gamma**2
    work.part(
        f"In another world, moves never slip and pay nothing. An exit that pays {numeral(near)} is "
        f"{counted(moves, 'move')} away, and one that pays {far} is {moves + 2} moves away in the other "
        "direction. For which γ above 0 are the two equally good?"
    )
    if work.written:
        work.note(
            f"The far exit is discounted by two more steps, so {numeral(near)} = γ²·{far}, and γ² = "
            f"{numeral(gamma**2)}."
        )
    work.number("γ", (), gamma, points=2)

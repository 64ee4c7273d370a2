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
from rl_agents.teaching.exercises.settings import ENDING, Setting, side_by_side
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.slips import SLIPS, action_values, best_value, usual_slips

_SUBSCRIPTS = "₀₁₂₃"
_MOST_ASKED = 5
_USUAL = usual_slips(
    "in-place-sweep missing-gamma wrong-gamma unweighted-outcomes partly-weighted one-outcome min-for-max "
    "mean-for-max",
    "value-iteration",
)


def draw(dice: Dice, setting: Setting, level: int) -> Problem:
    """One sweep at level 1, and two after that, with an inverse part. Level 3 also asks for the policy."""
    focus, asked = neighbourhood(dice, setting, 3 if level == 1 else _MOST_ASKED)
    model, names, gamma = setting.model, setting.names, setting.mdp.gamma
    # A second sweep can be asked only where the first has given every value that it reads.
    again = [s for s in asked if all(to in asked or setting.mdp.exits[to] for to in setting.successors(s))]
    sweeps = [asked]
    if level > 1 and focus in again:
        sweeps.append([focus] if setting.form in ("own", "table") else again)
    initial = [0.0] * len(names)
    read = sorted({*asked, *(there for state in asked for there in setting.successors(state))})
    for state in read:
        choices = (-20, -10, 0, 10, 20, 30) if setting.form == "grid" else (-10, -4, -2, 0, 2, 4, 6, 10)
        initial[state] = model[state]["exit"][0][2] if setting.mdp.exits[state] else dice.pick(choices)
    inverse = _tie_question if setting.form in ("graph", "table") else _two_exits_question
    draws = dice.pick(range(1000))  # decides the numbers of the question about two exits
    on_q = setting.form == "table"
    first_q = {}  # whose greatest in each state is the starting value
    for state in asked if on_q else ():
        row = dice.distinct([initial[state], initial[state] - dice.pick((2, 4, 6, 10))], 2)
        first_q[state] = dict(zip(model[state], row, strict=True))

    def statement() -> list[Block]:
        intro = (
            f"{'Q-value' if on_q else 'Value'} iteration runs on this MDP with γ = {numeral(gamma)}, from "
            f"the values shown. Each sweep reads only the values from before it. {legend(setting)}"
        )
        if on_q:
            table = q_table({names[state]: row for state, row in first_q.items()}, "Q₀")
            return [intro, *side_by_side([*setting.shown(model_of=asked), table])]
        return [intro.strip(), *setting.shown({state: initial[state] for state in read}, asked)]

    def solve(work: Work) -> dict[str, float]:
        values = list(initial)
        for count, states in enumerate(sweeps, 1):
            work.part(f"Give these values after sweep {count}.")
            for state, row in first_q.items() if count == 1 else ():
                values[state] = work.step("V₀", (names[state],), _best(work, row))
            before = values
            values, q_values = _sweep(work, setting, states, before, _SUBSCRIPTS[count], on_q)
        work.part(f"Which action is the best in sweep {len(sweeps)}?")
        for state in states if level == 3 else [focus]:
            work.best(f"In {names[state]}", q_values[state], is_read_off=not on_q)
        if level > 1:
            inverse(work, setting, focus, before, draws)
        return {names[state]: values[state] for state in read if state in states or setting.mdp.exits[state]}

    given = {
        "world": setting.mdp,
        "sweeps": len(sweeps),
        "initial": {setting.mdp.state_names[s]: initial[s] for s in read},
    }
    rare, is_ours = SLIPS["value-iteration"], setting.form != "own"
    return Problem(statement, solve, _USUAL, rare, given, setting.tolerance, slips_change_result=is_ours)


def neighbourhood(dice: Dice, setting: Setting, most: int) -> tuple[int, list[int]]:
    """A state with a choice of actions, and at most `most` states around it, itself included."""
    require(choices := [state for state in setting.states if len(setting.model[state]) > 1])
    around = [dice.pick(choices)]
    for state in around:
        onward = [to for to in setting.successors(state) if to not in around and not setting.mdp.exits[to]]
        around += onward[: most - len(around)]
    require(setting.form == "own" or len(around) == len(choices))
    while len(around) > 1 and not setting.can_show(around):
        around.pop()
    require(setting.can_show(around))
    return around[0], sorted(around)


def legend(setting: Setting) -> str:
    """What "end" means, where the transitions are not given in words."""
    return "" if setting.form == "grid" else ENDING


def looked_ahead(work: Work, setting: Setting, state: int, values: Sequence[float]) -> dict[str, float]:
    """Q(state, ·), which the key writes out."""
    gamma, model = setting.mdp.gamma, setting.model
    if work.written:
        return {action: expectation(outcomes, gamma, values) for action, outcomes in model[state].items()}
    return action_values(model, state, values, gamma, *work.slips)  # type: ignore[arg-type, return-value]


def _best(work: Work, q: Mapping[str, float]) -> float:
    return greatest([*q.values()]) if work.written else best_value([*q.values()], (), *work.slips)


def _sweep(
    work: Work, setting: Setting, states: list[int], before: list[float], count: str, on_q: bool
) -> tuple[list[float], Mapping[int, dict[str, float]]]:
    """The boxes ask for the Q-values if it is `on_q`, and otherwise for their greatest."""
    read = dict.fromkeys(states, before)
    if work.slipped("in-place-sweep"):
        changing = list(before)
        for state in work.slips[0].rule(states):  # type: ignore[attr-defined]
            read[state] = list(changing)
            changing[state] = _best(work, looked_ahead(work, setting, state, changing))
    after, q_values = list(before), {}
    write_q, write_v = (work.number, work.step) if on_q else (work.step, work.number)
    for state in states:
        name, q = setting.names[state], looked_ahead(work, setting, state, read[state])
        q_values[state] = {action: write_q(f"Q{count}", (name, action), value) for action, value in q.items()}
        after[state] = write_v(f"V{count}", (name,), _best(work, q_values[state]), "←")
    return after, q_values


def _tie_question(work: Work, setting: Setting, state: int, values: list[float], draws: int) -> None:
    one, other = setting.model[state]
    work.part(
        "Keep the values after sweep 1, but let γ change in sweep 2. For which γ would "
        f"{one} and {other} be equally good in {setting.names[state]}?"
    )

    def q_value(action: str, gamma: float) -> float:
        outcomes, term = setting.model[state][action], work.term
        reward = sum(p * r for p, _, r, _ in outcomes)
        future = sum(p * values[there] for p, there, _, ends in outcomes if not ends)
        return term(reward) + gamma * term(future)

    if work.written:
        work.note("Each Q is the expected reward, plus γ times the expected next value.")
    gamma = work.unknown("γ", lambda gamma: q_value(one, gamma), lambda gamma: q_value(other, gamma))
    work.require(0 < gamma < 1)


def _two_exits_question(work: Work, setting: Setting, state: int, values: list[float], draws: int) -> None:
    gamma = (0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)[draws % 7]
    moves, far = 1 + draws % 3, (10, 20, 50, 100)[draws % 4]
    near = far * gamma**2
    work.part(
        f"In another world, moves never slip and pay nothing. An exit that pays {numeral(near)} is {moves} "
        f"move{'s' * (moves > 1)} away, and one that pays {far} is {moves + 2} moves away in the other "
        "direction. For which γ above 0 are the two equally good?"
    )
    if work.written:
        work.note(
            f"The far exit is discounted by two more steps, so {numeral(near)} = γ²·{far}, and γ² = "
            f"{numeral(gamma**2)}."
        )
    work.number("γ", (), gamma, points=2)

"""Exploration: ε-greedy, an exploration function, and softmax."""

from __future__ import annotations

import math
from collections.abc import Mapping

from rl_agents.teaching.arithmetic import applied, greatest, numeral
from rl_agents.teaching.documents.blocks import Beside, Block
from rl_agents.teaching.documents.grid_picture import Cell, GridPicture
from rl_agents.teaching.documents.tables import q_table
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.working import ROUNDED, Problem, Work, require
from rl_agents.teaching.slips import Sample, slips_in_parts, updated_value, usual_slips

_MOVES = ("north", "east", "south", "west")
EPSILON_SLIPS = "greedy-never-explored epsilon-swapped epsilon-not-shared"


def epsilon_probability(work: Work, epsilon: float, actions: int, share_of_greedy: float) -> float:
    """Of one action. `share_of_greedy` is 1 for the only best action, and 0 for a worse one."""
    term = work.term
    if work.slipped("epsilon-swapped"):
        epsilon = 1 - epsilon
    if work.slipped("greedy-never-explored"):
        return (1 - epsilon) * share_of_greedy if share_of_greedy else epsilon / (actions - 1)
    if work.slipped("counts-illegal-actions"):
        actions = len(_MOVES)
    by_exploring = epsilon / term(1 if work.slipped("epsilon-not-shared") else actions)
    if not share_of_greedy:
        return by_exploring
    return (term(1) - epsilon) / (1 if share_of_greedy == 1 else term(1 / share_of_greedy)) + by_exploring


def epsilon_greedy(dice: Dice, level: int) -> Problem:
    """The probability of each action. Level 2 adds an inverse part, and level 3 a tie."""
    legal = {"A": _MOVES, "B": sorted(dice.distinct(_MOVES, 2), key=_MOVES.index)}
    q = {
        s: dict(zip(moves, dice.distinct(range(-6, 13), len(moves)), strict=True))
        for s, moves in legal.items()
    }
    epsilon, solution = dice.distinct((0.08, 0.12, 0.16, 0.2, 0.24, 0.32, 0.4, 0.6), 2)
    best = {state: max(row, key=row.__getitem__) for state, row in q.items()}
    other = dice.pick([move for move in _MOVES if move != best["A"]])

    def statement() -> list[Block]:
        intro = (
            f"An agent is ε-greedy, with ε = {numeral(epsilon)}: when it explores, it picks uniformly among "
            "the state's legal actions. These are its Q-values in two states. An action with no value is "
            "not legal."
        )
        return [intro, _cells(q)]

    def solve(work: Work) -> dict[str, float]:
        def probability(state: str, action: str) -> float:
            return epsilon_probability(work, work.term(epsilon), len(q[state]), action == best[state])

        work.part("With what probability P(s, a) does it take each of these actions?")
        pairs = [*(("A", move) for move in _MOVES if move in (best["A"], other)), ("B", next(iter(q["B"])))]
        found = {pair: work.number("P", pair, probability(*pair)) for pair in pairs}
        work.part("What is the expected Q-value of the action that it takes in A?")
        weights = {move: found["A", move if move == best["A"] else other] for move in _MOVES}
        expected = sum(work.term(weights[move]) * work.term(value) for move, value in q["A"].items())
        expected = work.number("E", (), expected, points=2)
        if level > 1:
            aim = 1 - solution + solution / 4
            work.part(f"For which ε would it take the greedy action in A with probability {numeral(aim)}?")
            work.unknown("ε", lambda epsilon: epsilon_probability(work, epsilon, 4, 1), lambda _: aim)
        if level > 2:
            work.part(
                f"With ε = {numeral(epsilon)} again, Q(A, {other}) rises to tie for the best, and ties are "
                "broken uniformly at random. What is its probability now?"
            )
            work.number(
                "P", ("A", other), epsilon_probability(work, work.term(epsilon), 4, 0.5), when="when tied"
            )
        return {"E": expected}

    usual = usual_slips(f"{EPSILON_SLIPS} counts-illegal-actions")
    return Problem(statement, solve, usual, given={"q_values": q, "epsilon": epsilon})


def exploration_function(dice: Dice, level: int) -> Problem:
    """Choose and update with a bonus. Level 2 adds an inverse part, and level 3 a later choice."""
    moves = _MOVES[:3]
    q = dict(zip(moves, dice.distinct(range(-2, 11), 3), strict=True))
    tries = dict(zip(moves, dice.distinct((1, 3, 4, 7, 9, 19), 3), strict=True))
    k, old, reward = dice.pick((4, 8, 10, 12, 20)), dice.pick(range(-4, 9)), dice.pick((-3, -2, -1, 1, 2, 3))
    alpha, gamma, greedy = dice.pick((0.1, 0.2, 0.4)), dice.pick((0.5, 0.8)), max(q, key=q.__getitem__)
    chosen = max(moves, key=lambda move: q[move] + k / (tries[move] + 1))
    require(chosen != greedy)  # or the bonus makes no difference

    def statement() -> list[Block]:
        intro = (
            f"A Q-learning agent has α = {numeral(alpha)}, γ = {numeral(gamma)} and the exploration function "
            f"f(u, n) = u + k/(n + 1), with k = {k}. It uses f both to choose its actions and inside the "
            "max of its target. These are its Q-values and its counts of tries N in the state B."
        )
        return [intro, Beside(q_table({"B": q}), q_table({"B": tries}, "N"))]

    def f(work: Work, move: str, k: float, more: int = 0) -> float:
        count = work.term(tries[move] + more)
        bonus = k / (count if work.slipped("count-off-by-one") else count + 1)
        return work.term(q[move]) - bonus if work.slipped("bonus-subtracted") else work.term(q[move]) + bonus

    def solve(work: Work) -> dict[str, float]:
        work.part("Give f(Q(B, a), N(B, a)) for each action, and the action that the agent takes in B.")
        scores = {move: work.number("f", (move,), f(work, move, work.term(k))) for move in moves}
        work.best("In B", scores)
        work.part(
            f"Q(A, east) is {numeral(old)}, and the agent takes the step (A, east, B, {numeral(reward)}). "
            "What is the new value?"
        )
        ahead = dict(q) if work.slipped("bonus-not-in-target") else scores
        best, term = greatest(list(ahead.values())), work.term
        sample = Sample({"east": term(old)}, "east", term(reward), {"best": best}, term(alpha), term(gamma))
        new = work.number("Q", ("A", "east"), updated_value("q-learning", sample, *work.slips), "←", points=2)
        if level > 1:
            one, other = (move for move in moves if move in (chosen, greedy))
            work.part(f"For which k would {one} and {other} tie in B?")
            work.unknown("k", lambda k: f(work, one, k), lambda k: f(work, other, k))
        if level > 2:
            more = 3 * (tries[chosen] + 1)
            work.part(
                f"With k = {k} again, {chosen} is tried {more} more times in B, and no Q-value changes. "
                "Give its f, and the action that is taken next."
            )
            later = work.number("f", (chosen,), f(work, chosen, work.term(k), more), when="then")
            work.best("In B then", scores | {chosen: later})
        return {**scores, "Q": new}

    usual = usual_slips(
        "count-off-by-one bonus-not-in-target bonus-subtracted missing-gamma wrong-gamma", "q-learning"
    )
    given = {"q_values": q, "tries": tries, "k": k, "old": old, "reward": reward}
    rare = slips_in_parts("q-learning", "target", "move", "step_size")
    return Problem(statement, solve, usual, rare, given | {"learning_rate": alpha, "gamma": gamma})


def softmax(dice: Dice, level: int) -> Problem:
    """The probability of each action. Level 2 adds an inverse part, and level 3 a shift of the values."""
    moves = sorted(dice.distinct(_MOVES, 3), key=_MOVES.index)
    q = dict(zip(moves, (value / 2 for value in dice.distinct(range(1, 17), 3)), strict=True))
    temperature = dice.pick((1.5, 2, 2.5, 3, 4, 5))
    ratio, shift = dice.pick((2, 3, 4, 5)), dice.pick((10, 20, 50))
    worst, _, best = sorted(moves, key=q.__getitem__)

    def statement() -> list[Block]:
        intro = (
            f"An agent explores by softmax, with the temperature τ = {numeral(temperature)}. These are its "
            "Q-values in the state A. An action with no value is not legal. You will need a calculator."
        )
        return [intro, _cells({"A": q})]

    def weight(work: Work, value: float) -> float:
        if work.slipped("no-exponential"):
            return value
        if work.slipped("temperature-multiplied"):
            return math.exp(value * temperature)
        divisor = 1 if work.slipped("temperature-ignored") else temperature
        return applied("exp", math.exp, work.term(value) / work.term(divisor))

    def solve(work: Work) -> dict[str, float]:
        work.part("With what probability P(s, a) does it take each action?")
        total = work.step("Z", (), sum(weight(work, value) for value in q.values()))
        found = {
            move: work.number("P", ("A", move), weight(work, q[move]) / work.term(total)) for move in moves
        }
        work.require(min(found.values()) > 0.05)
        if level > 1:
            work.part(f"For which τ would {best} be {ratio} times as likely as {worst}?")
            gap = work.term(q[best]) - work.term(q[worst])
            work.note(f"The ratio is exp({numeral(gap)}/τ), which must be {ratio}.")
            work.number("τ", (), gap / applied("ln", math.log, work.term(ratio)), points=2)
        if level > 2:
            work.part(
                f"With τ = {numeral(temperature)} again, {shift} is added to every Q-value. What is this "
                "probability now?"
            )
            work.note("Every term gains the same factor, which cancels.")
            work.number("P", ("A", best), found[best], when="then")
        return found

    usual = usual_slips("temperature-multiplied temperature-ignored no-exponential")
    return Problem(
        statement, solve, usual, given={"q_values": q, "temperature": temperature}, tolerance=ROUNDED
    )


def _cells(q: Mapping[str, Mapping[str, float]]) -> GridPicture:
    cells = {(0, column): Cell(name, q_values=row) for column, (name, row) in enumerate(q.items())}
    return GridPicture((1, len(cells)), cells, numbered=False)

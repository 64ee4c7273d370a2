"""Estimating T and R by counting, and looking one step ahead on the estimate.

On a graph or a grid it asks about one action. From a table, it goes on to choose between that and the other.
"""

from __future__ import annotations

from collections import Counter
from statistics import fmean

from rl_agents.teaching.arithmetic import arguments, numeral
from rl_agents.teaching.backups import expectation
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import side_by_side, world_blocks
from rl_agents.teaching.exercises.topics.logs import by_name, listing
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld
from rl_agents.teaching.slips import action_value, slips_in_parts, usual_slips

_LENGTHS = {1: (4, 3, 3), 2: (4, 4, 3, 3), 3: (5, 4, 4, 3)}  # of the episodes, by level
_VALUES = [value for value in range(-20, 31) if value]
_USUAL = usual_slips(
    "divides-by-state divides-by-all equal-outcomes sum-for-mean missing-gamma wrong-gamma "
    "unweighted-outcomes",
    "value-iteration",
)


def draw(dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """Estimate one action's model, and use it. Level 2 adds an inverse part, and level 3 smoothing."""
    more_steps = 0 if world.coordinates is None else 1  # with four moves, it takes longer to repeat one
    episodes = [world.episode(dice, length + more_steps) for length in _LENGTHS[level]]
    steps = [step for episode in episodes for step in episode]
    tries = Counter(step[:2] for step in steps)
    counts = {pair: Counter(step.next_state for step in steps if step[:2] == pair) for pair in tries}
    require(pairs := [pair for pair, seen in counts.items() if len(seen) <= 2 and seen.total() > 1])
    state, action = pair = max(pairs, key=lambda pair: (len(counts[pair]), tries[pair]))
    seen, names = dict(counts[pair].most_common()), world.names
    compared = [each for each in tries if each == pair or (each[0] == state and world.form == "table")]
    require(world.form != "table" or len(compared) == 2)
    reached = sorted({there for each in compared for there in counts[each] if there is not None})
    values, gamma = {there: dice.pick(_VALUES) for there in reached}, world.gamma(dice)
    commonest = next(iter(seen))
    more = dice.pick(range(1, 17))  # the answer to the inverse part
    aim = (seen[commonest] + more) / (tries[pair] + more)
    require(level == 1 or len(seen) == 1 or abs(aim - round(aim, 2)) < 1e-9)

    def named(there: int | None) -> tuple[str, ...]:
        return names[state], action, world.name(there)

    def statement() -> list[Block]:
        lead, table = listing(world, episodes)
        intro = f"An agent learns a model of its world by counting. {lead}"
        return [intro, *side_by_side([*world_blocks(world), table])]

    def probability(work: Work, pair: tuple[int, str], there: int | None) -> float:
        if work.slipped("equal-outcomes"):
            return 1 / len(counts[pair])
        total = len(steps) if work.slipped("divides-by-all") else tries[pair]
        if work.slipped("divides-by-state"):
            total = sum(step.state == state for step in steps)
        return work.term(counts[pair][there]) / work.term(total)

    def rewards(pair: tuple[int, str], there: int | None) -> list[float]:
        return [step.reward for step in steps if step[:3] == (*pair, there)]

    def solve(work: Work) -> dict[str, object]:
        work.part(f"Estimate the transition probabilities of {action} in {names[state]}.")
        asked = {there: work.number("T", named(there), probability(work, pair, there)) for there in seen}
        work.part("Estimate this reward.")
        reward = work.number("R", named(commonest), work.mean(rewards(pair, commonest)))

        known = "".join(f"V{arguments([names[s]])} = {numeral(value)}, " for s, value in values.items())
        work.part(f"Given {known}γ = {numeral(gamma)} and your model, look one step ahead.")
        ahead, q = [values.get(there, 0) for there in range(len(names))], {}
        for each in sorted(compared):
            outcomes = []
            for there, _ in counts[each].most_common():
                p = asked[there] if each == pair else float(probability(work, each, there))
                r = reward if (each, there) == (pair, commonest) else fmean(rewards(each, there))
                outcomes.append((p, there or 0, r, there is None))
            value = action_value(outcomes, state, ahead, gamma, *work.slips)
            value = expectation(outcomes, gamma, ahead) if work.written else value
            q[each[1]] = work.number("Q", (names[state], each[1]), value, points=2)
        if len(q) > 1:
            work.best("Best action", q)

        entry, count, total = "T" + arguments(named(commonest)), seen[commonest], tries[pair]
        if level > 1 and len(seen) > 1:
            work.part(
                f"The agent makes n more tries of {action} in {names[state]}, and each time s′ is "
                f"{world.name(commonest)}. For which n does {entry} become {numeral(aim)}?"
            )
            work.unknown(
                "n", lambda n: work.term(count) + n, lambda n: work.term(aim) * (work.term(total) + n)
            )
        if level > 2:
            work.part(
                "Go back to the steps in the table. To be cautious, add 1 to the count of each of 4 "
                f"outcomes that {action} might have in {names[state]}, which include those seen. What is "
                "the estimate now?"
            )
            work.number(
                "T", named(commonest), (work.term(count) + 1) / (work.term(total) + 4), when="smoothed"
            )
        model: dict[str, dict[str, dict[str, float]]] = {}
        for (s, a), outcome_counts in sorted(counts.items()):
            shares = {world.name(there): n / tries[s, a] for there, n in outcome_counts.items()}
            model.setdefault(names[s], {})[a] = shares
        return dict(model)

    given = {"episodes": by_name(world, episodes)}
    rare = slips_in_parts("value-iteration", "target", "weighted", "outcomes")
    return Problem(statement, solve, _USUAL, rare, given, world.tolerance)

"""Direct evaluation: the mean of the returns.

On a graph every visit counts, and on a grid only an episode's first. From a table, it estimates Q.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rl_agents.teaching.arithmetic import arguments, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.showing import side_by_side, world_blocks
from rl_agents.teaching.exercises.topics.logs import by_name, listing
from rl_agents.teaching.exercises.working import Problem, Work, require
from rl_agents.teaching.exercises.worlds import ProblemWorld, Step
from rl_agents.teaching.slips import usual_slips

_LENGTHS = {1: (4, 2), 2: (4, 3, 2), 3: (4, 4, 3)}  # of the episodes, by level
_COUNTING = "Count every visit.", "Count only the first visit in each episode."
_COUNTING_SLIP = {"grid": "every-visit", "table": "state-for-pair"}
_USUAL = usual_slips(
    "missing-gamma wrong-gamma missing-future discounts-from-start whole-episode-return sum-for-mean "
    "last-for-mean"
)


def draw(dice: Dice, world: ProblemWorld, level: int) -> Problem:
    """Find returns and average them. Level 2 adds an inverse part, and level 3 the other way to count."""
    episodes = [world.episode(dice, length) for length in _LENGTHS[level]]
    require(all(episode[-1].next_state is None for episode in episodes))
    by_first, by_pair = world.form == "grid", world.form == "table"
    symbol, gamma, aim = "Q" if by_pair else "V", world.gamma(dice), dice.pick((-2, -1, 1, 2, 3, 4, 5))
    # What each step of each episode visits, by name: (s,), or (s, a).
    width = 2 if by_pair else 1
    visited = [[(world.names[step.state], step.action)[:width] for step in each] for each in episodes]
    counts = Counter(visit for each in visited for visit in each)
    most = 2 if level == 1 or by_pair else 3
    asked = [visit for visit, count in counts.most_common(most) if count > 1]
    require(len(asked) == most or (asked and world.form == "own"))
    busiest, entry = asked[0], symbol + arguments(asked[0])

    def statement() -> list[Block]:
        lead, steps = listing(world, episodes)
        intro = (
            f"An agent follows a fixed policy, which may choose at random, and γ = {numeral(gamma)}. {lead}"
        )
        return [intro, *side_by_side([*world_blocks(world), steps])]

    def counted(returns: list[list[float]], wanted: tuple[str, ...], only_first: bool) -> list[float]:
        """The returns that follow the visits to a state, or to a pair."""
        found = []
        for visits, values in zip(visited, returns, strict=True):
            here = [
                value for visit, value in zip(visits, values, strict=True) if visit[: len(wanted)] == wanted
            ]
            found += here[:1] if only_first else here
        return found

    def solve(work: Work) -> dict[str, object]:
        work.part("Give the return G from each step of episode 1, working back from its end.")
        returns = [_returns(work, episodes[0], gamma, world.names, asked=True)]
        work.part(f"Estimate these values from all the episodes. {_COUNTING[by_first]}")
        returns += [_returns(work, episode, gamma, world.names, asked=False) for episode in episodes[1:]]
        only_first = work.slipped("first-visit-only") or (by_first and not work.slipped("every-visit"))
        kept = 1 if work.slipped("state-for-pair") else 2
        samples = {visit: counted(returns, visit[:kept], only_first) for visit in sorted(counts)}
        values = {visit: sum(each) / len(each) for visit, each in samples.items()}
        values |= {visit: work.number(symbol, visit, work.mean(samples[visit])) for visit in sorted(asked)}
        if level > 1:
            work.part(f"One more return G is counted for {entry}. For which G does it become {numeral(aim)}?")
            count = len(samples[busiest])
            total = work.term(count) * work.term(values[busiest])
            work.unknown("G", lambda extra: total + extra, lambda _: work.term(count + 1) * work.term(aim))
        if level > 2:
            work.part(f"Without that return, estimate {entry} again. {_COUNTING[not by_first]}")
            others = counted(returns, busiest, not by_first)
            work.require(len(others) != len(samples[busiest]) or world.form == "own")
            work.number(symbol, busiest, work.mean(others), when="then")
        if by_pair:
            return {s: {a: q for (state, a), q in values.items() if state == s} for s, _ in values}
        return {state: value for (state,), value in values.items()}

    given = {"episodes": by_name(world, episodes), "gamma": gamma}
    usual = usual_slips(_COUNTING_SLIP.get(world.form, "first-visit-only")) + _USUAL
    return Problem(statement, solve, usual, given=given, tolerance=world.tolerance, slips_change_result=True)


def _returns(
    work: Work, episode: Sequence[Step], gamma: float, names: Sequence[str], asked: bool
) -> list[float]:
    """G = r + γ·G′, from the last step to the first."""
    discount = 1 if work.slipped("missing-gamma") else 0 if work.slipped("missing-future") else gamma
    returns: list[float] = []
    for t, step in reversed(list(enumerate(episode))):
        value = work.term(step.reward) + (work.term(discount) * work.term(returns[-1]) if returns else 0)
        if work.slipped("wrong-gamma"):
            value = gamma * (step.reward + (returns[-1] if returns else 0))
        elif work.slipped("discounts-from-start") or work.slipped("whole-episode-return"):
            since = t if work.slipped("discounts-from-start") else 0
            value = sum(gamma**k * later.reward for k, later in enumerate(episode) if k >= since)
        label = "G", (names[step.state],), value
        returns.append(work.number(*label, when=f"from step {t + 1}") if asked else work.step(*label))
    return returns[::-1]

"""Direct evaluation: the mean of the returns."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from rl_agents.teaching.arithmetic import arguments, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.paper_slips import usual_slips
from rl_agents.teaching.exercises.settings import Setting, Step, side_by_side
from rl_agents.teaching.exercises.topics.logs import by_name, listing
from rl_agents.teaching.exercises.working import Problem, Work, require

_LENGTHS = {1: (4, 2), 2: (4, 3, 2), 3: (4, 4, 3)}  # of the episodes, by level
_USUAL = usual_slips(
    "first-visit-only missing-gamma wrong-gamma missing-future discounts-from-start whole-episode-return "
    "sum-for-mean last-for-mean"
)


def draw(dice: Dice, setting: Setting, level: int) -> Problem:
    """Find returns and average them. Level 2 adds an inverse part, and level 3 the first-visit estimate."""
    episodes = [setting.episode(dice, length) for length in _LENGTHS[level]]
    require(all(episode[-1].next_state is None for episode in episodes))
    visits = Counter(step.state for episode in episodes for step in episode)
    asked = sorted(state for state, count in visits.most_common(2 if level == 1 else 3) if count > 1)
    require(
        len(asked) >= min(2 if level == 1 else 3, len(setting.states)) or (asked and setting.form == "own")
    )
    gamma = setting.mdp.gamma if setting.form == "own" else dice.pick((0.5, 0.5, 0.8, 0.9))
    names, busiest, aim = setting.names, visits.most_common(1)[0][0], dice.pick((-2, -1, 1, 2, 3, 4, 5))

    def statement() -> list[Block]:
        lead, steps = listing(setting, episodes)
        intro = (
            f"An agent follows a fixed policy, which may choose at random, and γ = {numeral(gamma)}. {lead}"
        )
        return [intro, *side_by_side([*setting.shown(), steps])]

    def solve(work: Work) -> dict[str, float]:
        every: dict[int, list[float]] = defaultdict(list)
        first: dict[int, list[float]] = defaultdict(list)
        work.part("Give the return G from each step of episode 1, working back from its end.")
        for number, episode in enumerate(episodes):
            if number == 1:
                work.part(
                    "Estimate these values by direct evaluation, from all the episodes. Count every visit."
                )
            returns = _returns(work, episode, gamma, names, asked=number == 0)
            for place, (step, value) in enumerate(zip(episode, returns, strict=True)):
                every[step.state].append(value)
                if all(earlier.state != step.state for earlier in episode[:place]):
                    first[step.state].append(value)
        counted = first if work.slipped("first-visit-only") else every
        values = {state: sum(returns) / len(returns) for state, returns in sorted(every.items())}
        values |= {s: work.number("V", (names[s],), mean_of(work, counted[s])) for s in asked}
        entry = "V" + arguments([names[busiest]])
        if level > 1:
            work.part(
                f"One more visit to {names[busiest]} has the return G. For which G does {entry} become "
                f"{numeral(aim)}?"
            )
            count = len(counted[busiest])
            total = work.term(count) * work.term(values[busiest])
            work.unknown("G", lambda extra: total + extra, lambda _: work.term(count + 1) * work.term(aim))
        if level > 2:
            work.part(f"Without that visit, what is {entry} if only the first visit in each episode counts?")
            work.number("V", (names[busiest],), mean_of(work, first[busiest]), when="by first visits")
        return {names[state]: value for state, value in values.items()}

    given = {"episodes": by_name(setting, episodes), "gamma": gamma}
    return Problem(statement, solve, _USUAL, given=given, tolerance=setting.tolerance, ends_apart=True)


def mean_of(work: Work, numbers: Sequence[float]) -> float:
    if work.slipped("last-for-mean") or len(numbers) == 1:
        return numbers[-1]
    return sum(map(work.term, numbers)) / work.term(1 if work.slipped("sum-for-mean") else len(numbers))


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

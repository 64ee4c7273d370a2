"""Bandits: estimating the arms, UCB, and regret."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from rl_agents.teaching.arithmetic import applied, numeral
from rl_agents.teaching.documents.blocks import Block
from rl_agents.teaching.documents.tables import DataTable
from rl_agents.teaching.exercises.dice import Dice
from rl_agents.teaching.exercises.topics.exploration import EPSILON_SLIPS, epsilon_probability
from rl_agents.teaching.exercises.working import ROUNDED, Problem, Work, require
from rl_agents.teaching.slips import usual_slips

_ARMS = ("A", "B", "C")
_MEAN_SLIPS = "sum-for-mean last-for-mean divides-by-all"
Pulls = Sequence[tuple[str, int]]  # the arm and the reward of each


def averages(dice: Dice, level: int) -> Problem:
    """Estimate each arm. Level 2 adds an inverse part, and level 3 a constant step size."""
    pulls, epsilon = _pulls(dice), dice.pick((0.06, 0.12, 0.15, 0.3, 0.45, 0.6))
    rewards = _rewards_by_arm(pulls)
    worst, _, best = sorted(_ARMS, key=lambda arm: fmean(rewards[arm]))
    alpha, least_pulled = dice.pick((0.1, 0.2, 0.4)), min(_ARMS, key=lambda arm: len(rewards[arm]))

    def solve(work: Work) -> dict[str, float]:
        q, term = _estimates(work, pulls), work.term
        work.part(
            f"The agent is ε-greedy with ε = {numeral(epsilon)}, and explores uniformly among all the arms. "
            "Which arm is greedy, and with what probability P is it pulled next?"
        )
        work.best("Greedy arm", q)
        work.number("P", (), epsilon_probability(work, term(epsilon), len(_ARMS), 1))
        if level > 1:
            work.part(
                f"Arm {worst} is pulled next, and pays r. For which r does its estimate become equal to "
                f"that of {best}?"
            )
            count = len(rewards[worst])
            total, needed = term(count) * term(q[worst]), term(count + 1) * term(q[best])
            work.unknown("r", lambda reward: total + reward, lambda _: needed)
        if level > 2:
            work.part(
                "Go back to the pulls in the table. What would this estimate be if it had started at 0, "
                f"and moved by a constant step size of {numeral(alpha)}?"
            )
            estimate = 0.0
            for count, reward in enumerate(rewards[least_pulled], 1):
                moved = term(estimate) + term(alpha) * (term(reward) - term(estimate))
                record = work.number if count == len(rewards[least_pulled]) else work.step
                estimate = record("Q", (least_pulled,), moved, "←")
        return q

    usual = usual_slips(f"{_MEAN_SLIPS} {EPSILON_SLIPS}")
    return Problem(lambda: _history(pulls), solve, usual, given={"pulls": pulls, "epsilon": epsilon})


def ucb(dice: Dice, level: int) -> Problem:
    """Choose by upper bounds. Level 2 adds an inverse part, and level 3 the next choice."""
    pulls, c, reward = _pulls(dice), dice.pick((2, 3, 4, 5)), dice.pick(range(5))
    counts = Counter(arm for arm, _ in pulls)
    means = {arm: fmean(rewards) for arm, rewards in _rewards_by_arm(pulls).items()}
    chosen = max(_ARMS, key=lambda arm: means[arm] + c * math.sqrt(math.log(len(pulls)) / counts[arm]))
    pair = sorted({chosen, max(_ARMS, key=means.__getitem__)})  # the arm that UCB picks, and the greedy one
    require(len(pair) == 2 and abs(counts[pair[0]] - counts[pair[1]]) > 1)  # so that the bonus matters

    def statement() -> list[Block]:
        rule = (
            f"The agent pulls the arm with the greatest upper bound U = Q + c·√(ln(t)/n). Here c = {c}, t "
            "is the number of pulls so far, and n is the arm's own number. You will need a calculator."
        )
        return [*_history(pulls), rule]

    def width(work: Work, t: int, n: int) -> float:
        logarithm = applied("ln", math.log10 if work.slipped("wrong-logarithm") else math.log, work.term(t))
        if work.slipped("no-square-root"):
            return logarithm / n
        root = applied("√", math.sqrt, logarithm / work.term(n))
        return -root if work.slipped("bonus-subtracted") else root

    def solve(work: Work) -> dict[str, float]:
        q, term, t = _estimates(work, pulls), work.term, len(pulls)
        work.part("Give each arm's upper bound, and the arm that is pulled next.")
        bounds = {
            arm: work.number("U", (arm,), term(q[arm]) + term(c) * width(work, t, counts[arm]))
            for arm in _ARMS
        }
        work.best("Next arm", bounds)
        if level > 1:
            work.part(f"For which c would {pair[0]} and {pair[1]} have the same upper bound?")
            one, other = (term(width(work, t, counts[arm])) for arm in pair)
            work.unknown("c", lambda c: term(q[pair[0]]) + c * one, lambda c: term(q[pair[1]]) + c * other)
        if level > 2:
            work.part(
                f"With c = {c} again, {chosen} is pulled and pays {reward}. What is its upper bound then?"
            )
            n = counts[chosen] + 1
            mean = work.step(
                "Q", (chosen,), term(q[chosen]) + (term(reward) - term(q[chosen])) / term(n), "←"
            )
            work.number("U", (chosen,), term(mean) + term(c) * width(work, t + 1, n), when="then", points=2)
        return bounds

    usual = usual_slips(f"{_MEAN_SLIPS} wrong-logarithm no-square-root bonus-subtracted")
    return Problem(statement, solve, usual, given={"pulls": pulls, "c": c}, tolerance=ROUNDED)


def regret(dice: Dice, level: int) -> Problem:
    """Add up the gaps. Level 2 adds an inverse part, and level 3 an agent that favours the wrong arm."""
    means = dict(zip(_ARMS, (value / 2 for value in dice.distinct(range(2, 19), 3)), strict=True))
    pulls = [(arm, max(0, round(means[arm]) + dice.pick(range(-2, 3)))) for arm, _ in _pulls(dice)]
    epsilon, solution = dice.distinct((0.06, 0.12, 0.18, 0.24, 0.3, 0.6), 2)
    _, second, best = sorted(_ARMS, key=means.__getitem__)

    def statement() -> list[Block]:
        truth = DataTable(("arm", *_ARMS), [("true mean", *means.values())])
        return [
            *_history(pulls),
            "The agent does not know the arms' true mean rewards, which are these.",
            truth,
        ]

    def solve(work: Work) -> dict[str, float]:
        term = work.term
        work.part("Give the gap Δ of each of these arms: the expected regret of pulling it once.")
        gaps = {
            arm: work.number("Δ", (arm,), term(means[best]) - term(means[arm]))
            for arm in _ARMS
            if arm != best
        }
        work.part("What is the total expected regret L of the pulls in the table?")
        times = {
            arm: 1 if work.slipped("gaps-not-counted") else sum(a == arm for a, _ in pulls) for arm in gaps
        }
        total = sum(term(times[arm]) * term(gap) for arm, gap in gaps.items())
        if work.slipped("regret-from-rewards"):
            total = sum(means[best] - reward for _, reward in pulls)
        total = work.number("L", (), total, points=2)

        def each_pull(epsilon: float, greedy: str) -> float:
            return sum(
                epsilon_probability(work, epsilon, 3, arm == greedy) * term(gap) for arm, gap in gaps.items()
            )

        work.part(
            f"Later the agent knows the best arm, but is still ε-greedy with ε = {numeral(epsilon)}, and "
            "explores uniformly among all the arms. What is its expected regret L on each pull?"
        )
        steady = work.number("L", (), each_pull(term(epsilon), best), when="on each pull", points=2)
        if level > 1:
            aim = solution / 3 * sum(means[best] - mean for mean in means.values())
            work.part(f"For which ε would that regret be {numeral(aim)} on each pull?")
            work.unknown("ε", lambda epsilon: each_pull(epsilon, best), lambda _: aim)
        if level > 2:
            work.part(
                f"With ε = {numeral(epsilon)} again, what is the regret on each pull while the agent "
                f"wrongly takes {second} to be the best?"
            )
            work.number("L", (), each_pull(term(epsilon), second), when="then", points=2)
        return {**gaps, "total": total, "on each pull": steady}

    usual = usual_slips(f"regret-from-rewards gaps-not-counted {EPSILON_SLIPS}")
    return Problem(statement, solve, usual, given={"pulls": pulls, "means": means, "epsilon": epsilon})


def _pulls(dice: Dice) -> Pulls:
    counts = dice.distinct(dice.pick([(2, 3, 4), (2, 2, 5)]), 3)
    arms = [arm for arm, count in zip(_ARMS, counts, strict=True) for _ in range(count)]
    return [(arm, dice.pick(range(10))) for arm in dice.distinct(arms, len(arms))]


def _rewards_by_arm(pulls: Pulls) -> dict[str, list[int]]:
    return {arm: [reward for pulled, reward in pulls if pulled == arm] for arm in _ARMS}


def _history(pulls: Pulls) -> list[Block]:
    header = ("pull", *map(str, range(1, len(pulls) + 1)))
    arms, rewards = zip(*pulls, strict=True)
    rows = [("arm", *arms), ("reward", *rewards)]
    return ["An agent has made these pulls of a bandit with three arms.", DataTable(header, rows)]


def _estimates(work: Work, pulls: Pulls) -> dict[str, float]:
    work.part("Estimate each arm's value Q by its sample mean.")
    estimates = {}
    for arm, rewards in _rewards_by_arm(pulls).items():
        mean = sum(rewards) / len(pulls) if work.slipped("divides-by-all") else work.mean(rewards)
        estimates[arm] = work.number("Q", (arm,), mean)
    return estimates

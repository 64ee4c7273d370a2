"""The inner loops. Every path goes through `act` and `learn_step`, so all of them learn alike."""

from __future__ import annotations

from typing import NamedTuple

from rl_agents.component import Array
from rl_agents.rules.base import CUT_SHORT, UNDECIDED, Rule, Step
from rl_agents.training.statistics import Statistics
from rl_envs.support.jit import Kernel


class Log(NamedTuple):
    """Logged steps, by row and action index."""

    state: Array
    action: Array
    reward: Array
    next_state: Array
    terminated: Array
    last: Array


def act(rule: Rule, lane: int, state: int) -> int:
    action = rule.committed[lane]
    if action < 0:
        return rule.choose(lane, state)
    rule.committed[lane] = UNDECIDED
    return action


def learn_step(rule: Rule, statistics: Statistics, step: Step) -> None:
    rule.visits[step.state, step.action] += 1
    rule.learn(step)
    statistics.record(rule.clock, step)
    if step.terminated or step.truncated:
        rule.committed[step.lane] = UNDECIDED
        rule.forget(step.lane)


def _learn_one_step(
    rule: Rule,
    statistics: Statistics,
    lane: int,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> None:
    learn_step(rule, statistics, Step(lane, state, action, reward, next_state, terminated, truncated))


def _replay(rule: Rule, statistics: Statistics, log: Log, first: int, stop: int) -> None:
    for t in range(first, stop):
        rule.committed[0] = CUT_SHORT if log.last[t] else log.action[t + 1]
        learn_step(
            rule,
            statistics,
            Step(
                0,
                log.state[t],
                log.action[t],
                log.reward[t],
                log.next_state[t],
                log.terminated[t],
                log.last[t] and not log.terminated[t],
            ),
        )


ACT, LEARN_STEP, REPLAY = Kernel(act), Kernel(_learn_one_step), Kernel(_replay)

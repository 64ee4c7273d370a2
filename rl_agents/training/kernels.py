"""The inner loops. Every path goes through `act` and `learn_step`, so all of them learn alike."""

from __future__ import annotations

from rl_agents.rules.base import UNDECIDED, Rule, Step
from rl_agents.training.statistics import Statistics
from rl_envs.support.jit import Kernel


def act(rule: Rule, lane: int, state: int) -> int:
    action = rule.committed[lane]
    if action < 0:
        return rule.choose(lane, state)
    rule.committed[lane] = UNDECIDED
    return action


def learn_step(rule: Rule, statistics: Statistics, step: Step) -> None:
    rule.visits[step.state, step.action] += 1
    rule.clock.note_reward(step.reward, step.terminated)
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


ACT, LEARN_STEP = Kernel(act), Kernel(_learn_one_step)

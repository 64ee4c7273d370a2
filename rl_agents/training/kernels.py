"""The inner loops. Every path goes through `act` and `learn_step`, so all of them learn alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import CUT_SHORT, UNDECIDED, Rule, Step
from rl_agents.schedules import EPISODES
from rl_agents.training.statistics import Statistics
from rl_envs.sampling import Dynamics, draw_outcome, draw_start
from rl_envs.support.jit import Kernel, as_index

STATE, ELAPSED = 0, 1


class Simulation(NamedTuple):
    dynamics: Dynamics
    mask: Array
    time_limit: int
    rng: np.random.Generator
    position: Array  # STATE and ELAPSED
    seen: Array  # by state: whether its mask has been shown to the rule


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


def _simulate(rule: Rule, statistics: Statistics, world: Simulation, steps: int, last_episode: int) -> None:
    dynamics = world.dynamics
    state, elapsed = as_index(world.position[STATE]), world.position[ELAPSED]
    for _ in range(steps):
        action = as_index(act(rule, 0, state))
        outcome, reward = draw_outcome(dynamics, state, action, world.rng)
        next_state, terminated = as_index(dynamics.next_state[outcome]), dynamics.terminated[outcome]
        elapsed += 1
        truncated = elapsed >= world.time_limit
        if not terminated:
            _show_mask(rule, world, next_state)
        learn_step(rule, statistics, Step(0, state, action, reward, next_state, terminated, truncated))
        state = next_state
        if terminated or truncated:
            state, elapsed = as_index(draw_start(dynamics, world.rng)), 0
            _show_mask(rule, world, state)
        world.position[STATE], world.position[ELAPSED] = state, elapsed
        if rule.clock.counts[EPISODES] >= last_episode:
            break


def _show_mask(rule: Rule, world: Simulation, state: int) -> None:
    if not world.seen[state]:
        world.seen[state] = True
        for action in rule.actions:
            rule.legal[state, action] = world.mask[state, action]


def _replay(rule: Rule, statistics: Statistics, log: Log, first: int, stop: int) -> None:
    for t in range(first, stop):
        rule.committed[0] = CUT_SHORT if log.last[t] else log.action[t + 1]
        learn_step(
            rule,
            statistics,
            Step(
                0,
                as_index(log.state[t]),
                as_index(log.action[t]),
                log.reward[t],
                as_index(log.next_state[t]),
                log.terminated[t],
                log.last[t] and not log.terminated[t],
            ),
        )


ACT, LEARN_STEP, SIMULATE, REPLAY = Kernel(act), Kernel(_learn_one_step), Kernel(_simulate), Kernel(_replay)

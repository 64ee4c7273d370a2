"""Learning from whole returns, once an episode is over."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, Component, array, part
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule
from rl_agents.rules.memory import Episode
from rl_agents.values.base import ValueFunction


@dataclass
class Averager(Component):
    """Moves each value towards the returns that followed it. With α = 1/n that is their mean."""

    episode: Episode = part(Episode)
    samples: Array = array("rows", "actions", dtype=np.int64)
    last_episode: Array = array("rows", "actions", dtype=np.int64, saved=False)
    episodes_seen: Array = array(1, dtype=np.int64, saved=False)

    def average(self, rule: MonteCarloRule, values: ValueFunction, lane: int, beyond: float) -> None:
        episode = self.episode
        episode.find_returns(lane, rule.gamma, beyond)
        self.episodes_seen[0] += 1
        for t in range(episode.length[lane]):
            state, action = episode.state[lane, t], episode.action[lane, t]
            if not rule.first_visit or self.last_episode[state, action] != self.episodes_seen[0]:
                self.last_episode[state, action] = self.episodes_seen[0]
                self.samples[state, action] += 1
                step_size = rule.learning_rate.at(rule.clock, self.samples[state, action])
                values.update(state, action, step_size, episode.returns[lane, t] - values.get(state, action))


@dataclass
class MonteCarloRule(ValueRule):
    """Q(s, a) ← Q(s, a) + α [G − Q(s, a)]"""

    waits_for_the_end = True
    first_visit: bool = option(False)
    returns: Averager = part(Averager)

    def learn(self, step: Step) -> None:
        self.returns.episode.add(step)
        if step.terminated or step.truncated:
            beyond = 0.0 if step.terminated else self.expected_value(step.next_state)
            self.returns.average(self, self.q, step.lane, beyond)

    def forget(self, lane: int) -> None:
        self.returns.episode.forget(lane)

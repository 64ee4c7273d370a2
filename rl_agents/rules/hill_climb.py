"""Policy search on the return itself: try a random change of the weights, and keep it if it does better."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rl_agents.component import Array, array, part
from rl_agents.options import option
from rl_agents.rules.base import Step, ValueRule
from rl_agents.values.base import ValueFunction

_KEPT, _TRIED = 0, 1


@dataclass
class HillClimbRule(ValueRule):
    """A round plays `episodes_per_trial` episodes with the kept weights, then as many with changed ones.

    The kept weights are scored afresh each round, so that one lucky score cannot block all later changes.
    The learning rate is the size of a change, relative to the root mean square of the weights.
    """

    episodes_per_trial: int = option(20, 1)
    kept: ValueFunction = part()  # `q` holds the weights in play
    scores: Array = array(2)
    played: Array = array(1, dtype=np.int64)  # episodes of this round
    earned: Array = array("lanes", saved=False)
    discount: Array = array("lanes", fill=1, saved=False)
    mixed: Array = array("lanes", dtype=bool, saved=False)  # the weights changed during the episode
    begun: Array = array("lanes", dtype=bool, saved=False)

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.kept = values, values.twin()

    def learn(self, step: Step) -> None:
        lane = step.lane
        self.begun[lane] = True
        self.earned[lane] += self.discount[lane] * step.reward
        self.discount[lane] *= self.gamma
        if (step.terminated or step.truncated) and not self.mixed[lane]:
            self.scores[_KEPT if self.played[0] < self.episodes_per_trial else _TRIED] += self.earned[lane]
            self.played[0] += 1
            if self.played[0] >= 2 * self.episodes_per_trial:
                self.end_round()
            elif self.played[0] == self.episodes_per_trial:
                self.put_in_play(self.learning_rate.at(self.clock, 1) * self.typical_weight())

    def end_round(self) -> None:
        if self.scores[_TRIED] >= self.scores[_KEPT]:
            for index in range(self.q.weights.size):
                self.kept.weights.flat[index] = self.q.weights.flat[index]
        self.put_in_play(0.0)
        self.scores[_KEPT], self.scores[_TRIED], self.played[0] = 0.0, 0.0, 0

    def put_in_play(self, spread: float) -> None:
        for index in range(self.q.weights.size):
            self.q.weights.flat[index] = self.kept.weights.flat[index] + spread * self.rng.standard_normal()
        for lane in range(len(self.mixed)):
            self.mixed[lane] = self.begun[lane]

    def typical_weight(self) -> float:
        """Their root mean square, held in a range that stops a long random walk from overflowing."""
        squares = 0.0
        for index in range(self.kept.weights.size):
            squares += self.kept.weights.flat[index] * self.kept.weights.flat[index]
        return min(math.sqrt(squares / self.kept.weights.size), 1e6) if squares > 0 else 1.0

    def forget(self, lane: int) -> None:
        self.earned[lane], self.discount[lane], self.mixed[lane], self.begun[lane] = 0.0, 1.0, False, False

    def action_values(self, rows: Array) -> None:  # type: ignore[override]
        return None

    def preferences(self, rows: Array) -> Array:
        return self.kept.of_rows(rows)

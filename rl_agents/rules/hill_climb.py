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
_PLAYED, _WINS = 0, 1


@dataclass
class HillClimbRule(ValueRule):
    """A round plays `episodes_per_trial` episodes with the kept weights, then as many with changed ones.

    The change wins the round if its mean return is higher by a standard error, and is kept once it has won
    `wins_needed` rounds in a row. With less proof, lucky episodes would soon undo a good start.
    The learning rate is the median size of a change, relative to the root mean square of the weights.
    """

    waits_for_the_end = True
    episodes_per_trial: int = option(20, 1)
    wins_needed: int = option(3, 1)
    kept: ValueFunction = part()
    tried: ValueFunction = part()  # `q` is a copy of whichever is in play
    tally: Array = array(2, dtype=np.int64)  # episodes played in this round, and rounds won
    sums: Array = array(2)  # of the returns, for the kept weights and the tried
    squares: Array = array(2)
    earned: Array = array("lanes", saved=False)
    discount: Array = array("lanes", fill=1, saved=False)
    begun: Array = array("lanes", dtype=bool, saved=False)
    mixed: Array = array("lanes", dtype=bool, saved=False)  # the weights changed during the episode

    def adopt(self, values: ValueFunction) -> None:
        self.q, self.kept, self.tried = values, values.twin(), values.twin()

    def learn(self, step: Step) -> None:
        lane = step.lane
        self.begun[lane] = True
        self.earned[lane] += self.discount[lane] * step.reward
        self.discount[lane] *= self.gamma
        if (step.terminated or step.truncated) and not self.mixed[lane]:
            self.score(self.earned[lane])

    def score(self, earned: float) -> None:
        """Count one episode's return, and change sides or end the round when it is time."""
        side = _KEPT if self.tally[_PLAYED] < self.episodes_per_trial else _TRIED
        self.sums[side] += earned
        self.squares[side] += earned * earned
        self.tally[_PLAYED] += 1
        if self.tally[_PLAYED] >= 2 * self.episodes_per_trial:
            self.end_round()
            self.put_in_play(self.kept)
        elif self.tally[_PLAYED] == self.episodes_per_trial:
            if self.tally[_WINS] == 0:
                self.propose()
            self.put_in_play(self.tried)

    def propose(self) -> None:
        """tried ← kept + noise, whose size is itself random, so that small and large changes both occur"""
        kept, squares = self.kept.weights, 0.0
        for index in range(kept.size):
            squares += kept.flat[index] * kept.flat[index]
        typical = min(math.sqrt(squares / kept.size), 1e6) if squares > 0 else 1.0
        size = typical * self.learning_rate.at(self.clock, 1) * math.exp(self.rng.standard_normal())
        for index in range(kept.size):
            self.tried.weights.flat[index] = kept.flat[index] + size * self.rng.standard_normal()

    def end_round(self) -> None:
        """Compare the two mean returns, and keep the change if it has won often enough."""
        n, kept, tried = self.episodes_per_trial, self.sums[_KEPT], self.sums[_TRIED]
        scatter = self.squares[_KEPT] + self.squares[_TRIED] - (kept * kept + tried * tried) / n
        standard_error = math.sqrt(max(scatter, 0.0) / (n * max(n - 1, 1)))
        self.tally[_WINS] = self.tally[_WINS] + 1 if (tried - kept) / n > standard_error else 0
        if self.tally[_WINS] >= self.wins_needed:
            _copy(self.tried.weights, self.kept.weights)
            self.tally[_WINS] = 0
        self.tally[_PLAYED] = 0
        self.sums[_KEPT] = self.sums[_TRIED] = self.squares[_KEPT] = self.squares[_TRIED] = 0.0

    def put_in_play(self, values: ValueFunction) -> None:
        """Act by these weights from now on. Episodes already under way count for neither side."""
        _copy(values.weights, self.q.weights)
        for lane in range(len(self.mixed)):
            self.mixed[lane] = self.begun[lane]

    def forget(self, lane: int) -> None:
        self.earned[lane], self.discount[lane], self.mixed[lane], self.begun[lane] = 0.0, 1.0, False, False

    def learned(self) -> list[ValueFunction]:
        return [self.kept]

    def action_values(self, rows: Array) -> None:  # type: ignore[override]
        return None

    def preferences(self, rows: Array) -> Array:
        return self.kept.of_rows(rows)


def _copy(source: Array, target: Array) -> None:
    for index in range(source.size):
        target.flat[index] = source.flat[index]

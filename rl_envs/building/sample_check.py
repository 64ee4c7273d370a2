"""Testing a model that was made from samples against real steps. Both are noisy, so neither is the truth."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.building.checking import END, FALSE_ALARMS, ModelCheck
from rl_envs.building.errors import NoModelError
from rl_envs.building.estimating import RESETS
from rl_envs.mdp import MDP
from rl_envs.support.labels import as_key

Counts = dict[tuple[int, float], float]  # by next state and reward


class SampleCheck(ModelCheck):
    """A two-sample test. A state that the samples never went on from counts as the end."""

    def __init__(self, mdp: MDP, env: gym.Env) -> None:
        super().__init__(mdp, env)
        self._seen: dict[tuple[int, int], Counts] = defaultdict(lambda: defaultdict(float))

    def start(self, observation: Any) -> None:
        self.state = self._sampled_state(observation)
        self._starts[self.state] += 1

    def step(self, action: Any, observation: Any, reward: float, terminated: bool) -> None:
        pair = self.state, self.translation.action_of(action)
        self.state = END if terminated else self._sampled_state(observation)
        self._seen[pair][self.state, reward] += 1

    def finish(self) -> None:
        mdp, samples = self.mdp, self.mdp.samples or 0
        starts = {(state, 0.0): p * RESETS * samples for state, p in enumerate(mdp.start.tolist()) if p}
        sums = {"A reset": _sums(starts, {(state, 0.0): count for state, count in self._starts.items()})}
        for pair, seen in self._seen.items():
            sampled: Counts = defaultdict(float)
            for chance, there, reward, ends in mdp.outcomes(*pair):
                sampled[END if ends or mdp.terminal[there] else there, reward] += chance * samples
            sums[self._where(pair)] = _sums(sampled, seen)
        every = np.array(list(sums.values()))
        sums["Taken together, a step"] = np.array([*every[:, :2].sum(axis=0), every[:, 2].max(axis=0)])
        threshold = math.log(6 * len(sums) / FALSE_ALARMS)
        for where, (excess, variance, width) in sums.items():
            bound = np.sqrt(2 * variance * threshold) + 2 * width * threshold / 3  # Bernstein's
            if (differs := abs(excess) > bound + 1e-6).any():
                what = "paid otherwise" if differs[0] else "led elsewhere"
                raise NoModelError(f"{where} {what} than in the model's samples.")

    def _sampled_state(self, observation: Any) -> int:
        try:
            state = self.translation.state_in(self.env, observation)
        except NoModelError:
            return END
        goes_by_observation = not (self.mdp.source and self.mdp.source.state)
        if goes_by_observation and as_key(self.translation.observations[state]) != as_key(observation):
            return END  # it is only the nearest
        return END if self.mdp.terminal[state] else state


def _sums(sampled: Counts, real: Counts) -> NDArray[np.float64]:
    """Each outcome has three scores: its reward, and the rank and the frequency of its next state.

    For each score: how far the real steps' total is above their share, its variance, and the score's range.
    """
    outcomes = sorted(sampled.keys() | real.keys())
    counts = np.array([[each.get(outcome, 0) for outcome in outcomes] for each in (sampled, real)], float)
    pooled, visits = counts.sum(axis=0) / counts.sum(), Counter[int]()
    for (state, _), share in zip(outcomes, pooled, strict=True):
        visits[state] += share
    ranks = dict(zip(visits, np.cumsum(list(visits.values())), strict=True))
    scores = np.array(
        [[reward, ranks[state] - visits[state] / 2, visits[state]] for state, reward in outcomes]
    )
    scores -= scores[0]
    scores -= pooled @ scores
    variance = counts.sum(axis=1).prod() / max(counts.sum() - 1, 1) * (pooled @ scores**2)
    return np.array([counts[1] @ scores, variance, np.ptp(scores, axis=0)])

"""Testing a model against real steps of its env."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.errors import NoModelError
from rl_envs.building.translation import Translation
from rl_envs.mdp import MDP

FALSE_ALARMS = 1e-9  # the chance that the frequencies of a right model are refused
END = -1  # stands for the next state of a step that ends the episode

Chances = dict[int, float]  # by next state


class ModelCheck:
    """Is told of real resets and steps, and raises `NoModelError` once they contradict the model.

    A user's model may list mean rewards, so only its means are tested. An estimated start is not tested.
    """

    def __init__(self, mdp: MDP, env: gym.Env) -> None:
        self.mdp, self.env, self.translation = mdp, env, Translation(mdp, env)
        self.state = END
        self._lists_every_reward = mdp.exact and mdp.source is not None
        self._starts: Counter[int] = Counter()
        self._pairs: dict[tuple[int, int], tuple[Chances, dict[int, float], set[float], Counter[int]]] = {}
        self._surplus: dict[tuple[int, int], list[float]] = defaultdict(list)  # real reward less the model's

    def start(self, observation: Any) -> None:
        """Call this after each reset."""
        self.state = self.translation.state_in(self.env, observation)
        self._starts[self.state] += 1
        if self.mdp.exact and not self.mdp.start[self.state]:
            raise NoModelError(
                f"An episode started in state {self._name(self.state)}, which the model rules out."
            )

    def step(self, action: Any, observation: Any, reward: float, terminated: bool) -> None:
        """Call this after each step, with the env's own action and observation."""
        pair = self.state, self.translation.action_of(action)
        self.state = END if terminated else self.translation.state_in(self.env, observation)
        if pair[0] == END or not self.mdp.legal[pair]:
            return
        if pair not in self._pairs:
            paid = {reward for _, _, reward, _ in self.mdp.outcomes(*pair)}
            self._pairs[pair] = *next_states(self.mdp, *pair), paid, Counter()
        chances, rewards, paid, seen = self._pairs[pair]
        reached = END if self.state == END or self.mdp.terminal[self.state] else self.state
        if reached not in chances or self.mdp.terminal[pair[0]]:
            result = "ended the episode" if terminated else f"led to state {self._name(self.state)}"
            raise NoModelError(f"{self._where(pair)} {result}, which the model rules out.")
        seen[reached] += 1
        if self._lists_every_reward and reward not in paid:
            raise NoModelError(f"{self._where(pair)} paid {reward:g}, which the model rules out.")
        if not math.isclose(reward, rewards[reached], rel_tol=1e-6, abs_tol=1e-12):
            self._surplus[pair].append(reward - rewards[reached])

    def finish(self) -> None:
        """Test how often each thing has happened so far, and the mean rewards."""
        groups = {self._where(pair): (chances, seen) for pair, (chances, *_, seen) in self._pairs.items()}
        if self.mdp.exact:
            starts = np.flatnonzero(self.mdp.start).tolist()
            groups["A reset"] = dict(zip(starts, self.mdp.start[starts], strict=True)), self._starts
        threshold = math.log(4 * (sum(len(chances) for chances, _ in groups.values()) + 2) / FALSE_ALARMS)
        for where, (chances, seen) in groups.items():
            trials = seen.total()
            for state, chance in chances.items():
                if (
                    trials and trials * _divergence(seen[state] / trials, chance) > threshold
                ):  # Chernoff's bound
                    raise NoModelError(
                        f"{where} led to {'the end' if state == END else f'state {self._name(state)}'} "
                        f"{seen[state]:,} times in {trials:,}, where the model's probability is {chance:.4g}."
                    )
        if _drifts([*groups.values()], threshold):
            raise NoModelError("Taken together, the steps went elsewhere than the model's probabilities say.")
        self._check_rewards(threshold)

    def _check_rewards(self, threshold: float) -> None:
        together = [surplus for pair in self._surplus.values() for surplus in pair]
        largest = max(map(abs, together), default=0)  # any pair may have a rare reward of this size
        groups = {self._where(pair): surpluses for pair, surpluses in self._surplus.items()}
        for where, surpluses in (groups | {"The steps": together}).items():
            if sum(surpluses) ** 2 > 2 * threshold * (np.square(surpluses).sum() + largest**2):
                mean = np.mean(surpluses)
                how = f"{abs(mean):.4g} {'more' if mean > 0 else 'less'}"
                raise NoModelError(f"{where} paid {how} than the model says, over {len(surpluses):,} steps.")

    def _name(self, state: int) -> str:
        return f"{self.mdp.state_names[state]:.80}"

    def _where(self, pair: tuple[int, int]) -> str:
        return f"Action {self.mdp.action_names[pair[1]]} in state {self._name(pair[0])}"


def next_states(mdp: MDP, state: int, action: int) -> tuple[Chances, dict[int, float]]:
    """By next state: its probability, and the mean reward on the way there. All endings count as `END`."""
    chances: Chances = defaultdict(float)
    paid: dict[int, float] = defaultdict(float)
    for chance, there, reward, ends in mdp.outcomes(state, action):
        chances[END if ends else there] += chance
        paid[END if ends else there] += chance * reward
    return dict(chances), {there: paid[there] / chance for there, chance in chances.items()}


def _divergence(share: float, chance: float) -> float:
    """Kullback and Leibler's, between two coins."""
    sides = ((share, chance), (1 - share, max(1 - chance, 1e-16)))
    return sum(seen * math.log(seen / expected) for seen, expected in sides if seen > 0)


def _drifts(groups: list[tuple[Chances, Mapping[int, int]]], threshold: float) -> bool:
    """Whether small differences add up: to next states that are too high or low, or too likely or unlikely.

    Each step gets two scores from 0 to 1, whose sums must stay within Bernstein's bound.
    """
    excess, variance = np.zeros(2), np.zeros(2)
    for chances, seen in groups:
        states = sorted(chances)
        p, counts = np.array([chances[s] for s in states]), np.array([seen[s] for s in states])
        scores = np.array([p.cumsum() - p / 2, p / p.max()])
        scores -= (scores @ p)[:, None]
        excess += scores @ counts
        variance += counts.sum() * (scores**2 @ p)
    return bool((abs(excess) > np.sqrt(2 * variance * threshold) + 2 * threshold / 3).any())

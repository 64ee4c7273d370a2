"""An estimated model of any env: from each state found, each action is tried the same number of times."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.sandbox import ConstantChangedError, Sandbox
from rl_envs.building.branching.snapshots import Tree
from rl_envs.building.branching.unknown import Place, UnknownUsedError
from rl_envs.building.errors import NoModelError
from rl_envs.building.interface import checked_reset, checked_step
from rl_envs.building.records import Limits, Records, StateFunction
from rl_envs.mdp import MDP
from rl_envs.support.progress import search_progress

MOST_KEPT = 200  # visits to one state
RESETS = 10  # in each round, and one more for each start state that has been seen


def estimated_model(
    env: gym.Env, state: StateFunction | None, gamma: float | None, limits: Limits, samples: int, seed: int
) -> MDP:
    """A model whose probabilities are the shares of `samples` real steps."""
    changing: set[Place] = set()
    while True:
        paths, (for_env, for_us) = Paths(), np.random.default_rng(seed).spawn(2)
        with Sandbox(env, for_env, paths, changing, keep_time_limit=state is not None) as sandbox:
            sampler = Sampler(sandbox, Records(sandbox.env, state), limits, samples, for_us)
            try:
                with paths.guarding():
                    sampler.run()
                sandbox.check_constants()
                return sampler.records.to_mdp(gamma, samples)
            except ConstantChangedError as error:
                changing.add(error.place)
            except UnknownUsedError as error:
                name = sandbox.name_of(error.places[0])
                raise NoModelError(f"it needs its attribute {name!r}, which cannot be copied") from None


class Sampler:
    """Goes round the states, and steps from a snapshot of a visit to each, picked at random.

    So whatever the state leaves out, such as the exact angle within a bin, varies as it did between visits.
    """

    def __init__(
        self, sandbox: Sandbox, records: Records, limits: Limits, samples: int, rng: np.random.Generator
    ) -> None:
        self.sandbox, self.records, self.limits, self.samples, self.rng = (
            sandbox,
            records,
            limits,
            samples,
            rng,
        )
        self.kept: dict[Hashable, list[Tree]] = defaultdict(list)
        self.visits: Counter[Hashable] = Counter()

    def run(self) -> None:
        """Fill in the records."""
        records, env = self.records, self.sandbox.env
        checked_reset(env, seed=int(self.rng.integers(2**31)))
        rounds: Counter[Hashable] = Counter()
        records.start = defaultdict(float)
        starts = records.start
        with search_progress("Sampling the env") as report:
            while not starts or rounds.total() < self.samples * len(self.kept):
                if max(rounds.values(), default=0) < self.samples:
                    for _ in range(RESETS + min(len(starts), 1000)):
                        starts[self._arrive(*checked_reset(env), goes_on=True)] += 1
                done = rounds.total()
                for state in [state for state in self.kept if rounds[state] < self.samples]:
                    self._try_actions(state)
                    rounds[state] += 1
                    done += 1
                    self.limits.check(len(records.views), done / self.samples / len(self.kept))
                    report(done // self.samples, len(self.kept))

    def _try_actions(self, state: Hashable) -> None:
        records, kept = self.records, self.kept[state]
        snapshot = kept[int(self.rng.random() * len(kept))]
        for action in records.legal(state):
            self.sandbox.restore(snapshot)
            result = checked_step(self.sandbox.env.step(records.action(action)))
            observation, reward, terminated, truncated, info = result
            there = self._arrive(observation, info, goes_on=not (terminated or truncated))
            records.rows.setdefault(state, {}).setdefault(action, defaultdict(float))[
                there, reward, terminated
            ] += 1

    def _arrive(self, observation: Any, info: dict[str, Any], goes_on: bool) -> Hashable:
        state, _ = self.records.see(observation, info, goes_on)
        if goes_on:  # reservoir sampling: every visit has the same chance of being kept
            self.visits[state] += 1
            if self.visits[state] <= min(self.samples, MOST_KEPT):
                self.kept[state].append(self.sandbox.save())
            elif (place := int(self.rng.random() * self.visits[state])) < len(self.kept[state]):
                self.kept[state][place] = self.sandbox.save()
        return state

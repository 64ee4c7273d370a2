"""An estimated model of any env: from each state found, each action is tried the same number of times."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.sandbox import Sandbox, experiment
from rl_envs.building.branching.trees import Tree
from rl_envs.building.discretizing import discretizer_of
from rl_envs.building.interface import checked_reset, checked_step
from rl_envs.building.limits import Limits
from rl_envs.building.records import Records, StateFunction
from rl_envs.mdp import MDP
from rl_envs.support.progress import search_progress

MOST_KEPT, MOST_NEW = 200, 20  # visits to one state
WANDER = 20  # every so many rounds, a state is played on from for so many steps
RESETS = 10  # in each round, and one more for each start state that has been seen


def estimated_model(
    env: gym.Env, state: StateFunction | None, gamma: float | None, limits: Limits, samples: int, seed: int
) -> MDP:
    """A model whose probabilities are the shares of `samples` real steps."""

    def new_sandbox() -> Sandbox:
        return Sandbox(env, np.random.default_rng(seed).spawn(2)[0], Paths(), state is not None)

    def attempt(sandbox: Sandbox) -> MDP:
        sampler = Sampler(
            sandbox, Records(env, state), limits, samples, np.random.default_rng(seed).spawn(2)[1]
        )
        sampler.run()
        return sampler.records.to_mdp(gamma, samples)

    return experiment(new_sandbox, attempt)


class Sampler:
    """Goes round the states, and steps from a snapshot of a visit to each, picked at random.

    So whatever the state leaves out, such as the exact angle within a bin, varies as it did between visits.
    A new visit, one that comes from a reset by way of no reused snapshot, is preferred. Otherwise most
    samples would share the few decks that the first resets shuffled.
    Gymnasium's classic control can be put in any state, so there the steps start from all over each cell.
    """

    def __init__(
        self, sandbox: Sandbox, records: Records, limits: Limits, samples: int, rng: np.random.Generator
    ) -> None:
        self.sandbox, self.records = sandbox, records
        self.limits, self.samples, self.rng = limits, samples, rng
        self.kept: dict[Hashable, list[Tree]] = defaultdict(list)
        self.new: dict[Hashable, list[Tree]] = defaultdict(list)
        self.wide: set[Hashable] = set()  # the states that a step can stay in
        self.visits: Counter[Hashable] = Counter()
        discretizer = discretizer_of(sandbox.env) if records.state is None else None
        self.classic = discretizer if discretizer and discretizer.classic else None
        if self.classic:
            self._points = _even_points(samples, self.classic.n_dims, rng)

    def run(self) -> None:
        """Fill in the records."""
        records, env = self.records, self.sandbox.env
        checked_reset(env, seed=int(self.rng.integers(2**31)))
        self.limits.begin_search()
        rounds: Counter[Hashable] = Counter()
        records.start = defaultdict(float)
        starts = records.start
        with search_progress("Sampling the env") as report:
            while not starts or rounds.total() < self.samples * len(self.kept):
                if max(rounds.values(), default=0) < self.samples:
                    self.sandbox.check_constants()
                    for _ in range(RESETS + min(len(starts), 1000)):
                        starts[self._arrive(*checked_reset(env), goes_on=True, is_new=True)] += 1
                done = rounds.total()
                for state in [state for state in self.kept if rounds[state] < self.samples]:
                    if rounds[state] % WANDER == 0 and not self.classic:
                        self._wander(state)
                    self._try_actions(state, rounds[state])
                    rounds[state] += 1
                    done += 1
                    self.limits.check(len(records.views), done / self.samples / len(self.kept))
                    report(done // self.samples, len(self.kept))

    def _wander(self, state: Hashable) -> None:
        """Play on from a state, to find more visits. A single step often stays within one bin."""
        records, action = self.records, -1
        self.sandbox.restore(self._a_visit(state))
        for _ in range(WANDER):
            legal = records.legal(state)
            if action not in legal or self.rng.random() < 0.3:  # an action that is held gets further
                action = legal[int(self.rng.random() * len(legal))]
            observation, _, terminated, truncated, info = checked_step(
                self.sandbox.env.step(records.action(action))
            )
            if terminated or truncated:
                return
            state = self._arrive(observation, info, goes_on=True)

    def _a_visit(self, state: Hashable) -> Tree:
        return self.kept[state][int(self.rng.random() * len(self.kept[state]))]

    def _try_actions(self, state: Any, round_: int) -> None:
        records, new = self.records, self.new[state]
        is_new = bool(new)
        snapshot = new.pop(int(self.rng.random() * len(new))) if is_new else self._a_visit(state)
        for action in records.legal(state):
            self.sandbox.restore(snapshot)
            if self.classic:
                self.classic.move_within(state, self._points[round_])
            result = checked_step(self.sandbox.env.step(records.action(action)))
            observation, reward, terminated, truncated, info = result
            there = self._arrive(observation, info, not (terminated or truncated), is_new)
            if there == state:  # as in a bin, whose samples must come from all over it
                self.wide.add(state)
                new.clear()
            records.rows.setdefault(state, {}).setdefault(action, defaultdict(float))[
                there, reward, terminated
            ] += 1

    def _arrive(
        self, observation: Any, info: dict[str, Any], goes_on: bool, is_new: bool = False
    ) -> Hashable:
        state, _ = self.records.see(observation, info, goes_on)
        if goes_on and not (self.classic and state in self.kept):
            tree = None
            if is_new and state not in self.wide and len(self.new[state]) < MOST_NEW:
                self.new[state].append(tree := self.sandbox.save())
            # Reservoir sampling: every visit has the same chance of being kept.
            self.visits[state] += 1
            if self.visits[state] <= min(self.samples, MOST_KEPT):
                self.kept[state].append(tree or self.sandbox.save())
            elif (place := int(self.rng.random() * self.visits[state])) < len(self.kept[state]):
                self.kept[state][place] = tree or self.sandbox.save()
        return state


def _even_points(count: int, dimensions: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Points that fill the unit cube more evenly than random ones, each followed by its mirror image.

    They are the multiples of the inverse powers of the root of x^(d+1) = x + 1 (Roberts's R sequence).
    """
    root = 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / (dimensions + 1))
    index = np.arange(count)[:, None]
    return (rng.random(dimensions) + index // 2 / root ** np.arange(1, dimensions + 1)) * (-1) ** index % 1

"""The search outwards from `reset`, which tries every action in every state along every path of draws.

Two visits to one state can leave different things in the env, such as a step count or the latest action. The
model is exact only if those play no part. So each state keeps a snapshot that stands for all its visits, with
an `Unknown` wherever they differ, and every step from that snapshot must give the same outcomes as the first.
"""

from __future__ import annotations

import copy
import math
import reprlib
import sys
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from rl_envs.building.branching.generator import BranchingGenerator
from rl_envs.building.branching.outside import OutsideWatch
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.randomness import GeneratorWatch, OtherGeneratorError
from rl_envs.building.branching.sandbox import (
    ConstantChangedError,
    Sandbox,
    described,
    experiment,
    name_of,
    uncopyable,
)
from rl_envs.building.branching.trees import Shared, Tree, Varying, merged, replaced, subtree, varying_places
from rl_envs.building.branching.truncation import Truncation, TruncationWatch
from rl_envs.building.branching.unknown import Condition, Place, UnknownUsedError
from rl_envs.building.errors import HiddenStateError, NoModelError
from rl_envs.building.interface import InterfaceError, checked_reset, checked_step
from rl_envs.building.limits import Limits
from rl_envs.building.records import Outcome, Records, StateFunction
from rl_envs.mdp import MDP
from rl_envs.support.progress import search_progress

MOST_VARIANTS = 8  # of one state, where a value that differs between visits has to be tried as it is
LONGEST_COUNT = 2000  # of the steps in an episode, where each count has to be tried
SEEDS = (*range(8), 42, 123, *(10**digits + digits for digits in range(3, 10)), 2**31 - 1)
REDRAWN = "a reset with a seed makes it another world. Draw the world in __init__, from a world_seed argument"
_UNPROVED = "unproved: the env {}, which may hold state that its steps depend on"

Node = tuple[Hashable, tuple[Tree, ...]]  # a state, and the values at the places that are tried as they are


def exact_model(
    env: gym.Env, state: StateFunction | None, gamma: float | None, limits: Limits
) -> tuple[MDP, Truncation]:
    """The model of `env`, and how it truncates.

    The text of a `NoModelError` completes "The env has no exact model, because".
    """
    concrete: list[Place] = []
    outside_causes: list[str] = []

    def new_sandbox() -> Sandbox:
        paths = Paths()
        return Sandbox(env, BranchingGenerator(paths), paths, state is not None)

    def attempt(sandbox: Sandbox) -> tuple[MDP, Truncation] | None:
        modules, search = len(sys.modules), Search(sandbox, Records(env, state), limits, concrete)
        try:
            with OutsideWatch(sandbox.outside) as outside:
                truncation = search.run()
            if not (cause := outside.cause()):
                return search.records.to_mdp(gamma), truncation
            if cause in outside_causes:  # the first time, it may only have filled a cache
                return search.records.to_mdp(gamma).marked(_UNPROVED.format(cause)), truncation
            outside_causes.append(cause)
        except OtherGeneratorError:
            if len(sys.modules) == modules:  # or else the draws may be those of a library being imported
                raise
        except UnknownUsedError as error:
            # It may only be one value written in two ways, such as a tuple and an array.
            if not (untried := [place for place in error.places if place not in concrete]):
                raise search.hidden(error.places) from None
            sandbox.check_constants()
            concrete.append(untried[0])
        return None

    return experiment(new_sandbox, attempt)


class Search:
    """One attempt. `concrete` lists the places whose values are never replaced by an `Unknown`."""

    def __init__(self, sandbox: Sandbox, records: Records, limits: Limits, concrete: list[Place]) -> None:
        self.sandbox, self.records, self.watch = sandbox, records, GeneratorWatch()
        self.limits, self.concrete = limits, concrete
        self.snapshots: dict[Node, Tree] = {}  # each stands for all the visits so far
        self._endings: dict[Node, Tree] = {}  # likewise, for the visits that ended an episode
        self._to_reset: dict[tuple[bool, Node], Tree] = {}  # by whether the episode goes on, and the node
        # A tree to step from, or None for the node's snapshot as it is when its turn comes.
        self._queue: deque[tuple[Node, Tree | None]] = deque()
        self._queued: set[Node] = set()
        self._variants: Counter[Hashable] = Counter()
        self._runs = self._runs_of_a_reset = self._runs_of_resets = self._done = 0
        self._blames_seeds = False  # all is well without them

    def run(self) -> Truncation:
        """Fill in the records, and say how the env truncates."""
        before = self.sandbox.save()
        seeded = [*self._seeded_resets(before)]  # before the watch begins, as they may seed any generator
        self.sandbox.snapshots.on_generator = self.watch.add
        with self.watch, search_progress("Reading the env") as report:
            for generator in self.sandbox.other_generators:  # `gc.freeze` can hide these from the watch
                self.watch.add(generator)
            self._try_reset(before)
            self._runs_of_a_reset, (start, tree) = self._runs, self._queue[0]
            actions = self.records.legal(start[0])
            self._truncations = TruncationWatch(self.sandbox, self.records, self.limits, tree, actions)
            self.limits.begin_search()
            self._settle(report)
            # Whatever a seed leaves different becomes unknown, as between any two visits.
            self._blames_seeds = True
            for each in seeded:
                self._arrive_after_seed(*each)
            self._settle(report)
            return self._truncations.result((node[0], tree) for node, tree in self.snapshots.items())

    def hidden(self, places: list[Place], depends: str = "depends") -> NoModelError:
        """The error for outcomes that depend on the values at these places."""
        if self._blames_seeds:
            return HiddenStateError(REDRAWN)
        if not places:
            return HiddenStateError("one state has different outcomes at different visits")
        names = list(dict.fromkeys(map(name_of, places)))
        if (self.sandbox.uncopied | self.sandbox.snapshots.uncopied).intersection(places):
            return uncopyable(described(names))
        part = "observation" if self.records.state is None else "state"
        cause = f"what it does {depends} on {described(names)}, which is not part of the {part}"
        return HiddenStateError(cause, attributes=tuple(name.text for name in names if name.is_attribute))

    def _suspects(self, node: Node) -> list[Place]:
        """What differs between visits, and may have been tested by `is` or `isinstance`."""
        tree = self.snapshots[node]
        places = list(varying_places(tree))
        return [place for place in places if len(subtree(tree, place).kinds) > 1] or places

    def _settle(self, report: Callable[[int, int], None]) -> None:
        """Search and reset in turn, until what outlasts a reset, such as a count of wins, is unknown."""
        while self._queue:
            self._empty_queue(report)
            trees, self._to_reset = self._to_reset, {}
            # A reset may follow any step. Its first path shows what it keeps, and where it leads.
            # The other paths are tried too if that is new, or while resets are a small part of the work.
            previous = None
            for key in sorted(trees, key=lambda key: key[0]):
                first = self._outcomes(trees[key], self._reset, lambda: "reset", Paths.first)
                if first != previous or 5 * self._runs_of_resets < self._runs:
                    self._runs_of_resets += self._runs_of_a_reset
                    self._try_reset(trees[key])
                previous = first

    def _seeded_resets(self, tree: Tree) -> Iterator[tuple[Tree, Any, dict[str, Any]]]:
        """The env after a reset with each seed in turn, but for its generator, with what the reset gave."""
        sandbox, core = self.sandbox, self.sandbox.layers[-1]

        def reset(seed: int) -> tuple[Tree, Any, dict[str, Any]]:
            self.limits.check(0)
            sandbox.restore(tree)
            observation, info = checked_reset(sandbox.env, seed)
            if isinstance(core._np_random, np.random.Generator):
                sandbox.snapshots.share(core._np_random, standing_in=sandbox.generator)
            core._np_random_seed = None
            return sandbox.save(), copy.deepcopy(observation), info

        with suppress(UnknownUsedError):  # it needs what cannot be copied, so only real steps can tell
            for seed in SEEDS:
                tree, observation, info = sandbox.paths.first(partial(reset, seed))
                yield tree, observation, info

    def _arrive_after_seed(self, tree: Tree, observation: Any, info: dict[str, Any]) -> None:
        arrivals = self._outcomes(tree, lambda: (self._arrive(observation, info, True), 0.0, False), str)
        if any(state not in self.records.start for state, _, _ in arrivals):
            raise self.hidden([])

    def _empty_queue(self, report: Callable[[int, int], None]) -> None:
        while self._queue:
            node, tree = self._queue.popleft()
            if tree is None:
                self._queued.remove(node)
                tree = self.snapshots[node]
            self._try_actions(node, tree)
            self._done += 1
            runs_to_come = len(self._queue) * (self._runs - self._runs_of_a_reset) / self._done
            self.limits.check(len(self.records.views), self._runs / (self._runs + runs_to_come))
            report(len(self.records.rows), len(self._variants))
        self.sandbox.check_constants()

    def _reset(self) -> Outcome:
        observation, info = checked_reset(self.sandbox.env)
        return self._arrive(observation, info, goes_on=True), 0.0, False

    def _try_reset(self, tree: Tree) -> None:
        starts = self._outcomes(tree, self._reset, lambda: "reset")
        if not self.records.start:
            self.records.start = {state: chance for (state, _, _), chance in starts.items()}
        elif not _are_equal({(state, 0.0, False): p for state, p in self.records.start.items()}, starts):
            if self.sandbox.uses.tested:
                raise UnknownUsedError(list(self.sandbox.uses.tested))
            cause = "where an episode starts depends on the episodes before it"
            raise HiddenStateError(REDRAWN if self._blames_seeds else cause)

    def _try_actions(self, node: Node, tree: Tree) -> None:
        for action in self.records.legal(node[0]):
            try:
                self._try_action(node, tree, action, self.concrete)
            except UnknownUsedError as error:
                # A count of steps has few enough values to try them all.
                place = error.places[0]
                counts = self._truncations.counts(place) if type(subtree(tree, place)) is Varying else []
                if not 1 < len(counts) <= LONGEST_COUNT:
                    raise
                self._truncations.counters[place] = None
                for count in counts:
                    self._try_action(node, replaced(tree, place, count), action, [place])

    def _try_action(self, node: Node, tree: Tree, action: int, suspects: list[Place]) -> None:
        pair = (node, action) if tree is self.snapshots[node] else None
        self._truncations.forget(pair)

        def step() -> Outcome:
            result = checked_step(self.sandbox.env.step(self.records.action(action)))
            observation, reward, terminated, truncated, info = result
            if not terminated and type(truncated) is Condition and truncated.truth is None:
                # Follow both sides without a second run, as `self.done` may be this very condition.
                truncated.truth = False
                there = self._arrive(observation, info, goes_on=True)
                if truncated.is_stored:
                    truncated.truth = True
                    self._arrive(observation, info, goes_on=False)
            else:
                there = self._arrive(observation, info, goes_on=not (terminated or truncated))
            if not terminated:
                self._truncations.see(pair, there, truncated)
            return there, reward, terminated

        outcomes = self._outcomes(
            tree, step, lambda: f"action {self.records.actions[action]} in state {reprlib.repr(node[0])}"
        )
        first = self.records.rows.setdefault(node[0], {}).setdefault(action, outcomes)
        if first is not outcomes and not _are_equal(first, outcomes):
            if self.sandbox.uses.tested:
                raise UnknownUsedError(list(self.sandbox.uses.tested))
            raise self.hidden(suspects or self._suspects(node))

    def _outcomes(
        self, tree: Tree, act: Callable[[], Outcome], where: Callable[[], str], walk: Any = Paths.distribution
    ) -> Any:
        """The probability of each outcome of a step or a reset from a snapshot, or what `walk` gives."""
        uses = self.sandbox.uses

        def run() -> Outcome:
            self._runs += 1
            if self._runs & (self._runs - 1) == 0:  # at each power of two
                self.watch.check()
            self.limits.check(len(self.records.views))
            self.sandbox.restore(tree)
            uses.conversions.outstanding.clear()
            return act()

        uses.tested.clear()
        try:
            return walk(self.sandbox.paths, run)
        except (NoModelError, InterfaceError, ConstantChangedError):
            raise
        except Exception as error:
            places = [*uses.converted, *uses.tested, *varying_places(tree)]
            if any(place not in self.concrete for place in places):
                raise UnknownUsedError(places) from None
            raise NoModelError(f"{where()} raises {error!r}") from error

    def _arrive(self, observation: Any, info: dict[str, Any], goes_on: bool) -> Hashable:
        """Take note of the state that the env has come to, and see that it will be searched."""
        if converted := self.sandbox.uses.converted:
            raise UnknownUsedError(converted)
        state, legal = self.records.see(observation, info, goes_on)
        tree = self.sandbox.save()
        node = state, tuple([subtree(tree, place) for place in self.concrete])
        if not goes_on:
            known = self._endings.get(node)
            if (wider := tree if known is None else merged(known, tree, [])) is not known:
                self._endings[node] = self._to_reset[False, node] = wider
            return state
        if (known := self.snapshots.get(node)) is None:
            self.snapshots[node] = self._to_reset[True, node] = tree
            self._queue.append((node, tree))
            # Objects that were there before, such as the entries of a table, cannot go on for ever.
            self._variants[state] += any(type(value) is not Shared or value.is_new for value in node[1])
            if self._variants[state] > MOST_VARIANTS:
                raise self.hidden(self.concrete, "may depend")
        elif (wider := merged(known, tree, novelties := [])) is not known:  # type: ignore[var-annotated]
            self.snapshots[node] = self._to_reset[True, node] = wider
            if node not in self._queued:
                self._queued.add(node)
                self._queue.append((node, None))
            if novelties:
                self._queue.append((node, tree))
        if legal != self.records.views[state].legal:
            raise self.hidden([*self.sandbox.uses.tested, *self.concrete] or self._suspects(node))
        return state


def _are_equal(one: dict[Outcome, float], other: dict[Outcome, float]) -> bool:
    return all(
        math.isclose(one.get(outcome, 0), other.get(outcome, 0), rel_tol=1e-9, abs_tol=1e-14)
        for outcome in one.keys() | other.keys()
    )

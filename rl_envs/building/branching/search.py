"""The search outwards from `reset`, which tries every action in every state along every path of draws.

Two visits to one state can leave different things in the env, such as a step count or the latest action. The
model is exact only if those play no part. So each state keeps a snapshot that stands for all its visits, with
an `Unknown` wherever they differ, and every step from that snapshot must give the same outcomes as the first.
"""

from __future__ import annotations

import math
import reprlib
import sys
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym

from rl_envs.building.branching.generator import BranchingGenerator
from rl_envs.building.branching.outside import Variable
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.randomness import GeneratorWatch, OtherGeneratorError
from rl_envs.building.branching.sandbox import ConstantChangedError, Sandbox
from rl_envs.building.branching.snapshots import Tree, Varying, merged, replaced, subtree, varying_places
from rl_envs.building.branching.truncation import Truncation, TruncationWatch
from rl_envs.building.branching.unknown import Place, Unknown, UnknownUsedError
from rl_envs.building.errors import HiddenStateError, NoModelError
from rl_envs.building.interface import InterfaceError, checked_reset, checked_step
from rl_envs.building.records import Limits, Outcome, Records, StateFunction
from rl_envs.mdp import MDP
from rl_envs.support.progress import search_progress

MOST_VARIANTS = 8  # of one state, where a value that differs between visits has to be tried as it is
LONGEST_COUNT = 2000  # of the steps in an episode, where each count has to be tried

Node = tuple[Hashable, tuple[Tree, ...]]  # a state, and the values at the places that are tried as they are


def exact_model(
    env: gym.Env,
    state: StateFunction | None,
    gamma: float | None,
    limits: Limits,
    unknown: Sequence[Variable] = (),
) -> tuple[MDP, Truncation]:
    """The model of `env`, and how it truncates.

    The text of a `NoModelError` completes "The env has no exact model, because".
    The `unknown` variables are given unknown values, and left with them.
    """
    changing: set[Place] = set()
    concrete: list[Place] = []
    while True:
        paths, modules = Paths(), len(sys.modules)
        generator = BranchingGenerator(paths)
        sandbox = Sandbox(env, generator, paths, changing, keep_time_limit=state is not None)
        with sandbox, GeneratorWatch(ignored=[generator.real]) as watch:
            sandbox.on_new_generator(watch.add)
            search = Search(sandbox, paths, watch, Records(sandbox.env, state), limits, concrete, unknown)
            try:
                try:
                    search.run()
                except Exception:  # either of these two may be the real cause
                    sandbox.check_constants()
                    watch.check()
                    raise
                sandbox.check_constants()
                watch.check()
                return search.records.to_mdp(gamma), search.truncation()
            except ConstantChangedError as error:
                changing.add(error.place)
            except OtherGeneratorError:
                if len(sys.modules) == modules:  # or else the draws may be those of a library being imported
                    raise
            except UnknownUsedError as error:
                # It may only be one value written in two ways, such as a tuple and an array.
                if not (untried := [place for place in error.places if place not in concrete]):
                    raise search.hidden(error.places) from None
                concrete.append(untried[0])


class Search:
    """One attempt. `concrete` lists the places whose values are never replaced by an `Unknown`."""

    def __init__(
        self,
        sandbox: Sandbox,
        paths: Paths,
        watch: GeneratorWatch,
        records: Records,
        limits: Limits,
        concrete: list[Place],
        unknown: Sequence[Variable],
    ) -> None:
        self.sandbox, self.paths, self.watch, self.records = sandbox, paths, watch, records
        self.limits, self.concrete, self.unknown = limits, concrete, unknown
        self.snapshots: dict[Node, Tree] = {}  # each stands for all the visits so far
        self.visits: dict[Hashable, Tree] = {}  # the first visit to each state, even if it ended the episode
        self._endings: dict[tuple[Tree, ...], Tree] = {}  # to reset from, by their values that are tried
        # A tree to step from, or None for the node's snapshot as it is when its turn comes.
        self._queue: deque[tuple[Node, Tree | None]] = deque()
        self._queued: set[Node] = set()
        self._variants: Counter[Hashable] = Counter()
        self._counts: dict[Place, range] = {}
        self._truncations = TruncationWatch(sandbox, paths)
        self._runs = self._runs_of_a_reset = self._done = 0

    def run(self) -> None:
        """Fill in the records."""
        self._try_reset(self.sandbox.save())
        self._runs_of_a_reset = self._runs
        with search_progress("Reading the env") as report:
            self._empty_queue(report)
            # A reset must not depend on what came before it. Endings are tried first, and then other states.
            earlier = sorted(self.visits, key=lambda state: state in self.records.rows)
            for state in earlier[: max(1, self._runs // self._runs_of_a_reset // 4)]:
                self._try_reset(self.visits[state])
            while True:  # until whatever outlasts a reset, such as a count of episodes, is unknown
                self._empty_queue(report)
                start = next(node for node in reversed(self.snapshots) if node[0] in self.records.start)
                self._try_reset(self.snapshots[start])
                while self._endings:  # a value that is tried as it is may outlast a reset too
                    self._try_reset(self._endings.popitem()[1])
                if not self._queue:
                    break

    def truncation(self) -> Truncation:
        """How the env truncates, once the search has run."""
        start = next(iter(self.records.start))
        actions = map(self.records.action, self.records.legal(start))
        return self._truncations.result(self.visits[start], actions, self.records.rows)

    def hidden(self, places: list[Place]) -> HiddenStateError:
        """The error for outcomes that depend on the values at these places."""
        if not places:
            return HiddenStateError("one state has different outcomes at different visits")
        names = list(dict.fromkeys(map(self.sandbox.name_of, places)))
        listed = " or ".join(map(repr, names))
        if any(map(self.sandbox.could_not_copy, places)):
            return HiddenStateError(f"it needs its attribute {listed}, which cannot be copied")
        part = "observation" if self.records.state is None else "state"
        cause = f"what it does depends on its attribute {listed}, which is not part of the {part}"
        return HiddenStateError(cause, attributes=tuple(names))

    def _suspects(self, node: Node) -> list[Place]:
        """What differs between visits, and may have been tested by `is` or `isinstance`."""
        tree = self.snapshots[node]
        places = list(varying_places(tree))
        return [place for place in places if len(subtree(tree, place).kinds) > 1] or places

    def _empty_queue(self, report: Callable[[int, int], None]) -> None:
        while self._queue:
            node, tree = self._queue.popleft()
            if tree is None:
                self._queued.remove(node)
                tree = self.snapshots[node]
            self._try_actions(node, tree)
            self._done += 1
            runs_to_come = len(self._queue) * (self._runs - self._runs_of_a_reset) / self._done
            self.limits.check(len(self.visits), self._runs / (self._runs + runs_to_come))
            report(len(self.records.rows), len(self._variants))

    def _try_reset(self, tree: Tree) -> None:
        def reset() -> Outcome:
            observation, info = checked_reset(self.sandbox.env)
            return self._arrive(observation, info, goes_on=True), 0.0, False

        starts = self._outcomes(tree, reset, lambda: "reset")
        if not self.records.start:
            self.records.start = {state: chance for (state, _, _), chance in starts.items()}
        elif not _are_equal({(state, 0.0, False): p for state, p in self.records.start.items()}, starts):
            if self.sandbox.uses.tested:
                raise UnknownUsedError(list(self.sandbox.uses.tested))
            raise HiddenStateError("where an episode starts depends on the episodes before it")

    def _try_actions(self, node: Node, tree: Tree) -> None:
        for action in self.records.legal(node[0]):
            try:
                self._try_action(node, tree, action, self.concrete)
            except UnknownUsedError as error:
                # A count of steps has few enough values to try them all.
                place = error.places[0]
                if type(subtree(tree, place)) is not Varying or not (counts := self._step_counts(place)):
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
            goes_on = not terminated and (type(truncated) is Unknown or not truncated)
            there = self._arrive(observation, info, goes_on)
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

    def _step_counts(self, place: Place) -> range:
        """Every value of a counter that goes up by one at each step until it ends the episode, or none."""
        if place not in self._counts:
            start = next(iter(self.records.start))
            tree, action = self.visits[start], self.records.legal(start)[0]
            first = subtree(tree, place)

            def next_count(count: int) -> Tree:
                self.sandbox.restore(replaced(tree, place, count))
                try:
                    _, _, terminated, truncated, _ = self.sandbox.env.step(self.records.action(action))
                except Exception:  # no real episode has this count, so it is not one that ends them
                    return count
                return None if terminated or truncated else subtree(self.sandbox.save(), place)

            self._counts[place] = range(0)
            for count in range(first, first + LONGEST_COUNT) if type(first) is int else ():
                following = self.paths.distribution(partial(next_count, count)).keys() - {None}
                if following != {count + 1}:
                    self._counts[place] = range(first, first if following or count == first else count + 1)
                    break
        return self._counts[place]

    def _outcomes(
        self, tree: Tree, act: Callable[[], Outcome], where: Callable[[], str]
    ) -> dict[Outcome, float]:
        """The probability of each outcome of a step or a reset from a snapshot."""
        uses = self.sandbox.uses

        def run() -> Outcome:
            self._runs += 1
            if self._runs & (self._runs - 1) == 0:  # at each power of two
                self.watch.check()
            self.limits.check(len(self.visits))
            self.sandbox.restore(tree)
            for variable in self.unknown:
                variable.set(Unknown((0, variable.name), uses))
            uses.converted.clear()
            return act()

        uses.tested.clear()
        try:
            return self.paths.distribution(run)
        except (NoModelError, InterfaceError, ConstantChangedError):
            raise
        except Exception as error:
            places = [*uses.converted, *uses.tested, *varying_places(tree)]
            if any(place not in self.concrete for place in places):
                raise UnknownUsedError(places) from None
            raise NoModelError(f"{where()} raises {error!r}") from error

    def _arrive(self, observation: Any, info: dict[str, Any], goes_on: bool) -> Hashable:
        """Take note of the state that the env has come to, and see that it will be searched."""
        self.sandbox.uses.check_conversions(info)
        state, legal = self.records.see(observation, info, goes_on)
        if not goes_on and state in self.visits and not self.concrete:
            return state
        tree = self.sandbox.save()
        self.visits.setdefault(state, tree)
        node = state, tuple([subtree(tree, place) for place in self.concrete])
        if not goes_on:
            self._endings[node[1]] = tree
            return state
        if (known := self.snapshots.get(node)) is None:
            self.snapshots[node] = tree
            self._queue.append((node, tree))
            self._variants[state] += 1
            if self._variants[state] > MOST_VARIANTS:
                raise self.hidden(self.concrete)
        elif (wider := merged(known, tree, novelties := [])) is not known:  # type: ignore[var-annotated]
            self.snapshots[node] = wider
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

"""When an env truncates its episodes: after a fixed number of steps, or by state or by chance."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

from rl_envs.building.branching.sandbox import Sandbox
from rl_envs.building.branching.trees import Tree, replaced, subtree
from rl_envs.building.branching.unknown import Place, Unknown

LONGEST_LIMIT = 10_000  # a count of steps is followed this far


class Truncation(NamedTuple):
    """The env's own time limit, if it has one, and whether that is all that truncates its episodes."""

    limit: int | None = None
    is_regular: bool = True


class TruncationWatch:
    """Is told how each step of a search ends, and works out the `Truncation`.

    Counters are followed from the snapshot `start`, by the first of `actions` that lets an episode go on.
    """

    def __init__(self, sandbox: Sandbox, start: Tree, actions: Sequence[Any]) -> None:
        self.sandbox, self._start, self._actions = sandbox, start, actions
        self._counts: dict[Place, list[Any]] = {}
        self.counters: dict[Place, None] = {}  # the unknown values that may decide it
        self._cut_at: dict[Hashable, set[Hashable]] = {}  # by step: where it truncates whatever those are
        self._ever_goes_on = False

    def forget(self, step: Hashable) -> None:
        """The step is to be tried again, from a snapshot that stands for more visits."""
        self._cut_at.pop(step, None)

    def see(self, step: Hashable | None, there: Hashable, truncated: Any) -> None:
        """Take note of a path that does not terminate. `step` is None if it stands for only one visit."""
        if type(truncated) is Unknown:
            self.counters[truncated._place] = None
        elif not truncated:
            self._ever_goes_on = True
        elif self.sandbox.uses.tested:
            self.counters |= self.sandbox.uses.tested
        elif step is not None:
            self._cut_at.setdefault(step, set()).add(there)

    def result(self, live: Collection[Hashable]) -> Truncation:
        """`live` are the states that episodes go on from. To stop in any other is simply to end."""
        is_cut = any(there in live for states in self._cut_at.values() for there in states)
        if is_cut and not self._ever_goes_on:
            return Truncation(1)
        if is_cut or not self.counters:
            return Truncation(is_regular=not is_cut)
        limit = min(filter(None, map(len, map(self.counts, self.counters))), default=None)
        return Truncation(limit, is_regular=limit is not None)

    def counts(self, place: Place) -> list[Any]:
        """A counter's value before each step, up to the one that truncates. Empty if none does."""
        if place not in self._counts:
            self._counts[place] = self._followed(place)
        return self._counts[place]

    def _followed(self, place: Place) -> list[Any]:
        """Take the first step again and again, carrying over only the value at this place."""
        counts = [subtree(self._start, place)]
        action = next((action for action in self._actions if self._step(self._start, action)), None)
        while action is not None and isinstance(counts[-1], Real) and len(counts) <= LONGEST_LIMIT:
            truncated, tree = self._step(replaced(self._start, place, counts[-1]), action) or (False, None)
            if truncated:
                return counts
            if tree is None or subtree(tree, place) == counts[-1]:
                break
            counts.append(subtree(tree, place))
        return []

    def _step(self, tree: Tree, action: Any) -> tuple[bool, Tree] | None:
        """Whether the first path that does not terminate is truncated, and where it leads."""

        def run() -> tuple[bool, Tree] | None:
            self.sandbox.restore(tree)
            try:
                _, _, terminated, truncated, _ = self.sandbox.env.step(copy.deepcopy(action))
            except Exception:  # no real episode has this count
                return None
            return None if terminated else (bool(truncated), self.sandbox.save())

        return self.sandbox.paths.first(run)

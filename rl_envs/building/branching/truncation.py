"""When an env truncates its episodes: after a fixed number of steps, or by state or by chance."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from numbers import Real
from typing import Any, NamedTuple

from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.sandbox import Sandbox
from rl_envs.building.branching.snapshots import Tree, replaced, subtree
from rl_envs.building.branching.unknown import Place, Unknown

LONGEST_LIMIT = 10_000  # a count of steps is followed this far


class Truncation(NamedTuple):
    """The env's own time limit, if it has one, and whether that is all that truncates its episodes."""

    limit: int | None = None
    is_regular: bool = True


class _GoesOnError(Exception):
    """Stops the branching of a step at the first path that does not terminate."""


class TruncationWatch:
    """Is told how each step of a search ends, and works out the `Truncation`."""

    def __init__(self, sandbox: Sandbox, paths: Paths) -> None:
        self.sandbox, self.paths = sandbox, paths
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

    def result(self, start: Tree, actions: Iterable[Any], live: Collection[Hashable]) -> Truncation:
        """`live` are the states that episodes go on from. To stop in any other is simply to end."""
        is_cut = any(there in live for states in self._cut_at.values() for there in states)
        if is_cut and not self._ever_goes_on:
            return Truncation(1)
        if is_cut or not self.counters:
            return Truncation(is_regular=not is_cut)
        action = next((action for action in actions if self._step(start, action)), None)
        found = [self._count(start, action, place) for place in self.counters if action is not None]
        limit = min((each.limit for each in found if each.limit), default=None)
        return Truncation(limit, any(each.is_regular for each in found))

    def _count(self, start: Tree, action: Any, place: Place) -> Truncation:
        """Take the first step again and again, carrying over only the value at this place."""
        count = subtree(start, place)
        if not isinstance(count, Real):
            return Truncation(is_regular=False)
        for length in range(1, LONGEST_LIMIT + 1):
            if (result := self._step(replaced(start, place, count), action)) is None:
                return Truncation(is_regular=False)
            truncated, tree = result
            if truncated:
                return Truncation(length)
            before, count = count, subtree(tree, place)
            if count == before:
                return Truncation(is_regular=False)
        return Truncation(is_regular=False)  # it may yet truncate

    def _step(self, tree: Tree, action: Any) -> tuple[bool, Tree] | None:
        """Whether the first path that does not terminate is truncated, and where it leads."""

        def run() -> None:
            self.sandbox.restore(tree)
            try:
                _, _, terminated, truncated, _ = self.sandbox.env.step(action)
            except Exception:  # no real episode has this count
                return
            if not terminated:
                raise _GoesOnError(bool(truncated), self.sandbox.save())

        try:
            self.paths.distribution(run)
        except _GoesOnError as found:
            return found.args[0], found.args[1]
        return None

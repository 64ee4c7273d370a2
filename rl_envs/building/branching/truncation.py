"""When an env truncates its episodes: after a fixed number of steps, or by state or by chance."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from rl_envs.building.branching.sandbox import Sandbox
from rl_envs.building.branching.trees import Tree, Varying, are_same, replaced, subtree
from rl_envs.building.branching.unknown import EITHER_WAY, Place, Unknown, UnknownUsedError
from rl_envs.building.limits import Limits
from rl_envs.building.records import Records

LONGEST_LIMIT = 10_000  # a count of steps is followed this far


class Truncation(NamedTuple):
    """The env's own time limit, if it has one, and whether that is all that truncates its episodes."""

    limit: int | None = None
    is_regular: bool = True


class TruncationWatch:
    """Is told how each step of a search ends, and works out the `Truncation`.

    Counters are followed from the snapshot `start`, by the first of `actions` that lets an episode go on.
    """

    def __init__(
        self, sandbox: Sandbox, records: Records, limits: Limits, start: Tree, actions: Sequence[int]
    ) -> None:
        self.sandbox, self.records, self.limits = sandbox, records, limits
        self._start, self._actions = start, actions
        self._counts: dict[Place, list[Any]] = {}
        self.counters: dict[Place, None] = {}  # the unknown values that may decide it
        self._cut_at: dict[Hashable, set[Hashable]] = {}  # by step: where it truncates whatever those are
        self._ever_goes_on = False
        self._odds_met: set[float] = {round(chance, 12) for chance in EITHER_WAY}

    def forget(self, step: Hashable) -> None:
        """The step is to be tried again, from a snapshot that stands for more visits."""
        self._cut_at.pop(step, None)

    def see(self, step: Hashable | None, there: Hashable, truncated: Any) -> None:
        """Take note of a path that does not terminate. `step` is None if it stands for only one visit."""
        if isinstance(truncated, Unknown):
            self.counters[truncated._place] = None
        elif not truncated:
            self._ever_goes_on = True
        elif self.sandbox.uses.tested:
            self.counters |= self.sandbox.uses.tested
        elif step is not None:
            self._cut_at.setdefault(step, set()).add(there)

    def result(self, snapshots: Iterable[tuple[Hashable, Tree]]) -> Truncation:
        """From the search's last snapshots. To stop in a state that no episode goes on from is to end."""
        is_cut = any(there in self.records.rows for states in self._cut_at.values() for there in states)
        if is_cut and not self._ever_goes_on:
            return Truncation(1)
        if is_cut or not self.counters:
            return Truncation(is_regular=not is_cut)
        clocks = sorted(filter(self.counts, self.counters), key=lambda place: len(self.counts(place)))
        is_regular = (
            bool(clocks)
            and self._starts_alike(clocks[0])
            and all(self._keeps_time(clocks, state, tree) for state, tree in snapshots)
        )
        return Truncation(len(self.counts(clocks[0])) if is_regular else None, is_regular)

    def counts(self, place: Place) -> list[Any]:
        """A counter's value before each step, up to the one that truncates. Empty if none does."""
        if place not in self._counts:
            self._counts[place] = self._followed(place)
        return self._counts[place]

    def _followed(self, place: Place) -> list[Any]:
        """Take the first step again and again, carrying over only the value at this place."""

        def tick(count: Any, action: int) -> tuple[bool, Tree] | None:
            tree = replaced(self._start, place, count)
            return self.sandbox.paths.first(partial(self._tick, tree, action, place))

        counts = [subtree(self._start, place)]
        actions = self._actions if isinstance(counts[0], Real) else []
        action = next((action for action in actions if tick(counts[0], action)), None)
        while action is not None and len(counts) <= LONGEST_LIMIT:
            truncated, count = tick(counts[-1], action) or (False, None)
            if truncated:
                return counts
            if not isinstance(count, Real) or count == counts[-1]:
                break
            counts.append(count)
        return []

    def _starts_alike(self, clock: Place) -> bool:
        """Whether every reset gives the counter the same value."""

        def run() -> Tree:
            self.sandbox.restore(self._start)
            self.sandbox.env.reset(seed=None)
            return subtree(self.sandbox.save(), clock)

        return len(self.sandbox.paths.distribution(run)) == 1

    def _keeps_time(self, clocks: list[Place], state: Hashable, tree: Tree) -> bool:
        """Whether every step from a snapshot advances the first clock, and truncates at its last count only.

        Other values stay unknown, so this also shows that none of them can cut an episode short.
        """
        counts, now = self.counts(clocks[0]), subtree(tree, clocks[0])
        times = range(len(counts))
        if type(now) is not Varying:
            times_to_try: Sequence[int] = [time for time in times if are_same(counts[time], now)]
        else:  # the last two counts show both sides of the limit
            times_to_try = times if self._has_new_odds(clocks[0], state, tree) else times[-2:]
        unknown = [clock for clock in clocks if type(subtree(tree, clock)) is Varying]
        for time in times_to_try:
            for clock in unknown:
                tree = replaced(tree, clock, self.counts(clock)[time])
            expected = (True, None) if time == times[-1] else (False, counts[time + 1])
            for action in self.records.legal(state):
                ticks = self.sandbox.paths.distribution(partial(self._tick, tree, action, clocks[0]))
                if ticks.keys() - {None, expected}:
                    return False
        return bool(times_to_try)

    def _has_new_odds(self, clock: Place, state: Hashable, tree: Tree) -> bool:
        """Whether a step truncates with odds not met before, when tests of unknown values go either way.

        One test of the count gives the odds of `EITHER_WAY`. Others may hide a cut at some earlier count.
        """
        known = len(self._odds_met)
        for action in self.records.legal(state):
            try:
                ticks = self.sandbox.paths.distribution(partial(self._tick, tree, action, clock))
            except UnknownUsedError:  # it needs the count itself, so each has to be tried
                return True
            if not_ending := sum(chance for tick, chance in ticks.items() if tick):
                self._odds_met.add(round(ticks.get((True, None), 0) / not_ending, 12))
        return len(self._odds_met) > known

    def _tick(self, tree: Tree, action: int, clock: Place) -> tuple[bool, Tree] | None:
        """Whether a step truncates and, if it does not, the next count. None if the episode simply ends."""
        self.limits.check(len(self.records.views))
        self.sandbox.restore(tree)
        self.sandbox.uses.conversions.outstanding.clear()
        try:
            observation, _, terminated, truncated, info = self.sandbox.env.step(self.records.action(action))
        except Exception:  # no real episode has this count
            return None
        if terminated:
            return None
        if not truncated:
            return False, subtree(self.sandbox.save(), clock)
        there, _ = self.records.see(observation, info, goes_on=False)
        return (True, None) if there in self.records.rows else None

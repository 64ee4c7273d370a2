"""The attributes of an env that its steps leave alone, such as a map or a table. Snapshots share them.

Every attribute that holds objects is taken to be such a constant, until it is seen to change.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rl_envs.building.branching.snapshots import Snapshots
from rl_envs.building.branching.trees import Shared, Tree, are_same
from rl_envs.building.branching.unknown import Place

Owner = Place | type  # an attribute of the env, or all the objects of a class

_CONTAINERS = (list, dict, set)
_SMALL = 60  # the work that is worth doing after every step, counted in containers compared


class ConstantChangedError(Exception):
    """Attributes that were taken to be constant are not. The work starts again, and copies them each time."""

    def __init__(self, owners: list[Owner]) -> None:
        self.owners = owners


class _Copies:
    """Containers and arrays beside shallow copies of them, which Python compares far faster than trees."""

    def __init__(self) -> None:
        self.containers: list[Any] = []
        self.copies: list[Any] = []
        self.arrays: list[Any] = []
        self.contents: list[bytes] = []

    def are_unchanged(self) -> bool:
        try:
            return self.containers == self.copies and [*map(np.ndarray.tobytes, self.arrays)] == self.contents
        except ValueError:  # an array has been put in place of another
            return False


class Constants:
    """Raises `ConstantChangedError` when one changes. Small ones are looked at after every step."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._trees: list[tuple[Owner, Any, Tree]] = []
        self._small, self._large = _Copies(), _Copies()
        self._steps = self._work = 0

    def add(self, owner: Owner, value: Any) -> list[Any]:
        """Take a value to be constant, if that pays. Gives the objects in it that are to be shared."""
        tree = self._snapshots.freeze(value)
        parts = [(part, its) for _, its, part in self._snapshots.met.values() if type(its) is not Shared]
        arrays = [(part, its[1][2]) for part, its in parts if type(part) is np.ndarray and not its[2]]
        containers = [part for part, _ in parts if type(part) in _CONTAINERS]
        containers += [vars(part) for part, _ in parts if type(part) in self._snapshots.ordinary]
        work = len(parts) + sum(map(len, containers)) // 8 + sum(part.nbytes for part, _ in arrays) // 256
        if any(array.base is not None for array, _ in arrays):
            return []  # a view of another attribute, which may be copied
        if not parts or (work <= _SMALL and len(containers) + len(arrays) < len(parts)):
            return []  # it holds nothing that can change, or something that only its tree would show to
        self._work += work
        group = self._small if work <= _SMALL and len(self._small.containers) <= 3 * _SMALL else self._large
        group.containers += containers
        group.copies += [container.copy() for container in containers]
        group.arrays += [array for array, _ in arrays]
        group.contents += [content for _, content in arrays]
        self._trees.append((owner, value, tree))
        return [value, *(part for part, _ in parts)]

    def look(self, at_all: bool = False) -> None:
        """Call this after each step, and with `at_all` before a reset, which may undo what the steps did."""
        self._steps += 1
        at_all = at_all or self._steps % (1 + self._work // 16) == 0  # so that looking costs less than saving
        if not self._small.are_unchanged() or (at_all and not self._large.are_unchanged()):
            self.check()

    def check(self) -> None:
        """Compare them all in full."""
        freeze = self._snapshots.freeze
        if changed := [owner for owner, value, tree in self._trees if not are_same(tree, freeze(value))]:
            raise ConstantChangedError(changed)

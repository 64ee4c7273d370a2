"""A stand-in for a value that differs between two visits to one state, such as a step counter.

If a step gives the same outcomes with the stand-in as without it, the value provably plays no part in them.
"""

from __future__ import annotations

import sys
from typing import Any, NoReturn

from rl_envs.building.branching.conversions import Conversions
from rl_envs.building.branching.paths import Paths
from rl_envs.building.errors import HiddenStateError

Place = tuple[Any, ...]  # a namespace, then the attribute names and indices that lead to a value

# A test of an unknown value is followed both ways. With these odd chances, a test that changes the outcomes
# cannot leave their probabilities as they were.
EITHER_WAY = (0.6180339887498949, 0.3819660112501051)


class UnknownUsedError(HiddenStateError):
    """The outcomes of a step depend on the unknown values at these places, or may do."""

    def __init__(self, places: list[Place]) -> None:
        super().__init__(f"it uses the unknown values at {places}")
        self.places = places


class Uses:
    """What one step has done with unknown values."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.tested: dict[Place, None] = {}
        self.conversions = Conversions()

    @property
    def converted(self) -> list[Place]:
        """The values that have been made into numbers or text, and then used."""
        return [unknown._place for unknown in self.conversions.outstanding.values()]


class Unknown:
    """Whatever is worked out from an unknown value is unknown too."""

    __slots__ = ("_place", "_uses")
    _place: Place
    _uses: Uses

    def __init__(self, place: Place, uses: Uses) -> None:
        object.__setattr__(self, "_place", place)
        object.__setattr__(self, "_uses", uses)

    def __bool__(self) -> bool:
        if not self._uses.paths.is_walking:
            self._needed()
        self._uses.tested[self._place] = None
        return self._uses.paths.choose(EITHER_WAY) == 0

    def __contains__(self, item: object) -> bool:
        return bool(self)

    def __int__(self) -> int:
        return self._marker()

    def __float__(self) -> float:
        return float(self._marker())

    def __format__(self, form: str = "") -> str:
        return str(self._marker())

    __len__ = __int__
    __str__ = __repr__ = __format__

    def __getattr__(self, name: str) -> Unknown:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._same()

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = (), **options: Any
    ) -> Unknown:
        if method == "at" or not all(isinstance(target, Unknown) for target in out):
            self._needed()  # it would be written into an array that is known
        return self._same()

    def __exit__(self, *error: object) -> None:
        pass

    def _same(self, *arguments: Any, **keywords: Any) -> Unknown:
        self._uses.conversions.restored((*arguments, keywords))  # as in `log.append(f"day {self.t}")`
        return self if type(self) is Unknown else Unknown(self._place, self._uses)

    def _compared(self, other: Any) -> Condition:
        self._same(other)
        return Condition(self._place, self._uses)

    def _marker(self) -> int:
        if not self._uses.paths.is_walking:
            self._needed()
        return self._uses.conversions.marker_for(self, sys._getframe(2))

    def _needed(self, *arguments: Any, **keywords: Any) -> NoReturn:
        self._uses.paths.refuse(UnknownUsedError([self._place]))

    __index__ = __iter__ = __next__ = __hash__ = __array__ = __reduce_ex__ = _needed  # type: ignore[assignment]


class Condition(Unknown):
    """The result of a comparison. Once a path has taken it to be true or false, it stays so."""

    __slots__ = ("is_stored", "truth")
    __setattr__ = object.__setattr__

    def __init__(self, place: Place, uses: Uses) -> None:
        super().__init__(place, uses)
        self.truth: bool | None = None
        self.is_stored = False  # in a snapshot

    def __bool__(self) -> bool:
        if self.truth is None:
            self.truth = super().__bool__()
        return self.truth


_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHERS = "neg pos abs invert round floor ceil call enter copy deepcopy array_function"
_CHANGES = "getitem setitem delitem setattr"
for _name in [*f"{_ARITHMETIC} {_OTHERS} {_CHANGES}".split(), *(f"r{name}" for name in _ARITHMETIC.split())]:
    setattr(Unknown, f"__{_name}__", Unknown._same)
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Unknown, f"__{_name}__", Unknown._compared)

"""What a group of objects held at one moment: to see whether they have changed, and to put it back."""

from __future__ import annotations

import gc
import operator
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

CONTAINERS = (OrderedDict, dict, list, set, deque)
_UNSET = object()


class Name(NamedTuple):
    """What a message calls a value: an attribute of the env such as "game.board", or a variable elsewhere."""

    text: str = ""
    is_attribute: bool = True
    is_complete: bool = False  # what lies further in, such as the items of a list, has the same name

    def then(self, attribute: str) -> Name:
        """The name of one of the value's attributes."""
        return self if self.is_complete else Name(f"{self.text}.{attribute}".lstrip("."))


NO_NAME = Name()


class Namespace:
    """The attributes of one object. They are set in place, so it stays the same object."""

    def __init__(self, holder: Any, name: Name) -> None:
        self.holder, self.name = holder, name
        self.key: Hashable = id(holder)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Namespace) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def read(self) -> dict[str, Any]:
        """The values, by name."""
        return vars(self.holder)

    def write(self, values: dict[str, Any]) -> None:
        """Have these values, and no others."""
        own = vars(self.holder)
        own.clear()
        own.update(values)


class Variable(Namespace):
    """A single value: in a dict of globals, a class, a slot, or the cell of a closure."""

    def __init__(self, holder: Any, attribute: str, name: Name) -> None:
        super().__init__(holder, name)
        self.attribute, self.key = attribute, (id(holder), attribute)

    @property
    def value(self) -> Any:
        """Its value, or a marker if it has none yet."""
        holder, attribute = self.holder, self.attribute
        if type(holder) is dict:
            return holder.get(attribute, _UNSET)
        if isinstance(holder, type):
            return vars(holder).get(attribute, _UNSET)
        try:
            return object.__getattribute__(holder, attribute)
        except (AttributeError, ValueError):
            return _UNSET

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Any]:
        yield self.value

    def read(self) -> dict[str, Any]:
        return {} if self.value is _UNSET else {self.attribute: self.value}

    def write(self, values: dict[str, Any]) -> None:
        holder, attribute = self.holder, self.attribute
        if (value := values.get(attribute, _UNSET)) is self.value:
            return
        base: Any = type if isinstance(holder, type) else object  # whose methods get past a frozen dataclass
        is_dict = type(holder) is dict
        if value is _UNSET:
            (dict.pop if is_dict else base.__delattr__)(holder, attribute)
        else:
            (dict.__setitem__ if is_dict else base.__setattr__)(holder, attribute, value)


class CachedResults(Namespace):
    """What a `functools.cache` has given out and can be changed, such as the one object of its kind."""

    def read(self) -> dict[str, Any]:
        held = [each for each in gc.get_referents(self.holder) if each is not vars(self.holder)]
        table = [each for each in held if type(each) is dict][-1]
        # With a limit on its size, it holds the results beside the table.
        results = [*table.values(), *(each for each in held if each is not table)]
        return {
            str(id(each)): each
            for each in sorted(results, key=id)
            if isinstance(each, (*CONTAINERS, np.ndarray))
            or (hasattr(each, "__dict__") and not callable(each))
        }


class Contents:
    """Only the objects' own items are noted, and not what those hold in turn."""

    def __init__(self, parts: Iterable[Contents] = ()) -> None:
        self._saved: list[tuple[Any, Any]] = []
        self._live: list[Any] = []  # containers, and the keys and values of dicts
        self._lengths: list[int] = []
        self._items: list[Any] = []  # of them all, in one list that is quick to compare
        self._arrays: list[Any] = []
        self._bytes: list[bytes] = []
        for part in parts:
            for name, values in vars(part).items():
                vars(self)[name] += values

    @property
    def work(self) -> int:
        """Of one comparison, in rough units of an object."""
        return len(self._saved) + len(self._items) // 8 + sum(map(len, self._bytes)) // 1024

    def add(self, value: Any) -> None:
        """Note a container, an array or a `Variable`."""
        if type(value) is np.ndarray:
            self._arrays.append(value)
            self._bytes.append(content := value.tobytes())
            saved = value.copy() if value.dtype.hasobject else np.ndarray(value.shape, value.dtype, content)
            self._saved.append((value, saved))
            return
        live: list[Any] = [value.keys(), value.values()] if isinstance(value, dict) else [value]
        self._saved.append((value, value.read() if type(value) is Variable else [*map(list, live)]))
        self._live += live
        self._lengths += map(len, live)
        self._items += chain(*live)

    def are_unchanged(self) -> bool:
        """Whether each holds the very same items."""
        return (
            [*map(len, self._live)] == self._lengths
            and all(map(operator.is_, chain.from_iterable(self._live), self._items))
            and [*map(np.ndarray.tobytes, self._arrays)] == self._bytes
        )

    def put_back(self) -> None:
        """Undo any changes."""
        if self.are_unchanged():
            return
        for value, saved in self._saved:
            if type(value) is Variable:
                value.write(saved)
            elif type(value) is np.ndarray:
                with suppress(ValueError):  # it has been made read-only, or given another shape
                    value[...] = saved
            else:
                # A subclass's own methods may do more than this.
                base: Any = next(base for base in CONTAINERS if isinstance(value, base))
                base.clear(value)
                fill = base.extend if base in (list, deque) else base.update
                fill(value, zip(*saved, strict=True) if isinstance(value, dict) else saved[0])

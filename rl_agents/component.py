"""Parts of a learner that declare their arrays, and so are sized, saved and checked in one place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_envs.support.jit import Part

Array = NDArray[Any]
# Of "rows" (states), "actions", "lanes" (envs stepped side by side) and "steps" (those about to be taken).
Sizes = Mapping[str, int]


class _Declared(NamedTuple):
    dimensions: tuple[str | int, ...]
    dtype: Any
    fill: float
    saved: bool

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple([sizes[d] if isinstance(d, str) else d for d in self.dimensions])


def array(*dimensions: str | int, dtype: Any = np.float64, fill: float = 0, saved: bool = True) -> Any:
    """Declare an array field. A dimension is a number, or the name of a size."""
    return field(init=False, repr=False, metadata={"array": _Declared(dimensions, dtype, fill, saved)})


def part(factory: Any = None) -> Any:
    """Declare a field that holds another component, made by `factory` or else set by the owner."""
    return field(init=False, default_factory=factory) if factory else field(init=False)


class Component(Part):
    """Arrays may be larger than the sizes asked for, so their shapes are not counts."""

    def own_sizes(self, sizes: Sizes) -> Sizes:
        """Sizes that only this component knows."""
        return {}

    def fit(self, sizes: Sizes) -> None:
        """Make every array at least as large as `sizes` needs, keeping its contents."""
        known = {**sizes, **self.own_sizes(sizes)}
        for name, declared in _arrays(type(self)):
            old, shape = vars(self).get(name), declared.shape(known)
            if old is None:
                setattr(self, name, _filled(shape, declared))
            elif shape != old.shape and any(map(int.__gt__, shape, old.shape)):
                roomy = [
                    had if need <= had else max(need, 2 * had)
                    for need, had in zip(shape, old.shape, strict=True)
                ]
                setattr(self, name, _filled(roomy, declared))
                getattr(self, name)[_corner(old.shape)] = old
        for _, child in self.children():
            child.fit(sizes)

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        """Learn which observations these rows stand for. Returns whether any array was replaced."""
        return any([child.describe(rows, observations) for _, child in self.children()])  # noqa: C419

    def reads_observations(self) -> bool:
        """Whether `describe` has any work to do."""
        return any(child.reads_observations() for _, child in self.children())

    def remembered_rows(self, lane: int) -> list[int]:
        """The earlier states of the lane's episode that it may still look back at."""
        return [row for _, child in self.children() for row in child.remembered_rows(lane)]

    def snapshot(self, sizes: Sizes) -> dict[str, Array]:
        """Copies of all that has been learned, by dotted name."""
        known = {**sizes, **self.own_sizes(sizes)}
        saved = [(name, declared) for name, declared in _arrays(type(self)) if declared.saved]
        arrays = {
            name: getattr(self, name)[_corner(declared.shape(known))].copy() for name, declared in saved
        }
        for prefix, child in self.children():
            arrays.update({f"{prefix}.{name}": values for name, values in child.snapshot(sizes).items()})
        return arrays

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        """Take a snapshot's contents. Compiled code trusts shapes, so they are checked here."""
        known = {**sizes, **self.own_sizes(sizes)}
        for name, declared in _arrays(type(self)):
            if declared.saved:
                shape = declared.shape(known)
                values = checked(arrays, name, shape)
                getattr(self, name).fill(declared.fill)  # rows past the snapshot's will go to other states
                getattr(self, name)[_corner(shape)] = values
        for prefix, child in self.children():
            inside = {
                name.removeprefix(f"{prefix}."): a
                for name, a in arrays.items()
                if name.startswith(f"{prefix}.")
            }
            child.restore(inside, sizes)

    def children(self) -> Iterator[tuple[str, Component]]:
        return ((name, value) for name, value in list(vars(self).items()) if isinstance(value, Component))


def checked(arrays: Mapping[str, Array], name: str, shape: tuple[int, ...] | None = None) -> Array:
    """The array of that name in a snapshot: finite numbers of the given shape, or else of one dimension."""
    if name not in arrays:
        raise ValueError(f"The parameters have no {name!r}.")
    values = np.asarray(arrays[name])
    if values.shape != (expected := (values.size,) if shape is None else shape):
        raise ValueError(f"{name!r} has shape {values.shape}, but this agent needs {expected}.")
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError(f"{name!r} must hold finite numbers.")
    return values


def _declared_arrays(kind: Any) -> list[tuple[str, _Declared]]:
    return [(entry.name, entry.metadata["array"]) for entry in fields(kind) if "array" in entry.metadata]


_arrays: Callable[[type], list[tuple[str, _Declared]]] = cache(_declared_arrays)


def _filled(shape: Sequence[int], declared: _Declared) -> Array:
    # Zeros cost no memory until they are written to.
    return np.full(shape, declared.fill, declared.dtype) if declared.fill else np.zeros(shape, declared.dtype)


def _corner(shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))

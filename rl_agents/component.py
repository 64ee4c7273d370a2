"""Parts of a learner that declare their arrays, and so are sized, saved and checked in one place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rl_envs.support.jit import Kernel, Part, Variable
from rl_envs.support.jit import where as where

Array = NDArray[Any]
# Of "rows" (states), "actions", "lanes" (envs stepped side by side) and "steps" (those about to be taken).
Sizes = Mapping[str, int]
INTERPRETED_SECONDS_PER_UPDATE = 2e-5


class _Declared(NamedTuple):
    dimensions: tuple[str | int, ...]
    dtype: DTypeLike
    fill: float
    saved: bool
    saved_as: str | None
    optional: bool

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple([sizes[d] if isinstance(d, str) else d for d in self.dimensions])


def array(
    *dimensions: str | int,
    dtype: DTypeLike = np.float64,
    fill: float = 0,
    saved: bool = True,
    saved_as: str | None = None,
    optional: bool = False,
) -> Any:
    """Declare an array field of a component.

    Args:
        dimensions: Each is a number, or the name of a size, such as "rows" or "actions".
        dtype: The type of its entries.
        fill: The value that they start with.
        saved: Whether it is something learned, and so is saved with the agent.
        saved_as: Its name in a saved agent, if that is not the field's.
        optional: Whether a saved agent may lack it. It then keeps its `fill`.
    """
    declared = _Declared(dimensions, dtype, fill, saved, saved_as, optional)
    return field(init=False, repr=False, metadata={"array": declared})


def variable(first: float, saved: bool = True, saved_as: str | None = None, optional: bool = False) -> Any:
    """Declare a field that holds a number which the component changes, as in `self.count += 1`.

    It starts at `first`, and keeps that value's type. The other arguments are those of `array`.
    """
    declared = _Declared((1,), np.asarray(first).dtype, first, saved, saved_as, optional)
    return field(default=Variable(), init=False, repr=False, compare=False, metadata={"array": declared})


def part(factory: Callable[[], Part] | None = None) -> Any:
    """Declare a field that holds another component, made by `factory` or else set by the owner."""
    return field(init=False, default_factory=factory) if factory else field(init=False)


class Component(Part):
    """A dataclass whose arrays are declared with `array`. They may be larger than the sizes asked for."""

    def own_sizes(self, sizes: Sizes) -> Sizes:
        """Sizes that only this component knows."""
        return {}

    def fit(self, sizes: Sizes) -> None:
        """Make every array at least as large as `sizes` needs, keeping its contents."""
        known, own = {**sizes, **self.own_sizes(sizes)}, vars(self)
        for name, declared in _arrays(type(self)):
            old, shape = own.get(name), declared.shape(known)
            if old is None:
                own[name] = _filled(shape, declared)
            elif shape != old.shape and any(map(int.__gt__, shape, old.shape)):
                # Doubling keeps the cost of growing one row at a time linear.
                sides = zip(shape, old.shape, strict=True)
                own[name] = _filled([had if n <= had else max(n, 2 * had) for n, had in sides], declared)
                own[name][_corner(old.shape)] = old
        for _, child in self.children():
            child.fit(sizes)

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        """Learn which observations these rows stand for. Returns whether any array was replaced."""
        return any([child.describe(rows, observations) for _, child in self.children()])  # noqa: C419

    def reads_observations(self) -> bool:
        """Whether `describe` has any work to do."""
        return any(child.reads_observations() for _, child in self.children())

    def cost_of_a_value(self) -> float:
        """Roughly how many times as long it takes to read or change one value as in a table."""
        return max((child.cost_of_a_value() for _, child in self.children()), default=1.0)

    def remembered_rows(self, lane: int) -> list[int]:
        """The earlier states of the lane's episode that it may still look back at."""
        return [row for _, child in self.children() for row in child.remembered_rows(lane)]

    def snapshot(self, sizes: Sizes) -> dict[str, Array]:
        """Copies of all that has been learned, by dotted name."""
        known = {**sizes, **self.own_sizes(sizes)}
        arrays = {
            declared.saved_as or name: vars(self)[name][_corner(declared.shape(known))].copy()
            for name, declared in _arrays(type(self))
            if declared.saved
        }
        for prefix, child in self.children():
            arrays.update({f"{prefix}.{name}": values for name, values in child.snapshot(sizes).items()})
        return arrays

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        """Take a snapshot's contents. Compiled code trusts shapes, so they are checked here."""
        known = {**sizes, **self.own_sizes(sizes)}
        for name, declared in _arrays(type(self)):
            if declared.saved:
                shape, key = declared.shape(known), declared.saved_as or name
                values: Any = declared.fill
                if key in arrays or not declared.optional:
                    values = checked(arrays, key, shape)
                vars(self)[name].fill(declared.fill)  # rows past the snapshot's will go to other states
                vars(self)[name][_corner(shape)] = values
        for name, child in self.children():
            prefix = f"{name}."
            inside = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
            child.restore(inside, sizes)

    def children(self) -> Iterator[tuple[str, Component]]:
        """The components that this one holds, with their fields' names."""
        return ((name, value) for name, value in list(vars(self).items()) if isinstance(value, Component))


def run_fast(method: Any, *args: object, updates: float) -> Any:
    """Call a component's method, compiled if a job of about that many one-step updates makes it pay."""
    kernel = _kernel_of(method.__func__)
    return kernel.bind(method.__self__, *args, seconds=updates * INTERPRETED_SECONDS_PER_UPDATE)()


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
_kernel_of = cache(Kernel)


def _filled(shape: Sequence[int], declared: _Declared) -> Array:
    # Zeros cost no memory until they are written to.
    return np.full(shape, declared.fill, declared.dtype) if declared.fill else np.zeros(shape, declared.dtype)


def _corner(shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))

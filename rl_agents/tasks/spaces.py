"""The structure of Gymnasium spaces: digits of finite observations, batches, and spaces as plain data."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

_FINITE = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Key(NamedTuple):
    """Stands for all the observations that have this key, wherever an observation is asked for."""

    value: Hashable


class OtherSpace(Space[Any]):
    """In a loaded agent, stands for a space that cannot be saved, such as MiniGrid's missions."""

    def __init__(self, name: str, is_text: bool) -> None:
        super().__init__(dtype=str if is_text else None)
        self.name = name

    def contains(self, observation: object) -> bool:
        return True

    def __repr__(self) -> str:
        return self.name


def leaves(space: Space) -> Iterator[Any]:
    """The innermost spaces of a Tuple or a Dict, in order, or else the space itself."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for _, inner in _children(space):
            yield from leaves(inner)
    else:
        yield space


def is_finite(space: Space) -> bool:
    """Whether an observation is whole numbers, each in a range."""
    return all(map(_is_whole, leaves(space)))


def is_countable(space: Space) -> bool:
    """Whether an observation is whole numbers and text, so that it may well be seen again."""
    return all(_is_whole(leaf) or is_text(leaf) for leaf in leaves(space))


def is_text(space: Space) -> bool:
    """Whether an observation is one string."""
    return space.dtype is not None and space.dtype.kind in "SU" and not space.shape


def has_text(space: Space) -> bool:
    """Whether any part of an observation is a string."""
    return any(map(is_text, leaves(space)))


def digit_ranges(space: Space) -> tuple[list[int], list[int]]:
    """For each whole number in a finite space's observation: its least value, and how many it takes."""
    if isinstance(space, spaces.Discrete):
        return [int(space.start)], [int(space.n)]
    starts, counts = [], []
    for leaf in leaves(space):
        if isinstance(leaf, spaces.Box):
            low, high = (list(map(int, bound.ravel().tolist())) for bound in (leaf.low, leaf.high))
            starts += low
            counts += [last - first + 1 for first, last in zip(low, high, strict=True)]
            continue
        count: Any = 2  # of a MultiBinary
        if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
            count = leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
        counts += np.broadcast_to(count, leaf.shape).ravel().tolist()
        starts += np.broadcast_to(getattr(leaf, "start", 0), leaf.shape).ravel().tolist()
    return starts, counts


def to_digits(space: Space, observation: Any) -> list[Any]:
    """An observation as a flat list of its numbers and texts."""
    if type(observation) is np.ndarray:  # the usual case, and the tests below are slow
        return observation.ravel().tolist()
    if isinstance(space, spaces.Tuple | spaces.Dict):
        if len(observation) != len(space):
            raise ValueError(f"it has {len(observation)} parts, not {len(space)}")
        return [digit for key, inner in _children(space) for digit in to_digits(inner, observation[key])]
    return np.ravel(observation).tolist()


def from_digits(space: Any, digits: Iterator[int]) -> Any:
    """The inverse of `to_digits`."""
    if isinstance(space, spaces.Discrete) or is_text(space):
        return next(digits)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = {key: from_digits(inner, digits) for key, inner in _children(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    return np.fromiter(digits, space.dtype, int(np.prod(space.shape))).reshape(space.shape)


def is_batch(space: Space, observation: Any) -> bool:
    """Whether this is a VecEnv's stack of observations."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        key, inner = _children(space)[0]
        try:
            return is_batch(inner, observation[key])
        except (TypeError, LookupError):
            return False
    if space.shape is None and not is_text(space):  # of no fixed shape, so no VecEnv can stack it
        return False
    return np.ndim(observation) > len(space.shape or ())


def unbatch(space: Space, batch: Any) -> list[Any]:
    """A VecEnv's stack of observations, as a list."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = {key: unbatch(inner, batch[key]) for key, inner in _children(space)}
        rows = list(zip(*parts.values(), strict=True))
        return rows if isinstance(space, spaces.Tuple) else [dict(zip(parts, r, strict=True)) for r in rows]
    return np.asarray(batch).tolist() if isinstance(space, spaces.Discrete) else list(batch)


def as_batch(space: Space, observations: list[Any]) -> Any:
    """The inverse of `unbatch`."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = {key: as_batch(inner, [o[key] for o in observations]) for key, inner in _children(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    return np.array(observations)


def space_to_data(space: Any) -> dict[str, Any]:
    """The space as JSON can hold it."""
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start), "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiDiscrete):
        nvec, start = space.nvec.tolist(), space.start.tolist()
        return {"kind": "MultiDiscrete", "nvec": nvec, "start": start, "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if isinstance(space, spaces.Box):
        low, high = space.low.tolist(), space.high.tolist()
        return {"kind": "Box", "low": low, "high": high, "dtype": str(space.dtype)}
    if isinstance(space, spaces.Tuple | spaces.Dict):
        kind = "Dict" if isinstance(space, spaces.Dict) else "Tuple"
        return {"kind": kind, "parts": [[key, space_to_data(inner)] for key, inner in _children(space)]}
    return {"kind": "Other", "name": getattr(space, "name", type(space).__name__), "is_text": is_text(space)}


def space_from_data(data: Mapping[str, Any]) -> Space:
    """The inverse of `space_to_data`."""
    match data["kind"]:
        case "Discrete":
            return spaces.Discrete(data["n"], start=data["start"], dtype=data["dtype"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(data["nvec"], start=data["start"], dtype=data["dtype"])
        case "MultiBinary":
            return spaces.MultiBinary(data["n"])
        case "Box":
            low, high = (np.array(data[bound], data["dtype"]) for bound in ("low", "high"))
            return spaces.Box(low, high, dtype=data["dtype"])
        case "Other":
            return OtherSpace(str(data["name"]), bool(data["is_text"]))
    parts = [(key, space_from_data(inner)) for key, inner in data["parts"]]
    return spaces.Dict(parts) if data["kind"] == "Dict" else spaces.Tuple([inner for _, inner in parts])


def _is_whole(leaf: Any) -> bool:
    return isinstance(leaf, _FINITE) or (isinstance(leaf, spaces.Box) and leaf.dtype.kind in "biu")  # type: ignore[union-attr]


def _children(space: spaces.Tuple | spaces.Dict) -> list[tuple[Any, Space]]:
    return list(space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces))

"""An object to take the place of what has no bearing on learning, such as a plot or a logger."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium


class Placeholder:
    """Has every attribute, and does nothing. As a decorator or an env's wrapper, it changes nothing."""

    def __init__(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Placeholder()

    def __call__(self, first: Any = None, *arguments: object, **keywords: object) -> Any:
        if inspect.isfunction(first) or isinstance(first, gymnasium.Env):
            return first
        return Placeholder(**keywords)  # which will do for a record, such as Stats(rewards=[])

    def __getitem__(self, key: object) -> Placeholder:
        return Placeholder()

    def __iadd__(self, other: object) -> Placeholder:
        return self

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __iter__(self) -> Iterator[Placeholder]:
        return iter((Placeholder(), Placeholder()))  # for `figure, axes = plt.subplots()`

    def __repr__(self) -> str:
        return "<something from a missing module>"

    def __format__(self, format: str) -> str:
        return ""

    def __enter__(self) -> Placeholder:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()

"""Noticing for certain whether one of an env's methods is called, without reading any of its state."""

from __future__ import annotations

from typing import Any


class Tripwire:
    """Stands in for one method of one object, and takes itself away at the first call."""

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name
        self.hidden: Any = None  # what the object itself, as against its class, had under that name
        self.was_tripped = False  # since it was last set

    def set(self) -> None:
        """Take the method's place."""
        attributes = vars(self.owner)
        hidden = attributes.get(self.name)
        self.hidden = hidden.hidden if type(hidden) is Tripwire else hidden
        attributes[self.name], self.was_tripped = self, False

    def lift(self) -> bool:
        """Take it away. True if it was still set: the method has been neither called nor replaced."""
        attributes = vars(self.owner)
        if attributes.get(self.name) is not self:
            return False
        if self.hidden is None:
            del attributes[self.name]
        else:
            attributes[self.name] = self.hidden
        return True

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        self.lift()
        self.was_tripped = True
        if self.hidden is not None:
            return self.hidden(*args, **keywords)
        return getattr(type(self.owner), self.name)(self.owner, *args, **keywords)


def is_patched(env: object) -> bool:
    """Whether this one object has been given a `step` or a `reset` of its own. A tripwire is neither."""
    step, reset = vars(env).get("step"), vars(env).get("reset")
    return any((own.hidden if type(own) is Tripwire else own) is not None for own in (step, reset))

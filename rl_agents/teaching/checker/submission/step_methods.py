"""Finding the methods of a class that act and that learn from a step, by what they take and use."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rl_agents.teaching.checker.submission.roles import parameters_of, part_of_a_step, role_of


@lru_cache(256)
def step_parts(method: Callable[..., object]) -> dict[str, str]:
    """The part of a step that each parameter takes. Of two states or actions, the later is the next one."""

    def lateness(name: str) -> int:
        return bool(re.search("next|new|prime", name)) - bool(re.search("prev|old|last", name))

    parts: dict[str, str] = {}
    for name in sorted(parameters_of(method), key=lambda name: lateness(name.casefold())):
        kind = part_of_a_step(name)
        if kind and (len(name) < 3 or role_of(name) is None or kind in ("reward", "episode")):
            parts[name] = f"next_{kind}" if kind in parts.values() else kind
    return parts


def updating_method(owner: object) -> Any:
    """The method of a class or an object that takes a whole step, or None."""
    whole = {"state", "reward", "next_state"}
    methods = [each for each in _methods(owner) if whole <= set(step_parts(each).values())]
    methods = [each for each in methods if not re.search("store|remember|push|add|append", each.__name__)]
    named = [each for each in methods if re.search("(?i)update|learn|step|observe|train", each.__name__)]
    # One that another of them calls is only a part of the update.
    called = {
        name for each in named for name in inspect.unwrap(each).__code__.co_names if name != each.__name__
    }
    return next(iter([each for each in named if each.__name__ not in called] or named or methods), None)


def acting_method(owner: object) -> Any:
    """The method that takes a state and explores, or else one that is named as if it acts, or None."""

    def likelihood(method: Any) -> tuple[bool, bool, bool]:
        uses = " ".join([*inspect.unwrap(method).__code__.co_names, *parameters_of(method)])
        is_named = bool(re.search("(?i)act|policy|greedy|choose|select", name := method.__name__))
        is_partial = re.search("(?i)^(_|greedy|rand)|best|max|optim|exploit|prob|legal|valid|possible", name)
        return is_named and not is_partial, bool(re.search("(?i)eps|explor", uses)), "rand" in uses

    def takes_only_a_state(method: Any) -> bool:
        needed = [name for name, each in parameters_of(method).items() if each.default is each.empty]
        parts = {part for name, part in step_parts(method).items() if name in needed}
        return parts - {"episode"} == {"state"}

    methods = list(filter(takes_only_a_state, _methods(owner)))
    best = max(methods, key=likelihood, default=None)
    return best if best and (any(likelihood(best)) or "act" in best.__name__) else None


def _methods(owner: object) -> list[Any]:
    """The public ones first."""
    kind = owner if isinstance(owner, type) else type(owner)
    names = [name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("__")]
    return [getattr(owner, name) for name in sorted(names, key=lambda name: name.startswith("_"))]

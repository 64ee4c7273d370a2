"""Noticing that the caller has changed an installed library in memory. A worker would import it unchanged."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType

import gymnasium as gym

from rl_agents.experiments.packing import users_modules


def library_outline() -> dict[str, object]:
    """By name: the functions, classes and constants of the imported libraries of agents and envs."""
    packages = {"rl_agents", "stable_baselines3", *(name.partition(".")[0] for name in _modules_of(gym.Env))}
    sent_whole = {"__main__", "__mp_main__", *users_modules()}
    return {
        f"{module_name}.{name}": outline
        for module_name, module in list(sys.modules.items())
        if module_name.partition(".")[0] in packages
        and isinstance(module, ModuleType)
        and module_name not in sent_whole
        and not module_name.startswith("rl_agents.experiments")
        for name, value in list(vars(module).items())
        if (outline := _outline(name, value, module_name)) is not None
    }


def first_patched(theirs: dict[str, object]) -> str | None:
    """The name of something that is otherwise here than in another process's `library_outline`."""
    return next((name for name, ours in library_outline().items() if theirs.get(name, ours) != ours), None)


def _modules_of(kind: type[gym.Env]) -> Iterator[str]:
    yield kind.__module__
    for subclass in kind.__subclasses__():
        yield from _modules_of(subclass)


def _outline(name: str, value: object, module_name: str | None = None) -> object:
    if isinstance(value, FunctionType):
        defaults = [each for each in value.__defaults__ or () if _is_data(each)]
        return value.__code__.co_qualname, value.__code__.co_firstlineno, repr(defaults)
    if isinstance(value, type) and value.__module__ == module_name:
        members = {member: _outline(member, each) for member, each in vars(value).items()}
        return {member: outline for member, outline in members.items() if outline is not None}
    # Private names hold caches, and text alone is often a path, which may differ between machines.
    is_constant = not name.startswith("_") and not isinstance(value, str) and _is_data(value)
    return repr(value) if is_constant else None


def _is_data(value: object) -> bool:
    if type(value) is dict:
        return all(map(_is_data, value.items()))
    if type(value) is list or type(value) is tuple:
        return all(map(_is_data, value))
    return type(value) in (bool, int, float, str)

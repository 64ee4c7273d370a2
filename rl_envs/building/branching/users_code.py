"""The variables outside an env that its code can reach: globals, class attributes and closures."""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NOT_THE_USERS = {"gymnasium", "rl_envs", "rl_agents", "numpy", "stable_baselines3", *sys.stdlib_module_names}

Found = tuple[Any, str, str]  # what holds a variable, its name there, and what a message calls it


class UsersCode:
    """The code in the packages of these objects' classes, and all that is not installed as a library."""

    def __init__(self, layers: Iterable[object]) -> None:
        self._packages = {package_of(kind.__module__) for layer in layers for kind in type(layer).__mro__}

    def includes(self, module: str | None) -> bool:
        """Whether the module of this name is the user's."""
        package, path = package_of(module), getattr(sys.modules.get(module or ""), "__file__", None) or ""
        is_installed = path.startswith(_LIBRARIES) or "-packages" in path
        return package not in _NOT_THE_USERS and (package in self._packages or not is_installed)

    def variables(self, code: Any) -> Iterator[Found]:
        """Those of a class, among which are its methods, or those that a function names."""
        if isinstance(code, type):
            for kind in [kind for kind in code.__mro__ if self.includes(module_of(kind))]:
                for name, value in list(vars(kind).items()):
                    if type(value) is FunctionType or not (name.startswith("_") and name.endswith("_")):
                        yield kind, name, f"the class attribute {name!r}"
        elif isinstance(code, FunctionType) and self.includes(code.__globals__.get("__name__")):
            yield from closure(code)
            yield from self._globals(code, in_libraries=False)
            for name in list(vars(code)):
                yield code, name, f"the variable '{code.__name__}.{name}'"
            if code.__defaults__:
                yield code, "__defaults__", f"a default argument of {code.__name__}"

    def libraries_variables(self, code: Any) -> Iterator[Found]:
        """Those that a function names in a library, such as `os.environ`."""
        if isinstance(code, FunctionType) and self.includes(code.__globals__.get("__name__")):
            yield from self._globals(code, in_libraries=True)

    def _globals(self, function: FunctionType, in_libraries: bool) -> Iterator[Found]:
        names, modules = list(_names(function.__code__)), [function.__globals__]
        for module in modules:  # which grows, as by `settings.LEVEL`
            is_a_library = not self.includes(module.get("__name__"))
            for name in names:
                value = module.get(name, sys.modules.get(name))
                if type(value) is ModuleType:
                    if all(vars(value) is not each for each in modules):
                        modules.append(vars(value))
                elif name in module and not name.startswith("__") and is_a_library == in_libraries:
                    called = f"{module['__name__']}.{name}" if is_a_library else name
                    yield module, name, f"the global variable {called!r}"


def closure(function: FunctionType) -> Iterator[Found]:
    """The variables that a function shares with the one that made it."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield cell, "cell_contents", f"the variable {name!r}"


def module_of(kind: type) -> str:
    """Empty for a class that names none, as those of Box2D's bindings do not."""
    return getattr(kind, "__module__", "")


def package_of(module: str | None) -> str:
    """The first part of a module's name."""
    return (module or "").partition(".")[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)

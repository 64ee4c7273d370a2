"""Running a student's statements, with the modules that were handed in and stand-ins for the rest."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from rl_agents.teaching.checker.submission import berkeley, stand_ins
from rl_agents.teaching.checker.submission.placeholder import Placeholder
from rl_agents.teaching.checker.submission.source import Definition, Source, Statement

_sources = cache(Source)
_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib"}


class Loader:
    """One run of the statements of a file. `names` are its globals.

    Args:
        source: The file.
        offers: What the checker has for each role, to replace the file's own constants.
        kept: The roles whose constants stay as they are inside definitions.
        missing: Collects the modules and lines that it went without.
    """

    def __init__(
        self, source: Source, offers: Mapping[str, Any], kept: Iterable[str], missing: dict[str, None]
    ) -> None:
        self.source, self.offers, self.kept, self.missing = source, offers, set(kept), missing
        self.stand_ins = stand_ins.modules(offers.get("env"))
        self.neighbours: dict[Path, ModuleType] = {}
        self.statements: set[Statement] = set()  # those that have been run
        self.module = ModuleType("submission")
        sys.modules.setdefault("submission", self.module)  # dataclasses look their module up
        extras = {"__import__": self._import, "__setting__": self._setting, "xrange": range}
        extras |= {"__held__": self._held, "__excused__": self._excused}
        extras["__scalar__"] = lambda value: value.item() if getattr(value, "size", 0) == 1 else value
        extras["__cut_short__"] = lambda episodes: islice(episodes, offers.get("cut_short"))
        self.names = vars(self.module)
        self.names.update(__builtins__=vars(builtins) | extras, __file__=str(source.path))

    def run(self, statements: Iterable[Statement]) -> None:
        """Run those that have not been run yet. One that fails is passed over."""
        new = [each for each in statements if each not in self.statements]
        self.statements.update(new)
        for statement in new:
            try:
                exec(statement.adjustable_code, self.names)
            except (Exception, SystemExit) as error:
                self.missing[f"line {statement.node.lineno} ({type(error).__name__}: {error})"[:200]] = None

    def _setting(self, role: str, is_inner: bool, own_value: Callable[[], object]) -> Any:
        is_replaced = role in self.offers and not (is_inner and role in self.kept)
        return self.offers[role] if is_replaced else own_value()

    def _held(self, role: str, value: object) -> object:
        is_held = role in self.offers.get("held", ()) and isinstance(value, float)
        return self.offers[role] if is_held else value

    def _excused(self, called: object) -> type[Exception] | tuple[type[Exception], ...]:
        """The errors that are passed over in a line that only calls this."""
        if called is not print and not isinstance(called, Placeholder):
            return OSError
        of_its_world = (OSError, LookupError, AttributeError, ValueError, ArithmeticError)
        return Exception if self.missing else of_its_world + (TypeError,) * (called is not print)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, wanted: Any = (), level: int = 0
    ) -> Any:
        top, *parts = name.split(".")
        if not berkeley.MODULES.isdisjoint([top, *parts]) and berkeley.is_used_by(self.source):
            return berkeley.SUPPORT
        if top in self.stand_ins and not (top == "numpy" and parts):
            module = self.stand_ins[top]
            for part in parts if wanted else ():
                module = getattr(module, part)
            return module
        if not level and _is_installed(top, self.source.path.parent):
            with suppress(ImportError):
                if name == "pandas":
                    return stand_ins.old_pandas()
                return builtins.__import__(name, globals, locals, wanted)
        elif module := self._neighbour(name, wanted or ()):
            return module
        module = stand_ins.Missing(self.offers, self.missing)
        if wanted and "*" in wanted:
            vars(module).update({each: self._from_a_star(module, each) for each in self._undefined()})
            vars(module)["__all__"] = self._undefined()
        if vars(module).get("__all__", True):
            self.missing[f"the module {name}"] = None
        return module

    def _undefined(self) -> list[str]:
        """The names that the code uses, and that only a `from … import *` can have given it."""
        used = {name for statement in self.statements for name in statement.reads}
        return sorted(used - self.source.habits.bound_names - self.names.keys() - vars(builtins).keys())

    def _from_a_star(self, module: object, name: str) -> Any:
        """A module passes on those that it has imported."""
        is_a_module = name in _ALIASES or name in ("random", "math", "time", "gym")
        return self._import(_ALIASES.get(name, name)) if is_a_module else getattr(module, name)

    def _neighbour(self, name: str, wanted: Iterable[str]) -> Any:
        """A module that was handed in with the file, without the statements in it that train."""
        folder = self.source.path.parent
        places = [folder.joinpath(*name.split(".")), folder.parent.joinpath(*name.split("."))]
        for place in places if "." in name else places[:1]:
            if place.is_dir() and wanted:
                inside = {each: self._neighbour(f"{name}.{each}".lstrip("."), ["*"]) for each in wanted}
                if all(inside.values()):
                    return SimpleNamespace(**inside)
            path = place / "__init__.py" if place.is_dir() else place.with_name(f"{place.name}.py")
            if path.is_file():
                module: Any = self.neighbours.get(path) or self._load_neighbour(_sources(path))
                for part in () if wanted else reversed(name.split(".")[1:]):
                    module = SimpleNamespace(**{part: module})
                return module
        return None

    def _load_neighbour(self, source: Source) -> ModuleType:
        loader = Loader(source, self.offers, self.kept, self.missing)
        loader.neighbours, self.neighbours[source.path] = self.neighbours, loader.module
        setup = [
            each for each in source.statements if isinstance(each.node, Definition) or not source.trains(each)
        ]
        loader.run(each for each in setup if each.writes and not each.is_guarded)
        return loader.module


def _is_installed(name: str, folder: Path) -> bool:
    """The student's own folder may be on the path too, if the checker was started there."""
    try:
        spec = find_spec(name)
    except ValueError:  # it was put into sys.modules by hand
        return True
    return spec is not None and spec.origin is not None and Path(spec.origin).parent != folder

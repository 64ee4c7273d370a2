"""Running a student's statements with stand-ins for the modules that are missing, or that only draw."""

from __future__ import annotations

import builtins
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import gymnasium
import numpy as np

from rl_agents.teaching.checker import berkeley
from rl_agents.teaching.checker.roles import SETTINGS, role_of
from rl_agents.teaching.checker.settings import setting_lookup
from rl_agents.teaching.checker.source import Definition, Source, Statement

# They play no part in what is learned, and are slow to import or would open a window.
_IDLE = {"matplotlib", "pylab", "seaborn", "plotly", "mpl_toolkits", "IPython", "pygame", "tkinter", "turtle"}
_IDLE |= {"cv2", "PIL", "imageio", "wandb", "tensorboardX", "numba", "rich", "google"}
_sources = cache(Source)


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

    def __mro_entries__(self, bases: object) -> tuple[()]:
        return ()


class _MissingModule(Placeholder):
    """Its settings, as in `from config import GAMMA`, are the checker's."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings

    def __getattr__(self, name: str) -> Any:
        role = role_of(name)
        if role in (*SETTINGS, "max_steps") and role in self._settings:
            return self._settings[role]
        return super().__getattr__(name)


class _OldNumPy(ModuleType):
    """NumPy with the names that it has dropped, which code that follows an older course still uses."""

    float, int, bool, object = float, int, bool, object
    Inf = Infinity = infty = np.inf
    NINF, NaN, float_, product = -np.inf, np.nan, np.float64, staticmethod(np.prod)


_NUMPY = _OldNumPy("numpy")
vars(_NUMPY).update(vars(np))


class _ProgressBar(Placeholder):
    def __init__(self, iterable: Iterable[Any] = (), *arguments: object, **keywords: object) -> None:
        self.iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)

    write = staticmethod(print)


_TQDM = Placeholder(tqdm=_ProgressBar, tqdm_notebook=_ProgressBar)
_TQDM.trange = _TQDM.tnrange = lambda *limits, **keywords: _ProgressBar(range(*limits))  # type: ignore[attr-defined]
vars(_TQDM).update(auto=_TQDM, notebook=_TQDM, autonotebook=_TQDM)


class Loader:
    """One run of a student's statements. `missing` collects the modules and lines that it went without.

    `outer` and `inner` are the values for the file's own constants, as for `setting_lookup`.
    """

    def __init__(self, outer: Mapping[str, Any], inner: Mapping[str, Any], missing: dict[str, None]) -> None:
        self.outer, self.setting, self.missing = outer, setting_lookup(outer, inner), missing
        self.neighbours: dict[Path, ModuleType] = {}
        gym = Placeholder(Env=gymnasium.Env, spaces=gymnasium.spaces, __version__=gymnasium.__version__)
        if "env" in outer:
            vars(gym)["make"] = lambda *arguments, **keywords: outer["env"]
        self.stand_ins: dict[str, Any] = {"gym": gym, "gymnasium": gym, "tqdm": _TQDM}
        self.stand_ins |= {name: Placeholder() for name in _IDLE}

    def run(
        self,
        source: Source,
        statements: Iterable[Statement],
        given: Mapping[str, object] | None = None,
        module: ModuleType | None = None,
    ) -> dict[str, Any]:
        """The names that the statements define, beside those `given`. One that fails is passed over."""
        names = self.new_names(source, module)
        names.update(given or {})
        for statement in statements:
            try:
                exec(statement.adjustable_code, names)
            except (Exception, SystemExit) as error:
                self.missing[f"line {statement.node.lineno} ({type(error).__name__}: {error})"[:200]] = None
        return names

    def new_names(self, source: Source, module: ModuleType | None = None) -> dict[str, Any]:
        """The globals of a module for the statements of `source`."""
        module = module or ModuleType("submission")
        sys.modules.setdefault("submission", module)  # dataclasses look their module up
        extras = {"__import__": self._importer(source), "__setting__": self.setting, "xrange": range}
        vars(module).update(__builtins__=vars(builtins) | extras, __file__=str(source.path))
        return vars(module)

    def _importer(self, source: Source) -> Callable[..., Any]:
        is_berkeleys = berkeley.is_used_by(source)

        def import_module(
            name: str, globals: Any = None, locals: Any = None, wanted: Any = (), level: int = 0
        ) -> Any:
            top, *parts = name.split(".")
            if is_berkeleys and top in berkeley.MODULES:
                return berkeley.MODULES[top]
            if name == "numpy":
                return _NUMPY
            if top in self.stand_ins:
                module = self.stand_ins[top]
                for part in parts if wanted else ():
                    module = getattr(module, part)
                return module
            if not level and _is_installed(top, source.path.parent):
                try:
                    return builtins.__import__(name, globals, locals, wanted)
                except ImportError:
                    pass
            elif module := self._neighbour(source, name, wanted or ()):
                return module
            self.missing[f"the module {name}"] = None
            return _MissingModule(self.outer)

        return import_module

    def _neighbour(self, source: Source, name: str, wanted: Iterable[str]) -> Any:
        """A module that was handed in with the file, without the statements in it that train."""
        folder = source.path.parent
        places = [folder.joinpath(*name.split(".")), folder.parent.joinpath(*name.split("."))]
        for place in places if "." in name else places[:1]:
            if place.is_dir() and wanted:
                inside = {
                    each: self._neighbour(source, f"{name}.{each}".lstrip("."), ["*"]) for each in wanted
                }
                if all(inside.values()):
                    return SimpleNamespace(**inside)
            path = place / "__init__.py" if place.is_dir() else place.with_name(f"{place.name}.py")
            if path.is_file():
                if path not in self.neighbours:
                    other, self.neighbours[path] = _sources(path), ModuleType("submission")
                    setup = [
                        s for s in other.statements if isinstance(s.node, Definition) or not other.trains(s)
                    ]
                    self.run(
                        other,
                        [s for s in setup if s.writes and not s.is_guarded],
                        module=self.neighbours[path],
                    )
                module = self.neighbours[path]
                for part in () if wanted else reversed(name.split(".")[1:]):
                    module = SimpleNamespace(**{part: module})  # type: ignore[assignment]
                return module
        return None


def _is_installed(name: str, folder: Path) -> bool:
    """The student's own folder may be on the path too, if the checker was started there."""
    try:
        spec = find_spec(name)
    except ValueError:  # it was put into sys.modules by hand
        return True
    return spec is not None and spec.origin is not None and Path(spec.origin).parent != folder

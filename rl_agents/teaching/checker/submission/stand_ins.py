"""Stand-ins for what a submission imports: a course's helpers, plotting, and older libraries."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from rl_agents.teaching.checker.submission.placeholder import Placeholder
from rl_agents.teaching.checker.submission.roles import SETTINGS, role_of
from rl_agents.teaching.checker.worlds import ACTIONS, N_ACTIONS, number_of

# They play no part in what is learned, and are slow to import or would open a window.
_IDLE = {"matplotlib", "pylab", "seaborn", "plotly", "mpl_toolkits", "IPython", "pygame", "tkinter", "turtle"}
_IDLE |= {"cv2", "PIL", "imageio", "wandb", "tensorboardX", "numba", "rich", "google"}
# What a file's own constants, or those of a missing module, may be replaced by.
MODEL = ("P", "R", "states", "actions", "terminals")
CONSTANTS = (*SETTINGS, *MODEL, "env", "config", "max_steps", "side", "goal")
CHOOSER = "its function that chooses an action"


class _OldNumPy(ModuleType):
    """NumPy with the names that it has dropped, which code that follows an older course still uses."""

    float, int, bool, object = float, int, bool, object
    Inf = Infinity = infty = np.inf
    NINF, NaN, float_, product = -np.inf, np.nan, np.float64, staticmethod(np.prod)


_NUMPY = _OldNumPy("numpy")
vars(_NUMPY).update(vars(np))


def old_pandas() -> ModuleType:
    """pandas, with the two ways to grow and index a table that it has dropped."""
    import pandas

    frame: Any = pandas.DataFrame
    frame.append = frame._append = lambda self, row, **keywords: pandas.concat(
        [self, frame([row])], **keywords
    )
    frame.ix = frame.loc
    return pandas


class _ProgressBar(Placeholder):
    def __init__(self, iterable: Iterable[Any] = (), *arguments: object, **keywords: object) -> None:
        self.iterable = keywords.get("iterable", iterable)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)  # type: ignore[call-overload]

    write = staticmethod(print)


def _counting_bar(*limits: int, **keywords: object) -> _ProgressBar:
    return _ProgressBar(range(*limits))


_TQDM = Placeholder(
    tqdm=_ProgressBar, tqdm_notebook=_ProgressBar, trange=_counting_bar, tnrange=_counting_bar
)
vars(_TQDM).update(auto=_TQDM, notebook=_TQDM, autonotebook=_TQDM)


def modules(env: object) -> dict[str, Any]:
    """Those that are replaced even if they are installed. `gym.make` gives `env`."""
    gym = Placeholder(Env=gymnasium.Env, spaces=gymnasium.spaces, __version__=gymnasium.__version__)
    if env is not None:
        vars(gym)["make"] = lambda *arguments, **keywords: env
    idle = {name: Placeholder() for name in _IDLE}
    return idle | {"gym": gym, "gymnasium": gym, "tqdm": _TQDM, "numpy": _NUMPY}


def _probabilities(*arguments: Any, **keywords: Any) -> list[float]:
    """Of each action under ε-greedy. The table or row, the state and ε are known by their types."""
    values = [*arguments, *keywords.values()]
    row: Any = next(each for each in values if isinstance(each, np.ndarray | Mapping) or type(each) is list)
    states = [each for each in values if type(each) in (int, tuple)]
    if states and (len(row) != N_ACTIONS or np.ndim(row) > 1 or isinstance(row, Mapping)):
        row = row[states[0]]  # it was given the whole table
    epsilon = next((each for each in values if isinstance(each, float)), 0.0)
    best = [action for action in ACTIONS if row[action] == max(row[each] for each in ACTIONS)]
    return [epsilon / N_ACTIONS + (1 - epsilon) * (action in best) / len(best) for action in ACTIONS]


def _choice(*arguments: Any, **keywords: Any) -> int:
    return random.choices(ACTIONS, _probabilities(*arguments, **keywords))[0]


def _policy(*arguments: Any, **keywords: Any) -> Callable[[Any], list[float]]:
    return lambda state: _probabilities(state, *arguments, **keywords)


# The helpers that courses hand out, by what their names contain. The first that fits decides.
_HELPERS: dict[str, Callable[..., Any]] = {
    "(make|create).*greedy": _policy,
    "greedy.*prob": _probabilities,
    "greedy|(choose|select|get|pick).*action": _choice,
    "argmax": _choice,
    "schedule": lambda first, *rest, **keywords: np.full(10**4, first),
    "state.*(index|idx|int|num|id)|(encode|hash|discreti[sz]e).*state": lambda state, *rest: number_of(state),
}


class Missing(Placeholder):
    """A module that was not handed in, or a name from one. Its settings and usual helpers are the checker's.

    Args:
        offers: What the checker has for each role.
        lacked: Collects what the code had to do without.
    """

    def __init__(self, offers: Mapping[str, Any], lacked: dict[str, None]) -> None:
        self._offers, self._lacked = offers, lacked

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        is_a_class = name[0].isupper() and not name.isupper()
        roles = (*CONSTANTS, "decay") if name.isupper() else CONSTANTS  # `decay_epsilon` is a function
        found = None if is_a_class else self._known(name, roles)
        return Missing(self._offers, self._lacked) if found is None else found

    def _known(self, name: str, roles: Iterable[str]) -> Any:
        if (role := role_of(name) or "") in roles and role in self._offers:
            return self._offers[role]
        helper = next(
            (each for pattern, each in _HELPERS.items() if re.search(pattern, name.casefold())), None
        )
        if helper in (_policy, _probabilities, _choice) and "argmax" not in name.casefold():
            self._lacked[CHOOSER] = None
        return helper

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        """As a base class, it takes any arguments, and has the usual attributes, such as `gamma` and `Q`."""

        def attribute(agent: object, name: str) -> Any:
            if role_of(name) not in self._offers:
                raise AttributeError(f"{type(agent).__name__} has no attribute {name!r}.")
            return vars(agent).setdefault(name, self._known(name, self._offers))

        methods = {"__init__": lambda *arguments, **keywords: None, "__getattr__": attribute}
        return (type("MissingBase", (), methods),)

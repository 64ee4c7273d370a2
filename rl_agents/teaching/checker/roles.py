"""Telling what a parameter is for by its name, so that code can be called as it was written."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from numbers import Real
from typing import Any

from rl_agents.teaching.checker.report import Untestable

_EPSILON = "(epsilon|ε|ϵ|eps|explor(ation|e)(rate|prob|proba|probability)|exploration)"
_ALPHA = "(alpha|α|lr|eta|learn(ing)?rate|stepsize)"
_FIRST, _LAST = "(0|init|initial|start|starting|max)?", "(min|minimum|final|end|floor)"
_COUNT = "(n|nb|nr|no|num|number|total|max|maximum)?(of)?(train|training)?"
_SIZE = "(s|space)?(n|num|size|count|dim|number)"
# Each pattern is for a name in lower case, without underscores or "get". The first that fits decides.
_ROLES = {
    "gamma": "gamma|γ|gama|discount(ing)?(factor|rate)?",
    "alpha": _FIRST + _ALPHA + _FIRST,
    "epsilon": _FIRST + _EPSILON + _FIRST,
    "min_epsilon": f"{_LAST}{_EPSILON}|{_EPSILON}{_LAST}",
    "decay": ".*decay.*",
    "theta": "θ|(conv(ergence)?|stop(ping)?)?(theta|tol(erance)?|thresh(old)?)|precision|smallenough",
    "delta": "delta|δ",  # a tolerance as a parameter, but a running total as a variable
    "max_steps": f"{_COUNT}(time|episode)?(steps?|len|length)(per(episode|ep))?|maxt|tmax|horizon",
    "episodes": f"{_COUNT}(epi(sod[a-z]{{1,3}})?s?|epochs?)(n|num|count|max|train)?|(n|num)eps?",
    "iterations": f"{_COUNT}(iterations?|iters?|itr?|sweeps)(n|num|count|max)?",
    "n_states": f"ns|(n|nb|no|num|number)(of)?(states?|obs|observations)|(state|obs|observation){_SIZE}",
    "n_actions": f"na|(n|nb|no|num|number)(of)?actions?|action{_SIZE}",
    "n_features": f"(n|num)(features?|weights)|feature{_SIZE}|dim|d",
    "env": ".*env|environment|mdp|(grid)?world|problem|game|model",
    "P": "p|t|(state)?trans(itions?)?(probs?|probabilit(y|ies)|matrix|model|table)?|dynamics",
    "R": "r|rewards?(matrix|model|table)?",
    "states": "s|(all)?states|statespace|statelist",
    "actions": "a|(all|legal|valid|possible|available|applicable)*actions|actionlist",
    "action_space": "actionspace",
    "observation_space": "obs(ervation)?space",
    "terminals": "terminals?(states)?",
    "start_value": "(init|initial|default)(q|v)?(value|val|reward)",
    "Q": "(init|initial)?q(table|values?|function|init|0)?",
    "V": "(init|initial)?(v|values?)(table|function|init|0)?",
    "weights": "w|weights",
    "features": "phi|φ|feat(ures?)?(fn|func|function|extractor|map|vector)?|featuriz?er?|extractor",
    "policy": "(init|initial|target|best|optimal)?(policy|pi|π)(fn|func)?",
    "config": "conf|config|cfg|args|(hyper)?param(eter)?s|options|settings",
    "is_terminal": "is(terminal|done|end|goal)(state)?",
    "next_states": "(successor|next)states|successors",
    "random_action": "(sample|random)(action)?",
    "rng": "rng",
    "seed": "(random)?seed",
    "explore": "explore|(is)?train(ing)?",
    "show": "(is|do)?(verbose|render|plot|show|display|debug|log|save|print)(ing)?",
    "nothing": "(render|plot|show|draw|print|display|visuali).*",
}
# These are settings, which replace a default. All else is passed only where there is no default.
SETTINGS = (
    "gamma",
    "alpha",
    "epsilon",
    "min_epsilon",
    "theta",
    "episodes",
    "iterations",
    "n_states",
    "n_actions",
)
_ALWAYS_PASSED = (*SETTINGS, "n_features", "env", "P", "features", "explore", "show")


# The roles that are being tried for unusual names, and the names that were asked for in vain, each with
# the roles that it could have. See `guessing`.
guessed: dict[str, str] = {}
unknown: dict[str, list[str]] = {}
# What a parameter could be. There is at most one of each of the first kind.
_MAIN_ROLES = ("env", "P", "R", "gamma", "alpha", "epsilon", "episodes", "theta")
_OTHER_ROLES = (
    *("max_steps", "show", "decay", "n_states", "n_actions", "actions", "states", "terminals"),
    *("Q", "V", "policy", "policy_table", "nothing"),
)


def role_of(name: str) -> str | None:
    """What a parameter or a variable of this name is for."""
    return guessed.get(name) or _usual_role(name)


@cache
def _usual_role(name: str) -> str | None:
    letters = name.casefold().replace("_", "").removeprefix("get")
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, letters)), None)


@lru_cache(256)
def parameters_of(code: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The parameters that have names: all but *args and **kwargs."""
    parameters = inspect.signature(code).parameters.items()
    return {
        name: each for name, each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


class UnknownParameter(Untestable):
    """The code needs an argument, and its name does not say what for."""


class Config:
    """The offers, for code that takes its settings as `config["alpha"]` or `args.alpha`."""

    def __init__(self, offers: Mapping[str, Any], options: Mapping[str, object]) -> None:
        self._offers, self._options = offers, options

    def get(self, name: str, default: object = None) -> object:
        return self._options.get(name, self._offers.get(role_of(name) or "", default))

    def __getitem__(self, name: str) -> object:
        if (value := self.get(name)) is None:
            unknown[name] = [role for role in (*_OTHER_ROLES, *_MAIN_ROLES) if role in self._offers]
            raise AttributeError(f"It needs the setting {name!r}. Pass it with --set {name}=VALUE.")
        return value

    __getattr__ = __getitem__


def arguments_for(
    code: Callable[..., object], offers: Mapping[str, Any], options: Mapping[str, object]
) -> dict[str, Any]:
    """The arguments to call `code` with: the user's `options` by name, and else our `offers` by role."""
    arguments = {}
    for name, parameter in parameters_of(code).items():
        role, is_needed = role_of(name) or "", parameter.default is parameter.empty
        kind = Real | None if role in SETTINGS else bool if role in ("explore", "show") else object
        # One letter may stand for several things, and a policy may be a list of actions or a table.
        is_unsure = role not in (*offers, "config") or len(name) == 1 or role in ("policy", "nothing")
        if is_needed and is_unsure and name not in options:
            taken = {role_of(other) for other in parameters_of(code) if len(other) > 1 or other in guessed}
            free = [each for each in _MAIN_ROLES if each not in taken]
            unknown[name] = [each for each in (*free, *_OTHER_ROLES) if each in offers]
        if name in options:
            arguments[name] = options[name]
        elif role in offers and (
            is_needed or (role in _ALWAYS_PASSED and isinstance(parameter.default, kind))
        ):
            arguments[name] = offers[role]
        elif is_needed and role == "config":
            arguments[name] = Config(offers, options)
        elif is_needed:
            raise UnknownParameter(
                f"{code.__name__} needs {name!r}. Give it a default, or pass it with --set {name}=VALUE."
            )
    return arguments

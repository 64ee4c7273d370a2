"""Telling what a parameter is for by its name, so that code can be called as it was written."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import cache, lru_cache

_EPSILON = "(epsilon|ε|ϵ|eps|egreedy?|explor(ation|e)(rate|prob|proba|probability)|exploration)"
_ALPHA = "(alpha|α|lr|eta|learn(ing)?rate|stepsize)"
_FIRST, _LAST = "(0|init|initial|start|starting|max)?", "(min|minimum|final|end|floor)"
_COUNT = "(n|nb|nr|no|num|number|total|max|maximum)?(of)?(train|training)?"
_SIZE = "(s|space)?(n|num|size|count|dim|number)"
# Each pattern is for a name in lower case, without underscores or "get". The first that fits decides.
_ROLES = {
    "gamma": "gamma|γ|gama|disc(ount(ing)?)?(fact[oe]r|rate)?|rewarddecay",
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
    "n_actions": f"na|(n|nb|no|num|number)(of)?act(ions?)?|act(ion)?{_SIZE}",
    "n_features": f"(n|num)(features?|weights)|feature{_SIZE}|dim|d",
    "side": "(n|num|grid|world)?(rows?|cols?|columns|height|width)|(grid|world|board)size",
    "start": "(start(ing)?|init(ial)?)(state|pos|position)|start",
    "goal": "(goal|terminal|end)(state|pos|position)|goal",
    "env": ".*env|environment|mdp|(grid)?world|problem|game|model",
    "P": "p|t|(state)?trans(itions?)?(probs?|probabilit(y|ies)|matrix|model|table)?|dynamics",
    "R": "r|rewards?(matrix|model|table)?",
    "states": "s|(all)?states|statelist",
    "actions": "a|(all|legal|valid|possible|available|applicable)*actions|actions?list",
    "action_space": "actionspace",
    "observation_space": "(obs|observation|state)space",
    "terminals": "terminals?(states)?",
    "start_value": "(init|initial|default)(q|v)?(value|val|reward)",
    "Q": "(init|initial)?q(table|values?|function|init|0)?",
    "V": "(init|initial)?(state)?(v|values?)(table|function|init|0)?",
    "weights": "w|weights",
    "features": "phi|φ|feat(ures?)?(fn|func|function|extractor|map|vector)?|featuriz?er?|extractor",
    "policy": "(init|initial|target|best|optimal)?(policy|pi|π)(fn|func)?",
    "config": "conf|config|cfg|args|(hyper)?param(eter)?s|options|settings|agent.*info",
    "is_terminal": "is(terminal|done|end|goal)(state)?",
    "next_states": "(successor|next)states|successors",
    "random_action": "(sample|random)(action)?",
    "agent": ".*agent|learner",
    "rng": "rng",
    "seed": "(random)?seed",
    "explore": "explore|(is)?train(ing)?",
    "show": "(is|do)?(verbose|render|plot|show|display|debug|log|save|print)(ing)?",
    "nothing": "(render|plot|show|draw|print|display|visuali).*",
}
# These are numbers that the checker sets, in place of a default or a constant.
SETTINGS = (
    *("gamma", "alpha", "epsilon", "min_epsilon", "theta"),
    *("episodes", "iterations", "n_states", "n_actions"),
)
_PARTS_OF_A_STEP = {
    "truncated": r"trunc.*",
    "terminated": r"d|.*(done|termin).*",
    "reward": r"r(_?t?\d?)|.*rew.*",
    "episode": r"(i_|n_)?ep(isode)?(_?(i|idx|index|num|number))?",
    "state": r"(\w+_|n)?s(_\w*|[pt]?\d?)|.*(stat|obs|pos).*",
    "action": r"(\w+_|n)?a(_\w*|[pt]?\d?)|.*act.*",
}


@cache
def role_of(name: str) -> str | None:
    """What a parameter or a variable of this name is for."""
    name = re.sub(r"(gamma|factor|alpha|rate|epsilon)_([a-z\d]|val|value|param)$", r"\1", name.casefold())
    letters = name.replace("_", "").removeprefix("get")
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, letters)), None)


def part_of_a_step(name: str) -> str | None:
    """Such as "reward" for `r`, and "state" for `next_obs`."""
    return next(
        (part for part, names in _PARTS_OF_A_STEP.items() if re.fullmatch(names, name.casefold())), None
    )


@lru_cache(256)
def parameters_of(code: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The parameters that have names: all but *args and **kwargs."""
    parameters = inspect.signature(code).parameters.items()
    return {
        name: each for name, each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }

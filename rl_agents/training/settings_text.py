"""Settings written as text, on the command line or in an experiment's file. The text is parsed, never run."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from rl_envs.support.names import unknown_name
from rl_envs.support.validation import typed_number

_DECIMAL_COMMA = re.compile(r"^(-?0),(\d+)$")  # any other, such as 4,2, may be a pair
_WORDS = {"true": True, "false": False, "none": None}


@cache
def built_in_kinds() -> dict[str, Any]:
    """The schedules, strategies and features that text may name. Small commands never wait to import them."""
    from rl_agents import exploration, features, schedules

    kinds = (
        *(schedules.Constant, schedules.LinearDecay, schedules.QuadraticDecay),
        *(schedules.EpisodeDecay, schedules.VisitDecay),
        *(exploration.EpsilonGreedy, exploration.Softmax, exploration.UCB),
        *(exploration.CountBonus, exploration.Optimistic),
        *features.BUILT_IN,
    )
    return {kind.__name__: kind for kind in kinds}


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From texts like "learning_rate=0.5" and "exploration=EpsilonGreedy(LinearDecay(1, 0.1))"."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise ValueError(f"A setting is written KEY=VALUE, not {assignment!r}.")
        text = _DECIMAL_COMMA.sub(r"\1.\2", text)
        settings[key.strip().replace("-", "_")] = parse_value(text)
    return settings


def parse_value(text: str) -> Any:
    """A Python literal, or a built-in schedule, strategy or kind of features. Anything else stays text."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text
    return _value(tree, text)


def _value(node: ast.expr, text: str) -> Any:
    match node:
        case ast.Call(func=ast.Name(id=name)):
            if name not in built_in_kinds():
                raise ValueError(unknown_name("schedule, strategy or features", name, built_in_kinds()))
            keywords = {str(keyword.arg): _inner(keyword.value) for keyword in node.keywords}
            try:
                return built_in_kinds()[name](*map(_inner, node.args), **keywords)
            except TypeError as error:
                raise ValueError(f"In {text!r}: {error}") from None
        case ast.Name(id=name):
            return _WORDS.get(name.lower(), name)
        case ast.BinOp(op=ast.Div()):
            with suppress(ValueError):
                return typed_number(ast.unparse(node))
        case ast.List():
            return [_inner(item) for item in node.elts]
        case ast.Dict():
            return {_key(key): _inner(item) for key, item in zip(node.keys, node.values, strict=True) if key}
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return text


def _inner(node: ast.expr) -> Any:
    return _value(node, ast.unparse(node))


def _key(node: ast.expr) -> Any:
    key = _inner(node)
    return key if isinstance(key, str | int | tuple) else ast.unparse(node)

"""Rewriting a student's constants, such as `GAMMA = 0.9`, so that they can take the checker's values."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from rl_agents.teaching.checker.roles import SETTINGS, role_of
from rl_agents.teaching.checker.worlds import N_ACTIONS

_SIZED_CALLS = ("zeros", "ones", "range", "arange", "randint", "randrange", "integers", "choice")
# `iterations = 0` starts a counter, and `iterations = 1000` is a setting.
_SETTING_RANGES = {"episodes": (10, math.inf), "iterations": (10, math.inf), "theta": (1e-300, 0.5)}


def setting_lookup(outer: Mapping[str, Any], inner: Mapping[str, Any]) -> Callable[..., Any]:
    """A `__setting__` that gives the `outer` values at the top level, and the `inner` ones in definitions."""

    def setting(role: str, is_inner: bool, own_value: Callable[[], object]) -> Any:
        values = inner if is_inner else outer
        return values[role] if role in values else own_value()

    return setting


@dataclass
class Habits:
    """What a whole file shows about its world: the names of its envs, and a number of actions written in."""

    env_names: Collection[str] = ()
    n_actions: int | None = None

    @classmethod
    def of(cls, nodes: list[ast.AST]) -> Habits:
        """An env is whatever is both reset and stepped. Its actions are the columns of the Q-table."""
        uses = {(name_of(node.value), node.attr) for node in nodes if isinstance(node, ast.Attribute)}
        envs = {name for name, use in uses if use == "step" and (name, "reset") in uses}
        assignments = [node for node in nodes if isinstance(node, ast.Assign)]
        tables = [ast.unparse(each) for each in assignments if role_of(name_of(each.targets[0])) == "Q"]
        width = re.search(r"zeros\([(\[]?(\w+, )?([5-9])[)\]]", " ".join(tables))
        return cls({name for name in envs if "agent" not in name}, int(width[2]) if width else None)


class Settings(ast.NodeTransformer):
    """Turns `gamma = 0.9` into `gamma = __setting__("gamma", is_inner, lambda: 0.9)`, and `env = …()` too."""

    def __init__(self, habits: Habits) -> None:
        self.habits, self.is_inner = habits, False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Taxi's 6 actions become the checker's 4, as in `np.zeros((500, 6))` and `random.randint(0, 5)`."""
        if (n := self.habits.n_actions) and name_of(node.func) in _SIZED_CALLS:
            sizes: dict[Any, int] = {n: N_ACTIONS, n - 1: N_ACTIONS - 1}
            for each in ast.walk(node):
                if isinstance(each, ast.Constant) and each.value in sizes:
                    each.value = sizes[each.value]
                elif isinstance(each, ast.List) and ast.unparse(each) == str(list(range(n))):
                    del each.elts[N_ACTIONS:]
            return node
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        was_inner, self.is_inner = self.is_inner, True
        named = [*node.args.posonlyargs, *node.args.args][-len(node.args.defaults) :]
        node.args.defaults = list(map(self._looked_up, [each.arg for each in named], node.args.defaults))
        self.generic_visit(node)
        self.is_inner = was_inner
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = self._assigned(node.targets[0], self.visit(node.value))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self._assigned(node.target, self.visit(node.value))
        return node

    def _assigned(self, target: ast.expr, value: ast.expr) -> ast.expr:
        if (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and len(target.elts) == len(value.elts)
        ):
            value.elts = list(map(self._assigned, target.elts, value.elts))
        return self._looked_up(name_of(target), value)

    def _looked_up(self, name: str, value: ast.expr) -> ast.expr:
        role = "env" if name in self.habits.env_names else role_of(name)
        number = getattr(value, "value", None)
        if isinstance(value, ast.Call):
            is_made = role == "env" or (role == "config" and name_of(value.func) == "parse_args")
        else:  # such as ACTIONS = ["up", "down", "left", "right"]
            listed = getattr(value, "elts", ())
            is_made = role == "actions" and len(listed) > 1 and not any(map(name_of, ast.walk(value)))
        least, most = _SETTING_RANGES.get(role or "", (0, math.inf))
        if not (
            is_made or (role in SETTINGS and isinstance(number, int | float) and least <= number <= most)
        ):
            return value
        call: Any = ast.parse(f"__setting__({role!r}, {self.is_inner}, lambda: 0)", mode="eval").body
        for node in ast.walk(call):
            ast.copy_location(node, value)
        call.args[2].body = value
        return call


def name_of(target: ast.AST) -> str:
    """The name of a variable or an attribute, or ""."""
    return getattr(target, "id", None) or getattr(target, "attr", "")

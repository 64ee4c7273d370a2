"""Rewriting a student's code so that it runs in the checker's world, and with the checker's settings.

The rewritten code calls `__setting__` and a few other functions, which `loading.Loader` supplies.
"""

from __future__ import annotations

import ast
import math
import re
from typing import Any

from rl_agents.teaching.checker.submission.habits import Habits
from rl_agents.teaching.checker.submission.roles import SETTINGS, role_of
from rl_agents.teaching.checker.submission.syntax import is_a_step, name_of, rate_set_by
from rl_agents.teaching.checker.worlds import N_ACTIONS

_SIZED_CALLS = ("zeros", "ones", "range", "arange", "randint", "randrange", "integers", "choice")
# `iterations = 0` starts a counter, and `iterations = 1000` is a setting.
_RANGES = {"episodes": (10, math.inf), "iterations": (10, math.inf), "theta": (1e-300, 0.5), "side": (3, 99)}


class Rewriter(ast.NodeTransformer):
    """Changes what belongs to the student's own world, and nothing of the rule that learns or plans."""

    def __init__(self, habits: Habits) -> None:
        self.habits, self.is_inner, self.rewards = habits, False, habits.reward_names

    def visit(self, node: ast.AST) -> Any:
        """After `epsilon *= decay` comes `epsilon = __held__("epsilon", epsilon)`, which can undo it."""
        if not (target := rate_set_by(node)):
            return super().visit(node)
        name = ast.unparse(target)
        undoing = _parsed(f"{name} = __held__({role_of(name_of(target))!r}, {name})", node)
        return [super().visit(node), undoing]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """`gamma = 0.9` becomes `gamma = __setting__("gamma", is_inner, lambda: 0.9)`."""
        is_shaped = re.search("(?i)rew|shap|clip", name_of(getattr(node.value, "func", node)))
        if is_shaped and name_of(node.targets[0]) in self.rewards:  # as in `reward = my_reward(state)`
            return ast.Pass()
        self.generic_visit(node)
        node.value = self._assigned(node.targets[0], node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self._assigned(node.target, self.visit(node.value))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """Defaults are settings too."""
        outside, self.is_inner = (self.is_inner, self.rewards), True
        unpacked = [name_of(each) for parent in ast.walk(node) for each in getattr(parent, "elts", ())]
        self.rewards = self.rewards & {*unpacked, *(each.arg for each in node.args.args)}  # or it makes them
        named = [*node.args.posonlyargs, *node.args.args][-len(node.args.defaults) :]
        node.args.defaults = list(map(self._looked_up, [each.arg for each in named], node.args.defaults))
        self.generic_visit(node)
        self.is_inner, self.rewards = outside
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        """So are the entries of `{"gamma": 0.9}`."""
        names = [key.value if isinstance(key, ast.Constant) else "" for key in node.keys]
        node.values = list(map(self._looked_up, map(str, names), map(self.visit, node.values)))
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """So are a constructor's arguments, and any γ. And Taxi's 6 actions become 4, as in `zeros(6)`."""
        called = name_of(node.func)
        if (n := self.habits.n_actions) and called in _SIZED_CALLS:
            sizes: dict[Any, int] = {n: N_ACTIONS, n - 1: N_ACTIONS - 1}
            for each in ast.walk(node):
                if isinstance(each, ast.Constant) and each.value in sizes:
                    each.value = sizes[each.value]
                elif isinstance(each, ast.List) and ast.unparse(each) == str(list(range(n))):
                    del each.elts[N_ACTIONS:]
            return node
        self.generic_visit(node)
        if called in ("int", "float") and node.args:  # older NumPy took an array of one number here
            node.args[0] = ast.Call(ast.Name("__scalar__", ast.Load()), [node.args[0]], [])
        if called in self.habits.signatures:
            given = self.habits.arguments(node).items()
            new = {v: self._looked_up(k, v) for k, v in given if called[0].isupper() or role_of(k) == "gamma"}
            node.args = [new.get(each, each) for each in node.args]
            for keyword in node.keywords:
                keyword.value = new.get(keyword.value, keyword.value)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        """A loop over episodes can be cut short, whatever sets its length."""
        inside = list(ast.walk(node))
        if "reset" in map(name_of, inside) and any(map(is_a_step, inside)):
            node.iter = ast.Call(ast.Name("__cut_short__", ast.Load()), [node.iter], [])
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        """A reward of its own, as in `if fell: reward = -1`, is part of its world, and is left out."""
        for branch in (node.body, node.orelse):
            branch[:] = [ast.Pass() if self._shapes_the_reward(each) else each for each in branch]
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr | ast.With) -> ast.AST:
        """A line that prints, plots or saves may fail just because it expects its own world or folders."""
        self.generic_visit(node)
        root: Any = node.value if isinstance(node, ast.Expr) else ast.Name("open", ast.Load())
        while isinstance(root, ast.Call | ast.Attribute | ast.Subscript):
            root = root.func if isinstance(root, ast.Call) else root.value
        if not isinstance(root, ast.Name):
            return node
        guarded = _parsed(f"try: pass\nexcept __excused__({root.id}): pass", node)
        guarded.body = [node]
        return guarded

    visit_With = visit_Expr

    def _shapes_the_reward(self, node: ast.stmt) -> bool:
        names = set(map(name_of, ast.walk(node))) - {""}
        return isinstance(node, ast.Assign | ast.AugAssign) and bool(names) and names <= self.rewards

    def _assigned(self, target: ast.expr, value: ast.expr) -> ast.expr:
        if (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and len(target.elts) == len(value.elts)
        ):
            value.elts = list(map(self._assigned, target.elts, value.elts))
        return self._looked_up(name_of(target), value)

    def _looked_up(self, name: str, value: ast.expr) -> ast.expr:
        role = self.habits.role_of(name) or ""
        if role not in ("gamma", "alpha", "epsilon") and name not in self.habits.env_names:
            role = role_of(name) or ""  # a name such as `n` may be a size in one place only
        if not _is_a_setting(role, value):
            return value
        call = _parsed(f"__setting__({role!r}, {self.is_inner}, lambda: 0)", value).value
        call.args[2].body = value
        return call


def _is_a_setting(role: str, value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        return role == "env" or (role == "config" and name_of(value.func) == "parse_args")
    if role in ("actions", "goal"):  # such as ACTIONS = ["up", "down", "left", "right"]
        is_listed = len(getattr(value, "elts", ())) > 1
        return (is_listed or role == "goal") and not any(map(name_of, ast.walk(value)))
    least, most = _RANGES.get(role, (0, math.inf))
    number = getattr(value, "value", None)
    return role in (*SETTINGS, "side") and isinstance(number, int | float) and least <= number <= most


def _parsed(text: str, place: ast.AST) -> Any:
    """A statement that tracebacks will show at `place`."""
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement

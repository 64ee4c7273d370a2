"""Small questions about the syntax tree of a student's code."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from rl_agents.teaching.checker.submission.roles import part_of_a_step, role_of


def name_of(node: ast.AST) -> str:
    """The name of a variable or an attribute, or ""."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def loops_in(nodes: Iterable[ast.AST]) -> list[ast.For | ast.While]:
    """The nodes that are a `for` or a `while`."""
    return [node for node in nodes if isinstance(node, ast.For | ast.While)]


def is_a_step(node: ast.AST) -> bool:
    """Whether it is a call such as `env.step(action)`, or else `state, reward, done = env.move(action)`."""
    call: Any = node.value if isinstance(node, ast.Assign) else node
    called = getattr(call, "func", None)
    if not isinstance(called, ast.Attribute) or name_of(called.value) == "self":
        return False
    results = getattr(node.targets[0], "elts", ()) if isinstance(node, ast.Assign) else ()
    has_its_results = {"reward", "terminated"} <= {part_of_a_step(name_of(each)) for each in results}
    return called.attr == "step" or (has_its_results and bool(call.args) and called.attr != "sample")


def rate_set_by(node: ast.AST) -> ast.expr | None:
    """The variable, if it is a line that works out α or ε, as `epsilon *= decay` does."""
    if not isinstance(node, ast.Assign | ast.AugAssign):
        return None
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    is_copied = isinstance(node, ast.Assign) and (isinstance(node.value, ast.Constant) or name_of(node.value))
    if is_copied or role_of(name_of(target)) not in ("alpha", "epsilon"):
        return None
    return None if re.search("rand|uniform", ast.unparse(node)) else target


def leaves_out_the_reward(nodes: list[ast.AST]) -> bool:
    """Whether this code discounts something, but does no sum with a reward, apart from adding rewards up."""
    terms = [({name_of(n.left), name_of(n.right)}, n.op) for n in nodes if isinstance(n, ast.BinOp)]
    discounts = [names for names, op in terms if "gamma" in map(role_of, names) and isinstance(op, ast.Mult)]
    sums = [names for names, op in terms if isinstance(op, ast.Add | ast.Sub)]
    rewards = [sum(part_of_a_step(n) == "reward" and role_of(n) != "gamma" for n in names) for names in sums]
    return bool(discounts) and 1 not in rewards

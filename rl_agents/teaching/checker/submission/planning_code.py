"""Telling code that plans by what it does, where its name does not say."""

from __future__ import annotations

import ast
import re

from rl_agents.teaching.checker.submission.roles import role_of
from rl_agents.teaching.checker.submission.source import Source, Statement
from rl_agents.teaching.checker.submission.syntax import is_a_step, loops_in, name_of

_POLICY_MAKER = (
    r"(?i)(extract|deriv|comput|calc|get|find|greedy|optimal|best).*(policy|action)$"
    r"|(extract|^policy|greedy_policy).*(extract|improv|from)"
)


def plans(source: Source, statement: Statement) -> bool:
    """Whether it reads a model, takes the best of some actions, and does so again and again."""
    nodes = [node for each in source.reached_from(statement) for node in each.nodes]
    names = set(map(name_of, nodes)) - {"p", "t"}  # which are usually a probability and a time
    has_a_model = not {"P", "next_states"}.isdisjoint(map(role_of, names))
    return has_a_model and any(map(_repeats, loops_in(statement.nodes))) and any(map(_takes_the_best, nodes))


def planning_methods(methods: list[ast.FunctionDef]) -> list[str]:
    """Those of a class that repeat, and take the best of some actions themselves or through other methods."""
    found = []
    for method in methods:
        nodes = list(ast.walk(method))
        repeats = any(map(_repeats, loops_in(nodes)))
        for _ in range(3):  # follow calls to the other methods, three deep
            names = set(map(name_of, nodes))
            nodes = [
                node for each in methods if each is method or each.name in names for node in ast.walk(each)
            ]
        is_a_part = re.search("eval|improv|extract", method.name, re.IGNORECASE) or any(map(is_a_step, nodes))
        if repeats and any(map(_takes_the_best, nodes)) and not is_a_part:
            found.append(method.name)
    return found


def makes_a_policy(node: ast.stmt) -> bool:
    """Whether it is a function such as `extract_policy(env, V)`, or a method such as `best_action(state)`."""
    return (
        isinstance(node, ast.FunctionDef)
        and bool(re.search(_POLICY_MAKER, node.name))
        and any(each.arg == "self" or role_of(each.arg) == "V" for each in node.args.args)
        and not any(map(is_a_step, ast.walk(node)))
    )


def policy_loop_after(source: Source, loop: Statement) -> Statement | None:
    """The next loop of a script, if it makes a policy from this one's values."""
    if loop is source.loops[-1]:
        return None
    later = source.loops[source.loops.index(loop) + 1]
    uses_the_values = "V" in map(role_of, later.reads & loop.writes - later.writes)
    sets_a_policy = "policy" in map(role_of, later.writes)
    return later if uses_the_values and sets_a_policy and not later.has_a_step else None


def _repeats(loop: ast.For | ast.While) -> bool:
    """Whether it does the same again and again, unlike a loop over states, which looks each one up."""
    if isinstance(loop, ast.While) or any(
        isinstance(each, ast.If) and isinstance(each.body[-1], ast.Break) for each in loop.body
    ):
        return True
    counter = name_of(loop.target)
    return counter == "_" or not any(
        name_of(node) == counter for each in loop.body for node in ast.walk(each)
    )


def _takes_the_best(node: ast.AST) -> bool:
    """Such as `max(q)` or `if q > best: best = q`, but not the search for the largest change."""
    if isinstance(node, ast.If) and isinstance(node.test, ast.Compare):
        assigned = {name_of(each.targets[0]) for each in node.body if isinstance(each, ast.Assign)} - {""}
        is_a_max, node = bool(assigned & set(map(name_of, ast.walk(node.test)))), node.test
    else:
        is_a_max = name_of(getattr(node, "func", ast.Pass())) in ("max", "amax", "argmax", "min", "argmin")
    return is_a_max and not re.search("abs|delta|diff|change|err", ast.unparse(node), re.IGNORECASE)

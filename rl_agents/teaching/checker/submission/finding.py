"""Finding the functions and classes in a submission that may be one of the methods."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rl_agents.teaching.checker.submission.candidate import BERKELEY, GLUE, LOOP, PLAIN, STEPWISE, Candidate
from rl_agents.teaching.checker.submission.planning_code import (
    makes_a_policy,
    planning_methods,
    plans,
    policy_loop_after,
)
from rl_agents.teaching.checker.submission.roles import parameters_of, role_of
from rl_agents.teaching.checker.submission.source import Source, Statement
from rl_agents.teaching.checker.submission.step_methods import acting_method, updating_method
from rl_agents.teaching.checker.submission.syntax import is_a_step, loops_in, name_of

OTHER = "other"  # a method that cannot be checked
PLANNERS = ("value-iteration", "policy-iteration")
# For a name in lower case, with its words apart. The first that fits decides.
_METHOD_NAMES = {
    OTHER: r"expected|ev ?sarsa|double|dyna(?!m)|monte|\bmc\b|\bn ?step|lambd|lambt|trace|deep|dqn"
    r"|neural|priorit|async|actor|reinforce\b|pacman"
    r"|(approx|linear|gradient).*(sarsa|td)|(sarsa|td).*(approx|linear)",
    "approximate-q": r"approx|linear|semi ?gradient",
    "q-learning": r"q ?learn|sarsa ?max|\bq agent|\bql\b",
    "sarsa": r"sarsa",
    "td": r"\btd|temporal ?difference",
    "policy-iteration": r"policy ?(iter|itr)|^(run )?pi$",
    "value-iteration": r"val(ue)? ?(iter|itr)|^(run )?vi$",
}
_HELPER_NAMES = (
    r"(?!.*\btrain\b).*\b(plot|test|eval|evaluate|play|show|print|render|compare|visuali[sz]e|demo|watch)\b"
)
_SOLVE_NAMES = r"(solve|run|train|fit|plan|learn|iterate|optimi[sz]e|execute)(_?(mdp|agent))?"


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def method_named(name: str) -> str | None:
    """The method that a function, class or file of this name is likely to hold."""
    return next(
        (method for method, pattern in _METHOD_NAMES.items() if re.search(pattern, _words(name))), None
    )


def candidates_in(source: Source, only: str = "") -> Iterator[Candidate]:
    """Those in a file, or else the one that is named by `only`."""
    if only:
        last = [each for each in source.statements if only in each.writes][-1]
        yield from _defined_by(source, last, only, is_chosen=True)
        return
    for name, statement in source.definitions.items():
        if not _is_only_a_base(source, name):
            yield from _defined_by(source, statement, name, is_chosen=False)
    loops = source.loops
    scripts: list[tuple[Statement, str | None]] = [(loop, None) for loop in loops if source.trains(loop)]
    scripts += [(loop, method) for loop in loops if (method := _unnamed_planner(source, loop))][:1]
    for loop, method in scripts:
        policy_loop = policy_loop_after(source, loop) if method == "value-iteration" else None
        yield Candidate(
            f"the loop at line {loop.node.lineno}", LOOP, method, source, loop, policy_loop=policy_loop
        )


def _is_only_a_base(source: Source, name: str) -> bool:
    """Whether another class builds on it, and is not a different method."""
    subclasses = [
        subclass
        for subclass, statement in source.definitions.items()
        if subclass != name
        and name in [getattr(base, "id", "") for base in getattr(statement.node, "bases", ())]
    ]
    return any(
        method_named(name) is None or method_named(subclass) in (None, method_named(name))
        for subclass in subclasses
    )


def _defined_by(source: Source, statement: Statement, name: str, is_chosen: bool) -> Iterator[Candidate]:
    named = method_named(name) or _unnamed_planner(source, statement)
    makers = [(n, s) for n, s in source.definitions.items() if s is not statement and makes_a_policy(s.node)]
    helpers = [Candidate(n, LOOP, None, source, s) for n, s in makers]
    whole = Candidate(name, LOOP, named, source, statement, helpers=helpers)
    if isinstance(statement.node, ast.FunctionDef):
        trains = source.trains(statement)
        # TD's own name may say "evaluate".
        is_helper = re.match(_HELPER_NAMES, _words(name)) and named != "td"
        if is_chosen or ((trains or named in PLANNERS) and not is_helper):
            yield whole
    elif whole.code is not None:
        classes = [s.node for s in source.reached_from(statement) if isinstance(s.node, ast.ClassDef)]
        methods = [each for node in classes for each in node.body if isinstance(each, ast.FunctionDef)]
        # A method that gives the whole policy comes before one that gives a state's action.
        own = sorted(filter(makes_a_policy, methods), key=lambda each: "action" in each.name)
        helpers[:0] = [Candidate(name, LOOP, None, source, statement, attribute=each.name) for each in own]
        found = list(candidates_of(whole.code, name, _loops_among(methods), named))
        yield from (replace(each, source=source, statement=statement, helpers=helpers) for each in found)
        for method in planning_methods(methods) if named in PLANNERS and not found else ():
            if hasattr(whole.code, method):
                yield replace(whole, attribute=method.replace("__init__", ""))


def candidates_of(
    code: Any, name: str, loops: Sequence[str] = (), kind: str | None = None
) -> Iterator[Candidate]:
    """Those in a function or a class. `loops` are the methods of the class that step an env.

    `kind` is the method that its code looks like.
    """
    named = method_named(name)
    found = partial(Candidate, name, imported=code)
    methods = [each for each in dir(code) if inspect.isfunction(getattr(code, each, None))]
    # Our own classes are never given the world. Other people's may use the same names for their methods.
    has_a_world = loops or ("__init__" in methods and {"env", "P"} & set(map(role_of, parameters_of(code))))
    ours = [] if has_a_world else methods
    if inspect.isfunction(code):
        yield found(LOOP, named)
    elif "sweep" in ours and len(parameters_of(code.sweep)) == 3:
        yield found(PLAIN, "value-iteration")
    elif {"evaluate", "improve"} <= set(ours) and len(parameters_of(code.improve)) == 3:
        yield found(PLAIN, "policy-iteration")
    elif "update" in ours and len(parameters_of(code.update)) == 2:
        is_linear = "features" in parameters_of(code)
        is_td = "value" in methods and "q_value" not in methods and named is None
        yield found(PLAIN, "approximate-q" if is_linear and named != OTHER else "td" if is_td else named)
    elif "getQValue" in methods and "update" in methods:
        yield found(BERKELEY, named or ("approximate-q" if "getWeights" in methods else "q-learning"))
    elif "getValue" in methods and "mdp" in parameters_of(code):
        yield found(BERKELEY, named or "value-iteration")
    elif "agent_step" in methods:
        yield found(GLUE, named, also_called=("agent_init",) if "agent_init" in methods else ())
    else:
        for method in methods:
            solves = re.fullmatch(_SOLVE_NAMES, method) and (named or method not in loops)
            planner = method_named(method) or ((named or kind) if solves else None)
            is_learner = method in loops and not re.match(_HELPER_NAMES, _words(method))
            if planner in PLANNERS or is_learner:
                yield found(LOOP, planner or named, attribute=method)
        if update := updating_method(code):
            called = tuple(each.__name__ for each in (update, acting_method(code)) if each)
            yield found(STEPWISE, named, also_called=called)


def _unnamed_planner(source: Source, statement: Statement) -> str | None:
    """The method of code that plans, in a file where none has a planner's usual name."""
    has_a_named_one = any(method_named(name) in PLANNERS for name in source.definitions)
    learns = source.trains(statement) and not isinstance(statement.node, ast.ClassDef)
    if has_a_named_one or learns or not plans(source, statement):
        return None
    words = _words(" ".join([source.path.stem, *statement.writes, *statement.reads]))
    is_policy_iteration = re.search("policy (iter|eval|improv|stable)", words) and "value iter" not in words
    return "policy-iteration" if is_policy_iteration else "value-iteration"


def _loops_among(methods: list[ast.FunctionDef]) -> list[str]:
    """The methods that step an env again and again, and before them any that call one of those."""
    calls = {method.name: set(map(name_of, ast.walk(method))) - {method.name} for method in methods}
    stepping = [method.name for method in methods if any(map(is_a_step, ast.walk(method)))]
    repeating = {method.name for method in methods if loops_in(ast.walk(method))}
    loops = [
        name for name in calls if name in repeating and (name in stepping or calls[name] & set(stepping))
    ]
    return [name for name in calls if calls[name] & set(loops) and name != "__init__"] + loops


def with_their_agents(found: list[Candidate]) -> Iterator[Candidate]:
    """Each of them. A loop that calls a class's update is tied to that class, and is of the same method."""
    for loop in found:
        if not (loop.form == LOOP and loop.method not in PLANNERS and loop.source and loop.statement):
            yield loop
            continue
        used = set(map(name_of, loop.nodes))
        agents = [each for each in found if each.form == STEPWISE and each.also_called[0] in used]
        agents = [each for each in agents if loop.method in (None, each.method) or each.method is None]
        if "agent" not in map(role_of, loop.habits.signatures.get(loop.attribute or loop.name, ())):
            # It is not handed one, so its own is the one that it names or that was made last.
            setup = [*loop.source.needed_by(loop.statement), loop.statement][::-1]
            agents = [each for s in setup for each in agents if each.name in s.reads or s is each.statement]
            del agents[1:]
        yield from [replace(loop, agent=each, method=loop.method or each.method) for each in agents] or [loop]

"""Finding the functions and classes in a submission that may be one of the methods, and calling them."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from types import FunctionType
from typing import Any

from rl_agents.custom.interface import SUPPLIED
from rl_agents.teaching.checker.planning_code import plans
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.roles import SETTINGS, Config, arguments_for, parameters_of, role_of
from rl_agents.teaching.checker.source import Source, Statement, steps_an_env
from rl_agents.teaching.checker.stand_ins import Loader
from rl_agents.teaching.checker.step_methods import updating_method

# The ways in which code is written: to this package's interface, to Berkeley's, as a class that is called
# once for each step, or as a function, method or script that runs its own loop.
PLAIN, BERKELEY, STEPWISE, LOOP = "plain", "berkeley", "stepwise", "loop"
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
_MODEL = ("P", "R", "states", "actions", "terminals")
_HELPER_NAMES = r"\b(plot|test|eval|evaluate|play|show|print|render|compare|visuali[sz]e|demo|watch)\b"
_SOLVE_NAMES = r"(solve|run|train|fit|plan|learn|iterate|optimi[sz]e|execute)(_?(mdp|agent))?"


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def method_named(name: str) -> str | None:
    """The method that a function, class or file of this name is likely to hold."""
    return next(
        (method for method, pattern in _METHOD_NAMES.items() if re.search(pattern, _words(name))), None
    )


@dataclass
class Candidate:
    """Code that may be one of the methods. `load(outer, inner)` gives it afresh, with those constants."""

    name: str
    form: str
    method: str | None
    load: Callable[[Mapping[str, Any], Mapping[str, Any]], Any]
    attribute: str = ""  # the method to call, where a class runs its own loop
    missing: dict[str, None] = field(default_factory=dict)
    options: Mapping[str, object] = field(default_factory=dict)
    constants: Collection[str | None] = ()  # the roles of those in its file
    numbers: Collection[float] = ()  # those that are written in its file
    suits_our_worlds: bool = False  # once this is known, a crash is the code's own fault

    @cached_property
    def code(self) -> Any:
        """The function or class, with its own constants."""
        return self.load({}, {})

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those of the function, or of the constructor and the method that is called."""
        method = list(parameters_of(getattr(self.code, self.attribute)).items())[1:] if self.attribute else []
        return parameters_of(self.code) | dict(method)

    def takes(self, role: str) -> bool:
        """Whether the checker can set this through a parameter."""
        named = [each for name, each in self.parameters.items() if role_of(name) == role]
        return self.form == BERKELEY or any(
            each.name not in self.options and (each.default is each.empty or not callable(each.default))
            for each in named
        )

    def has_constant(self, role: str) -> bool:
        """Whether the checker may be able to set this in another way, and so the code means to use it."""
        return role in self.constants or "config" in map(role_of, self.parameters)

    def setting(self, role: str, offered: float) -> float | None:
        """The value that a parameter is given for this role, if there is one."""
        chosen = [value for name, value in self.options.items() if role_of(name) == role]
        if chosen and isinstance(chosen[0], int | float):
            return chosen[0]
        return offered if self.takes(role) else None

    def confirm_gamma(self, used: float, offered: float) -> None:
        """A discount of its own will do if the file shows that it is the one that was meant."""
        is_meant = used < 1 and used in self.numbers
        if self.setting("gamma", offered) is None and used != offered and not is_meant:
            raise Untestable(
                f"γ cannot be set, as no parameter is called `gamma`. It acts as if γ = {used:g}."
            )

    def loaded(self, offers: Mapping[str, Any]) -> Any:
        """Constants inside its definitions change only for settings that it has no parameter for."""
        outer = {role: offers[role] for role in (*SETTINGS, *_MODEL, "env", "max_steps") if role in offers}
        self.missing.clear()  # of what it lacked when it was loaded with no env
        outer["config"] = Config(offers, self.options)
        outer |= {role: value for name, value in self.options.items() if (role := role_of(name))}
        return self.load(outer, {role: value for role, value in outer.items() if not self.takes(role)})

    def call(self, offers: Mapping[str, Any], again: Callable[[], bool] = lambda: False) -> Any:
        """Call the function, or make an instance of the class and call its loop if it has one.

        The function or the loop is called for as long as `again()` is true.
        """
        code = self.loaded(offers)
        run = partial(code, **arguments_for(code, offers, self.options), **self._for_keywords(code, offers))
        if self.attribute:
            loop = getattr(run(), self.attribute)
            run = partial(loop, **arguments_for(loop, offers, self.options))
        result = run()
        while again():
            run()
        return list(result)[-1] if inspect.isgenerator(result) else result

    def _for_keywords(self, code: Any, offers: Mapping[str, Any]) -> dict[str, Any]:
        """For its **kwargs: the other options and, as in `train`, all that our own classes may name."""
        others = {name: value for name, value in self.options.items() if name not in self.parameters}
        if not inspect.getfullargspec(code).varkw:
            if self.form == PLAIN and others:
                raise Untestable(f"{self.name} has no option {next(iter(others))!r}.")
            return {}
        taken = set(map(role_of, self.parameters))
        supplied = [role for role in SUPPLIED if self.form == PLAIN and role in offers and role not in taken]
        return {role: offers[role] for role in supplied} | others


def candidates_in(source: Source, only: str = "") -> Iterator[Candidate]:
    """Those in a file, or else the one that is named by `only`."""
    if only:
        yield from _defined_by(
            source, [s for s in source.statements if only in s.writes][-1], only, is_chosen=True
        )
        return
    for name, statement in source.definitions.items():
        if not _is_only_a_base(source, name):
            yield from _defined_by(source, statement, name, is_chosen=False)
    loops = [each for each in source.statements if isinstance(each.node, ast.For | ast.While)]
    scripts: list[tuple[Statement, str | None]] = [(loop, None) for loop in loops if source.trains(loop)]
    scripts += [(loop, method) for loop in loops if (method := _unnamed_planner(source, loop))][:1]
    for loop, method in scripts:
        missing: dict[str, None] = {}
        script = partial(_script, source, loop, missing)
        yield Candidate(f"the loop at line {loop.node.lineno}", LOOP, method, script, missing=missing)


def _is_only_a_base(source: Source, name: str) -> bool:
    """Whether another class builds on it, and is not a different method."""
    heirs = [
        heir
        for heir, statement in source.definitions.items()
        if heir != name and name in [getattr(base, "id", "") for base in getattr(statement.node, "bases", ())]
    ]
    return any(
        method_named(name) is None or method_named(heir) in (None, method_named(name)) for heir in heirs
    )


def _defined_by(source: Source, statement: Statement, name: str, is_chosen: bool) -> Iterator[Candidate]:
    missing: dict[str, None] = {}
    load = partial(_load, source, statement, name, missing)
    named = method_named(name) or _unnamed_planner(source, statement)
    if isinstance(statement.node, ast.FunctionDef):
        trains = source.trains(statement)
        # TD's own name may say "evaluate".
        is_helper = re.search(_HELPER_NAMES, _words(name)) and named != "td"
        if is_chosen or ((trains or named in PLANNERS) and not is_helper):
            yield Candidate(name, LOOP, named, load, missing=missing)
    elif (code := load({}, {})) is not None:
        for candidate in candidates_of(code, name, _loops_in(source, statement), named):
            if candidate.form != PLAIN:
                candidate.load = load
            elif source.path.suffix.casefold() == ".py":
                candidate.load = _whole_file(source, statement, name)
            yield replace(candidate, missing=missing)


def candidates_of(
    code: Any, name: str, loops: Sequence[str] = (), kind: str | None = None
) -> Iterator[Candidate]:
    """Those in a function or a class. `loops` are the methods of the class that step an env.

    `kind` is the method that its code looks like.
    """
    named = method_named(name)
    found = partial(Candidate, name, load=lambda outer, inner: code)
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
    else:
        for method in methods:
            solves = re.fullmatch(_SOLVE_NAMES, method) and (named or method not in loops)
            planner = method_named(method) or ((named or kind) if solves else None)
            is_learner = method in loops and not re.search(_HELPER_NAMES, _words(method))
            if planner in PLANNERS or is_learner:
                yield found(LOOP, planner or named, attribute=method)
        if updating_method(code):
            yield found(STEPWISE, named)


def _unnamed_planner(source: Source, statement: Statement) -> str | None:
    """The method of code that plans, in a file where none has a planner's usual name."""
    has_a_named_one = any(method_named(name) in PLANNERS for name in source.definitions)
    learns = source.trains(statement) and not isinstance(statement.node, ast.ClassDef)
    if has_a_named_one or learns or not plans(source, statement):
        return None
    words = _words(" ".join([source.path.stem, *statement.writes, *statement.reads]))
    is_policy_iteration = re.search("policy (iter|eval|improv|stable)", words) and "value iter" not in words
    return "policy-iteration" if is_policy_iteration else "value-iteration"


def _loops_in(source: Source, statement: Statement) -> list[str]:
    """The methods that step an env or call one that does, outermost first, inherited ones included."""
    classes = [s.node for s in source.reached_from(statement) if isinstance(s.node, ast.ClassDef)]
    methods = [each for node in classes for each in node.body if isinstance(each, ast.FunctionDef)]
    loops = [method.name for method in methods if steps_an_env(method)]
    calls = {method.name: {getattr(node, "attr", "") for node in ast.walk(method)} for method in methods}
    return [name for name in calls if calls[name] & set(loops) and name != "__init__"] + loops


def _names_for(source: Source, statement: Statement, loader: Loader, is_run: bool) -> dict[str, Any]:
    """The globals that it needs. A planner that reads its model from them finds the checker's there."""
    needed, offers = source.needed_by(statement), loader.outer
    reads = {each for reached in source.reached_from(statement) for each in reached.reads}
    model = {
        each: offers[role]
        for each in reads - source.definitions.keys() - (set() if is_run else statement.writes)
        if (role := role_of(each)) in _MODEL and role in offers
    }
    if "P" in map(role_of, model):  # and so for what it is sized by, as in `n = len(states)`
        others = (
            {name for each in needed for name in each.reads} - statement.writes - source.definitions.keys()
        )
        model |= {each: offers[role] for each in others if (role := role_of(each)) in ("states", "actions")}
    else:
        model = {}
    setup = [each for each in needed if not each.writes & model.keys() and (is_run or each is not statement)]
    return loader.run(source, setup, model)


def _load(
    source: Source, statement: Statement, name: str, missing: dict[str, None], outer: Any, inner: Any
) -> Any:
    return _names_for(source, statement, Loader(outer, inner, missing), is_run=True).get(name)


def _script(
    source: Source, loop: Statement, missing: dict[str, None], outer: Any, inner: Any
) -> Callable[[], None]:
    names = _names_for(source, loop, Loader(outer, inner, missing), is_run=False)
    return FunctionType(loop.adjustable_code, names)


def _whole_file(source: Source, wanted: Statement, name: str) -> Callable[..., Any]:
    """A file in this package's own form is also imported by `train`, so all of it has to run."""

    @cache
    def load() -> Any:
        missing: dict[str, None] = {}
        names = Loader({}, {}, missing).new_names(source)
        for statement in source.without_uses_of(wanted):
            exec(statement.code, names)
            if missing:
                raise Untestable(f"It needs {next(iter(missing))}, which is not installed here.")
        return names[name]

    return lambda outer, inner: load()

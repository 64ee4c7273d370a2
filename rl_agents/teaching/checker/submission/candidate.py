"""Code that may be one of the methods, and calling it as it was written."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial
from types import FunctionType
from typing import Any

from rl_agents.custom.interface import SUPPLIED
from rl_agents.teaching.checker.report import Untestable
from rl_agents.teaching.checker.submission.arguments import Config, arguments_for
from rl_agents.teaching.checker.submission.guessing import Meanings
from rl_agents.teaching.checker.submission.habits import Habits
from rl_agents.teaching.checker.submission.loading import Loader
from rl_agents.teaching.checker.submission.placeholder import Placeholder
from rl_agents.teaching.checker.submission.roles import SETTINGS, parameters_of, role_of
from rl_agents.teaching.checker.submission.source import Definition, Source, Statement
from rl_agents.teaching.checker.submission.stand_ins import CONSTANTS, MODEL

# The ways in which code is written: to this package's interface, to Berkeley's, to RL-Glue's, as a class
# that is called once for each step, or as a function, method or script that runs its own loop.
PLAIN, BERKELEY, GLUE, STEPWISE, LOOP = "plain", "berkeley", "glue", "stepwise", "loop"


@dataclass
class Candidate:
    """A function, a class or a script. It is `statement` of `source`, or the caller has `imported` it."""

    name: str
    form: str
    method: str | None
    source: Source | None = None
    statement: Statement | None = None
    imported: Any = None
    attribute: str = ""  # the method to call, where a class runs its own loop
    also_called: tuple[str, ...] = ()  # the methods that the checker calls, where it does not
    agent: Candidate | None = None  # for a loop, the class whose update it calls
    helpers: Sequence[Candidate] = ()  # for a planner, the functions that make a policy from values
    policy_loop: Statement | None = None  # for a script that plans, the loop that does so
    options: Mapping[str, object] = field(default_factory=dict)
    starting: Callable[[], None] = lambda: None  # is called before each run
    meanings: Meanings = field(default_factory=Meanings)
    missing: dict[str, None] = field(default_factory=dict)  # what its last run went without
    crashes_count: bool = False  # once it is known to suit our worlds, a crash is its own fault
    _loader: Loader | None = None

    @property
    def habits(self) -> Habits:
        """Those of its file."""
        return self.source.habits if self.source else Habits([])

    @property
    def has_known_interface(self) -> bool:
        """Whether it is written to this package's interface or to Berkeley's, so that nothing is guessed."""
        return self.form in (PLAIN, BERKELEY)

    @property
    def is_a_script(self) -> bool:
        """Whether it is a loop at the top level of its file."""
        return self.statement is not None and self.name not in self.statement.writes

    @property
    def has_a_result(self) -> bool:
        """Whether the function or method may return something."""
        own = [node for node in self.nodes if getattr(node, "name", "") == (self.attribute or self.name)]
        return not own or any(isinstance(each, ast.Return) and each.value for each in ast.walk(own[0]))

    @property
    def nodes(self) -> list[ast.AST]:
        """The syntax of all the code that it uses."""
        reached = self.source.reached_from(self.statement) if self.source and self.statement else []
        return [node for each in reached for node in each.nodes] + (self.agent.nodes if self.agent else [])

    @cached_property
    def code(self) -> Any:
        """The function or class, with its own constants."""
        source = self.source
        if self.form == PLAIN and source and self.statement and source.path.suffix.casefold() == ".py":
            return _from_the_whole_file(source, self.statement, self.name)
        return self._load({}, ())

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those of the function, or of the constructor and the methods that are called."""
        parameters = dict(parameters_of(self.code))
        for name in filter(None, (self.attribute, *self.also_called)):
            is_static = isinstance(inspect.getattr_static(self.code, name), staticmethod | classmethod)
            named = list(parameters_of(getattr(self.code, name)).items())
            parameters |= named if is_static else named[1:]  # without `self`
        is_given_one = "agent" in map(role_of, parameters)
        return parameters | self.agent.parameters if self.agent and is_given_one else parameters

    def role_of(self, name: str) -> str | None:
        """What a parameter is taken for."""
        return self.meanings.guessed.get(name) or self.habits.role_of(name)

    def takes(self, role: str) -> bool:
        """Whether the checker can set this through a parameter."""
        named = [each for name, each in self.parameters.items() if self.role_of(name) == role]
        is_open = any(
            p.name not in self.options and (p.default is p.empty or not callable(p.default)) for p in named
        )
        return self.form == BERKELEY or role in self.meanings.asked or is_open

    def has_constant(self, role: str) -> bool:
        """Whether the checker may be able to set this in another way, and so the code means to use it."""
        return role in self.habits.constants or self.takes("config")

    def setting(self, role: str, offered: float) -> float | None:
        """The value that a parameter is given for this role, if there is one."""
        chosen = [value for name, value in self.options.items() if role_of(name) == role]
        if chosen and isinstance(chosen[0], int | float):
            return chosen[0]
        return offered if self.takes(role) else None

    def confirm_gamma(self, used: float, offered: float) -> None:
        """A discount of its own will do if the file shows that it is the one that was meant."""
        is_meant = used < 1 and used in self.habits.numbers
        if self.setting("gamma", offered) is None and used != offered and not is_meant:
            raise Untestable(
                f"γ cannot be set, as no parameter is called `gamma`. It acts as if γ = {used:g}."
            )

    def is_to_blame_for(self, error: BaseException) -> bool:
        """Whether it would raise this in its own world too, as it was given only what Gym would give."""
        if self.missing or self.meanings.guessed:
            return False
        if isinstance(error, AttributeError) and type(error.obj).__module__ == "submission":
            names = self.habits.bound_names
            return error.name not in names and bool(get_close_matches(error.name or "", names, cutoff=0.8))
        needed = {self.role_of(name) for name, each in self.parameters.items() if each.default is each.empty}
        # An object may need setting up in a way that we do not know, which leaves its attributes None.
        ours = "unpack|'_[A-Z]|Placeholder|ModelEnv|Recorder" + "|NoneType" * inspect.isclass(self.code)
        return (
            isinstance(error, TypeError)
            and self.habits.unpacks_as_gym_does
            and needed <= {*SETTINGS, "env", "P", "Q", "max_steps", "decay"}
            and not re.search(ours, str(error))
        )

    def loaded(self, offers: Mapping[str, Any]) -> Any:
        """It afresh. A constant inside a definition changes only if there is no parameter for it."""
        self.starting()
        if self.form == PLAIN:
            return self.code
        offered = {**offers, "config": Config(self, offers)}
        offered |= {role: value for name, value in self.options.items() if (role := role_of(name))}
        return self._load(offered, tuple(filter(self.takes, CONSTANTS)))

    def _load(self, offers: Mapping[str, Any], kept: tuple[str, ...]) -> Any:
        if not (self.source and self.statement):
            return self.imported
        self.missing.clear()
        self._loader = loader = Loader(self.source, offers, kept, self.missing)
        model = _global_model(self.source, self.statement, offers)
        loader.names.update(model)
        needed = [each for each in self.source.needed_by(self.statement) if not each.writes & model.keys()]
        loader.run(each for each in needed if not (self.is_a_script and each is self.statement))
        for name, own in loader.names.items() if "P" in offers else ():  # these go with the model
            if (role := role_of(name)) in ("states", "actions", "terminals") and len(name) > 1:
                loader.names[name] = offers[role] if isinstance(own, Collection) else own
        if self.is_a_script:
            return FunctionType(self.statement.adjustable_code, loader.names)
        return loader.names.get(self.name)

    def call(self, offers: Mapping[str, Any], again: Callable[[], bool] = lambda: False) -> Any:
        """Call the function, or make an instance of the class and call its loop if it has one.

        The function or the loop is called for as long as `again()` is true.
        """
        code = self.loaded(offers)
        run = partial(code, **arguments_for(self, code, offers), **self._for_keywords(code, offers))
        if self.attribute:
            loop = getattr(run(), self.attribute)
            run = partial(loop, **arguments_for(self, loop, offers))
        result = run()
        while again():
            result = run()
        return list(result)[-1] if inspect.isgenerator(result) else result

    def policy_from_later_loop(self) -> Any:
        """What the `policy_loop` makes of the run that has just ended. None if it cannot be run."""
        if not (self.source and self.statement and self.policy_loop and (loader := self._loader)):
            return None
        missing = len(self.missing)
        later = self.source.statements[self.source.statements.index(self.statement) + 1 :]
        needed = self.source.needed_by(self.policy_loop)
        loader.run(each for each in needed if each in later or each.writes.isdisjoint(loader.names))
        name = min(name for name in self.policy_loop.writes if role_of(name) == "policy")
        return loader.names.get(name) if len(self.missing) == missing else None

    def own_argument(self, called: str, name: str) -> list[Any]:
        """What the file passes for that parameter, in a list that is empty if that cannot be worked out."""
        if not (self.source and self.statement and self._loader):
            return []
        missing, statements = dict(self.missing), self.source.argument(self.statement, called, name)
        self._loader.statements -= set(statements[-1:])
        self._loader.run(statements)
        own = self._loader.names.pop("__argument__", Placeholder())
        if isinstance(own, Placeholder):
            self.missing.clear()
            self.missing.update(missing)
            return []
        return [own]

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


def _global_model(source: Source, statement: Statement, offers: Mapping[str, Any]) -> dict[str, Any]:
    """For a planner that reads P from a global, the checker's model by the names that the planner uses."""
    own = source.definitions.keys() | (set() if isinstance(statement.node, Definition) else statement.writes)
    reads = {name for each in source.reached_from(statement) for name in each.reads} - own
    model = {name: offers[role] for name in reads if (role := role_of(name)) in MODEL and role in offers}
    if "P" not in map(role_of, model):
        return {}
    # And so for what its tables are sized by, as in `n = len(states)`.
    others = {name for each in source.needed_by(statement) for name in each.reads} - own
    return model | {name: offers[role] for name in others if (role := role_of(name)) in ("states", "actions")}


def _from_the_whole_file(source: Source, wanted: Statement, name: str) -> Any:
    """A file in this package's own form is also imported by `train`, so all of it has to run."""
    loader = Loader(source, {}, (), {})
    for statement in source.without_uses_of(wanted):
        exec(statement.code, loader.names)
        if loader.missing:
            raise Untestable(f"It needs {next(iter(loader.missing))}, which is not installed here.")
    return loader.names[name]

"""A student's file or notebook, from which one function or class can be loaded without running the rest.

Code as it is handed in trains, plots and saves at its top level. So only the statements that the wanted
definition depends on are run, and its constants, such as `GAMMA = 0.9`, can take the checker's values.
"""

from __future__ import annotations
import __future__

import ast
import json
import linecache
import re
import textwrap
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import decode_source
from pathlib import Path
from types import CodeType

from rl_agents.teaching.checker.submission.habits import Habits
from rl_agents.teaching.checker.submission.rewriting import Rewriter
from rl_agents.teaching.checker.submission.syntax import is_a_step, loops_in, name_of

Definition = ast.FunctionDef | ast.ClassDef
_NOTEBOOK_COMMAND = re.compile(r"^([ \t]*)[%!].*")
_OLD_PRINT = re.compile(r"^([ \t]*)print[ \t\"'].*")
_FILLING_METHODS = ("append", "extend", "fill", "setdefault")


@dataclass(eq=False)
class Statement:
    """One statement of the top level."""

    node: ast.stmt
    filename: str
    is_guarded: bool = False  # under `if __name__ == "__main__":`
    habits: Habits = field(default_factory=lambda: Habits([]))  # of its file

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All of its syntax tree."""
        return list(ast.walk(self.node))

    @cached_property
    def has_a_step(self) -> bool:
        """Whether it steps an env."""
        return any(map(is_a_step, self.nodes))

    @cached_property
    def reads(self) -> set[str]:
        """The global names that it uses."""
        return _global_names(self.node)

    @cached_property
    def writes(self) -> set[str]:
        """The names that it binds, or whose contents it sets."""
        if isinstance(self.node, Definition):
            return {self.node.name}
        names = set()
        for node in self.nodes:
            if isinstance(node, ast.alias):
                names.add((node.asname or node.name).partition(".")[0])
            elif isinstance(getattr(node, "ctx", None), ast.Store):
                while isinstance(node, ast.Attribute | ast.Subscript):
                    node = node.value
                names.add(getattr(node, "id", ""))
            elif isinstance(node, ast.Attribute) and node.attr in _FILLING_METHODS:
                names |= _global_names(node)
        return names

    @cached_property
    def code(self) -> CodeType:
        """As it was written."""
        return self._compiled(ast.Module([self.node], []))

    @cached_property
    def adjustable_code(self) -> CodeType:
        """As rewritten for the checker's world."""
        return self._compiled(Rewriter(self.habits).visit(ast.Module([deepcopy(self.node)], [])))

    def _compiled(self, module: ast.Module) -> CodeType:
        ast.fix_missing_locations(module)
        # Annotations stay unevaluated, as they often name a course's own classes.
        return compile(module, self.filename, "exec", __future__.annotations.compiler_flag, True)


class Source:
    """The statements of a .py file or of a notebook's cells."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.statements: list[Statement] = []
        self.broken_cells: list[SyntaxError] = []
        for filename, text in _pieces(path):
            is_a_cell = filename != str(path)
            try:
                self._add(_parsed(textwrap.dedent(text) if is_a_cell else text, filename), filename)
            except SyntaxError as error:
                if not is_a_cell:
                    raise
                self.broken_cells.append(error)
        # As when the file is run, the last definition of a name is the one that counts.
        self.definitions = {s.node.name: s for s in self.statements if isinstance(s.node, Definition)}
        self.habits = Habits([node for statement in self.statements for node in statement.nodes])
        for statement in self.statements:
            statement.habits = self.habits
        self.loops = [each for each in self.statements if loops_in([each.node])]  # of the top level
        self.needed_by, self.argument = cache(self._needed_by), cache(self._argument)

    def _add(self, nodes: list[ast.stmt], filename: str, is_guarded: bool = False) -> None:
        for node in nodes:
            if isinstance(node, ast.If) and "__name__" in _global_names(node.test):
                self._add(node.body, filename, is_guarded=True)
            else:
                self.statements.append(Statement(node, filename, is_guarded))

    def reached_from(self, statement: Statement) -> list[Statement]:
        """It, and the functions and classes of the file that it uses, directly or not."""
        found = [statement]
        for each in found:
            used = (self.definitions[name] for name in sorted(each.reads & self.definitions.keys()))
            found += [definition for definition in used if definition not in found]
        return found

    def trains(self, statement: Statement) -> bool:
        """Whether it has, or calls on, a loop that steps an env."""
        reached = self.reached_from(statement)
        return any(loops_in(each.nodes) for each in reached) and any(each.has_a_step for each in reached)

    def _needed_by(self, wanted: Statement) -> list[Statement]:
        """It, and the statements that set up what it uses, in order, up to where the file first uses it."""
        needed = self._setup(
            wanted, {"*", *wanted.reads, *wanted.writes}, self.statements[: self._first_use(wanted)]
        )
        return [each for each in self.statements if each is wanted or each in needed]

    def _argument(self, wanted: Statement, called: str, parameter: str) -> list[Statement]:
        """Statements that set `__argument__` to what the file itself passes, if it ever does."""
        for place, host in enumerate(self.statements):
            calls = [n for n in host.nodes if isinstance(n, ast.Call) and name_of(n.func) == called]
            if calls and host is not wanted and (value := self.habits.arguments(calls[0]).get(parameter)):
                last = ast.copy_location(ast.Assign([ast.Name("__argument__", ast.Store())], value), value)
                assignments = [node for node in host.nodes if isinstance(node, ast.Assign)]
                inside = [node for node in assignments if (node.end_lineno or 0) < calls[0].lineno]
                *local, result = (
                    Statement(node, host.filename, habits=self.habits) for node in [*inside, last]
                )
                before = self.statements if isinstance(host.node, Definition) else self.statements[:place]
                return [*self._setup(wanted, set(result.reads), before + local), result]
        return []

    def _setup(self, wanted: Statement, names: set[str], among: list[Statement]) -> list[Statement]:
        """Those that set the `names`, and whatever they need in turn."""
        usable = [s for s in among if isinstance(s.node, Definition) or not self._does_the_work(s, wanted)]
        needed: set[Statement] = set()
        while more := {s for s in usable if s.writes & names} - needed:
            needed |= more
            names.update(*(s.reads for s in more))
        return [each for each in usable if each in needed]

    def _first_use(self, wanted: Statement) -> int:
        place = self.statements.index(wanted)
        if not isinstance(wanted.node, Definition):
            return place
        for later, statement in enumerate(self.statements[place + 1 :], place + 1):
            if not isinstance(statement.node, Definition) and wanted in self.reached_from(statement):
                return later
        return len(self.statements)

    def _does_the_work(self, statement: Statement, wanted: Statement) -> bool:
        """Making an agent is setting up, but calling a function that trains is not."""
        reached = self.reached_from(statement)
        return any(not isinstance(s.node, ast.ClassDef) and (s is wanted or s.has_a_step) for s in reached)

    def without_uses_of(self, wanted: Statement) -> Iterator[Statement]:
        """What importing the file would run, less the statements that use `wanted` or their results."""
        results: set[str] = set()
        for statement in self.statements:
            reached = self.reached_from(statement)
            is_a_use = wanted in reached[1:] or any(each.reads & results for each in reached)
            if is_a_use and not isinstance(statement.node, Definition):
                results |= statement.writes
            elif not statement.is_guarded:
                yield statement


def _global_names(node: ast.AST) -> set[str]:
    """The names that are read, less those that are local to a function."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = set().union(*map(_global_names, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef):
        inside = list(ast.walk(node))
        local = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        local |= {
            each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        declared = {name for each in inside if isinstance(each, ast.Global) for name in each.names}
        return names - local | declared | _global_names(node.args)
    return names


def _pieces(path: Path) -> Iterator[tuple[str, str]]:
    """A name for tracebacks, and the text, of the file or of each cell of code."""
    if path.suffix.casefold() != ".ipynb":
        yield str(path), decode_source(path.read_bytes())
        return
    try:
        cells = json.loads(path.read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{path.name} is not a Jupyter notebook, or is cut short.") from None
    for number, text in enumerate(texts, 1):
        if addition := re.match(r"\s*%%add_to (\w+)", text):  # the cell adds methods to a class
            text = f"class {addition[1]}({addition[1]}):{textwrap.indent(text[addition.end() :], '    ')}"
        filename = f"{path}, code cell {number}"
        linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
        yield filename, text


def _parsed(text: str, filename: str) -> list[ast.stmt]:
    """Lines such as `%matplotlib inline`, and Python 2's prints, are passed over."""
    lines = text.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), filename).body
        except TabError:
            lines = [line.expandtabs() for line in lines]  # as Python 2 read them
        except SyntaxError as error:
            place = min(error.lineno or 1, len(lines)) - 1
            command = _NOTEBOOK_COMMAND.match(lines[place]) or _OLD_PRINT.match(lines[place])
            if not command:
                raise
            while lines[place].endswith("\\") and place + 1 < len(lines):  # it goes on in the next line
                lines[place], place = "", place + 1
            lines[place] = f"{command[1]}pass"

"""What the text of a whole file shows about the world and the settings that it was written for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from rl_agents.teaching.checker.submission.roles import SETTINGS, part_of_a_step, role_of
from rl_agents.teaching.checker.submission.syntax import is_a_step, name_of, rate_set_by

# Where each setting stands in the rules.
_USES = {
    "gamma": r"\b(?:r|\w*rew\w*) \+ (\w+) \* (?:np\.|max|[QqVv])",
    "alpha": r"(\w+) \* \((?:r|\w*rew\w*) \+ [^\n]*\] *\)? - ",
    "epsilon": r"(?:rand\w*|uniform)\([\d, .]*\) [<>]=? ([a-zA-Z]\w*)\n",
}


class Habits:
    """Facts about a file, from all the nodes of its syntax tree."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self.nodes = nodes
        self._assignments = [node for node in nodes if isinstance(node, ast.Assign)]

    @cached_property
    def step_names(self) -> set[str]:
        """What it calls the env's `step`."""
        calls = [each.value for each in self._assignments if is_a_step(each)]
        return {"step", *(name_of(getattr(call, "func", call)) for call in calls)}

    @cached_property
    def env_names(self) -> set[str]:
        """An env is whatever is both reset and stepped."""
        uses = {(name_of(node.value), node.attr) for node in self.nodes if isinstance(node, ast.Attribute)}
        stepped = {name for name, use in uses if use in self.step_names and "agent" not in name}
        return {name for name in stepped if (name, "reset") in uses}

    @cached_property
    def n_actions(self) -> int | None:
        """The number of columns that is written into the Q-table's shape, if it is more than ours."""
        tables = [ast.unparse(each) for each in self._assignments if role_of(name_of(each.targets[0])) == "Q"]
        width = re.search(r"zeros\((shape=)?[(\[]?(\w+, )*([5-9])[)\]]", " ".join(tables))
        return int(width[3]) if width else None

    @cached_property
    def step_results(self) -> list[list[str]]:
        """The names in each `next_state, reward, done = env.step(action)`."""
        targets = [each.targets[0] for each in self._assignments if is_a_step(each)]
        return [list(map(name_of, target.elts)) for target in targets if isinstance(target, ast.Tuple)]

    @cached_property
    def reward_names(self) -> set[str]:
        """What it calls the reward that a step returns."""
        return {name for names in self.step_results for name in names if part_of_a_step(name) == "reward"}

    @cached_property
    def imports(self) -> set[str]:
        """The first part of the name of each module, and of each thing that is taken from one."""
        names = [
            getattr(n, "module", None) or getattr(n, "name", "") for n in self._of(ast.ImportFrom, ast.alias)
        ]
        return {name.partition(".")[0] for name in names}

    @cached_property
    def unpacks_as_gym_does(self) -> bool:
        """Whether it takes four or five things from a step, or four from each outcome in a model."""
        lengths = [len(getattr(loop.target, "elts", ())) for loop in self._of(ast.For, ast.comprehension)]
        return 4 in lengths or any(len(names) > 3 for names in self.step_results)

    @cached_property
    def bound_names(self) -> set[str]:
        """Every variable and attribute that it sets, imports or defines."""
        stored = {name_of(node) for node in self.nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
        imported = {(node.asname or node.name).partition(".")[0] for node in self._of(ast.alias)}
        return stored | imported | {node.name for node in self._of(ast.FunctionDef, ast.ClassDef)}

    @cached_property
    def numbers(self) -> set[float]:
        """Those with a point that are written in the file."""
        return {node.value for node in self._of(ast.Constant) if isinstance(node.value, float)}

    @cached_property
    def signatures(self) -> dict[str, list[str]]:
        """The parameters of each function and class, without `self`."""
        defined = [(node.name, node) for node in self._of(ast.FunctionDef)]
        for kind in self._of(ast.ClassDef):
            defined += [(kind.name, each) for each in kind.body if getattr(each, "name", "") == "__init__"]
        return {name: [each.arg for each in node.args.args if each.arg != "self"] for name, node in defined}

    def arguments(self, call: ast.Call) -> dict[str, ast.expr]:
        """What a call passes, by the names of the parameters."""
        by_place = zip(self.signatures.get(name_of(call.func), ()), call.args, strict=False)
        return dict(by_place) | {each.arg: each.value for each in call.keywords if each.arg}

    @cached_property
    def literals(self) -> dict[str, Any]:
        """The first plain value that is written for each name, as in `GAMMA = 0.9` or `{"gamma": 0.9}`."""
        found: dict[str, Any] = {}
        for name, value in self._bindings():
            with suppress(ValueError, TypeError):
                found.setdefault(name, ast.literal_eval(value))
        return found

    def role_of(self, name: str) -> str | None:
        """A name that says little takes the role that its use shows, as `e` does in `random() < e`."""
        if name in self.env_names:
            return "env"
        role = role_of(name)
        return role if role and len(name) > 1 else self._uses.get(name, role)

    @cached_property
    def _uses(self) -> dict[str, str]:
        pairs = [(name_of(each.value), name_of(each.targets[0])) for each in self._assignments]
        for call in self._of(ast.Call):
            passed = [(name, name_of(value)) for name, value in self.arguments(call).items()]
            pairs += passed + [pair[::-1] for pair in passed]
        roles = (*SETTINGS, "env")
        uses = {name: role for name, other in pairs if name and (role := role_of(other) or "") in roles}
        if unnamed := _USES.keys() - set(map(role_of, map(name_of, self.nodes))):
            text = "\n".join(map(ast.unparse, self._of(ast.Compare, ast.BinOp))).replace("self.", "")
            uses |= {found[1]: role for role in sorted(unnamed) if (found := re.search(_USES[role], text))}
        return uses

    @cached_property
    def constants(self) -> set[str | None]:
        """The roles of the names that are imported, or are set to a number."""
        numbers = [name for name, value in self.literals.items() if isinstance(value, int | float)]
        return set(map(self.role_of, [*numbers, *self.imports]))

    @cached_property
    def schedules(self) -> set[str | None]:
        """Which of "alpha" and "epsilon" it changes as it goes."""
        return {role_of(name_of(target)) for node in self.nodes if (target := rate_set_by(node))}

    @cached_property
    def has_a_high_fixed_epsilon(self) -> bool:
        """Such as 0.9 that never decays, which makes sense only as the chance of the greedy action."""
        values = [
            v for name, v in self.literals.items() if role_of(name) == "epsilon" and isinstance(v, float)
        ]
        return bool(values) and "epsilon" not in self.schedules and all(0.7 <= value < 1 for value in values)

    @cached_property
    def is_for_frozen_lake(self) -> bool:
        """Whether that is the only world that it names, so that no value is ever below 0."""
        texts = [
            node.value for node in self._of(ast.Call) for node in node.args if isinstance(node, ast.Constant)
        ]
        texts += [*self.literals.values(), *self.imports]
        worlds = re.findall("FrozenLake|Taxi|Cliff|Grid[wW]orld|Maze", " ".join(map(str, texts)))
        is_shaped = any(name in self.literals for name in self.reward_names if self.literals.get(name))
        return set(worlds) == {"FrozenLake"} and not is_shaped

    @cached_property
    def names_a_state(self) -> bool:
        """Whether a state is written in, as in `while state != 47`, `Q[47] = 0` or `range(1, nS - 1)`."""
        loops = [each for each in self._of(ast.For) if part_of_a_step(name_of(each.target)) == "state"]
        if any(re.fullmatch(r"range\(1, .* - 1\)", ast.unparse(each.iter)) for each in loops):
            return True
        compared = [each for each in self._of(ast.Compare) if part_of_a_step(name_of(each.left)) == "state"]
        zeroed = [each.targets[0] for each in self._assignments if getattr(each.value, "value", 1) == 0]
        texts = [each.comparators[0] for each in compared] + [getattr(z, "slice", z) for z in zeroed]
        return any(re.match(r"[(\[]*\d", ast.unparse(each)) for each in texts)

    @cached_property
    def has_costs(self) -> bool:
        """Whether it speaks of costs and never of rewards, so that the least may be the best."""
        names = " ".join(map(name_of, self.nodes)).casefold()
        return "cost" in names and "rew" not in names

    def _bindings(self) -> Iterator[tuple[str, ast.expr]]:
        for node in self.nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                targets = getattr(target, "elts", [target])
                values = getattr(node.value, "elts", ()) if len(targets) > 1 else [node.value]
                yield from zip(map(name_of, targets), values, strict=False)
            elif isinstance(node, ast.Dict):
                yield from (
                    (str(getattr(k, "value", "")), v) for k, v in zip(node.keys, node.values, strict=True)
                )
            elif isinstance(node, ast.Call) and name_of(node.func) == "add_argument" and node.args:
                option = str(getattr(node.args[-1], "value", "")).lstrip("-").replace("-", "_")
                yield option, self.arguments(node).get("default", ast.Constant(False))
            elif isinstance(node, ast.Call):
                yield from self.arguments(node).items()
            elif isinstance(node, ast.arguments):
                yield from zip([each.arg for each in node.args][::-1], node.defaults[::-1], strict=False)

    def _of(self, *kinds: type[ast.AST]) -> list[Any]:
        return [node for node in self.nodes if isinstance(node, kinds)]

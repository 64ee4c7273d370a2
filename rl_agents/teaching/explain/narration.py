"""Each update as a lecturer would write it, taken from the agent's own rule while it runs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rl_agents.custom.rule import PlainRule
from rl_agents.rules.base import Rule, Step
from rl_agents.rules.model_based import PlanningRule
from rl_agents.rules.policy_gradient import PolicyGradientRule
from rl_agents.tasks.spaces import is_finite
from rl_agents.teaching.arithmetic import Line, Term, as_term, fraction
from rl_agents.teaching.explain.names import action_name, leads_nowhere, state_name
from rl_agents.teaching.state_names import END
from rl_agents.training.learner import Learner
from rl_agents.values.linear import Linear
from rl_agents.values.table import Table

_MOST_TERMS_SHOWN = 12


class NarratedStep(NamedTuple):
    """A step, and what was learned from it."""

    step: Step
    lines: list[Line]


def narrate(agent: object, action: Callable[[], object]) -> list[str]:
    """Call `action`, and return a line for each update that the agent makes meanwhile.

    The agent learns exactly what it would have learned unobserved, but interpreted, so keep `action` short.
    Stable-Baselines3's own agents give no lines.
    """
    return [str(line) for _, lines in narrated_steps(agent, action) for line in lines]


def narrated_steps(agent: object, action: Callable[[], object]) -> list[NarratedStep]:
    """Each step that the agent learns from during `action`, with its lines."""
    if not isinstance(agent, Learner):
        action()
        return []
    rule, narrator = agent.rule, _Narrator(agent)
    kind: Any = type(rule)
    rule.__class__, vars(rule)["narrator"] = _narrated(kind), narrator
    try:
        action()
    finally:
        rule.__class__ = kind
        del vars(rule)["narrator"]
    return narrator.steps


@cache
def _narrated(kind: type[Rule]) -> type:
    """A subclass of the rule that learns through its narrator, and so is never compiled."""

    def learn(rule: Any, step: Step) -> None:
        rule.narrator.learn(rule, step, kind.learn)

    return type(kind.__name__, (kind,), {"compilable": False, "learn": learn})


class _WatchedArray:
    """An array that gives out terms, and reports those that are written to it."""

    def __init__(self, array: Any, on_write: Callable[[Any, Any], None] = lambda *write: None) -> None:
        self.array, self.on_write = array, on_write

    def __getitem__(self, index: Any) -> Term:
        return Term(self.array[index])

    def __setitem__(self, index: Any, term: Any) -> None:
        self.array[index] = float(term)
        self.on_write(index, term)


class _WatchedValues:
    """Stands in for a value function during one step, and runs that function's own code on terms."""

    def __init__(self, values: Any, symbol: str, narrator: _Narrator) -> None:
        self.values, self.symbol, self.narrator = values, symbol, narrator
        self.read: dict[tuple[int, int], Any] = {}
        self.written: list[tuple[Any, Any]] = []
        self.traced = copy.copy(values)
        self.traced.weights = _WatchedArray(values.weights, lambda *write: self.written.append(write))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.values, name)

    def get(self, state: int, action: int) -> Term:
        self.read[state, action] = self.traced.get(state, action)
        return Term(float(self.read[state, action]))

    def update(self, state: int, action: int, step_size: float, error: Any) -> None:
        error, lines = as_term(error), self.narrator.lines
        if isinstance(self.values, Table):
            self.traced.update(state, action, fraction(step_size), error)
            lines.append(Line.of(self.symbol, self._names(state, action), "←", self.written.pop()[1]))
            return
        is_short = self.values.features.slots <= _MOST_TERMS_SHOWN
        for pair, term in self.read.items():
            lines.append(Line.of(self.symbol, self._names(*pair), "=", term if is_short else float(term)))
        lines.append(Line.of("δ", (), "=", error))
        self.traced.update(state, action, fraction(step_size), Term(float(error)))
        encoder, actions = self.values.features.encoder, self.narrator.learner.task.all_action_names
        found = list(encoder.found or ())
        for (feature, column), term in self.written:
            if term.is_worked:
                name = found[feature] if found else encoder.name(int(feature))
                names = (name, actions[column]) if self.values.columns > 1 else (name,)
                lines.append(Line.of("w", names, "←", term))
        self.read.clear()
        self.written.clear()

    def _names(self, state: int, action: int) -> tuple[str, ...]:
        return self.narrator.names(state, None if self.symbol == "V" else action)


class _Narrator:
    """Runs a rule's `learn` on terms in place of numbers, and keeps the lines that they spell out."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.steps: list[NarratedStep] = []
        self.lines: list[Line] = []

    def learn(self, rule: Any, step: Step, learn: Callable[[Any, Step], None]) -> None:
        self.lines = []
        self.steps.append(NarratedStep(step, self.lines))
        if isinstance(rule, PlanningRule):
            learn(rule, step)
            self.lines += self._estimate(rule, step)
        elif watched := self._watched(rule):
            with _swapped(rule, gamma=Term(rule.gamma), **watched), self._watching_returns(rule):
                learn(rule, step._replace(reward=Term(step.reward)))
        else:  # its arithmetic is out of reach, as a network's is, so only the change is shown
            before = self._value(rule, step)
            learn(rule, step)
            if before and (after := self._value(rule, step)):
                change = Term(before.value) + Term(after.value - before.value)
                self.lines.append(Line.of(after.symbol, after.names, "←", change, after.value))

    def names(self, row: int, action: int | None = None) -> tuple[str, ...]:
        """Of a state, or of a state and an action."""
        task, step = self.learner.task, self.steps[-1].step
        if is_finite(task.observation_space) and task.maze is None:
            state = state_name(self.learner, row)
        else:  # the observation is too long to write
            state = "s" if row == step.state else "s′" if row == step.next_state else "…"
        return (state,) if action is None else (state, action_name(self.learner, row, action))

    def _watched(self, rule: Any) -> dict[str, _WatchedValues]:
        """A stand-in for each of the rule's tables or linear functions, by the name of its field."""
        symbols = {"v": "V"}
        if isinstance(rule, PolicyGradientRule):
            symbols["q"] = "h"
        elif hasattr(rule, "other_q"):
            symbols |= {"q": "Q₁", "other_q": "Q₂"}
        elif (
            isinstance(getattr(rule, "q", None), Table | Linear)
            and rule.action_values(np.arange(1)) is not None
        ):
            symbols["q"] = "Q"
        return {
            field: _WatchedValues(values, symbol, self)
            for field, symbol in symbols.items()
            if isinstance(values := getattr(rule, field, None), Table | Linear)
        }

    @contextmanager
    def _watching_returns(self, rule: Any) -> Iterator[None]:
        """For rules that average whole returns."""
        if (episode := getattr(getattr(rule, "returns", None), "episode", None)) is None:
            yield
            return

        def note(index: Any, term: Term) -> None:
            self.lines.append(Line.of("G", self.names(episode.state[index]), "=", term))
            term.settle()

        with _swapped(
            episode, reward=_WatchedArray(episode.reward), returns=_WatchedArray(episode.returns, note)
        ):
            yield

    def _estimate(self, rule: Any, step: Step) -> list[Line]:
        """T and R of this step's outcome, for a rule that learns a model."""
        outcome = rule.model.entry(step.state, step.action, step.next_state, step.terminated)
        following = END if leads_nowhere(step) else self.names(step.next_state)[0]
        names = (*self.names(step.state, step.action), following)
        share = Term(rule.model.count[outcome]) / Term(rule.visits[step.state, step.action])
        return [Line.of("T", names, "←", share), Line.of("R", names, "←", rule.model.reward[outcome])]

    def _value(self, rule: Any, step: Step) -> Line | None:
        """Q(s, a) or V(s) as it stands, if the rule can say."""
        asked, rows = rule.settled() if isinstance(rule, PlainRule) else rule, np.array([step.state])
        if (q := asked.action_values(rows)) is not None:
            return Line.of("Q", self.names(step.state, step.action), "=", q[0, step.action])
        if (v := asked.state_values(rows)) is not None:
            return Line.of("V", self.names(step.state), "=", v[0])
        return None


@contextmanager
def _swapped(owner: Any, **stand_ins: Any) -> Iterator[None]:
    """Replace some attributes of `owner` for a while."""
    originals = {name: getattr(owner, name) for name in stand_ins}
    vars(owner).update(stand_ins)
    try:
        yield
    finally:
        vars(owner).update(originals)

"""A learner's values or weights: setting those that it starts from, and reading them for a handout."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.teaching.documents.tables import DataTable, q_table
from rl_agents.teaching.explain import starting_values
from rl_agents.teaching.explain.names import action_name, renamed, state_name
from rl_agents.teaching.worked import NamedValues
from rl_agents.training.learner import Learner
from rl_envs.building.inspection import finite_world, why_no_model

_MOST_STATES_IN_FULL = 40  # past this, a table leaves out the states that nothing has touched


class LearnedValues:
    """The table or the weights of a `learner` that runs the `method` of `explain` in `env`."""

    def __init__(self, learner: Learner, method: str, env: gym.Env | None) -> None:
        self.learner = learner
        self.is_linear, self.has_q = method == "approximate-q", method in ("q-learning", "sarsa")
        self.mdp = None if env is None or why_no_model(env) else finite_world(env).mdp

    def start(self, initial: starting_values.Initial | None, entries: list[starting_values.Entry]) -> None:
        """Fill in the legal actions of the states that will not be visited, and the starting values."""
        learner = self.learner
        rule: Any = learner.rule
        if self.mdp is not None:
            rule.legal[:] = self.mdp.mask
        if not self.is_linear:
            learner.engine.all_rows()  # refuses a world whose states cannot be listed
            table = rule.q.weights if self.has_q else rule.v.weights[:, 0]
            starting_values.fill(table, entries, learner.task, learner.engine.find)
        elif initial is not None:
            if learner.task.state_names:
                learner.engine.all_rows()  # a function's features have no names until it has been called
            names = [*learner.weights] or [*(initial if isinstance(initial, Mapping) else ())]
            learner.weights = starting_values.starting_weights(initial, names)

    def read(self) -> NamedValues:
        """w[feature], V[s] or Q[s][a], by the world's own names."""
        learner = self.learner
        if self.is_linear:
            weights = learner.weights
            return {name: w for name, w in weights.items() if w or len(weights) <= _MOST_STATES_IN_FULL}
        rule: Any = learner.rule
        rows = learner.engine.all_rows()
        table = (rule.q if self.has_q else rule.v).of_rows(rows)
        if len(rows) > _MOST_STATES_IN_FULL:
            rows = np.flatnonzero(rule.visits.any(axis=1) | (table != np.median(table)).any(axis=1))
        values: NamedValues = {}
        for row in rows.tolist():
            state, entries = learner.task.state_name(learner.states.observation(row)), table[row].tolist()
            if self.has_q:
                legal = np.flatnonzero(rule.legal[row]).tolist()
                values[state] = {action_name(learner, row, action): entries[action] for action in legal}
            else:
                values[state] = entries[0]
        return values

    def as_shown(self, values: NamedValues) -> NamedValues:
        """What `read` gave, by the handout's names."""
        if self.is_linear:
            return values
        return {renamed(self.learner, state): value for state, value in values.items()}

    def table(self, values: NamedValues) -> DataTable:
        """What `read` gave, as a block of the handout."""
        shown = self.as_shown(values)
        if not self.has_q:
            return DataTable(("feature", "w") if self.is_linear else ("state", "V"), [*shown.items()])
        terminal = [] if self.mdp is None else np.flatnonzero(self.mdp.terminal).tolist()
        without_actions = {state_name(self.learner, state) for state in terminal}
        return q_table({name: row for name, row in shown.items() if name not in without_actions})

"""A learned model, read by name."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rl_agents.rules.model import NONE
from rl_agents.tasks.states import Enumerated
from rl_agents.training.engine import Engine
from rl_envs.mdp import MDP
from rl_envs.support.labels import numbers_in


class Estimate(NamedTuple):
    """One outcome. `next_state` is None where the episode simply ends, as after an exit."""

    state: str
    action: str
    next_state: str | None
    count: int  # type: ignore[assignment]
    probability: float
    reward: float


class LearnedModel:
    """What a model-based agent has counted, as `agent.model`. States and actions may be given by name.

    Example:
        >>> from rl_agents import make
        >>> model = make("model-based").learn_from([[("A", "go", None, 1)], [("A", "go", None, 3)]]).model
        >>> model.count("A", "go"), model.reward("A", "go")
        (2, 2.0)
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._task = engine, engine.task
        self._model = engine.rule.model  # type: ignore[attr-defined]

    def count(self, state: Any, action: Any, next_state: Any = ...) -> int:
        """C(s, a, s′), or N(s, a) with no `next_state`."""
        return int(self._model.count[self._outcomes(state, action, next_state)].sum())

    def probability(self, state: Any, action: Any, next_state: Any) -> float:
        """T̂(s, a, s′)"""
        if not (visits := self.count(state, action)):
            raise ValueError(f"Action {action!r} has not been tried in state {state!r}.")
        return self.count(state, action, next_state) / visits

    def reward(self, state: Any, action: Any, next_state: Any = ...) -> float:
        """R̂(s, a, s′), or the mean reward of the pair with no `next_state`."""
        if not (outcomes := self._outcomes(state, action, next_state)):
            raise ValueError(f"That outcome of action {action!r} has not been seen in state {state!r}.")
        return float(np.average(self._model.reward[outcomes], weights=self._model.count[outcomes]))

    def estimates(self) -> list[Estimate]:
        """Every outcome seen, by state and action. `pandas.DataFrame` takes this list."""
        model, task, observation = self._model, self._task, self._engine.states.observation
        rows = []
        for k in sorted(
            range(model.n_outcomes), key=lambda k: (model.state[k], model.action[k], model.next_state[k])
        ):
            state, action = observation(int(model.state[k])), int(model.action[k])
            following = (
                None if self._next_row(k) is None else task.state_name(observation(int(model.next_state[k])))
            )
            probability = float(model.count[k] / self._engine.rule.visits[model.state[k], action])
            rows.append(
                Estimate(
                    task.state_name(state),
                    task.action_name(state, action),
                    following,
                    int(model.count[k]),
                    probability,
                    float(model.reward[k]),
                )
            )
        return rows

    def to_mdp(self) -> MDP:
        """Untried actions are illegal in it, and a state where nothing was tried is terminal."""
        engine, model, task = self._engine, self._model, self._task
        seen = slice(model.n_outcomes)
        skipped = 0 if isinstance(engine.states, Enumerated) else 1  # the spare row is no state
        rows = range(skipped, engine.states.count)
        if not (starts := model.starts[skipped : rows.stop]).any():
            raise ValueError("The model is empty: this agent has not taken a step yet.")
        names = task.state_names or [task.state_name(engine.states.observation(row)) for row in rows]
        return MDP(
            len(rows),
            task.n_actions,
            state=model.state[seen] - skipped,
            action=model.action[seen],
            next_state=model.next_state[seen] - skipped,
            probability=model.count[seen] / engine.rule.visits[model.state[seen], model.action[seen]],
            reward=model.reward[seen],
            terminated=model.terminated[seen],
            start=starts / starts.sum(),
            gamma=engine.rule.gamma,
            states=task.states or numbers_in(names),
            actions=task.actions or numbers_in(task.all_action_names),
            state_names=names,
            action_names=task.all_action_names,
            exits=task.exits,
        )

    def __repr__(self) -> str:
        return f"LearnedModel({self._model.n_outcomes:,} outcomes)"

    def _next_row(self, outcome: int) -> int | None:
        model = self._model
        just_ends = model.terminated[outcome] and model.next_state[outcome] == model.state[outcome]
        return None if just_ends else int(model.next_state[outcome])

    def _outcomes(self, state: Any, action: Any, next_state: Any) -> list[int]:
        find, observation = self._engine.states.find, self._task.observation_of(state)
        wanted = (
            next_state
            if next_state is None or next_state is ...
            else find(self._task.observation_of(next_state))
        )
        outcome, outcomes = (
            self._model.first[find(observation), self._task.action_of(observation, action)],
            [],
        )
        while outcome != NONE:
            if wanted is ... or self._next_row(outcome) == wanted:
                outcomes.append(outcome)
            outcome = self._model.sibling[outcome]
        return outcomes

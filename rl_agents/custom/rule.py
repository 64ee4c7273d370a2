"""A plain-Python agent in the place of a rule."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rl_agents.component import Array, Sizes
from rl_agents.custom.interface import Transition
from rl_agents.custom.saving import Loader, Saver
from rl_agents.rules.base import Rule, Step
from rl_agents.tasks.spaces import to_digits
from rl_agents.tasks.states import Enumerated, States, Visited


class PlainRule(Rule):
    compilable: ClassVar[bool] = False
    uses_next_action: ClassVar[bool] = True  # any `update` may read it

    def adopt(self, values: Any) -> None:
        """The agent keeps its own values."""

    def attach(self, agent: Any, states: States, gives_observations: bool) -> None:
        self.agent, self.states, self.gives_observations = agent, states, gives_observations
        self._saver = Saver(agent)
        self._copy: Any = None
        self._answers: dict[Any, int] = {}

    def choose(self, lane: int, state: int) -> int:
        return self._act(self.agent, state, self.legal[state])

    def learn(self, step: Step) -> None:
        def choose_next() -> int:
            # No action follows the end of an episode, but reading a′ there must not fail.
            is_over = step.terminated or step.truncated
            return self.choose(step.lane, step.next_state) if is_over else int(self.next_action(step))

        here, there = self._state(step.state), self._state(step.next_state)
        ended = bool(step.terminated), bool(step.truncated)
        legal = self.legal[step.next_state].nonzero()[0].tolist()
        self.agent.update(
            Transition(
                here, int(step.action), float(step.reward), there, *ended, legal, choose_next, step.lane
            )
        )

    def forget(self, lane: int) -> None:
        if hasattr(self.agent, "end_episode"):
            self.agent.end_episode(lane)

    def settled(self) -> PlainRule:
        """A stand-in that copies the agent when first asked, since even reading a value may change it."""
        twin = copy.copy(self)
        twin._copy, twin._answers = None, {}
        return twin

    def ask_a_copy(self, row: int, legal: Array) -> int:
        return self._act(self._copied(), row, legal)

    def action_values(self, rows: Array) -> Array | None:
        if not hasattr(self.agent, "q_value"):
            return None
        q_value, values = self._copied().q_value, np.full((len(rows), len(self.actions)), -np.inf)
        for index, action in np.argwhere(self.legal[rows]).tolist():
            values[index, action] = q_value(self._state(rows[index]), action)
        return values

    def state_values(self, rows: Array) -> Array | None:
        if not callable(getattr(self.agent, "value", None)):
            return None
        return np.array([self._copied().value(self._state(row)) for row in rows], float)

    def preferences(self, rows: Array) -> Array:
        """With no `q_value`, the greedy action is what a copy of the agent does when first asked."""
        if (values := self.action_values(rows)) is not None:
            return values
        chosen = []
        for row in rows.tolist():
            key = repr(self._state(row))
            if key not in self._answers:
                self._answers[key] = self.ask_a_copy(row, self.legal[row])
            chosen.append(self._answers[key])
        return np.array(chosen)[:, None] == np.arange(len(self.actions))

    def snapshot(self, sizes: Sizes) -> dict[str, Array]:
        text = json.dumps(self._saver.save())
        return super().snapshot(sizes) | {"agent": np.frombuffer(text.encode(), np.uint8)}

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        super().restore(arrays, sizes)
        Loader().load(json.loads(arrays["agent"].tobytes()), self.agent)

    def _copied(self) -> Any:
        if self._copy is None:
            self._copy = copy.deepcopy(self.agent)
        return self._copy

    def _state(self, row: int) -> Any:
        """A state as the agent sees it: an observation, an index, or a tuple of numbers and text."""
        if self.gives_observations:
            return self.states.observation(row)
        if isinstance(self.states, Visited):
            return tuple(to_digits(self.states.space, self.states.observation(row)))
        return int(row) if isinstance(self.states, Enumerated) else self.states.observation(row).value

    def _act(self, agent: Any, row: int, legal: Array) -> int:
        actions = legal.nonzero()[0].tolist()
        action = agent.act(self._state(row), actions)
        if not isinstance(action, int | np.integer) or not 0 <= action < len(self.actions):
            raise ValueError(
                f"{type(agent).__name__}.act must return one of the actions {actions}, not {action!r}."
            )
        return int(action)

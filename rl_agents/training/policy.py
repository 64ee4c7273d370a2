"""Questions put to an engine: which action, how likely, how good."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.rules.base import Rule, StateError
from rl_agents.tasks.keys import Keyed
from rl_agents.tasks.spaces import is_batch, unbatch
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.training.engine import Engine, checked_mask

Question = Callable[[Rule, Array], Array | None]


class Policy:
    """An agent's `policy`. It has a generator of its own, so asking never changes what is learned."""

    def __init__(self, engine: Engine, seed: int | None) -> None:
        self.engine, self.seed = engine, seed

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(None if self.seed is None else [self.seed, 2])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The first best legal action if `deterministic`, and otherwise one drawn as in training."""
        task = self.engine.task
        batched = is_batch(task.observation_space, observation)
        observations = unbatch(task.observation_space, observation) if batched else [observation]
        masks = None if action_masks is None else np.reshape(action_masks, (len(observations), -1))
        if masks is not None and not (masks.shape[1] == task.n_actions and masks.any(axis=1).all()):
            checked_mask(masks[masks.any(axis=1).argmin()], task.n_actions)
        if deterministic and isinstance(self.engine.states, Enumerated):
            actions = self._best_actions(observations, masks)
        else:
            each = zip(observations, repeat(None) if masks is None else masks, strict=False)
            actions = np.array([self._action(*pair, deterministic) for pair in each])
        actions += task.action_space.start
        return (actions if batched else actions[0]), state

    def probabilities(self, observation: Any, mask: Any = None) -> Array:
        """The chance of each action in training."""
        row = self.engine.find(observation)
        rule = self.engine.rule
        remembered = rule.legal[row].copy()
        try:
            rule.legal[row] = self._legal(row, mask)
            rule.exploration.find_probabilities(rule, row)
        except StateError as error:
            raise ValueError(f"{error} in state {self.engine.task.state_name(observation)!r}.") from None
        finally:
            rule.legal[row] = remembered
        return rule.probabilities.copy()

    def followed(self, observation: Any, mask: Any = None) -> Array | None:
        """The chance of each action under a fixed policy that it follows. None if it seeks its own."""
        row = self.engine.find(observation)
        chances = self.engine.rule.followed_policy(np.array([row]), self._legal(row, mask)[None])
        return None if chances is None else chances[0]

    def q_values(self, observations: Sequence[Any] | None = None) -> Array | None:
        return self._ask(_masked_q, observations)

    def state_values(self, observations: Sequence[Any] | None = None) -> Array | None:
        own = self._ask(lambda rule, rows: rule.state_values(rows), observations)
        if own is not None or (q := self.q_values(observations)) is None:
            return own
        return q.max(axis=1)

    def greedy_actions(self, observations: Sequence[Any] | None = None) -> Array:
        """What `predict(deterministic=True)` does in each state, counted from 0."""
        actions = self._ask(
            lambda rule, rows: _first_best(rule.preferences(rows), rule.legal[rows]), observations
        )
        assert actions is not None
        return actions

    def _ask(self, question: Question, observations: Sequence[Any] | None) -> Array | None:
        engine = self.engine
        space = engine.task.observation_space
        if observations is None and isinstance(engine.states, Keyed) and can_enumerate(space, 1):
            every = Enumerated(space)
            observations = [every.observation(row) for row in range(every.count)]
        if observations is None:
            rows = engine.all_rows()
        elif isinstance(engine.states, Enumerated):
            rows = np.array([engine.find(observation) for observation in observations], np.int64)
        else:  # one spare row serves them in turn
            answers: list[Any] = [
                question(engine.settled(), np.array([engine.find(o)])) for o in observations
            ]
            return None if answers[0] is None else np.concatenate(answers)
        return question(engine.settled(), rows)

    def _action(self, observation: Any, mask: Any, deterministic: bool) -> int:
        if deterministic:
            return self._best_actions([observation], None if mask is None else mask[None])[0]
        return self._drawn_action(observation, mask)

    def _best_actions(self, observations: Sequence[Any], masks: Array | None) -> Array:
        """Several at once only where each state has a row of its own."""
        engine = self.engine
        rows = np.array(list(map(engine.find, observations)), np.int64)
        return _first_best(
            engine.settled().preferences(rows), engine.rule.legal[rows] if masks is None else masks
        )

    def _drawn_action(self, observation: Any, mask: Any) -> int:
        running = self.probabilities(observation, mask).cumsum()
        return int(running.searchsorted(self.rng.random() * running[-1], side="right"))

    def _legal(self, row: int, mask: Any) -> Array:
        if mask is None:
            return self.engine.rule.legal[row]
        return np.asarray(checked_mask(mask, self.engine.task.n_actions), bool)


def _masked_q(rule: Rule, rows: Array) -> Array | None:
    values = rule.action_values(rows)
    return None if values is None else np.where(rule.legal[rows], values, -np.inf)


def _first_best(preferences: Array, legal: Array) -> Array:
    # A legal action wins even where a model has nothing to say of it.
    return np.where(legal, np.maximum(preferences, -1e300), -np.inf).argmax(axis=1)

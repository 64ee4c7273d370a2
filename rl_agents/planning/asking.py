"""Asking an agent or a Solution what it does, in a world that may number its states in another way."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from rl_agents.planning.arrays import Floats
from rl_agents.tasks.task import Task
from rl_envs.mdp import MDP


class Asker:
    """Gets the random policy that an agent follows, if it has one, and otherwise its greedy action.

    Args:
        agent: One of ours, one of SB3's, or a Solution.
        step: The steps taken so far, on which a Solution with a horizon depends.
    """

    def __init__(self, agent: Any, step: int | None = None) -> None:
        self.agent, self.step = agent, step or 0
        self.is_a_solution = hasattr(agent, "policy_at")
        if self.is_a_solution and agent.horizon and step is None:
            raise ValueError(
                "This Solution has a horizon, so its actions depend on the step, but one fixed policy is "
                "needed. Value it with start_value, or give one step's actions, solution.policy_at(step)."
            )
        self.task = task if isinstance(task := getattr(agent, "task", None), Task) else None
        self.is_from_a_log = bool(self.task and self.task.from_log)
        self._world: Any = agent.mdp if self.is_a_solution else self.task  # which holds its names
        self._takes_masks = "action_masks" in inspect.signature(agent.predict).parameters

    def has_names(self, state_names: Sequence[str], action_names: Sequence[str]) -> bool:
        """Whether it comes from a world that has these names, in this order."""
        own = self._world
        return bool(own) and [*own.state_names, *own.action_names] == [*state_names, *action_names]

    def numbers_otherwise(self, state_names: Sequence[str], action_names: Sequence[str]) -> bool:
        """Whether it knows some of these names, but in other places. A grid's numbers go by its map."""
        own = self._world
        if not own or (self.agent.grid if self.is_a_solution else own.coordinates) is not None:
            return False
        names = list(own.state_names)
        if is_nameless(own) or set(names).isdisjoint(state_names):
            return False
        shares_actions = not set(own.action_names).isdisjoint(action_names)
        return names != list(state_names) or (shares_actions and list(own.action_names) != list(action_names))

    def reorders(self, state_names: Sequence[str], action_names: Sequence[str]) -> bool:
        """Whether it has just these names in another order, as a file may have an env's numbers."""
        own = self._world
        are_the_same = own and (set(own.state_names), set(own.action_names)) == (
            {*state_names},
            {*action_names},
        )
        return bool(are_the_same) and not self.has_names(state_names, action_names)

    def table(self) -> Any:
        """A Solution's actions [s] or probabilities [s, a]."""
        if self.agent.probabilities is not None:
            return self.agent.probabilities
        return self.agent.policy_at(min(self.step, (self.agent.horizon or 1) - 1))

    def by_observation(self, observation: Any, mask: Any = None) -> dict[Any, float]:
        """The probability of each action, as `env.step` takes it."""
        agent, masks = self.agent, {"action_masks": mask} if self._takes_masks and mask is not None else {}
        if self.is_a_solution:
            return agent.chances(observation, self.step)
        if (
            self.task
            and (followed := agent.policy.followed(observation, mask)) is not None
            and followed.any()
        ):
            return _possible(followed, first=int(self.task.action_space.start))
        predict = agent.policy.predict if self.task else agent.predict
        return {int(np.asarray(predict(observation, deterministic=True, **masks)[0]).item()): 1.0}

    def by_name(self, state: str, legal: Collection[str] = ()) -> dict[str, float]:
        """The probability of each action's name. `legal` are the names that it may choose from, if known."""
        if self.is_a_solution:
            mdp, index = self.agent.mdp, self.agent.mdp.state_index(state)
            chances = self.agent.chances_in(index, self.step)
            return {mdp.action_name(index, action): chance for action, chance in chances.items()}
        assert self.task
        observation, first = self.task.observation_named(state), int(self.task.action_space.start)
        mask = np.array([name in legal for name in self.task.all_action_names])
        chances = self.by_observation(observation, mask if mask.any() else None)
        return {self.task.action_name(observation, action - first): p for action, p in chances.items()}


def is_nameless(world: Task | MDP) -> bool:
    """Whether its states have only their indices for names and for values."""
    has_own_values = bool(world.states) and not isinstance(world.states, range)
    return not has_own_values and all(name == str(index) for index, name in enumerate(world.state_names))


def _possible(probabilities: Floats, first: int) -> dict[int, float]:
    return {action: chance for action, chance in enumerate(probabilities.tolist(), first) if chance}

"""The forms in which a policy can be given: by names, as an array, as a function or as another agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.planning import Solution
from rl_agents.rules.fixed_policy import LookUp
from rl_agents.tasks.spaces import to_digits
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_envs.mdp import PROBABILITY_TOLERANCE


def probabilities_of(policy: Any, task: Task, keyword: str = "target_policy") -> LookUp:
    """A look-up of action probabilities. They are all zero in a state that the policy does not mention.

    `keyword` is what errors call the policy.
    """
    if hasattr(policy, "predict") and not _is_by_index(policy, task):
        return _asking(
            lambda observation: policy.predict(observation, deterministic=True)[0].item(), task, keyword
        )
    if isinstance(policy, str):
        raise ValueError(f'{keyword} is {policy!r}, but the only policy that has a name is "uniform".')
    if callable(policy):
        return _asking(policy, task, keyword)
    if isinstance(policy, Mapping):
        space = task.observation_space
        by_digits = {
            tuple(to_digits(space, _state(task, state, keyword))): choice for state, choice in policy.items()
        }
        return _asking(lambda observation: by_digits.get(tuple(to_digits(space, observation))), task, keyword)
    if not can_enumerate(task.observation_space, task.n_actions):
        raise ValueError(f"An array can give {keyword} only where the states can be listed. Use a function.")
    table = np.asarray(policy.policy if isinstance(policy, Solution) else policy)
    n_states = Enumerated(task.observation_space).count
    if table.shape == (n_states, task.n_actions) and table.dtype.kind in "biuf":
        return lambda rows, observations: _checked(table[rows].astype(float), keyword)
    if table.shape != (n_states,):
        raise ValueError(
            f"{keyword} has shape {table.shape}. It needs ({n_states},) or ({n_states}, {task.n_actions})."
        )
    if table.dtype.kind in "iu":
        if not 0 <= table.min() <= table.max() < task.n_actions:
            raise ValueError(f"The actions of {keyword} must be from 0 to {task.n_actions - 1}.")
        return lambda rows, observations: table[rows, None] == np.arange(task.n_actions)
    return probabilities_of(
        dict(
            zip(
                map(Enumerated(task.observation_space).observation, range(n_states)),
                table.tolist(),
                strict=True,
            )
        ),
        task,
        keyword,
    )


def _is_by_index(policy: Any, task: Task) -> bool:
    """Whether this is a `Solution` whose states are numbered as the agent's are, so its array can be read."""
    space = task.observation_space
    return (
        isinstance(policy, Solution) and getattr(space, "n", None) == len(policy.policy) and not task.from_log
    )


def _state(task: Task, state: Any, keyword: str) -> Any:
    observation = task.observation_named(state)
    if not task.observation_space.contains(observation):
        raise ValueError(f"{keyword} names the state {state!r}, which is not in {task.observation_space}.")
    return observation


def _asking(choice_at: Any, task: Task, keyword: str) -> LookUp:
    def look_up(rows: Sequence[int], observations: Sequence[Any]) -> Array:
        table = np.zeros((len(rows), task.n_actions))
        for row, observation in zip(table, observations, strict=True):
            choice = choice_at(observation)
            if isinstance(choice, Mapping):
                for action, probability in choice.items():
                    row[task.action_named(observation, action)] += probability
                _checked(row[None], keyword)
            elif np.ndim(choice) == 1:
                row[:] = _checked(np.array([choice], float).reshape(1, task.n_actions), keyword)
            elif choice is not None:
                row[
                    task.action_named(
                        observation, int(choice) if isinstance(choice, bool | np.bool_) else choice
                    )
                ] = 1
        return table

    return look_up


def _checked(table: Array, keyword: str) -> Array:
    wrong = ~((table >= 0).all(axis=1) & (abs(table.sum(axis=1) - 1) <= PROBABILITY_TOLERANCE))
    if wrong.any():
        raise ValueError(
            f"{keyword} has {table[wrong][0].tolist()}, which are not probabilities that sum to 1."
        )
    return table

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


def probabilities_of(policy: Any, task: Task) -> LookUp:
    """A look-up of action probabilities. They are all zero in a state that the policy does not mention."""
    if hasattr(policy, "predict"):
        return _asking(lambda observation: policy.predict(observation, deterministic=True)[0].item(), task)
    if callable(policy):
        return _asking(policy, task)
    if isinstance(policy, Mapping):
        space = task.observation_space
        by_digits = {tuple(to_digits(space, _state(task, state))): choice for state, choice in policy.items()}
        return _asking(lambda observation: by_digits.get(tuple(to_digits(space, observation))), task)
    if not can_enumerate(task.observation_space, task.n_actions):
        raise ValueError(
            "An array can give target_policy only where the states can be listed. Use a function."
        )
    table = np.asarray(policy.policy if isinstance(policy, Solution) else policy)
    n_states = Enumerated(task.observation_space).count
    if table.shape == (n_states, task.n_actions) and table.dtype.kind in "biuf":
        return lambda rows, observations: _checked(table[rows].astype(float))
    if table.shape != (n_states,):
        raise ValueError(
            f"target_policy has shape {table.shape}. "
            f"It needs ({n_states},) or ({n_states}, {task.n_actions})."
        )
    if table.dtype.kind in "iu":
        if not 0 <= table.min() <= table.max() < task.n_actions:
            raise ValueError(f"The actions of target_policy must be from 0 to {task.n_actions - 1}.")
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
    )


def _state(task: Task, state: Any) -> Any:
    observation = task.observation_named(state)
    if not task.observation_space.contains(observation):
        raise ValueError(
            f"target_policy names the state {state!r}, which is not in {task.observation_space}."
        )
    return observation


def _asking(choice_at: Any, task: Task) -> LookUp:
    def look_up(rows: Sequence[int], observations: Sequence[Any]) -> Array:
        chances = np.zeros((len(rows), task.n_actions))
        for row, observation in zip(chances, observations, strict=True):
            choice = choice_at(observation)
            if isinstance(choice, Mapping):
                for action, chance in choice.items():
                    row[task.action_named(observation, action)] += chance
                _checked(row[None])
            elif np.ndim(choice) == 1:
                row[:] = _checked(np.array([choice], float).reshape(1, task.n_actions))
            elif choice is not None:
                row[
                    task.action_named(
                        observation, int(choice) if isinstance(choice, bool | np.bool_) else choice
                    )
                ] = 1
        return chances

    return look_up


def _checked(chances: Array) -> Array:
    wrong = ~((chances >= 0).all(axis=1) & (abs(chances.sum(axis=1) - 1) <= PROBABILITY_TOLERANCE))
    if wrong.any():
        raise ValueError(
            f"target_policy has {chances[wrong][0].tolist()}, which are not probabilities that sum to 1."
        )
    return chances

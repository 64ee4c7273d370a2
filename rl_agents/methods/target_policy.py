"""The forms in which a policy can be given: by names, as an array, as a function or as another agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from rl_agents.component import Array
from rl_agents.planning.asking import Asker, is_nameless
from rl_agents.rules.fixed_policy import LookUp
from rl_agents.tasks.spaces import is_countable, to_digits
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.tasks.task import Task
from rl_envs.mdp import PROBABILITY_TOLERANCE

_FIRST_REPEATS, _STATES_ASKED_AGAIN = 100, 300


def probabilities_of(policy: Any, task: Task, keyword: str = "target_policy") -> LookUp:
    """A look-up of action probabilities. They are all zero in a state that the policy does not mention.

    `keyword` is what errors call the policy.
    """
    if isinstance(policy, str):
        raise ValueError(f'{keyword} is {policy!r}, but the only policy that has a name is "uniform".')
    if hasattr(policy, "predict"):
        return _from_agent(Asker(policy), task, keyword)
    if callable(policy):
        if is_countable(task.observation_space):  # then each state's first answer is kept
            policy = _refusing_draws(policy, keyword)
        return _asking(lambda observation: policy(task.own_state(observation)), task, keyword)
    if isinstance(policy, Mapping):
        space = task.observation_space
        by_digits = {
            tuple(to_digits(space, _state(task, state, keyword))): choice for state, choice in policy.items()
        }
        return _asking(lambda observation: by_digits.get(tuple(to_digits(space, observation))), task, keyword)
    return _from_array(np.asarray(policy), task, keyword)


def _refusing_draws(policy: Callable[[Any], Any], keyword: str) -> Callable[[Any], Any]:
    """The same function, which is asked again about its first states to see that it draws nothing."""
    calls = count(1)

    def asked_again(state: Any) -> Any:
        choice, call = policy(state), next(calls)
        repeats = 1 + _FIRST_REPEATS // call if call <= _STATES_ASKED_AGAIN else 0
        if any(repr(policy(state)) != repr(choice) for _ in range(repeats)):
            raise ValueError(
                f"{keyword} gives different answers for the state {state!r}. For a random policy, return the "
                "probabilities of the actions, as a list or a dict, in place of drawing one."
            )
        return choice

    return asked_again


def _from_array(table: Array, task: Task, keyword: str) -> LookUp:
    """From probabilities [s, a], or from actions [s] by number or by name."""
    if not can_enumerate(task.observation_space, task.n_actions):
        raise ValueError(f"An array can give {keyword} only where the states can be listed. Use a function.")
    states = Enumerated(task.observation_space)
    if table.shape == (states.count, task.n_actions) and table.dtype.kind in "biuf":
        return lambda rows, observations: _checked(table[rows].astype(float), keyword)
    if table.shape != (states.count,):
        raise ValueError(
            f"{keyword} has shape {table.shape}. "
            f"It needs ({states.count},) or ({states.count}, {task.n_actions})."
        )
    if table.dtype.kind not in "iu":
        return _asking(lambda observation: table.item(states.find(observation)), task, keyword)
    if not 0 <= table.min() <= table.max() < task.n_actions:
        raise ValueError(f"The actions of {keyword} must be from 0 to {task.n_actions - 1}.")
    return lambda rows, observations: table[rows, None] == np.arange(task.n_actions)


def _from_agent(asker: Asker, task: Task, keyword: str) -> LookUp:
    """What an agent or a `Solution` does."""
    space = task.observation_space
    # A log or another model numbers its states and actions in its own way, so they are matched by name.
    if is_nameless(task) and isinstance(space, Discrete) and can_enumerate(space, task.n_actions):
        numerals = [str(space.start + index) for index in range(space.n)]
        is_named = asker.reorders(numerals, task.all_action_names)
    else:
        is_named = asker.numbers_otherwise(task.state_names, task.action_names)
    if is_named or task.from_log or asker.is_from_a_log:
        if not (asker.is_a_solution or asker.task):
            raise ValueError(
                f"{keyword} is an agent that knows no names. Give the env too, to look them up in."
            )
        return _asking(lambda observation: asker.by_name(task.state_name(observation)), task, keyword)
    if asker.is_a_solution and isinstance(space, Discrete) and space.n == len(asker.table()):
        return _from_array(asker.table(), task, keyword)

    def as_probabilities(observation: Any) -> list[float] | None:
        # A space can hold observations that never occur, such as Blackjack's, and a Solution refuses those.
        with suppress(ValueError) if asker.is_a_solution else nullcontext():
            chances, first = asker.by_observation(observation), int(task.action_space.start)
            return [chances.get(first + action, 0.0) for action in range(task.n_actions)]
        return None

    return _asking(as_probabilities, task, keyword)


def _state(task: Task, state: Any, keyword: str) -> Any:
    observation = task.observation_of(state)
    if not task.observation_space.contains(observation):
        raise ValueError(f"{keyword} names the state {state!r}, which is not in {task.observation_space}.")
    return observation


def _asking(choice_at: Callable[[Any], Any], task: Task, keyword: str) -> LookUp:
    """`choice_at(observation)` is an action, a dict or a list of probabilities, or None."""

    def look_up(rows: Sequence[int], observations: Sequence[Any]) -> Array:
        table = np.zeros((len(rows), task.n_actions))
        for row, observation in zip(table, observations, strict=True):
            choice = choice_at(observation)
            if isinstance(choice, Mapping):
                for action, probability in choice.items():
                    row[task.action_of(observation, action)] += probability
                _checked(row[None], keyword)
            elif np.ndim(choice) == 1 and not (isinstance(choice, tuple) and choice in task.actions):
                row[:] = _checked(np.array([choice], float).reshape(1, task.n_actions), keyword)
            elif task.actions and isinstance(choice, Real) and choice not in task.actions:
                pass  # perhaps a terminal state. If the agent ever has to act there, that is an error
            elif choice is not None:
                action = int(choice) if isinstance(choice, bool | np.bool_) else choice
                row[task.action_of(observation, action)] = 1
        return table

    return look_up


def _checked(table: Array, keyword: str) -> Array:
    wrong = ~((table >= 0).all(axis=1) & (abs(table.sum(axis=1) - 1) <= PROBABILITY_TOLERANCE))
    if wrong.any():
        raise ValueError(
            f"{keyword} has {table[wrong][0].tolist()}, which are not probabilities that sum to 1."
        )
    return table

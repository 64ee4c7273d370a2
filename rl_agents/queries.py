"""Asking any agent, SB3's own included, for its values, its greedy policy and some episodes."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.agents.base import Agent
from rl_agents.agents.baselines import sb3_q_values, sb3_state_values
from rl_agents.agents.configured import usable_env
from rl_agents.component import Array
from rl_agents.episodes import Episodes
from rl_agents.options import whole_number
from rl_agents.spaces import as_batch
from rl_agents.states import Enumerated, can_enumerate
from rl_agents.task import Task

_BATCH = 1024
_LONGEST_EPISODE = 100_000


class NoValuesError(ValueError):
    """This kind of agent does not estimate that."""


def q_values(agent: Any, observations: Sequence[Any] | None = None) -> Array:
    """Q[state, action] by state index, or for the given observations. Known illegal pairs have −∞."""
    values = (
        agent.policy.q_values(observations)
        if isinstance(agent, Agent)
        else _ask(sb3_q_values, agent, observations)
    )
    if values is None:
        raise NoValuesError(f"{type(agent).__name__} has no Q-values.")
    return values


def state_values(agent: Any, observations: Sequence[Any] | None = None) -> Array:
    """V[state]: the agent's own estimate, or else the greatest Q-value."""
    values = (
        agent.policy.state_values(observations)
        if isinstance(agent, Agent)
        else _ask(sb3_state_values, agent, observations)
    )
    if values is None:
        raise NoValuesError(f"{type(agent).__name__} has no state values.")
    return values


def takes_masks(agent: Any) -> bool:
    """Whether `predict` can be told which actions are legal."""
    return "action_masks" in inspect.signature(agent.predict).parameters


def greedy_policy(agent: Any, masks: Array | None = None) -> Array:
    """The action, counted from 0, that `predict(deterministic=True)` takes in each state.

    `masks[state, action]` is for foreign agents whose `predict` takes `action_masks`, such as MaskablePPO.
    """
    if isinstance(agent, Agent):
        return agent.policy.greedy_actions()
    everything, chosen = _every_observation(agent), []
    masks = masks if takes_masks(agent) else None
    for first in range(0, len(everything), _BATCH):
        extra = {} if masks is None else {"action_masks": masks[first : first + _BATCH]}
        batch = as_batch(agent.observation_space, everything[first : first + _BATCH])
        chosen.append(agent.predict(batch, deterministic=True, **extra)[0])
    return np.concatenate(chosen) - agent.action_space.start


def record_episodes(
    agent: Any, env: Any, episodes: int = 1, *, deterministic: bool = False, seed: int | None = None
) -> Episodes:
    """Play episodes without learning. One that has not ended after 100,000 steps is cut short."""
    if not isinstance(env := usable_env(env), gym.Env):
        raise ValueError("Episodes are recorded on one env, not on a VecEnv.")
    task, log = Task.of(env), []
    is_masked = takes_masks(agent)
    for episode in range(whole_number("episodes", episodes)):
        observation, info = env.reset(seed=None if episode else seed)
        steps: list[tuple[str, str, str | None, Any]] = []
        terminated = truncated = False
        while not (terminated or truncated) and len(steps) < _LONGEST_EPISODE:
            extra = {"action_masks": info["action_mask"]} if is_masked and "action_mask" in info else {}
            action = int(agent.predict(observation, deterministic=deterministic, **extra)[0])
            taken = (
                task.state_name(observation),
                task.action_name(observation, action - task.action_space.start),
            )
            observation, reward, terminated, truncated, info = env.step(action)
            steps.append((*taken, None if terminated else task.state_name(observation), reward))
        log.append(steps)
    return Episodes.from_steps(log)


def _every_observation(agent: Any) -> list[Any]:
    if not can_enumerate(agent.observation_space, 1):
        raise ValueError(
            f"The states of {agent.observation_space} cannot be listed. Pass the observations to value."
        )
    states = Enumerated(agent.observation_space)
    return [states.observation(row) for row in range(states.count)]


def _ask(question: Any, agent: Any, observations: Sequence[Any] | None) -> Array | None:
    asked = _every_observation(agent) if observations is None else list(observations)
    batches = (
        as_batch(agent.observation_space, asked[first : first + _BATCH])
        for first in range(0, len(asked), _BATCH)
    )
    answers = [question(agent, batch) for batch in batches]
    return None if answers[0] is None else np.concatenate(answers)

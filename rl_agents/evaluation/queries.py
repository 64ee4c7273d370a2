"""Asking any agent, SB3's own included, for its values, its greedy policy and some episodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.playing import takes_masks
from rl_agents.tasks.spaces import as_batch
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.training.learner import Learner

_BATCH = 1024


class NoValuesError(ValueError):
    """This kind of agent does not estimate that."""


def q_values(agent: Any, observations: Sequence[Any] | None = None) -> Array:
    """Q[state, action] by state index, or for the given observations. Known illegal pairs have −∞."""
    return _values("Q-values", "q_values", agent, observations)


def state_values(agent: Any, observations: Sequence[Any] | None = None) -> Array:
    """V[state]: the agent's own estimate, or else the greatest Q-value."""
    return _values("state values", "state_values", agent, observations)


def greedy_policy(agent: Any, masks: Array | None = None) -> Array:
    """The action, counted from 0, that `predict(deterministic=True)` takes in each state.

    `masks[state, action]` is for foreign agents whose `predict` takes `action_masks`, such as MaskablePPO.
    """
    if isinstance(agent, Learner):
        return agent.policy.greedy_actions()
    everything, chosen = _every_observation(agent), []
    masks = masks if takes_masks(agent) else None
    for first in range(0, len(everything), _BATCH):
        extra = {} if masks is None else {"action_masks": masks[first : first + _BATCH]}
        batch = as_batch(agent.observation_space, everything[first : first + _BATCH])
        chosen.append(agent.predict(batch, deterministic=True, **extra)[0])
    return np.concatenate(chosen) - agent.action_space.start


def followed_policy(agent: Any, masks: Array) -> Array | None:
    """[state, action]: the policy that a passive agent values, or `random`'s. None if it seeks its own."""
    return agent.rule.followed_policy(np.arange(len(masks)), masks) if isinstance(agent, Learner) else None


def _every_observation(agent: Any) -> list[Any]:
    if not can_enumerate(agent.observation_space, 1):
        raise ValueError(
            f"The states of {agent.observation_space} cannot be listed. Pass the observations to value."
        )
    states = Enumerated(agent.observation_space)
    return [states.observation(row) for row in range(states.count)]


def _values(what: str, method: str, agent: Any, observations: Sequence[Any] | None) -> Array:
    if isinstance(agent, Learner):
        parts = [getattr(agent.policy, method)(observations)]
    else:
        from rl_agents.agents import baselines

        of_sb3s = getattr(baselines, f"sb3_{method}")
        asked = _every_observation(agent) if observations is None else list(observations)
        batches = (asked[first : first + _BATCH] for first in range(0, len(asked), _BATCH))
        parts = [of_sb3s(agent, as_batch(agent.observation_space, batch)) for batch in batches]
    if parts[0] is None:
        raise NoValuesError(f"{type(agent).__name__} has no {what}.")
    return np.concatenate(parts)

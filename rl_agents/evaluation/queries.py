"""Asking any agent, SB3's own and a Solution included, for its values and its greedy policy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.playing import Predictor, takes_masks
from rl_agents.planning.solution import Solution
from rl_agents.tasks.spaces import as_batch
from rl_agents.tasks.states import Enumerated, can_enumerate
from rl_agents.training.learner import Learner
from rl_envs.building.translation import Translation

_BATCH = 1024


class NoValuesError(ValueError):
    """This kind of agent does not estimate that."""


def q_values(agent: Predictor, observations: Sequence[object] | None = None) -> Array:
    """An agent's action values.

    Args:
        agent: One of ours, one of SB3's, or a Solution.
        observations: The states to value. By default all of them, where they can be listed.

    Returns:
        Q[state, action], which is −∞ where the agent knows that the action is illegal.

    Example:
        >>> from rl_agents import make_learner
        >>> q_values(make_learner("q-learning", "chain").observe("S4", "exit", 10, None))[3].tolist()
        [10.0, -inf]
    """
    return _values("Q-values", "q_values", agent, observations)


def state_values(agent: Predictor, observations: Sequence[object] | None = None) -> Array:
    """An agent's state values. The arguments are those of `q_values`.

    Returns:
        V[state]: the agent's own estimate, or else its greatest Q-value.
    """
    return _values("state values", "state_values", agent, observations)


def greedy_policy(agent: Predictor, masks: Array | None = None) -> Array:
    """What `predict(deterministic=True)` does in each state.

    Args:
        agent: One of ours, one of SB3's, or a Solution.
        masks: [state, action], for an SB3 agent whose `predict` takes `action_masks`, such as MaskablePPO.

    Returns:
        The action, counted from 0, by state.
    """
    if isinstance(agent, Learner):
        return agent.policy.greedy_actions()
    if isinstance(agent, Solution):
        return agent.policy.copy()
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
    if isinstance(agent, Solution):
        values = agent.q_values if method == "q_values" else agent.values
        if observations is None:
            return values.copy()
        return values[list(map(Translation(agent.mdp).state_of, observations))]
    if isinstance(agent, Learner):
        if agent.task.takes_logs_numbers and observations is not None:
            observations = list(map(agent.task.observation_named, observations))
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

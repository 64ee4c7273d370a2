"""Reading any agent's policy and values, by the states of a model."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.component import Array
from rl_agents.evaluation.playing import normalizer_of, takes_masks
from rl_agents.evaluation.queries import NoValuesError, followed_policy, greedy_policy, state_values
from rl_agents.planning import Solution, UnboundedValuesError
from rl_agents.rules.base import Rule
from rl_agents.tasks.spaces import as_batch
from rl_agents.tasks.states import Enumerated
from rl_agents.training.learner import Learner
from rl_envs.building.inspection import why_no_model
from rl_envs.building.translation import Translation
from rl_envs.mdp import MDP

_BATCH = 1024
_MOST_ROWS_PER_STATE = 100
_DRAWS_TO_SEE_CHANCE = 300


class PolicyReader:
    """An agent knows observations and the env's actions. A model knows states and actions by index."""

    def __init__(self, mdp: MDP, env: gym.Env) -> None:
        self.mdp = mdp
        self.is_numbered_alike = why_no_model(env) is None and mdp.exact
        self.translation = Translation(mdp, env)

    def greedy(self, agent: Any, step: int | None = None) -> Array:
        """[state]: the action that `predict(deterministic=True)` takes. `step` is for a Solution."""
        is_from_a_log = isinstance(agent, Learner) and agent.task.takes_logs_numbers
        if self.is_numbered_alike and not (is_from_a_log or isinstance(agent, Solution)):
            return greedy_policy(agent, self.mdp.mask)
        policy, translation = self.mdp.legal.argmax(axis=1), self.translation
        space = getattr(
            agent, "observation_space", translation.observation_space
        )  # SB3 sees tuples as arrays
        for first in range(0, len(self._shown), _BATCH):
            states = self._shown[first : first + _BATCH]
            batch = as_batch(space, self._seen_by(agent, states))
            has_masks = takes_masks(agent) and not self.mdp.mask.all()
            masks = {"action_masks": self.mdp.mask[states][:, self._actions]} if has_masks else {}
            memory = None if step is None else (np.full(len(states), step),)
            actions, _ = agent.predict(batch, memory, deterministic=True, **masks)
            policy[states] = [translation.action_of(action) for action in actions]
        return policy

    def followed(self, agent: Any) -> Array | None:
        """[state, action]: the probabilities of a fixed policy that the agent follows, if it has one."""
        if isinstance(agent, Solution):
            return None if agent.probabilities is None else self._solutions_probabilities(agent)
        if not follows_a_policy(agent) or not isinstance(agent.states, Enumerated):
            return None
        masks = self.mdp.mask
        if self.is_numbered_alike:
            return followed_policy(agent, masks)
        policy = masks / masks.sum(axis=1, keepdims=True)
        by_row = agent.rule.followed_policy(np.array(self._rows(agent)), masks[self._shown][:, self._actions])
        policy[self._shown[:, None], self._actions] = by_row
        return policy

    def values(self, agent: Any) -> Array | None:
        """[state]: the agent's own estimates, if it has any that are in the world's units."""
        if getattr(normalizer_of(agent), "norm_reward", False):
            return None
        try:
            if isinstance(agent, Solution):
                return agent.values if agent.mdp.state_names == self.mdp.state_names else None
            if self.is_numbered_alike:
                return state_values(agent)
            values = np.zeros(self.mdp.n_states)
            values[self._shown] = state_values(agent, self._seen_by(agent, self._shown))
            return values
        except (NoValuesError, UnboundedValuesError):
            return None

    def knows_outcomes(self, policy: Array) -> bool:
        """False if it takes a masked action in an env of the user's, which the model does not cover."""
        if self.is_numbered_alike:
            return True
        taken = policy > 0 if policy.ndim == 2 else policy[:, None] == np.arange(self.mdp.n_actions)
        return not (taken & ~self.mdp.legal)[self._shown].any()

    def gaps_by_state(self, gaps: Array) -> Array:
        """The model's gaps, with NaN where it does not know what an action does."""
        return gaps if self.is_numbered_alike else np.where(self.mdp.legal, gaps, np.nan)

    def gaps_by_row(self, gaps: Array, horizon: int, agent: Learner) -> tuple[Array, int] | None:
        """The gaps and the horizon for `Run.track`, or None if a row does not tell which state it is.

        An episode's first step has a stage of its own, since a start may look like a later state.
        In Blackjack, a natural looks like any soft 21.
        """
        if self.is_numbered_alike:
            return gaps, horizon
        if not self.mdp.exact or not isinstance(agent.states, Enumerated):
            return None
        mdp, rows = self.mdp, np.array(self._rows(agent))
        if agent.states.count > _MOST_ROWS_PER_STATE * len(rows):
            return None
        gaps = self.gaps_by_state(gaps if horizon else gaps.repeat(2, axis=0))[:, self._shown][
            ..., self._actions
        ]
        by_row = np.zeros((len(gaps), agent.states.count, agent.task.n_actions))
        is_first, is_later = mdp.start[self._shown] > 0, np.isin(self._shown, mdp.next_state[~mdp.terminated])
        for stages, occurs in ((slice(-1, None), is_first), (slice(None, -1), is_later)):
            if len(np.unique(rows[occurs])) < occurs.sum():
                return None
            by_row[stages, rows[occurs]] = gaps[stages, occurs]
        return by_row, len(by_row)

    @cached_property
    def _shown(self) -> Array:
        """The states in which the env asks for an action."""
        is_seen = [observation is not None for observation in self.translation.observations]
        return np.flatnonzero(is_seen & self.mdp.reachable & ~self.mdp.terminal)

    @cached_property
    def _actions(self) -> list[int]:
        """The model's index of each of the env's actions."""
        space: Any = self.translation.action_space
        return [self.translation.action_of(int(space.start) + index) for index in range(space.n)]

    def _solutions_probabilities(self, solution: Solution) -> Array:
        policy = self.mdp.mask / self.mdp.mask.sum(axis=1, keepdims=True)
        policy[self._shown] = 0
        for state in self._shown.tolist():
            for action, chance in solution.chances(self.translation.observations[state]).items():
                policy[state, self.translation.action_of(action)] = chance
        return policy

    def _seen_by(self, agent: Any, states: Array) -> list[Any]:
        """The observations of these states, scaled by any VecNormalize that the agent trained under."""
        observations = [self.translation.observations[state] for state in states.tolist()]
        normalizer = normalizer_of(agent)
        return list(map(normalizer.normalize_obs, observations)) if normalizer else observations

    def _rows(self, agent: Learner) -> list[int]:
        return [agent.states.find(observation) for observation in self._seen_by(agent, self._shown)]


def follows_a_policy(agent: object) -> bool:
    """Whether the agent acts by a fixed policy, as `random` and `td` do, and does not seek its own."""
    if isinstance(agent, Solution):
        return agent.probabilities is not None
    return isinstance(agent, Learner) and type(agent.rule).followed_policy is not Rule.followed_policy


def has_memory(agent: object) -> bool:
    """Whether its action depends on more than the present state: on an LSTM, or on the steps taken."""
    is_timed = isinstance(agent, Solution) and agent.horizon is not None
    return is_timed or hasattr(getattr(agent, "policy", None), "lstm_actor")


def acts_at_random(agent: Any) -> bool:
    """Whether a plain-Python agent with no `q_value`, and so no greedy policy, is seen to vary its action."""
    if (
        not hasattr(agent, "plain")
        or hasattr(agent.plain, "q_value")
        or not isinstance(agent.states, Enumerated)
    ):
        return False
    visited = np.flatnonzero(agent.rule.visits.any(axis=1))[:_DRAWS_TO_SEE_CHANCE].tolist()
    draws = 2 + _DRAWS_TO_SEE_CHANCE // max(len(visited), 1)
    observations = map(agent.states.observation, visited)
    return any(len({int(agent.predict(each)[0]) for _ in range(draws)}) > 1 for each in observations)

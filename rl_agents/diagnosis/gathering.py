"""Reading the facts of a run from an agent: ours, a plain-Python one, or SB3's."""

from __future__ import annotations

from copy import copy, deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from rl_agents.component import Array
from rl_agents.diagnosis.facts import RunFacts
from rl_agents.evaluation.own_env import single_env
from rl_agents.evaluation.playing import ready_to_play
from rl_agents.evaluation.queries import NoValuesError, q_values
from rl_agents.experiments.policies import PolicyReader, follows_a_policy
from rl_agents.experiments.score import MASKED_ACTIONS
from rl_agents.exploration import EpsilonGreedy
from rl_agents.planning import UnboundedValuesError
from rl_agents.rules.base import ValueRule
from rl_agents.tasks.envs import World, usable_env
from rl_agents.tasks.spaces import unbatch
from rl_agents.tasks.task import Task
from rl_agents.training.learner import Learner
from rl_agents.values.linear import Linear
from rl_envs.building.inspection import NoModelError, finite_world
from rl_envs.building.translation import Translation
from rl_envs.env import MDPEnv

_POINTS = 21  # at which a schedule is read
_MOST_WEIGHTS, _MOST_ENTRIES = 1000, 10_000_000  # of a feature matrix that is fitted to Q*


class AgentReader(PolicyReader):
    """Reads an agent's tables too, by the states and actions of a model."""

    @cached_property
    def _shown(self) -> Array:
        """Where an agent numbers the states as the model does, it can be asked about them all."""
        return np.arange(self.mdp.n_states) if self.is_numbered_alike else super()._shown

    def q_values(self, agent: Any) -> Array | None:
        """[state, action]: the agent's own estimates, if it has any."""
        try:
            return self.by_state(q_values(agent, self._seen_by(agent, self._shown)))
        except (NoValuesError, UnboundedValuesError):
            return None

    def rows(self, agent: Learner) -> Array:
        """The agent's row for each state in which the env asks for an action."""
        return np.array([agent.engine.find(observation) for observation in self._seen_by(agent, self._shown)])

    def by_state(self, table: Array) -> Array:
        """From a table by `rows` and the env's actions, to one by the model's states and actions."""
        spread = np.zeros((*self.mdp.legal.shape, *table.shape[2:]))
        spread[self._shown[:, None], self._actions] = table
        return spread


def facts_of(agent: Any, world: World | None) -> RunFacts:
    """All that the agent can tell of its last run. `world` is None for the agent's own env."""
    if follows_a_policy(agent):
        raise ValueError(f"{type(agent).__name__} follows a fixed policy, so it cannot fall short of V*.")
    env = single_env(agent) if world is None else usable_env(world)
    agent, model = ready_to_play(agent, env), finite_world(env)
    reader = AgentReader(model.mdp, env)
    if not reader.knows_outcomes(policy := reader.greedy(agent)):
        raise NoModelError(
            f"This agent takes {MASKED_ACTIONS}. Use one that reads masks, as ours and MaskablePPO do."
        )
    known: dict[str, Any]
    if isinstance(agent, Learner):
        tables = _tables_of_ours(agent, reader.rows(agent))
        known = _settings_of_ours(agent) | {name: reader.by_state(table) for name, table in tables.items()}
    else:
        known = _settings_of_sb3s(agent, reader.translation, model.mdp.legal.shape)
    known |= {"q_values": reader.q_values(agent), "cells": Task.of(env).coordinates}
    known["world_gamma"] = model.mdp.gamma if isinstance(env.unwrapped, MDPEnv) else None
    return RunFacts(model.mdp, agent.gamma, policy, model.time_limit, **known)


def _tables_of_ours(agent: Learner, rows: Array) -> dict[str, Array]:
    rule = agent.rule
    tables = {"visits": rule.visits[rows]}
    if _kind(agent) == "table" and rule.uses_step_size:
        step_size_after = np.vectorize(lambda n: rule.learning_rate.at(rule.clock, max(n, 1)), [float])
        tables["step_size"] = step_size_after(tables["visits"])
    if isinstance(rule, ValueRule) and _kind(agent) == "linear":
        size = rule.q.weights.size
        if size <= _MOST_WEIGHTS and size * tables["visits"].size <= _MOST_ENTRIES:
            # Q is linear in the weights, so setting one weight to 1 at a time reads off its feature.
            probe, features = copy(rule.q), []
            for weights in np.eye(size):
                probe.weights = weights.reshape(rule.q.weights.shape)
                features.append(probe.of_rows(rows))
            tables["features"] = np.stack(features, axis=-1)
    return tables


def _settings_of_ours(agent: Learner) -> dict[str, Any]:
    settings: dict[str, Any] = {"kind": _kind(agent), "on_policy": agent.rule.on_policy}
    if (plain := getattr(agent, "plain", None)) is not None:
        # A student's settings are known only where they go by the usual names.
        epsilon, alpha = getattr(plain, "epsilon", None), getattr(plain, "alpha", None)
        settings["epsilon"] = (epsilon,) if isinstance(epsilon, int | float) else ()
        settings["step_size"] = alpha if isinstance(alpha, int | float) else None
    elif isinstance(strategy := agent.exploration, EpsilonGreedy) and not strategy.needs_counts:
        if strategy == agent.default_exploration == EpsilonGreedy(0):
            return settings  # it explores in a way of its own, as PSRL does
        clock, settings["epsilon"] = deepcopy(agent.rule.clock), []
        for share in np.linspace(0, 1, _POINTS):
            clock.counts[:] = agent.rule.clock.counts * share
            settings["epsilon"].append(strategy.epsilon.at(clock, 1))
    return settings


def _kind(agent: Learner) -> str:
    if hasattr(agent, "plain"):
        return "other"
    if not agent.takes_exploration:
        return "policy search"
    if agent.policy_name == "TablePolicy":
        return "table"
    return "linear" if isinstance(getattr(agent.rule, "q", None), Linear) else "other"


def _settings_of_sb3s(agent: Any, translation: Translation, shape: tuple[int, ...]) -> dict[str, Any]:
    """DQN has a schedule for ε, and its replay buffer holds the latest steps."""
    if not hasattr(agent, "exploration_schedule"):
        return {}
    epsilon = [agent.exploration_schedule(remaining) for remaining in np.linspace(1, 0, _POINTS)]
    settings: dict[str, Any] = {"kind": "dqn", "epsilon": epsilon}
    buffer = agent.replay_buffer
    if buffer.size() and not buffer.full:  # a full one has forgotten the earliest steps
        steps, space = slice(buffer.size()), agent.observation_space

        def in_order(stored: Array, part: Any) -> Array:
            return stored[steps].reshape(-1, *part.shape)

        if isinstance(stored := buffer.observations, dict):
            seen = unbatch(space, {key: in_order(stored[key], space[key]) for key in stored})
        else:
            seen = unbatch(space, in_order(stored, space))
        settings["visits"] = visits = np.zeros(shape)
        for observation, action in zip(seen, buffer.actions[steps].ravel().tolist(), strict=True):
            visits[translation.state_of(observation), translation.action_of(action)] += 1
    return settings

"""SB3's policy argument picks the value function."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rl_agents.exploration import EpsilonGreedy
from rl_agents.features import as_features
from rl_agents.features.base import MAX_WEIGHTS
from rl_agents.schedules import EpisodeDecay, LinearDecay
from rl_agents.tasks.task import Task
from rl_agents.values.base import ValueFunction
from rl_agents.values.linear import ActiveFeatures, Linear
from rl_agents.values.table import Table
from rl_envs.support.names import unknown_name
from rl_envs.support.validation import number, whole_number

TABLE, LINEAR, MLP = "TablePolicy", "LinearPolicy", "MlpPolicy"
_KEYWORDS = {TABLE: ["initial_value", "key"], LINEAR: ["features"], MLP: ["net_arch"]}
_LEAST_SHARE_OF_STEP, _SHARE_OF_STEP_FOR_RETURNS = 0.01, 0.4


class Chosen(NamedTuple):
    """A value function, with the settings that suit it where a table's would not."""

    values: ValueFunction
    learning_rate: Any = None
    exploration: Any = None

    def for_rule(self, trace_decay: float, waits_for_the_end: bool) -> Chosen:
        """With a smaller step size for rules that update many nearby states at once, as they share features.

        Traces add up to 1 / (1 − λ), and a whole return is noisier than a one-step target.
        """
        if not isinstance(rate := self.learning_rate, LinearDecay):
            return self
        share = max(min(1 - trace_decay / 2, 4 * (1 - trace_decay)), _LEAST_SHARE_OF_STEP)
        if waits_for_the_end:
            share = _SHARE_OF_STEP_FOR_RETURNS
        return self._replace(learning_rate=replace(rate, start=rate.start * share, end=rate.end * share))


def value_function(
    policy: str, keywords: Mapping[str, Any], task: Task, rng: np.random.Generator, device: Any
) -> Chosen:
    """What `policy` and `policy_kwargs` ask for. Only a network uses `rng` and `device`."""
    for key in keywords:
        if key not in _KEYWORDS[policy]:
            raise ValueError(unknown_name(f"{policy} keyword", key, _KEYWORDS[policy]))
    if policy == TABLE:
        return Chosen(Table(task.n_actions, number("initial_value", keywords.get("initial_value", 0))))
    if policy == LINEAR:
        encoder = as_features(keywords["features"]).encoder(task.with_true_bounds())
        columns = 1 if encoder.of_action else task.n_actions
        if len(encoder) * columns > MAX_WEIGHTS:
            raise ValueError(f"{len(encoder) * columns:,} weights is past the limit of {MAX_WEIGHTS:,}.")
        linear = Linear(ActiveFeatures(encoder, task.n_actions), columns)
        return Chosen(linear, encoder.learning_rate, encoder.exploration)
    from rl_agents.values.network import Network

    hidden = [whole_number("A layer's width", n, 1, 8192) for n in keywords.get("net_arch", (128, 128))]
    network = Network(task.observation_space, task.n_actions, hidden, rng, device)
    return Chosen(network, 1e-3, EpsilonGreedy(EpisodeDecay(1.0, 0.995, 0.01)))

"""Making the agent of one run, from whatever names it."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from rl_agents.agents.base import Agent
from rl_agents.experiments.choices import Choice, takes
from rl_agents.experiments.worlds import World
from rl_agents.registry import agent_named, make
from rl_agents.values.choice import MLP


class Builder:
    def __init__(self, choice: Choice, world: World) -> None:
        self.source = source = agent_named(choice.source) if isinstance(choice.source, str) else choice.source
        self.settings, is_class = dict(choice.settings), inspect.isclass(source)
        is_sb3_class = is_class and issubclass(source, BaseAlgorithm) and not issubclass(source, Agent)
        self.is_sb3 = is_sb3_class or (not is_class and _is_built_in(source))
        wants_gamma = world.gamma_was_given or is_sb3_class
        if wants_gamma and ((is_class and not is_sb3_class) or takes(source, "gamma")):
            self.settings.setdefault("gamma", world.gamma)
        self._takes_seed = is_class or takes(source, "seed")
        # Then a run draws from no global generator and changes nothing outside itself.
        self.is_self_contained = (
            world.is_self_contained and not self.is_sb3 and _is_built_in(source) and _is_plain(self.settings)
        )

    def __call__(self, env: gym.Env, seed: int) -> Any:
        settings = dict(self.settings) if self.is_self_contained else _copied(self.settings)
        agent = make(self.source, env, seed, **settings) if self._takes_seed else self.source(env, **settings)
        if not isinstance(agent, BaseAlgorithm):
            raise ValueError(f"A function of (env, seed) must return an agent, not {type(agent).__name__}.")
        if agent.seed is None or not self._takes_seed:
            if isinstance(agent, Agent) and agent.policy_name == MLP:
                raise ValueError("Take (env, seed) and pass the seed on, or the network's weights ignore it.")
            agent.set_random_seed(seed)
        if not isinstance(agent, Agent) and not _is_logging(agent):
            agent.set_logger(Logger(None, []))  # SB3's own would leave a temporary folder
        is_tuple = isinstance(env.observation_space, gym.spaces.Tuple)  # which SB3's agents see as arrays
        if agent.observation_space != env.observation_space and not is_tuple:
            raise ValueError(
                f"The agent observes {agent.observation_space}, but the world shows {env.observation_space}. "
                "Wrap the world where it is given to compare, so that the policy can be scored."
            )
        return agent


def _copied(settings: dict[str, Any]) -> dict[str, Any]:
    """So that what one run does to a setting cannot reach the next. An agent among them is only read."""
    return {
        key: value if isinstance(value, BaseAlgorithm) else copy.deepcopy(value)
        for key, value in settings.items()
    }


def _is_logging(agent: BaseAlgorithm) -> bool:
    return bool(agent._custom_logger or agent.verbose or agent.tensorboard_log)


def _is_built_in(source: Any) -> bool:
    return getattr(source, "__module__", "").startswith("rl_agents.") and not hasattr(source, "plain_class")


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    if is_dataclass(value):
        return _is_built_in(type(value)) and _is_plain(vars(value))
    return isinstance(value, int | float | str | None | np.generic | np.ndarray)

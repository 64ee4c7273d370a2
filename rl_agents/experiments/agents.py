"""An agent of an experiment: something that gives each run a new one, in any process."""

from __future__ import annotations

import copy
import inspect
import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import gymnasium as gym

from rl_agents.custom.loading import split_file_name
from rl_agents.experiments.choices import Choice, is_plain_data, takes
from rl_agents.experiments.recorder import WRAP_THE_WORLD
from rl_agents.planning import Solution
from rl_agents.registry import BASELINES, agent_entries, agent_named, is_learner_class, make_learner
from rl_agents.training.learner import Learner
from rl_agents.values.choice import MLP
from rl_envs.support.names import unknown_name


class AgentMaker:
    """Makes the agent that a `Choice` names.

    Attributes:
        is_built_in: It runs only our code and SB3's, and its settings are plain data.
        has_network: It needs torch, as far as can be told before it is made.
        is_function: It is a user's function, which may wrap the env that it is given.
    """

    def __init__(self, choice: Choice) -> None:
        self.choice, self.settings = choice, choice.settings
        if "seed" in self.settings:
            raise ValueError("An agent's seed is set for each run. Give seeds= instead.")
        self.source = source = _source(choice.source)
        is_baseline = isinstance(source, str) and source in BASELINES
        is_ours = inspect.isclass(source) and source.__module__.startswith("rl_agents.")
        self.is_built_in = (is_baseline or is_ours) and not hasattr(source, "plain_class")
        self.is_built_in &= is_plain_data(self.settings)
        self.is_function = callable(source) and not inspect.isclass(source)
        self.is_learner = is_learner_class(source)
        self.is_sb3 = is_baseline or (inspect.isclass(source) and not self.is_learner)
        policy = self.settings.get("policy") or getattr(source, "policies", [None])[0]
        self.has_network = self.is_sb3 or policy == MLP
        self.seeks_gain = getattr(getattr(source, "rule_class", None), "average_reward", False)

    def prepare(self) -> None:
        """Import torch if it will be needed, so that its generator and threads can be set for the run."""
        if self.has_network:
            import_module("torch")

    def make(self, env: gym.Env, seed: int, gamma: float, gamma_was_given: bool) -> Any:
        """A new agent. It learns with `gamma` if that was given, or if it cannot read the world's own."""
        if isinstance(self.source, Solution):
            return self.source.ready_for(env)
        source = agent_named(self.source) if isinstance(self.source, str) else self.source
        settings = dict(self.settings) if self.is_built_in else _copied(self.settings)
        takes_gamma = self.is_learner or takes(source, "gamma")
        if takes_gamma and (gamma_was_given or (self.is_sb3 and inspect.isclass(source))):
            settings.setdefault("gamma", gamma)
        takes_seed = inspect.isclass(source) or takes(source, "seed")
        agent = make_learner(source, env, seed, **settings) if takes_seed else source(env, **settings)
        if isinstance(agent, Solution):
            return agent.ready_for(env)
        if not isinstance(agent, Learner):
            _ready_sb3(agent)
        if agent.seed is None or not takes_seed:
            if isinstance(agent, Learner) and agent.policy_name == MLP:
                raise ValueError("Take (env, seed) and pass the seed on, or the network's weights ignore it.")
            agent.set_random_seed(seed)
        if gamma_was_given and "gamma" not in self.settings and agent.gamma != gamma:
            _set_gamma(agent, gamma)
        is_tuple = isinstance(env.observation_space, gym.spaces.Tuple)  # which SB3's agents see as arrays
        if self.is_function and agent.observation_space != env.observation_space and not is_tuple:
            raise ValueError(
                f"The agent observes {agent.observation_space}, but the world shows {env.observation_space}. "
                f"{WRAP_THE_WORLD}"
            )
        return agent


def _source(given: object) -> Any:
    """A class, a function or a Solution. The name of a baseline or a broken plugin stays a name."""
    if isinstance(given, str | os.PathLike) and split_file_name(str(given)):
        return agent_named(str(given))
    if isinstance(given, str):
        if given not in agent_entries():
            raise ValueError(unknown_name("agent", given, agent_entries()))
        try:
            return given if given in BASELINES else agent_named(given)
        except ValueError:  # its runs will report it, and the other agents go on
            return given
    if not callable(given) and not isinstance(given, Solution):
        raise ValueError(
            "Each run needs a new agent. Give a name, a class or a function of (env, seed), "
            f"not this {type(given).__name__}."
        )
    return given


def _ready_sb3(agent: Any) -> None:
    if not hasattr(agent, "set_logger"):
        raise ValueError(f"A function of (env, seed) must return an agent, not {type(agent).__name__}.")
    if not (agent._custom_logger or agent.verbose or agent.tensorboard_log):
        from stable_baselines3.common.logger import Logger

        agent.set_logger(Logger(None, []))  # SB3's own would leave a temporary folder


def _set_gamma(agent: Any, gamma: float) -> None:
    """Our own agents can take another γ once they are made. Others may have made copies of the first."""
    was_told = hasattr(agent, "plain") and takes(type(agent.plain), "gamma", by_name=True)
    if was_told or not isinstance(agent, Learner):
        raise ValueError(
            f"gamma={gamma:g} was given, but this function's agent learns with {agent.gamma:g}. "
            "Let it take (env, seed, gamma), and pass gamma on."
        )
    agent.gamma = gamma


def _copied(settings: Mapping[str, Any]) -> dict[str, Any]:
    """So that what one run does to a setting cannot reach the next. An agent among them is only read."""
    return {
        key: value if hasattr(value, "predict") else copy.deepcopy(value) for key, value in settings.items()
    }

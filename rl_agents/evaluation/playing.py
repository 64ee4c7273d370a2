"""Having any agent, SB3's own included, play episodes without learning."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import nullcontext
from copy import copy, deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from rl_agents.episodes import Episodes
from rl_agents.planning.solution import Solution
from rl_agents.tasks.envs import World, usable_env
from rl_agents.tasks.matching import check_can_play
from rl_agents.tasks.states import Enumerated
from rl_agents.tasks.task import Task
from rl_agents.training.global_generators import GlobalGenerators
from rl_agents.training.learner import Learner
from rl_envs.building.inspection import mask_reader
from rl_envs.support.validation import whole_number

_LONGEST_RECORDED = 100_000


class Predictor(Protocol):
    """Whatever acts as SB3's agents do: a Learner, one of SB3's own, or a Solution."""

    @property
    def observation_space(self) -> Any: ...

    @property
    def action_space(self) -> Any: ...

    def predict(self, *args: Any, **keywords: Any) -> tuple[Any, Any]: ...


class Played(NamedTuple):
    """One step of an episode."""

    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool
    truncated: bool

    @property
    def ends(self) -> bool:
        """Whether it is the episode's last."""
        return self.terminated or self.truncated


class Player:
    """Shows the agent what it saw in training: masks, normalised observations and its own memory.

    The agent must not learn meanwhile, since a table's greedy choices are remembered.
    """

    def __init__(self, agent: Any, env: gym.Env, deterministic: bool = True) -> None:
        self.agent, self.env, self.deterministic = agent, env, deterministic
        self._mask_of = mask_reader(env) if takes_masks(agent) else lambda info: None
        self._normalizer = normalizer_of(agent)
        is_tabular = isinstance(agent, Learner) and isinstance(agent.states, Enumerated)
        self._remembers = (
            deterministic and is_tabular and not self._normalizer and not agent.task.takes_logs_numbers
        )
        self._choices: dict[tuple[int, bytes | None], Any] = {}
        self._memory: Any = None

    def episode(self, seed: int | None = None) -> Iterator[Played]:
        """Resets the env at once, and takes each step as it is asked for."""
        self._memory = None
        return self._steps(*self.env.reset(seed=seed))

    def _steps(self, observation: Any, info: dict[str, Any]) -> Iterator[Played]:
        choose = self._ask_once if self._remembers else self._ask
        terminated = truncated = False
        while not (terminated or truncated):
            action = choose(observation, self._mask_of(info))
            observation = deepcopy(observation)  # an env may write over its array
            following, reward, terminated, truncated, info = self.env.step(action)
            yield Played(observation, action, float(reward), following, terminated, truncated)
            observation = following

    def _ask(self, observation: Any, mask: Any) -> Any:
        seen = self._normalizer.normalize_obs(observation) if self._normalizer else observation
        masks = {} if mask is None else {"action_masks": mask}
        action, self._memory = self.agent.predict(
            seen, self._memory, deterministic=self.deterministic, **masks
        )
        return int(action) if isinstance(self.env.action_space, gym.spaces.Discrete) else action

    def _ask_once(self, observation: Any, mask: Any) -> Any:
        """`predict` costs far more than a small env's step."""
        key = self.agent.states.find(observation), None if mask is None else np.asarray(mask, bool).tobytes()
        if (action := self._choices.get(key)) is None:
            action = self._ask(observation, mask)
            if self.agent.policy.q_values([observation]) is not None:  # without them, it may act at random
                self._choices[key] = action
        return action


class RandomPlayer(Player):
    """Takes any action that the agent might, which is a legal one if the agent reads masks."""

    def __init__(self, agent: Any, env: gym.Env) -> None:
        super().__init__(agent, env, deterministic=False)
        self._actions = deepcopy(env.action_space)
        self._actions.seed(0)

    def _ask(self, observation: Any, mask: Any) -> Any:
        if not isinstance(self._actions, gym.spaces.Discrete):
            return self._actions.sample()
        return int(self._actions.sample(None if mask is None else np.asarray(mask, np.int8)))


def ready_to_play(agent: Any, env: gym.Env) -> Any:
    """An agent that may come from another world, if it can make sense of this env's numbers."""
    if isinstance(agent, Learner):
        check_can_play(agent.task, env)
        if agent.task.takes_logs_numbers and Task.of(env).state_names:  # an env that has names shows indices
            agent = copy(agent)
            agent._engine = copy(agent.engine)
            agent.engine.task = replace(agent.task, goes_by_index=True)
    return agent.ready_for(env) if isinstance(agent, Solution) else agent


def normalizer_of(agent: Any) -> Any:
    """The VecNormalize that the agent trained under, or None."""
    return agent.get_vec_normalize_env() if hasattr(agent, "get_vec_normalize_env") else None


def takes_masks(agent: Any) -> bool:
    """Whether `predict` can be told which actions are legal."""
    return "action_masks" in inspect.signature(agent.predict).parameters


def record_episodes(
    agent: Predictor, env: World, episodes: int = 1, *, deterministic: bool = False, seed: int | None = None
) -> Episodes:
    """Play episodes without learning. One that has not ended after 100,000 steps is cut short.

    Args:
        agent: One of ours, one of SB3's, or a Solution.
        env: One env, an MDP, or a world's id or file.
        episodes: How many to play.
        deterministic: Whether to take the greedy actions, and not those that training would.
        seed: Seeds the env.

    Returns:
        The episodes, by the names of their states and actions, ready for `learn_from` or to be saved.

    Example:
        >>> from rl_agents import solve
        >>> record_episodes(solve("chain"), "chain").n_steps
        4
    """
    if not isinstance(env := usable_env(env), gym.Env):
        raise ValueError("Episodes are recorded on one env, not on a VecEnv.")
    task, player = Task.of(env), Player(ready_to_play(agent, env), env, deterministic)

    def named(step: Played) -> tuple[str, str, str | None, float]:
        action = task.action_name(step.observation, step.action - task.action_space.start)
        following = None if step.terminated else task.state_name(step.next_observation)
        return task.state_name(step.observation), action, following, step.reward

    with nullcontext() if seed is None else GlobalGenerators(seed):
        return Episodes.from_steps(
            map(named, islice(player.episode(None if index else seed), _LONGEST_RECORDED))
            for index in range(whole_number("episodes", episodes))
        )

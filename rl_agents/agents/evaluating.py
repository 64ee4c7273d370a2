"""Playing an EvalCallback's episodes in the compiled loop. Stepping them can take longer than training."""

from __future__ import annotations

import math
from collections import deque
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnvWrapper

from rl_agents.component import Array, array
from rl_agents.exploration import Exploration
from rl_agents.rules.base import Rule, Step, ValueRule
from rl_agents.schedules import EPISODES, Constant
from rl_agents.tasks.envs import inner_envs
from rl_agents.tasks.states import Enumerated, Passing
from rl_agents.training.compiled_rows import compiled_features
from rl_agents.training.engine import Engine
from rl_agents.training.learner import Learner
from rl_agents.training.run import Run
from rl_agents.training.watchers import acting_wrappers

_MOST_UPDATES = 100_000  # past this, finding every state's greedy action costs more than stepping would


@dataclass
class FollowingRule(Rule):
    """Takes a given action in each state, and learns nothing."""

    policy: Array = array("rows", dtype=np.int64)

    def choose(self, lane: int, state: int) -> int:
        return self.policy[state]

    def learn(self, step: Step) -> None:
        pass


@dataclass
class GreedyRule(ValueRule):
    """Takes the first best action by a given Q, and learns nothing. As in SB3, masks are ignored."""

    def choose(self, lane: int, state: int) -> int:
        best, best_value = 0, -math.inf
        for action in self.actions:
            value = self.value(state, action)
            if value > best_value:
                best, best_value = action, value
        return best

    def learn(self, step: Step) -> None:
        pass


class QuickEvaluation(VecEnvWrapper):
    """Stands in for an EvalCallback's env during one evaluation, and shows each whole episode as one step.

    Of an env with a Monitor, SB3 reads only each episode's last `info`, so its results are the same.
    """

    def __init__(self, agent: Learner, callback: EvalCallback) -> None:
        super().__init__(callback.eval_env)
        self.agent, self.callback = agent, callback
        self._infos: list[dict[str, Any]] = []

    @classmethod
    def suits(cls, agent: Learner, callback: EvalCallback) -> bool:
        """Whether the evaluation follows a table of actions or built-in features, in one monitored env."""
        env = callback.eval_env
        return (
            callback.deterministic
            and not callback.render
            and callback.n_eval_episodes > 0
            and len(inner_envs(env)) == 1
            and env.env_is_wrapped(Monitor)[0]
            and (env.observation_space, env.action_space) == (agent.observation_space, agent.action_space)
            and getattr(agent.predict, "__func__", None) is Learner.predict
            and agent.rule.compilable
            and (_has_a_small_table(agent) or _is_greedy_on_features(agent))
            and not acting_wrappers(inner_envs(env)[0])
        )

    def reset(self) -> Any:
        """Play all of the episodes."""
        engine, episodes = _engine_that_follows(self.agent), self.callback.n_eval_episodes
        engine.episode_infos, engine.successes = deque(maxlen=episodes), deque(maxlen=episodes)
        run = Run(engine, self.venv)
        run.begin(EPISODES, episodes, afresh=True, seed=None)
        run.advance()
        self._infos = [{"episode": episode} for episode in engine.episode_infos]
        # SB3 keeps a list of those that are given, so it does not matter which episode gives which.
        for info, is_success in zip(self._infos, engine.successes, strict=False):
            info["is_success"] = is_success
        self._observations = self.venv._obs_from_buf()  # type: ignore[attr-defined]
        return self._observations

    def step_async(self, actions: Array) -> None:
        pass

    def step_wait(self) -> Any:
        info = self._infos.pop(0)
        if not self._infos:
            self.callback.eval_env = self.venv
        return self._observations, np.zeros(1), np.ones(1, bool), [info]


def _has_a_small_table(agent: Learner) -> bool:
    return type(agent.states) is Enumerated and agent.states.count * agent.rule.effort() <= _MOST_UPDATES


def _is_greedy_on_features(agent: Learner) -> bool:
    """Whether `predict` just maximises one linear Q, over states that cannot be listed."""
    kind = type(agent.rule)
    asked = "settled", "preferences", "action_values"
    is_plain = all(getattr(kind, name) is getattr(ValueRule, name) for name in asked)
    return is_plain and type(agent.states) is Passing and compiled_features(agent.rule) is not None


def _engine_that_follows(agent: Learner) -> Engine:
    """It acts as the agent's `predict(deterministic=True)` now does."""
    settings = 1.0, Constant(0), Exploration(), agent.rule.rng, agent.rule.actions
    if _has_a_small_table(agent):
        engine = Engine(agent.task, agent.states, following := FollowingRule(*settings), 1)
        following.policy[:] = agent.policy.greedy_actions()
        return engine
    greedy = GreedyRule(*settings)
    greedy.adopt(deepcopy(agent.rule.learned()[0]))  # a copy has rows of its own for the features
    return Engine(agent.task, Passing(), greedy, 1)

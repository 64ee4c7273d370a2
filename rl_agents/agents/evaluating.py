"""Playing an EvalCallback's episodes in the compiled loop. Stepping them can take longer than training."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnvWrapper

from rl_agents.component import Array, array
from rl_agents.exploration import Exploration
from rl_agents.rules.base import Rule, Step
from rl_agents.schedules import EPISODES, Constant
from rl_agents.tasks.envs import inner_envs
from rl_agents.tasks.states import Enumerated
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


class QuickEvaluation(VecEnvWrapper):
    """Stands in for an EvalCallback's env during one evaluation, and shows each whole episode as one step.

    Of an env with a Monitor, SB3 reads only each episode's last `info`, so its results are the same.
    """

    def __init__(self, agent: Learner, callback: EvalCallback) -> None:
        super().__init__(callback.eval_env)
        self.agent, self.callback = agent, callback
        rule = FollowingRule(1.0, Constant(0), Exploration(), agent.rule.rng, agent.rule.actions)
        self.engine = Engine(agent.task, agent.states, rule, 1)
        self._infos: list[dict[str, Any]] = []

    @classmethod
    def suits(cls, agent: Learner, callback: EvalCallback) -> bool:
        """Whether the evaluation follows a table of actions, in one monitored env."""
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
            and type(agent.states) is Enumerated
            and agent.states.count * agent.rule.effort() <= _MOST_UPDATES
            and not acting_wrappers(inner_envs(env)[0])
        )

    def reset(self) -> Any:
        """Play all of the episodes."""
        engine, episodes = self.engine, self.callback.n_eval_episodes
        engine.rule.policy[:] = self.agent.policy.greedy_actions()  # type: ignore[attr-defined]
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

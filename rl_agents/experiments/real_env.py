"""What an estimated model's policy is really worth.

The model's own value has no interval: bins bias it, and the best policy for a sample owes something to luck.
"""

from __future__ import annotations

import math
from contextlib import nullcontext
from typing import Any

import gymnasium as gym
import numpy as np

from rl_agents.experiments.score import Score
from rl_agents.experiments.scoring import Evaluation, Scorer
from rl_agents.planning import Solution
from rl_envs.building.branching.paths import Paths
from rl_envs.building.branching.randomness import global_generators_kept
from rl_envs.building.branching.sandbox import Sandbox
from rl_envs.building.translation import Translation

__all__ = ["Score", "score_in_real_env"]


def score_in_real_env(solution: Solution, env: gym.Env) -> Score:
    """By playing, which leaves the env as it was, or exactly where the env has an exact model too."""
    with global_generators_kept(), Sandbox(env, np.random.default_rng(0), Paths(), True) as sandbox:
        planned, source = _AsPlanned(sandbox.env, solution), solution.mdp.source
        is_plain = not (solution.horizon or (source and source.state))
        world, agent = (sandbox.env, solution.acting_in(sandbox.env)) if is_plain else (planned, planned)
        scorer = Scorer(
            world, solution.gamma, "discounted" if solution.gains is None else "average", seconds=0
        )
        evaluation = Evaluation(lambda: nullcontext(planned), None, episodes=None, seed=0, training_steps=0)
        return scorer.score(agent, evaluation)._replace(notes=())


class _AsPlanned(gym.Wrapper):
    """Ends episodes at the horizon. It is also the agent, as the policy needs the step or a hidden state."""

    def __init__(self, env: gym.Env, solution: Solution) -> None:
        super().__init__(env)
        self._solution, self._translation, self._steps = solution, Translation(solution.mdp, env), 0

    def reset(self, **keywords: Any) -> Any:
        self._steps = 0
        return self.env.reset(**keywords)

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        is_last = self._steps >= (self._solution.horizon or math.inf)
        return observation, reward, terminated or is_last, truncated, info

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        state = self._translation.state_in(self.env, observation)
        return self._translation.actions[self._solution.policy_at(self._steps)[state]], None

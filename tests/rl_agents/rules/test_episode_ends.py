"""Time limits, episodes and the envs of a VecEnv are kept apart."""

import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.env_util import make_vec_env

import rl_envs
from rl_agents import (
    EpsilonGreedy,
    make,
    q_values,
    state_values,
)

BOOTSTRAPPING = [
    "q-learning", "sarsa", "expected-sarsa", "double-q", "monte-carlo", "n-step-sarsa", "td",
    "direct-evaluation", "model-based", "dyna-q", "prioritized-sweeping", "psrl", "mcts",
    "actor-critic", "reinforce",
]  # fmt: skip


@pytest.mark.parametrize("name", BOOTSTRAPPING)
@pytest.mark.parametrize("logged", [False, True])
def test_a_time_limit_is_not_the_end(name, logged, running):
    env = rl_envs.make(
        rl_envs.MDP.from_arrays(np.ones((1, 1, 1)), np.ones((1, 1)), gamma=0.9), max_episode_steps=5
    )
    settings = {"critic_learning_rate": 1} if name in ("actor-critic", "reinforce") else {"learning_rate": 1}
    agent = make(name, env, **settings)
    with running("interpreted"):
        agent.learn_from([[(0, 0, 0, 1)] * 5], passes=60) if logged else agent.learn(300)
        assert state_values(agent) == approx([10], abs=0.05)


def test_a_vec_env_bootstraps_from_the_real_next_state():
    env = make_vec_env("Course/Chain-v0", 2, env_kwargs={"max_episode_steps": 1})
    agent = make("q-learning", env, learning_rate=1, exploration=EpsilonGreedy(1), seed=0)
    agent.set_parameters({"policy": {"q.weights": [[0, 0], [5, 5], [0, 0], [0, 0]]}}, exact_match=False)
    assert q_values(agent.learn(40))[0, 1] == approx(-1 + 0.9 * 5)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("td", {"trace_decay": 1}),
        ("sarsa", {"trace_decay": 1}),
        ("monte-carlo", {}),
        ("n-step-sarsa", {}),
        ("reinforce", {}),
    ],
)
def test_nothing_leaks_between_episodes_or_between_envs(name, settings):
    """Two corridors that never meet. Only the second pays, so nothing in the first may ever move."""
    corridors = rl_envs.MDP(
        5, 1, state=range(5), action=[0] * 5, next_state=[1, 1, 3, 4, 4], reward=[0, 0, 1, 1, 1],
        terminated=[0, 1, 0, 0, 1], start=[0.5, 0, 0.5, 0, 0], gamma=1,
    )  # fmt: skip
    for limit in (10, 1):
        env = make_vec_env(lambda limit=limit: rl_envs.make(corridors, max_episode_steps=limit), 3)
        values = state_values(make(name, env, seed=0, **settings).learn(100).learn(100))
        assert values[:2].tolist() == [0, 0]
        assert values[2] > 0

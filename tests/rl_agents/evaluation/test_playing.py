"""Recording, scoring and replaying all play through one `Player`."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rl_agents
from rl_agents.evaluation.playing import Player


class OnlyTheLast(gym.Env):
    """Says what is legal only through `action_masks()`, as envs written for sb3-contrib do."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action == 2), True, False, {}

    def action_masks(self):
        return np.array([False, False, True])


@pytest.mark.parametrize("deterministic", [True, False])
def test_masks_are_asked_for_where_the_info_has_none(deterministic):
    untrained = rl_agents.make("q-learning", OnlyTheLast(), seed=0)
    log = rl_agents.record_episodes(untrained, OnlyTheLast(), 10, deterministic=deterministic)
    assert log.returns().tolist() == [1] * 10


def test_an_agent_trained_on_normalised_observations_is_shown_them():
    normalised = VecNormalize(make_vec_env("CartPole-v1"))
    normalised.obs_rms.mean[:], normalised.obs_rms.var[:] = 0.01, 1e-4
    agent = PPO("MlpPolicy", normalised, seed=0)
    player = Player(agent, gym.make("CartPole-v1"))
    steps = [step for seed in range(5) for step in player.episode(seed)]
    seen = np.array([step.observation for step in steps])
    expected = agent.predict(((seen - 0.01) / 0.01).clip(-10, 10), deterministic=True)[0].tolist()
    assert [step.action for step in steps] == expected != agent.predict(seen, deterministic=True)[0].tolist()


def test_a_solution_serves_as_an_agent():
    solution = rl_agents.solve("chain")
    assert rl_agents.state_values(solution) == pytest.approx([4.58, 6.2, 8, 10])
    assert rl_agents.q_values(solution, [3]).tolist() == [[10, -np.inf]]
    assert rl_agents.greedy_policy(solution).tolist() == [1, 1, 1, 0]
    assert rl_agents.record_episodes(solution, "chain", 2).reward.tolist() == [-1, -1, -1, 10] * 2


def test_a_solution_is_asked_by_the_envs_own_observations():
    solution = rl_agents.solve(env := gym.make("Blackjack-v1"), gamma=1)
    assert rl_agents.q_values(solution, [(21, 5, 0)])[0, 1] == -1  # to hit on a hard 21 is to go bust
    assert rl_agents.record_episodes(solution, env, 20, seed=0).n_steps >= 20

"""What each agent learns with no settings, over many seeds."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.env_util import make_vec_env

import rl_agents
import rl_envs
from rl_agents import (
    greedy_policy,
    make,
    q_values,
    solve,
)

SPIDER = "Course/IcySpider-v0"


def value(agent, env):
    return rl_agents.start_value(env, greedy_policy(agent), horizon=100 if agent.gamma == 1 else None)


@pytest.mark.parametrize("world", ["Course/Chain-v0", "Course/GridAE-v0", SPIDER])
@pytest.mark.parametrize("name", ["q-learning", "model-based"])
def test_defaults_end_within_one_percent_of_the_optimum(name, world):
    env = gym.make(world)
    values = np.array([value(make(name, env, seed=seed).learn(200_000), env) for seed in range(20)])
    assert np.mean(values >= 0.99 * solve(env).start_value) >= 0.9


@pytest.mark.parametrize("world", ["windy", "cliff", "Taxi-v4", "FrozenLake-v1"])
def test_defaults_carry_values_along_long_paths(world):
    env = rl_envs.make(world)
    mdp = rl_envs.MDP.from_env(env)
    best = solve(mdp).start_value
    agents = (make("q-learning", env, seed=seed).learn(50_000) for seed in range(20))
    values = np.array([rl_agents.start_value(mdp, greedy_policy(each), horizon=2000) for each in agents])
    assert np.mean(values >= best - 0.1 * abs(best)) >= 0.9


def test_linear_q_generalises_and_finds_the_fly():
    env = gym.make(SPIDER)
    assert np.count_nonzero(q_values(make("linear-q", env).observe(0, 1, 1.0, 1))) > 1
    assert (
        np.mean([value(make("linear-q", env, seed=seed).learn(100_000), env) for seed in range(10)])
        > 0.9 * 5.178
    )


@pytest.mark.parametrize("name", ["psrl", "mcts", "dyna-q", "prioritized-sweeping"])
def test_planning_agents_solve_the_spider_in_few_steps(name):
    env = gym.make(SPIDER)
    assert (
        np.mean([value(make(name, env, seed=seed).learn(30_000), env) for seed in range(10)]) > 0.97 * 5.178
    )


def test_blackjack_learns_to_stick_on_twenty():
    for seed in range(3):
        agent = make(
            "q-learning", make_vec_env("Blackjack-v1", 2) if seed else "Blackjack-v1", seed=seed
        ).learn(3000)
        assert agent.predict((20, 10, 0), deterministic=True)[0] == 0


def test_q_learning_bets_boldly_and_does_not_overrate_the_gamblers_chances():
    env = rl_envs.make("gambler", goal=20)  # staking all 10 wins with probability 0.4, and nothing beats that
    for seed in range(5):
        agent = make("q-learning", env, seed=seed).learn(300_000)
        assert value(agent, env) == approx(0.4, rel=0.1)
        assert rl_agents.state_values(agent)[10] == approx(0.4, abs=0.08)


@pytest.mark.parametrize(("first_reward", "gamma", "learned"), [(0, 1, 0.16), (-1, 1, 1), (0, 0.9, 1)])
def test_the_step_size_is_smaller_only_where_steps_are_free(first_reward, gamma, learned):
    agent = make("q-learning", rl_envs.make("gambler", goal=20), gamma=gamma)  # 10 stakes, so (4 / 10)²
    agent.observe(9, 0, first_reward, 10).observe(10, 9, 1, None)
    assert q_values(agent)[10, 9] == approx(learned)

"""Each method converges to what the theory says, over many seeds."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
import rl_envs
from rl_agents import (
    CountBonus,
    EpsilonGreedy,
    greedy_policy,
    make,
    q_values,
    solve,
    state_values,
)
from rl_agents.registry import agent_named

SPIDER = "Course/IcySpider-v0"


def always_random(name):
    """ε = 1, in the same kind of schedule as the agent's default, so that the same compiled code serves."""
    return EpsilonGreedy(type(agent_named(name).default_exploration.epsilon)(1, 1))


def value(agent, env):
    return rl_agents.start_value(env, greedy_policy(agent), horizon=100 if agent.gamma == 1 else None)


@pytest.mark.parametrize(
    "name", ["q-learning", "double-q", "model-based", "dyna-q", "prioritized-sweeping", "mcts"]
)
def test_off_policy_agents_reach_q_star_under_random_behaviour(name, random_world):
    for seed in range(3):
        env = random_world(seed)
        agent = make(name, env, seed=seed, exploration=always_random(name)).learn(150_000)
        assert q_values(agent) == approx(solve(env).q_values, abs=0.08)


@pytest.mark.parametrize("name", ["sarsa", "expected-sarsa", "monte-carlo", "n-step-sarsa"])
def test_on_policy_agents_reach_the_values_of_their_behaviour(name, random_world):
    for seed in range(3):
        env = random_world(seed)
        agent = make(name, env, seed=seed, exploration=always_random(name)).learn(500_000)
        assert q_values(agent).mean(axis=1) == approx(
            rl_agents.policy_values(env, np.full((5, 4), 0.25)), abs=0.05
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("td", {}), ("td", {"trace_decay": 0.7}), ("direct-evaluation", {}), ("model-based", {})],
)
def test_passive_agents_reach_the_policys_values(name, settings, random_world):
    for seed in range(3):
        env, policy = random_world(seed), np.random.default_rng(seed).dirichlet(np.ones(4), 5)
        agent = make(name, env, seed=seed, target_policy=policy, **settings).learn(300_000)
        assert state_values(agent) == approx(rl_agents.policy_values(env, policy), abs=0.05)


def test_ties_break_at_random():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    settings = {"learning_rate": 1, "gamma": 0.95, "exploration": EpsilonGreedy(0)}
    starts = [
        state_values(make("q-learning", env, seed=seed, **settings).learn(episodes=1000))[0]
        for seed in range(10)
    ]
    assert min(starts) > 0
    assert np.median(starts) == approx(0.773781, abs=1e-6)


def test_sarsa_takes_the_safer_route():
    env = gym.make("Course/Cliff-v0")
    beside_the_cliff = env.unwrapped.grid.state_at[2, 2:10]

    def share_of_steps_there(name, seed):
        agent = make(name, env, seed=seed, learning_rate=0.5, exploration=EpsilonGreedy(0.1)).learn(
            episodes=400
        )
        before = agent.get_parameters()["policy"]["visits"]
        visits = agent.learn(episodes=100).get_parameters()["policy"]["visits"] - before
        return visits[beside_the_cliff].sum() / visits.sum()

    assert max(share_of_steps_there("sarsa", seed) for seed in range(20)) < 0.2
    assert min(share_of_steps_there("q-learning", seed) for seed in range(20)) > 0.3


def test_the_bonus_reaches_the_optimum_with_under_a_quarter_of_the_regret():
    env = gym.make(SPIDER)
    best = solve(env)

    def outcome(seed, **settings):
        agent = make("q-learning", env, seed=seed, **settings).learn(500_000)
        return value(agent, env), np.sum(agent.get_parameters()["policy"]["visits"] * best.gaps)

    bonus = np.array([outcome(seed, exploration=CountBonus(10)) for seed in range(20)])
    decaying = np.array([outcome(seed) for seed in range(20)])
    assert np.mean(bonus[:, 0] >= 0.99 * best.start_value) >= 0.9
    assert bonus[:, 1].mean() < decaying[:, 1].mean() / 4


def test_posterior_sampling_on_a_bandit_settles_on_the_best_arm():
    shares = []
    for seed in range(10):
        arms = rl_envs.MDP(
            1,
            4,
            state=[0] * 4,
            action=range(4),
            next_state=0,
            reward=[0, 0.3, 1, 0.5],
            noise=1,
            terminated=True,
        )
        shares.append(
            make("psrl", arms, seed=seed).learn(5000).get_parameters()["policy"]["visits"][0, 2] / 5000
        )
    assert min(shares) > 0.85

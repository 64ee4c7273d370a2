import itertools

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax

import rl_agents
import rl_envs
from rl_agents import greedy_policy, make, start_value

# Two decisions deep, so that all 8 episodes can be listed with their probabilities.
SECOND_STATE = np.array([[0.7, 0.3], [0.2, 0.8]])  # by first action
REWARD = np.array([[1.0, -1.0], [3.0, 0.0], [-2.0, 5.0]])
TREE = rl_envs.MDP(
    3, 2, state=[0, 0, 0, 0, 1, 1, 2, 2], action=[0, 0, 1, 1, 0, 1, 0, 1],
    next_state=[1, 2, 1, 2, 1, 1, 2, 2],
    probability=[*SECOND_STATE.ravel(), 1, 1, 1, 1], reward=[1, 1, -1, -1, *REWARD[1:].ravel()],
    terminated=[0] * 4 + [1] * 4, gamma=0.8,
)  # fmt: skip
FEATURES = np.random.default_rng(0).normal(size=(3, 2, 4))


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(
    ("name", "options"), [("reinforce", {}), ("reinforce", {"baseline": False}), ("actor-critic", {})]
)
def test_the_expected_update_is_the_gradient_of_the_exact_objective(name, options, linear):
    def policy(theta):
        return softmax(FEATURES @ theta[:, 0] if linear else theta, axis=1)

    theta, tiny = np.random.default_rng(1).normal(size=(4, 1) if linear else (3, 2)), 1e-7
    values = rl_agents.policy_values(TREE, policy(theta))
    critic = np.linalg.lstsq(FEATURES.mean(axis=1), values)[0] if linear else values
    if linear:
        options = {
            **options,
            "policy": "LinearPolicy",
            "policy_kwargs": {"features": lambda s, a: FEATURES[s, a]},
        }
    expected_update = 0
    for first, second, last in itertools.product((0, 1), (1, 2), (0, 1)):
        agent = make(name, TREE, learning_rate=tiny, critic_learning_rate=0, **options)
        agent.predict(0)  # a function's features are counted when first met
        agent.set_parameters(
            {"policy": {"q.weights": theta, "v.weights": critic[:, None]}}, exact_match=False
        )
        agent.learn_from([[(0, first, second, REWARD[0, first]), (second, last, None, REWARD[second, last])]])
        chance = policy(theta)[0, first] * SECOND_STATE[first, second - 1] * policy(theta)[second, last]
        expected_update += chance * (agent.get_parameters()["policy"]["q.weights"] - theta) / tiny
    nudges = 1e-5 * np.eye(theta.size).reshape(-1, *theta.shape)
    slopes = [
        (start_value(TREE, policy(theta + n)) - start_value(TREE, policy(theta - n))) / 2e-5 for n in nudges
    ]
    assert expected_update.ravel() == approx(slopes, abs=1e-5)


@pytest.mark.parametrize("name", ["reinforce", "actor-critic"])
def test_policy_gradients_solve_the_book_grid(name):
    env = gym.make("Course/Book-v0")
    values = [
        start_value(env, greedy_policy(make(name, env, seed=seed).learn(100_000))) for seed in range(10)
    ]
    assert min(values) > 0.95 * 0.4907


def test_hill_climbing_improves_on_the_q_learning_that_it_starts_from():
    """No plane fits the spider's values, and the best fit walks into a wall. Other weights do better."""
    env = gym.make("Course/IcySpider-v0")
    cells = env.unwrapped.grid.coordinates / 5
    for seed in range(8):
        fitted = make(
            "linear-q",
            env,
            seed=seed,
            learning_rate=rl_agents.LinearDecay(0.01, 0.01),
            policy_kwargs={"features": lambda s: [1, *cells[s]]},
        )
        climber = make("hill-climb", env, seed=seed, start_from=fitted.learn(50_000))
        assert climber.weights == fitted.weights
        assert (
            start_value(env, greedy_policy(climber.learn(300_000)))
            > start_value(env, greedy_policy(fitted)) + 1
        )


def test_hill_climbing_keeps_a_good_start():
    env = gym.make("Course/IcySpider-v0")
    losses = []
    for seed in range(8):
        fitted = make("linear-q", env, seed=seed).learn(50_000)
        climber = make("hill-climb", env, seed=seed, start_from=fitted).learn(100_000)
        losses.append(start_value(env, greedy_policy(fitted)) - start_value(env, greedy_policy(climber)))
    assert np.mean(losses) < 0.2

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
from rl_agents import EpsilonGreedy, GridTiles, LinearDecay, LinearQ, TileCoding, make

MAZE = "Course/GhostMaze-v0"


def win_rate(agent, env, games):
    wins = 0
    for game in range(games):
        observation, _ = env.reset(seed=1000 + game)
        over = False
        while not over:
            observation, _, terminated, truncated, info = env.step(
                agent.predict(observation, deterministic=True)[0]
            )
            over = terminated or truncated
        wins += info["is_success"]
    return wins / games


def test_linear_q_wins_the_maze_where_a_table_cannot_and_its_weights_carry_over(tmp_path, running):
    small, medium, rates = gym.make(MAZE), gym.make(MAZE, layout="medium"), []
    for seed in range(5):
        with running("compiled"):
            linear, table = (make(n, small, seed).learn(episodes=100) for n in ("linear-q", "q-learning"))
        linear.save(tmp_path / "agent")
        moved = LinearQ.load(tmp_path / "agent", env=medium)
        assert moved.weights == linear.weights
        rates.append([win_rate(linear, small, 10), win_rate(moved, medium, 4), win_rate(table, small, 10)])
    on_small, on_medium, tabular = np.mean(rates, axis=0)
    assert on_small >= 0.8
    assert on_medium >= 0.6
    assert tabular <= 0.2
    assert linear.weights["ghosts near"] < 0 > linear.weights["distance to dot"]


@pytest.mark.parametrize(
    "world", [name for name in gym.registry if name.startswith("Course/")] + ["CartPole-v1", "MountainCar-v0"]
)
@pytest.mark.parametrize("name", ["linear-q", "linear-sarsa", "actor-critic"])
def test_every_world_has_default_features(name, world, running):
    env = gym.make(world, **{"cars": 5} if "CarRental" in world else {})
    with running("interpreted"):
        agent = make(name, env, seed=0, policy="LinearPolicy").learn(30)
    assert np.isfinite(list(agent.weights.values())).all()
    assert agent.predict(env.reset(seed=0)[0])[0] in agent.action_space


@pytest.mark.parametrize("world", ["cliff", "icy-spider", "FrozenLake-v1"])
def test_linear_q_ends_near_the_optimum(world):
    best = rl_agents.solve(world).start_value
    for seed in range(5):
        policy = rl_agents.greedy_policy(make("linear-q", world, seed=seed).learn(300_000))
        assert rl_agents.start_value(world, policy) == approx(best, rel=0.1)


@pytest.mark.parametrize("world", ["MountainCar-v0", "CartPole-v1"])
def test_linear_sarsa_reaches_gymnasiums_threshold(world):
    for seed in range(3):
        agent = make("linear-sarsa", world, seed=seed).learn(300_000)
        agent.learning_rate, agent.exploration = LinearDecay(0, 0), EpsilonGreedy(LinearDecay(0, 0))
        assert agent.learn(episodes=100).statistics.returns / 100 >= gym.spec(world).reward_threshold


def test_traces_shrink_the_default_step_size():
    plain, tracing = (make("linear-sarsa", "MountainCar-v0", trace_decay=decay) for decay in (0, 0.9))
    assert (plain.learning_rate.start, tracing.learning_rate.start) == approx((1 / 16, 0.4 / 16))


@pytest.mark.parametrize(("name", "features"), [("grid", GridTiles(2)), ("car", TileCoding(8))])
def test_a_file_from_version_0_2_keeps_the_features_that_it_had(name, features, samples):
    path = samples / f"linear_{name}_format_2.zip"
    agent = rl_agents.load(path)
    assert agent.policy_kwargs == {"features": features}
    assert list(agent.weights.values()) == np.load(path)["q.weights"].ravel().tolist()

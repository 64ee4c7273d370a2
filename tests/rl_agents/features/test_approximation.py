import io

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import rl_agents
from rl_agents import EpisodeDecay, EpsilonGreedy, GridTiles, LinearQ, QLearning, TileCoding, make, q_values
from rl_agents.tasks.task import Task
from rl_agents.training.engine import Engine

CHAIN, MAZE = "Course/Chain-v0", "Course/GhostMaze-v0"
CAR = Task.of(gym.make("MountainCar-v0"))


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


def test_linear_q_wins_the_maze_where_a_table_cannot_and_its_weights_carry_over(tmp_path):
    small, medium, rates = gym.make(MAZE), gym.make(MAZE, layout="medium"), []
    for seed in range(5):
        linear = make("linear-q", small, seed=seed).learn(episodes=100)
        linear.save(tmp_path / "agent")
        moved = LinearQ.load(tmp_path / "agent", env=medium)
        table = make("q-learning", small, seed=seed).learn(episodes=100)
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
    with running("interpreted"):
        agent = make(name, world, seed=0, policy="LinearPolicy").learn(30)
    assert np.isfinite(list(agent.weights.values())).all()
    assert agent.predict(gym.make(world).reset(seed=0)[0])[0] in agent.action_space


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(-5, 5), st.floats(-1, 1))
def test_tile_coding_lights_one_tile_in_each_tiling(position, velocity):
    encoder = TileCoding().encoder(CAR)
    indices, _ = encoder.encode([0], [np.array([position, velocity])])
    assert (indices.ravel() // 81).tolist() == list(range(8))


def test_tiles_shared_fall_with_distance():
    encode = TileCoding().encoder(CAR).encode
    width = 1.8 / 8
    active = [
        set(encode([0], [np.array([-0.59 + share * width, 0.001])])[0].ravel())
        for share in (0, 0.25, 0.5, 1.01)
    ]
    assert [len(active[0] & other) for other in active] == [8, 6, 4, 0]


def test_grid_tiles_spread_an_update_by_the_overlap():
    agent = make(
        "linear-q", "Course/SmallGrid-v0", learning_rate=0.25, policy_kwargs={"features": GridTiles(2)}
    )
    learned = q_values(agent.observe(5, "east", 1, None))[:, 1].reshape(4, 4)
    assert learned[1:3].tolist() == [[0.5, 1, 0.5, 0], [0.25, 0.5, 0.25, 0]]
    assert agent.weights["rows 1-2, columns 1-2, east"] == 0.25


def test_features_may_bring_new_names_as_training_goes_on(running):
    def features(observation, action):
        return {"bias": 1} | {f"tilt {k}, {action}": 1 for k in range(int(abs(observation[2]) * 40))}

    def train():
        return make(
            "linear-sarsa", "CartPole-v1", seed=0, trace_decay=0.5, policy_kwargs={"features": features}
        ).learn(300)

    with running("interpreted"):
        plain = train()
    with running("compiled"):
        assert train().weights == plain.weights
    file = io.BytesIO()
    plain.save(file)
    assert len(plain.weights) > 10
    assert (
        type(plain).load(io.BytesIO(file.getvalue()), policy_kwargs={"features": features}).weights
        == plain.weights
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("linear-q", {}), ("n-step-sarsa", {"n_steps": 30}), ("linear-sarsa", {"trace_decay": 0.3})],
)
def test_an_endless_episode_holds_memory_flat_and_forgets_no_state_in_use(
    name, settings, monkeypatch, assert_same_learning
):
    def trained():
        car = gym.Wrapper(gym.make("MountainCar-v0", max_episode_steps=-1))
        return make(name, car, seed=0, policy="LinearPolicy", **settings).learn(400)

    frugal = trained()
    monkeypatch.setattr(Engine, "leave", lambda *args, **keywords: None)
    hoarding = trained()
    assert frugal.learner.states.count < 70 < 400 < hoarding.learner.states.count
    assert_same_learning(frugal, hoarding)


class Overwriting(gym.ObservationWrapper):
    """Hands out one array again and again, as envs written in a hurry do."""

    def observation(self, observation):
        self.shown = vars(self).get("shown", np.empty_like(observation))
        self.shown[:] = observation
        return self.shown


@pytest.mark.parametrize("name", ["neural-q", "linear-sarsa"])
def test_an_env_may_write_over_its_observation(name, assert_same_learning):
    envs = gym.make("CartPole-v1"), Overwriting(gym.make("CartPole-v1"))
    agents = [make(name, env, seed=0).learn(60) for env in envs]
    assert_same_learning(*agents)
    logs = [rl_agents.record_episodes(agent, env, seed=0) for agent, env in zip(agents, envs, strict=True)]
    assert logs[0] == logs[1]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda state: [1, np.nan], "hold NaN"),
        (lambda state: np.ones((2, 2)), r"shape \(2, 2\)"),
        (lambda state: np.ones(state + 1), r"shape \(2,\), but earlier ones had shape \(1,\)"),
        (lambda state: {"near": "yes"}, "must be numbers"),
        (lambda state, action, extra: [1], "not 3 arguments"),
        (TileCoding(), "needs a Box"),
        (rl_agents.MazeFeatures(), "GhostMaze"),
        ("one-hot", "must be a function"),
    ],
)
def test_faulty_features_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        make("linear-q", CHAIN, policy_kwargs={"features": features}).learn(10)


@pytest.mark.parametrize("how", ["interpreted", "compiled"])
def test_diverging_weights_stop_while_they_are_finite(how, running):
    agent = make("linear-q", "Course/IcySpider-v0", seed=0, learning_rate=rl_agents.LinearDecay(5, 5))
    with running(how), pytest.raises(rl_agents.DivergenceError, match="Lower learning_rate"):
        agent.learn(10_000)
    assert np.isfinite(list(agent.weights.values())).all()


def test_the_network_takes_the_steps_that_autograd_and_adam_take(stepped):
    env = stepped(gym.make("CartPole-v1", max_episode_steps=18))
    agent = QLearning("MlpPolicy", env, seed=0)
    assert (agent.learning_rate, agent.gamma) == (1e-3, 0.99)
    assert agent.exploration == EpsilonGreedy(EpisodeDecay(1, 0.995, 0.01))
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(linear(4, 128), relu(), linear(128, 128), relu(), linear(128, 2))
    start = torch.tensor(agent.get_parameters()["policy"]["q.parameters"])
    torch.nn.utils.vector_to_parameters(start, network.parameters())
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    agent.learn(100)
    for s, a, t, r, terminated, _ in env.steps:
        target = r + 0.99 * (not terminated) * network(torch.tensor(t)).max().detach()
        optimiser.zero_grad()
        ((target - network(torch.tensor(s))[a]) ** 2).backward()
        optimiser.step()
    assert {step[4:] for step in env.steps} >= {(True, False), (False, True)}
    probes = [step[0] for step in env.steps]
    assert q_values(agent, probes) == approx(
        network(torch.tensor(np.array(probes))).detach().numpy(), abs=1e-3
    )


def test_neural_q_solves_the_chain():
    for seed in range(3):
        agent = make(
            "neural-q",
            CHAIN,
            seed=seed,
            policy_kwargs={"net_arch": [32]},
            learning_rate=rl_agents.LinearDecay(0.02, 0),
        ).learn(1200)
        assert rl_agents.state_values(agent) == approx([4.58, 6.2, 8, 10], abs=0.2)


def test_the_device_is_honoured():
    assert make("neural-q", CHAIN).learner.rule.q.parameters.device.type == "cpu"
    assert make("neural-q", CHAIN, device="meta").learner.rule.q.parameters.device.type == "meta"

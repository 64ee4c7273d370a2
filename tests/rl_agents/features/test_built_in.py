import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import rl_agents
import rl_envs
from rl_agents import FeatureTable, Fourier, GridTiles, StateAggregation, TileCoding, make, q_values
from rl_agents.tasks.task import Task

CHAIN = "Course/Chain-v0"
CAR = Task.of(gym.make("MountainCar-v0"))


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


def encoded(features, world, observation, row=0):
    """All the features of one observation, as a vector."""
    encoder = features.encoder(Task.of(rl_envs.make(world)))
    indices, amounts = encoder.encode([row], [observation])
    return np.bincount(
        indices.ravel(), np.broadcast_to(amounts, indices.shape).ravel(), len(encoder)
    ), encoder


def test_a_cell_of_its_own_counts_as_much_as_its_squares():
    agent = make("linear-q", "small-grid", learning_rate=1.0, policy_kwargs={"features": GridTiles(2, True)})
    learned = q_values(agent.observe(5, "east", 1, None))[:, 1].reshape(4, 4)
    assert learned[1:3] == approx(np.array([[0.1, 1, 0.1, 0], [0.05, 0.1, 0.05, 0]]))
    assert agent.weights["row 1, column 1, east"] == approx(1.25**-0.5)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 5))
def test_fourier_features_are_the_cosines_that_they_name(x, y, order):
    features = Fourier(order, low=[0, 0], high=[2, 4])
    vector, encoder = encoded(features, "MountainCar-v0", np.array([2 * x, 4 * y]))
    named = {encoder.name(index): amount for index, amount in enumerate(vector)}
    pairs = np.ndindex(order + 1, order + 1)
    assert named == approx({f"cos({i} {j})": np.cos(np.pi * (i * x + j * y)) for i, j in pairs}, abs=1e-12)


def test_fourier_features_of_a_grid_go_by_row_and_column():
    assert encoded(Fourier(1), "small-grid", 7, row=7)[0] == approx([1, 0.5, -1, -0.5])


@pytest.mark.parametrize(
    ("groups", "world", "observation", "expected"),
    [
        (2, "chain", 1, [1, 0]),
        (2, "chain", 2, [0, 1]),
        (99, "chain", 3, [0, 0, 0, 1]),
        (["a", "b", "b", "a"], "chain", 3, [1, 0]),
        (2, "MountainCar-v0", [0.6, -0.07], [0, 1, 0, 0]),
        (2, "MountainCar-v0", [-0.31, 0.07], [0, 0, 1, 0]),
    ],
)
def test_aggregation_lights_the_states_group(groups, world, observation, expected):
    row = observation if world == "chain" else 0
    assert encoded(StateAggregation(groups), world, observation, row)[0].tolist() == expected


def test_a_table_of_features_may_depend_on_the_action():
    matrix = np.random.default_rng(0).integers(0, 3, (4, 2, 5))
    agent = make("linear-q", CHAIN, policy_kwargs={"features": FeatureTable(matrix)})
    agent.weights = weights = [1, 2, 3, 4, 5]
    assert q_values(agent)[:3].tolist() == (matrix @ weights)[:3].tolist()


@pytest.mark.parametrize(
    ("features", "world"),
    [
        (Fourier(2), "CartPole-v1"),
        (StateAggregation(np.array([0, 0, 1, 1])), CHAIN),
        (FeatureTable(np.eye(4)), CHAIN),
        (None, "ghost-maze"),
    ],
)
def test_features_are_saved_and_copied_with_the_agent(features, world, tmp_path):
    agent = make("linear-q", world, seed=0, policy_kwargs={"features": features}).learn(40)
    agent.save(tmp_path / "agent")
    states = [rl_envs.make(world).reset(seed=0)[0]]
    for twin in (rl_agents.load(tmp_path / "agent"), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert twin.policy_kwargs == agent.policy_kwargs
        assert q_values(twin, states).tolist() == q_values(agent, states).tolist()


@pytest.mark.parametrize(
    ("features", "world", "message"),
    [
        (lambda: Fourier(9), "Acrobot-v1", "past the limit"),
        (lambda: Fourier(), "ghost-maze", "states that can be listed"),
        (lambda: Fourier(low=[0]), "MountainCar-v0", "2 values each"),
        (lambda: TileCoding(tiles=50), "Acrobot-v1", "limit of 50,000,000"),
        (lambda: StateAggregation([0, 1]), CHAIN, "2 labels, but the world has 4"),
        (lambda: StateAggregation(0), CHAIN, "groups"),
        (lambda: FeatureTable(np.eye(3)), CHAIN, r"needs \(4, n\)"),
        (lambda: FeatureTable([[1], [1, 2]]), CHAIN, "finite numbers"),
    ],
)
def test_features_that_do_not_suit_are_refused(features, world, message):
    with pytest.raises(ValueError, match=message):
        make("linear-q", world, policy_kwargs={"features": features()})

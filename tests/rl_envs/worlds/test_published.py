"""The exact figures of the lecture and of the textbooks."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import rl_envs
from rl_agents.planning import UnboundedValuesError, policy_values, solve, sweeps

NORTH, EAST, SOUTH, WEST = range(4)


def rounded(figures, places):
    return pytest.approx(figures, abs=0.5 * 10**-places)


def values_after(env, count):
    return next(itertools.islice(sweeps(env, "value-iteration"), count - 1, None)).values


def test_chain():
    assert solve(gym.make("Course/Chain-v0")).values == pytest.approx([4.58, 6.2, 8, 10])


def test_a_slippery_chain_stays_in_place():
    # V = -1 + 0.9 (0.75 · 10 + 0.25 V)
    values = solve(gym.make("Course/Chain-v0", length=2, slip=0.25)).values
    assert values == pytest.approx([5.75 / 0.775, 10])


def test_grid_ae_and_the_lectures_policy():
    env = gym.make("Course/GridAE-v0")
    mdp = env.unwrapped.mdp
    assert mdp.state_names == tuple("ABCDE")
    assert mdp.start.tolist() == [0, 0.5, 0, 0, 0.5]
    assert mdp.outcomes(2, EAST) == [(0.75, 3, -1, False), (0.25, 0, -1, False)]
    assert solve(env).values == pytest.approx([-10, 3, 4, 10, 3])
    assert policy_values(env, [0, EAST, EAST, 0, NORTH]) == pytest.approx([-10, 3, 4, 10, 3])


@pytest.mark.parametrize(
    ("slip", "value", "first_move"), [(0.2, 5.178102, EAST), (0.3, 4.825601, NORTH), (0.9, 4.825601, NORTH)]
)
def test_the_spider_goes_round_once_the_ice_is_too_slippery(slip, value, first_move):
    env = gym.make("Course/IcySpider-v0", slip=slip)
    solution = solve(env)
    assert solution.start_value == rounded(value, 6)
    assert solution.policy[env.reset()[0]] == first_move


def test_the_crumb_is_worth_what_the_syllabus_says():
    env = gym.make("Course/IcySpider-v0")
    values = policy_values(env, [SOUTH] * env.observation_space.n)
    assert values[env.reset()[0]] == pytest.approx(-0.1 - 0.095 + 0.95**2)  # 0.71


@pytest.mark.parametrize(
    ("world", "gamma", "value", "places"),
    [
        ("Course/Book-v0", None, 0.4907, 4),
        ("Course/Bridge-v0", None, -17.28, 2),
        ("Course/Discount-v0", None, 2.9289, 4),
        ("Course/Windy-v0", None, -15, 6),
        ("Course/Cliff-v0", None, -13, 6),
        ("Course/DynaMaze-v0", None, 0.95**13, 6),  # the 14th step pays
        ("Course/MaximizationBias-v0", None, 0, 6),
        ("Course/AdBandit-v0", None, 0.1, 6),
        ("FrozenLake-v1", 0.99, 0.542026, 6),
        ("FrozenLake8x8-v1", 0.99, 0.414640, 6),
        ("CliffWalking-v1", 0.99, -12.247898, 6),
        ("CliffWalking-v1", 0.9, -7.458134, 6),
        ("CliffWalking-v1", 1, -13, 6),
        ("Taxi-v4", 1, 7.93, 2),
    ],
)
def test_optimal_value_from_the_start(world, gamma, value, places):
    assert solve(gym.make(world), gamma).start_value == rounded(value, places)


def test_book_after_five_sweeps():
    assert values_after(gym.make("Course/Book-v0"), 5)[:4] == rounded([0.5076, 0.7155, 0.8409, 1], 4)


def test_racing_car(samples):
    for env in (gym.make("Course/RacingCar-v0"), rl_envs.load(samples / "racing_car.csv", gamma=0.5)):
        assert values_after(env, 1) == pytest.approx([2, 1, 0])
        assert values_after(env, 2) == pytest.approx([2.75, 1.75, 0])
        assert solve(env).values == pytest.approx([3.5, 2.5, 0])
        with pytest.raises(UnboundedValuesError):
            solve(env, gamma=1)


@pytest.mark.parametrize(("rewards", "shift"), [("exit", 0), ("entry", 0.04)])
def test_four_by_three(rewards, shift):
    solution = solve(gym.make("Course/FourByThree-v0", rewards=rewards))
    ordinary = [0, 1, 2, 4, 5, 7, 8, 9, 10]
    third_edition = [0.812, 0.868, 0.918, 0.762, 0.660, 0.705, 0.655, 0.611, 0.388]
    assert solution.values[ordinary] - shift == rounded(third_edition, 3)
    assert "".join("NESW"[action] for action in solution.policy[ordinary]) == "EEENNNWWW"


def test_small_grid_under_the_random_policy():
    values = policy_values(gym.make("Course/SmallGrid-v0"), np.full((16, 4), 0.25))
    assert values[:4] == pytest.approx([0, -14, -20, -22])


def test_random_walk():
    assert solve(gym.make("Course/RandomWalk-v0")).values[1:6] == pytest.approx(np.arange(1, 6) / 6)


def test_wind_is_that_of_the_column_left():
    env = gym.make("Course/Windy-v0").unwrapped
    wind = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]
    for row, column in itertools.product(range(7), range(10)):
        for action, (down, right) in enumerate([(-1, 0), (0, 1), (1, 0), (0, -1)]):
            reached = np.clip(row + down - wind[column], 0, 6) * 10 + np.clip(column + right, 0, 9)
            if (row, column) != (3, 7):
                assert env.P[row * 10 + column][action] == [(1, reached, -1, reached == 37)]


def test_our_cliff_is_gymnasiums():
    ours, theirs = (gym.make(world).unwrapped.P for world in ("Course/Cliff-v0", "CliffWalking-v1"))
    assert all(ours[state] == theirs[state] for state in range(47))


def test_maximization_bias_has_ten_noisy_actions():
    env = gym.make("Course/MaximizationBias-v0")
    mdp = env.unwrapped.mdp
    assert mdp.mask.sum(axis=1)[:2].tolist() == [2, 10]
    assert solve(env).q_values[0, :2] == pytest.approx([-0.1, 0])
    assert mdp.noise[mdp.pair // mdp.n_actions == 1].tolist() == [1] * 10


def test_short_corridor():
    env = gym.make("Course/ShortCorridor-v0")

    def value(right):
        return policy_values(env, [[1 - right, right]] * 3)[0]

    best = 2 - 2**0.5
    assert best == rounded(0.586, 3)
    assert value(best) == rounded(-11.66, 2)
    assert value(best - 0.01) < value(best) > value(best + 0.01)


def test_river_swim():
    solution = solve(gym.make("Course/RiverSwim-v0"))
    assert solution.values[0] == rounded(6137.93, 2)
    assert solution.mdp.start.tolist() == [0, 0.5, 0.5, 0, 0, 0]


def test_the_best_of_ten_arms_averages_the_expected_maximum_of_ten_normals():
    worlds = [gym.make("Course/TenArmedBandit-v0", world_seed=seed).unwrapped.mdp for seed in range(500)]
    assert np.mean([mdp.reward.max() for mdp in worlds]) == pytest.approx(1.539, abs=4 * 0.587 / 500**0.5)
    assert all(mdp.terminated.all() and (mdp.noise == 1).all() for mdp in worlds)


def test_a_bandits_means_are_not_the_noise_of_the_run_with_the_same_seed():
    means = gym.make("Course/TenArmedBandit-v0", world_seed=7).unwrapped.mdp.reward
    assert not np.isin(means, np.random.default_rng(7).standard_normal(100)).any()

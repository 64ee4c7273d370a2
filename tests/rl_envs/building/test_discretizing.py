import gymnasium as gym
import numpy as np
import pytest

from rl_agents import solve
from rl_envs import discretize, tabulate
from rl_envs.building.translation import Translation


def test_cells_are_numbered_as_gymnasiums_wrapper_numbers_them():
    ours = discretize("MountainCar-v0", bins=(7, 4))
    theirs = gym.wrappers.DiscretizeObservation(gym.make("MountainCar-v0"), bins=(7, 4))
    theirs.env.observation_space.seed(0)
    for _ in range(200):
        observation = theirs.env.observation_space.sample()
        assert ours.observation(observation) == theirs.observation(observation)
    assert ours.observation(np.array([-np.inf, 9])) == 3
    assert ours.centres()[3] == (pytest.approx(-1.2 + 0.9 / 7, abs=1e-3), 0.0525)
    assert gym.make(ours.spec).observation_space.n == 28


@pytest.mark.parametrize("world", ["CartPole-v1", "MountainCar-v0", "Acrobot-v1"])
def test_an_env_that_is_put_in_a_cell_is_seen_there(world):
    env, rng = discretize(world), np.random.default_rng(0)
    core = env.unwrapped
    for cell in rng.integers(env.observation_space.n, size=30).tolist():
        env.move_within(cell, rng.random(env.n_dims))
        assert env.observation(core._get_ob() if world == "Acrobot-v1" else core.state) == cell


@pytest.mark.parametrize("seed", range(3))
def test_value_iteration_balances_the_real_pole(seed):
    env = discretize("CartPole-v1")
    mdp = tabulate(env, samples=10, seed=seed)
    policy, translation = solve(mdp).policy, Translation(mdp)
    for episode in range(3):
        (observation, _), terminated, truncated = env.reset(seed=10 * seed + episode), False, False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(policy[translation.state_of(observation)])
        assert not terminated and not mdp.exact


def test_any_box_gets_bins_and_the_advice_on_endless_ones_works():
    assert discretize("Pendulum-v1").observation_space.n == 20**3
    endless = gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda o: o[1], gym.spaces.Box(-np.inf, np.inf, ())
    )
    with pytest.raises(ValueError, match=r"Dimension 0 runs from -inf to inf.*bounds="):
        discretize(endless)
    mdp = tabulate(discretize(endless, 4, [(-1, 1)]), samples=5)
    assert mdp.states == (-0.75, -0.25, 0.25, 0.75) and not mdp.terminal.any()


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("FrozenLake-v1", {}, "Only Box"),
        ("CartPole-v1", {"bins": (3, 3)}, "each of the 4 dimensions"),
        ("CartPole-v1", {"bins": 0}, "bins must be a whole number"),
        ("CartPole-v1", {"bounds": [(0, 1)]}, "each of the 4 dimensions"),
        ("CartPole-v1", {"bounds": (1, 0)}, "from 1 to 0"),
        ("CartPole-v1", {"bins": 10**6}, "too many cells"),
    ],
)
def test_wrong_bins_and_bounds(world, options, cause):
    with pytest.raises(ValueError, match=cause):
        discretize(world, **options)

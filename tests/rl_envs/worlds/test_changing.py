import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import rl_agents
import rl_envs

NORTH, EAST = 0, 1
DOORS = {"map": "+1 +1\no c\nS .", "tiles": {"o": {"opens_at": 3}, "c": {"closes_at": 3}}}


def with_doors(**options):
    return gym.make("Course/DynaMaze-v0", **DOORS, **options)


def drifting(**options):
    return gym.make("Course/TenArmedBandit-v0", spread=0, drift=0.5, **options)


def test_a_door_opens_on_time_and_a_seed_shuts_it_again():
    env = with_doors()
    for _ in range(2):
        assert env.reset(seed=0)[0] == 4
        assert [env.step(NORTH)[0] for _ in range(5)] == [4, 4, 4, 2, 0]


def test_time_runs_on_through_a_reset_and_a_door_closes():
    env = with_doors()
    env.reset(seed=0)
    assert [env.step(action)[0] for action in (EAST, NORTH, NORTH)] == [5, 3, 1]
    env.reset()
    assert [env.step(action)[0] for action in (EAST, NORTH)] == [5, 5]
    assert env.unwrapped.present().outcomes(4, NORTH) == [(1, 2, 0, False)]


def test_the_picture_follows_the_doors():
    env = with_doors(render_mode="rgb_array")
    env.reset(seed=0)
    frames = [(env.step(NORTH), env.render())[1] for _ in range(3)]
    assert (frames[0] == frames[1]).all()
    assert (frames[1] != frames[2]).any()


def test_the_means_take_a_random_walk_and_the_rewards_follow_them():
    env = drifting(arms=2000)
    env.reset(seed=0)
    errors = []
    for arm in range(100):
        mean = env.unwrapped.present().reward[arm]
        errors.append(env.step(arm)[1] - mean)
        env.reset()
    assert env.unwrapped.present().reward.std() == pytest.approx(0.5 * 100**0.5, rel=0.1)
    assert np.std(errors) == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize("make", [with_doors, drifting])
def test_both_checkers_pass(make):
    check_env(make().unwrapped, skip_render_check=True)
    sb3_check_env(make())


@pytest.mark.parametrize("make", [with_doors, drifting])
def test_it_has_no_exact_solution(make):
    with pytest.raises(ValueError, match=r"changes|of its own"):
        rl_agents.solve(make())


def test_copies_cannot_share_it():
    with pytest.raises(ValueError, match="sync"):
        gym.make_vec("Course/TenArmedBandit-v0", 2, drift=0.1)


def test_doors_are_saved(tmp_path):
    grid = with_doors().unwrapped.grid
    rl_envs.save(grid, tmp_path / "doors.toml")
    assert rl_envs.load(tmp_path / "doors.toml").unwrapped.grid == grid

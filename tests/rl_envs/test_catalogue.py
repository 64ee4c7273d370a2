"""What holds for every registered world, so that a new one is tested by existing."""

import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rl_envs
from rl_envs.building.inspection import can_be_simulated

IDS = [world for world in gym.registry if world.startswith("Course/")]
FINITE = [world for world in IDS if world != "Course/GhostMaze-v0"]


@pytest.fixture(autouse=True)
def headless_and_unhurried(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(rl_envs.MDPEnv.metadata, "render_fps", 1000)


def check_both_ways(make):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make().unwrapped)
        sb3_check_env(make())


@pytest.mark.parametrize("world", IDS)
def test_both_checkers_pass_with_no_warning(world):
    check_both_ways(lambda: gym.make(world))


@pytest.mark.parametrize("name", ["pond.toml", "racing_car.csv"])
def test_both_checkers_pass_on_a_file(name, samples):
    check_both_ways(lambda: rl_envs.load(samples / name))


@pytest.mark.parametrize("world", IDS)
def test_an_untrained_agents_evaluation_ends(world):
    env = gym.make(world)
    env.reset(seed=0)
    assert any(any(env.step(0)[2:4]) for _ in range(env.spec.max_episode_steps))


@pytest.mark.parametrize("world", FINITE)
def test_a_finite_world_is_the_one_env_class_and_takes_the_fast_path(world):
    env = gym.make(world)
    assert type(env.unwrapped) is rl_envs.MDPEnv
    assert can_be_simulated(env)
    assert gym.make(world, gamma=0.25).unwrapped.mdp.gamma == 0.25
    assert gym.make(world, gamma=None).unwrapped.mdp.gamma == env.unwrapped.mdp.gamma
    assert gym.make(world, max_episode_steps=-1).spec.max_episode_steps is None


@pytest.mark.parametrize("world", FINITE)
def test_an_unknown_option_is_named(world):
    with pytest.raises(ValueError, match=r"Unknown option 'gama'\. Did you mean 'gamma'"):
        gym.make(world, gama=0.5)


@pytest.mark.parametrize("world", FINITE)
def test_a_pickled_env_carries_on_the_same(world):
    env = gym.make(world)
    env.reset(seed=0)
    env.step(0)
    copy = pickle.loads(pickle.dumps(env))
    assert [env.step(0)[:4] for _ in range(20)] == [copy.step(0)[:4] for _ in range(20)]


def test_the_course_worlds_stop_after_100_steps():
    assert {gym.spec(f"Course/{name}-v0").max_episode_steps for name in ("Chain", "GridAE", "IcySpider")} == {
        100
    }


def test_a_random_world_lists_its_seed():
    assert gym.spec("Course/TenArmedBandit-v0").kwargs["world_seed"] == 0


def test_a_map_option_keeps_the_worlds_tiles():
    env = gym.make("Course/IcySpider-v0", map="S ~ F", slip=0.5, step_reward=-2).unwrapped
    assert env.P[0][1] == [(1, 1, -2, False)]
    assert env.P[1][1] == [(0.5, 2, -2, False), (0.25, 1, -2, False), (0.25, 1, -2, False)]


def test_ads_keep_their_names_and_rates():
    env = gym.make("Course/AdBandit-v0", click_rates={"shoes": 0.25, "hats": 1}).unwrapped
    assert env.mdp.action_names == ("shoes", "hats")
    assert env.P[0] == {0: [(0.75, 0, 0, True), (0.25, 0, 1, True)], 1: [(1, 0, 1, True)]}


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("Chain", {"length": 1}, "length must be a whole number from 2"),
        ("Chain", {"length": 10**9}, "1,000,000"),
        ("Chain", {"slip": np.nan}, "slip must be a finite number"),
        ("IcySpider", {"slip": 1.5}, "option slip: slip must be from 0 to 1"),
        ("IcySpider", {"map": "S ?"}, "option map: Unknown map symbol '\\?'"),
        ("FourByThree", {"rewards": "entri"}, "Did you mean 'entry'"),
        ("TenArmedBandit", {"world_seed": -1}, "world_seed"),
        ("AdBandit", {"click_rates": [0.5, 2]}, "click_rates must be from 0 to 1"),
        ("AdBandit", {"click_rates": []}, "at least one state and one action"),
        ("Chian", {}, "Did you mean 'Course/Chain-v0'"),
        ("Course/IcySpyder-v0", {}, "Did you mean 'Course/IcySpider-v0'"),
        ("Taxi-v3", {}, "Did you mean 'Taxi-v4'"),
        ("zzz", {}, "Known: Course/Chain-v0"),
        ("FrozenLake-v1", {"slip": 0.1}, "Unknown option 'slip' for FrozenLake-v1"),
        ("Chain", {"max_episode_steps": 0}, "max_episode_steps"),
        ("no_such_package:World-v0", {}, "no_such_package"),
    ],
)
def test_make_names_the_cause(world, options, cause):
    with pytest.raises(ValueError, match=cause):
        rl_envs.make(world, **options)


@pytest.mark.parametrize(
    ("name", "world"),
    [
        ("IcySpider", "Course/IcySpider-v0"),
        ("icy-spider", "Course/IcySpider-v0"),
        ("course/chain", "Course/Chain-v0"),
        ("Cliff-v0", "Course/Cliff-v0"),
        ("rl_envs:Course/Chain-v0", "Course/Chain-v0"),
        ("frozen_lake", "FrozenLake-v1"),
        ("CartPole", "CartPole-v1"),
    ],
)
def test_short_names(name, world):
    assert rl_envs.make(name).spec.id == world


def test_make_takes_files_grids_and_mdps(samples):
    env = rl_envs.make(str(samples / "pond.toml"))
    for same in (samples / "pond.toml", env.unwrapped.grid, env.unwrapped.mdp):
        assert rl_envs.make(same).unwrapped.P == env.unwrapped.P
        assert rl_envs.make(same, max_episode_steps=7).spec.max_episode_steps == 7

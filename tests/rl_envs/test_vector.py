import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import rl_envs
from rl_envs.support import jit
from rl_envs.vector import MDPVectorEnv

FINITE = [world for world in gym.registry if world.startswith("Course/") and "GhostMaze" not in world]


def both(world, copies, mode=AutoresetMode.NEXT_STEP, **options):
    native = gym.make_vec(world, copies, autoreset_mode=mode, **options)
    assert type(native) is MDPVectorEnv
    return native, gym.make_vec(world, copies, "sync", {"autoreset_mode": mode}, **options)


def assert_same_run(native, sync, steps):
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert data_equivalence(native.reset(seed=5), sync.reset(seed=5), exact=True)
    native.action_space.seed(0)
    for _ in range(steps):
        actions = native.action_space.sample()
        (*got, info), (*expected, their_info) = native.step(actions), sync.step(actions)
        assert data_equivalence(got, expected, exact=True)
        np.testing.assert_equal(info, their_info)
        finished = got[2] | got[3]
        if native.autoreset_mode is AutoresetMode.DISABLED and finished.any():
            results = [env.reset(options={"reset_mask": finished}) for env in (native, sync)]
            assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_many_copies_of_a_certain_world_match_sync(mode):
    assert_same_run(*both("Course/Chain-v0", 5, mode, max_episode_steps=6), steps=60)


@pytest.mark.parametrize("world", FINITE)
def test_one_copy_of_any_world_matches_sync_draw_for_draw(world):
    assert_same_run(*both(world, 1, max_episode_steps=15), steps=40)


def test_a_files_spec_gives_the_native_env_with_its_time_limit(samples):
    spec = rl_envs.load(samples / "racing_car.csv", max_episode_steps=4).spec
    assert_same_run(*both(spec, 1), steps=40)


def test_compiled_and_interpreted_agree_and_reseeding_repeats(monkeypatch):
    def run(env):
        env.reset(seed=1)
        return [env.step(np.full(50, step % 3))[:4] for step in range(12)]

    monkeypatch.setattr(jit, "PATIENCE", np.inf)
    monkeypatch.setattr(rl_envs.vector.step_copies, "_builds", {})
    env = gym.make_vec("Course/MaximizationBias-v0", 50)
    interpreted = run(env)
    monkeypatch.setattr(jit, "PATIENCE", 0)
    for each in (env, env, pickle.loads(pickle.dumps(env))):
        assert data_equivalence(run(each), interpreted, exact=True)
    assert env._compiled is not None


def test_copies_draw_independently():
    env = gym.make_vec("Course/GridAE-v0", 4000)
    assert (env.reset(seed=0)[0] == 1).mean() == pytest.approx(0.5, abs=0.04)
    env.reset(options={"state": "C"})
    assert (env.step(np.ones(4000, int))[0] == 3).mean() == pytest.approx(0.75, abs=0.03)


def test_a_list_of_seeds_is_repeatable():
    env = gym.make_vec("Course/SmallGrid-v0", 20)
    first, again, other = (env.reset(seed=[*range(low, low + 20)])[0].tolist() for low in (0, 0, 1))
    assert first == again != other


def test_gymnasiums_vector_wrappers_work():
    env = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("Course/Chain-v0", 2))
    env.reset(seed=0)
    infos = [env.step([1, 1])[4] for _ in range(4)]
    assert infos[-1]["episode"]["r"].tolist() == [7, 7]


def test_each_copy_is_drawn_as_sync_draws_it():
    native, sync = both("Course/Chain-v0", 2, render_mode="ansi")
    for env in (native, sync):
        env.reset(seed=0)
        env.step(np.array([0, 1]))
    assert native.render() == sync.render()


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 2], "Action 2 is out of range"),
        ([-1, 0], "Action -1"),
        ([0], "Expected 2"),
        ([0.0, 1.0], "whole"),
    ],
)
def test_wrong_actions_never_reach_compiled_code(actions, cause):
    env = gym.make_vec("Course/Chain-v0", 2)
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0, 0])
    env.reset()
    with pytest.raises(ValueError, match=cause):
        env.step(actions)


def test_with_autoreset_off_a_finished_copy_must_be_reset():
    env = gym.make_vec("Course/AdBandit-v0", 2, autoreset_mode=AutoresetMode.DISABLED)
    env.reset()
    env.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        env.step([0, 0])


def test_attributes_and_calls_are_those_of_a_sync_vector_env():
    ours, theirs = (gym.make_vec("Course/Book-v0", 3, mode) for mode in ("vector_entry_point", "sync"))
    for env in (ours, theirs):
        assert env.get_attr("s") == (None, None, None)
        env.reset(seed=0)
        env.set_attr("s", [0, 3, 5])
    assert ours.get_attr("s") == theirs.get_attr("s") == (0, 3, 5)
    assert np.array_equal(ours.call("action_masks"), theirs.call("action_masks"))
    with pytest.raises(ValueError, match="out of range"):
        ours.set_attr("s", 99)

"""A policy is scored in the world that it was trained in, and that leaves no trace on the training."""

import csv
import os
from itertools import count

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.monitor import Monitor

from rl_agents import compare, make_learner

SHORT = {"steps": 90, "eval_episodes": 5, "evaluations": 3}
LEFT_OUT = "Only the final policy"


class Doors(gym.Env):
    """One of three doors pays 1. It has no model, as each step makes a continuous draw."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def __init__(self, door=0):
        self.door = door

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.np_random.normal()
        return 0, float(action == self.door), True, False, {}


def with_a_simulator(env):
    env.simulator = (step for step in ())  # which can be neither copied nor put back
    return env


def any_door():
    return int(np.random.default_rng().integers(3))


def test_a_simulator_that_draws_its_layout_is_never_scored_in_another():
    results = compare("q-learning", lambda: with_a_simulator(Doors(any_door())), 20, **SHORT)
    values = results.values("value")
    assert (values[:, -1] == 1).all() and np.isnan(values).any() and LEFT_OUT in repr(results)
    assert not (values[:, 1] == 0).any()


def test_a_simulator_that_is_always_the_same_has_its_whole_curve(always):
    results = compare(always(1), lambda: with_a_simulator(Doors(1)), 2, **SHORT)
    assert (results.values("value") == 1).all() and LEFT_OUT not in repr(results)


def test_a_layout_that_the_first_reset_draws_without_a_seed_is_kept():
    class Late(Doors):
        def reset(self, seed=None, options=None):
            self.door = any_door() if self.door is None else self.door
            return super().reset(seed=seed)

    for world in (lambda: Late(None), Late(None)):
        assert (compare("q-learning", world, 12, **SHORT).values("value")[:, 1:] == 1).all()


@pytest.mark.parametrize("is_an_object", [False, True])
def test_a_world_that_drifts_is_scored_as_it_stands(is_an_object, always):
    class Drifting(Doors):
        steps = 0

        def step(self, action):
            self.steps += 1
            self.door = int(self.steps > 45)
            return super().step(action)

    results = compare(always(1), Drifting() if is_an_object else Drifting, 2, **SHORT)
    assert results.values("value").tolist() == [[0, 1, 1]] * 2
    assert results.runs.episode_return.tolist() == [0.5] * 2


class Walk(Doors):
    """Seven steps, which pay 1, 2, ..., 7. Its place is out of reach, behind a plain handle."""

    handles = count()

    def __init__(self, is_shared=False):
        self.handle = f"WALK_{0 if is_shared else next(Walk.handles)}"

    def reset(self, seed=None, options=None):
        os.environ[self.handle] = "0"
        return super().reset(seed=seed)

    def step(self, action):
        self.np_random.normal()
        os.environ[self.handle] = str(place := int(os.environ[self.handle]) + 1)
        return 0, place, place >= 7, False, {}


@pytest.mark.parametrize(
    ("make", "has_a_curve"), [(lambda: Walk, True), (lambda: lambda: Walk(True), False), (Walk, False)]
)
def test_scoring_does_not_disturb_an_episode_whose_state_is_out_of_reach(make, has_a_curve, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    results = compare("random", make(), 2, gamma=1, **SHORT)
    assert results.runs.episode_return.tolist() == results.runs.value.tolist() == [28, 28]
    assert np.isfinite(results.values("value")).all() == has_a_curve == (LEFT_OUT not in repr(results))


@pytest.mark.parametrize("holds_a_simulator", [False, True])
def test_scoring_does_not_move_on_a_count_that_all_envs_share(holds_a_simulator, always):
    class Seasons(Doors):
        days = 0

        def __init__(self):
            Seasons.days = 0

        def step(self, action):
            Seasons.days += 1
            self.door = int(Seasons.days > 45)
            return super().step(action)

    world = (lambda: with_a_simulator(Seasons())) if holds_a_simulator else Seasons
    assert compare(always(1), world, 1, **SHORT).runs.episode_return[0] == 0.5


@pytest.mark.parametrize("holds_a_simulator", [False, True])
def test_logs_hold_the_episodes_of_training_and_no_others(holds_a_simulator, tmp_path, always):
    class Logging(Doors):
        def __init__(self):
            super().__init__(1)
            self.file = (tmp_path / "steps.csv").open("w", newline="")
            self.rows = csv.writer(self.file)

        def step(self, action):
            self.rows.writerows([[action]] * (self.file.tell() >= 0))
            return super().step(action)

        def close(self):
            self.file.close()

    def world():
        env = with_a_simulator(Logging()) if holds_a_simulator else Logging()
        return gym.wrappers.TimeLimit(Monitor(env, str(tmp_path / "monitor.csv")), 9)

    assert (compare(always(1), world, 1, **SHORT).values("value") == 1).all()
    assert (tmp_path / "steps.csv").read_text() == "1\n" * 90
    assert len((tmp_path / "monitor.csv").read_text().splitlines()) == 2 + 90


class Plain(Doors):
    def step(self, action):
        return 0, float(action == self.door), True, False, {}


class Pickled(Plain, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        self.door = any_door()


class OnItsClass(Plain):
    def __init__(self):
        OnItsClass.door = any_door()


@pytest.mark.parametrize("world", [Pickled, OnItsClass])
def test_each_layout_has_its_own_model_though_the_envs_pickle_alike(world):
    runs = compare("q-learning", world, 12, **SHORT).runs
    assert runs.exact.all() and runs.value.tolist() == [1] * 12


@pytest.mark.parametrize("is_an_object", [False, True])
def test_an_env_that_training_has_used_up_is_scored_from_its_start(is_an_object, always):
    class Replay(Doors):
        def __init__(self):
            self.rows = iter([1] * 400)

        def step(self, action):
            self.door = next(self.rows)
            return super().step(action)

    results = compare(always(1), Replay() if is_an_object else Replay, 2, **SHORT | {"steps": 400})
    assert (results.values("value") == 1).all()


@pytest.mark.parametrize("holds_a_simulator", [False, True])
def test_an_env_that_draws_from_its_action_space_follows_the_seed(holds_a_simulator):
    class Matching(Doors):
        def step(self, action):
            self.door = self.action_space.sample()
            return super().step(action)

    world = (lambda: with_a_simulator(Matching())) if holds_a_simulator else Matching
    once, often = (compare("sarsa", world, 3, **SHORT | {"evaluations": count}) for count in (1, 9))
    assert (
        once.runs.episode_return.equals(often.runs.episode_return) and once.runs.episode_return.nunique() > 1
    )
    assert np.isfinite(often.values("value")).all()


@pytest.mark.parametrize("has_a_model", [False, True])
def test_a_wrapper_that_reads_the_episodes_statistics_still_finds_them(has_a_model, always):
    class Bonus(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward + 10 * ("episode" in info), terminated, truncated, info

    def world():
        return Bonus(gym.wrappers.RecordEpisodeStatistics(Plain(1) if has_a_model else Doors(1)))

    assert (compare(always(1), world, 1, **SHORT).values("value") == 11).all()


def test_estimates_in_other_units_have_no_error_against_the_worlds_values():
    def scaled(env, seed):
        return make_learner("q-learning", gym.wrappers.TransformReward(env, lambda reward: 9 * reward), seed)

    errors = compare(["q-learning", scaled], "chain", seeds=1, steps=50).runs.value_error
    assert np.isnan(errors).tolist() == [False, True]

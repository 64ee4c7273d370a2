"""Other people's envs: reading their tables, and knowing when not to trust them."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import rl_envs
from rl_envs import MDP, MDPEnv
from rl_envs.building.inspection import NoModelError, can_be_simulated, finite_world, table_stamp


class Corridor(gym.Env):
    """A stranger's env whose spaces do not start at 0, and that declares no start distribution."""

    observation_space = gym.spaces.Discrete(3, start=10)
    action_space = gym.spaces.Discrete(2, start=-1)

    def __init__(self, toll=0, starts=(11,)):
        self.toll, self.starts = toll, starts
        self.P = {s: {-1: [(1, 10, 0, False)], 0: [(1, min(s + 1, 12), s, s == 12)]} for s in (10, 11, 12)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = self.np_random.choice(self.starts)
        return self.s, {}

    def step(self, action):
        [(_, self.s, reward, terminated)] = self.P[self.s][action]
        return self.s, reward - self.toll, terminated, False, {}


class CostlyLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 1, *rest


class NamedLake(FrozenLakeEnv):
    title = "only adds a name"


def lake():
    return gym.make("FrozenLake-v1")


def patched_lake():
    env = lake()
    env.unwrapped.step = lambda action: (0, 0.0, False, False, {})
    return env


@pytest.mark.parametrize(
    ("world", "options"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {"success_rate": 0.8, "reward_schedule": (5, -5, -1)}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_one_seed_gives_gymnasiums_own_trajectory(world, options):
    theirs = gym.make(world, **options)
    assert can_be_simulated(theirs)
    theirs, ours = theirs.unwrapped, MDPEnv(MDP.from_env(theirs))
    assert ours.reset(seed=3)[0] == theirs.reset(seed=3)[0]
    for action in np.random.default_rng(0).integers(ours.action_space.n, size=1000).tolist():
        (*got, info), (*expected, their_info) = ours.step(action), theirs.step(action)
        assert got == expected
        assert np.array_equal(
            info["action_mask"], their_info.get("action_mask", np.ones(ours.action_space.n))
        )
        if got[2]:
            assert ours.reset()[0] == theirs.reset()[0]


@pytest.mark.parametrize("world", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_every_row_is_kept_in_order(world):
    env = gym.make(world)
    assert MDPEnv(MDP.from_env(env)).P == env.unwrapped.P


def test_taxis_mask_is_advice_and_its_actions_have_names():
    mdp = MDP.from_env(gym.make("Taxi-v4"))
    assert mdp.legal.all() and not mdp.mask.all()
    assert mdp.action_names[4:] == ("pickup", "dropoff")
    assert MDP.from_env(lake()).action_names == ("left", "down", "right", "up")


def test_an_edited_table_is_read_as_it_now_is():
    env = lake()
    MDP.from_env(env)
    env.unwrapped.P[0][0] = [(1.0, 15, 7.0, True)]
    assert MDP.from_env(env).outcomes(0, 0) == [(1, 15, 7, True)]


def test_a_stamp_changes_with_any_edit_of_the_table():
    env = lake()
    stamps = [table_stamp(env)]
    env.reset(seed=0), env.step(0)
    assert table_stamp(env) == stamps[0] == table_stamp(lake())
    env.unwrapped.P[3][1][2] = (1 / 3, 3, 0.5, False)
    stamps.append(table_stamp(env))
    env.unwrapped.initial_state_distrib[:2] = 0.5
    assert table_stamp(env) not in stamps and stamps[0] != stamps[1]


def test_our_own_table_refuses_edits_and_its_copy_takes_them():
    env = gym.make("Course/Chain-v0").unwrapped
    for edit in (
        lambda: env.P[0].update({0: []}),
        lambda: env.P[0][0].append(()),
        lambda: env.P.pop(0),
        lambda: setattr(env, "P", {}),
    ):
        with pytest.raises(TypeError, match="cannot be edited"):
            edit()
    table = copy.deepcopy(env.P)
    table[0][0][0] = (1.0, 3, 7.0, True)
    assert rl_envs.make(table).unwrapped.P[0][0] == [(1, 3, 7, True)]


def test_a_strangers_env_is_solved_but_stepped():
    env = Corridor(starts=(10, 12, 12))
    mdp = MDP.from_env(env)
    assert (mdp.state_names, mdp.action_names) == (("10", "11", "12"), ("-1", "0"))
    assert mdp.outcomes(2, 1) == [(1, 2, 12, True)]
    assert mdp.exact and mdp.start == pytest.approx([1 / 3, 0, 2 / 3], abs=1e-15)
    assert not can_be_simulated(env)


def test_a_bare_table_may_have_any_keys():
    table = {"b": {"go": [(1, -1, 2, True)]}, "a": {"go": [(1, "b", 1, False)], "stop": [(1, "c", 0, False)]}}
    mdp = finite_world(table | {"c": {"go": [(1, "c", 0, False)]}}).mdp
    assert (mdp.states, mdp.actions) == (("a", "b", "c"), ("go", "stop"))
    assert (mdp.outcomes(1, 0), mdp.terminal.tolist()) == ([(1, 1, 2, True)], [False, False, True])


@pytest.mark.parametrize(
    "make",
    [
        NamedLake,
        lambda: gym.wrappers.RecordEpisodeStatistics(lake()),
        lambda: gym.Wrapper(lake()),
        lambda: gym.make("Course/Chain-v0", render_mode="human"),
        lambda: gym.make("Course/Chain-v0", render_mode="rgb_array_list"),
    ],
)
def test_what_only_watches_can_be_solved_but_must_be_stepped(make):
    assert MDP.from_env(make()).n_states in (4, 16)
    assert not can_be_simulated(make())


def test_a_reset_that_is_replaced_on_the_base_of_all_wrappers_is_seen(monkeypatch):
    env, stock_reset = lake(), gym.Wrapper.reset
    assert can_be_simulated(env)

    def reset(self, **options):
        _, info = stock_reset(self, **options)
        self.unwrapped.s = 14
        return 14, info

    monkeypatch.setattr(gym.Wrapper, "reset", reset)
    assert not can_be_simulated(env)
    assert MDP.from_env(env).start[14] == 1


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (CostlyLake, "CostlyLake has a step or reset of its own"),
        (patched_lake, "step or reset of its own"),
        (lambda: gym.wrappers.TransformReward(lake(), abs), "the wrapper TransformReward"),
        (lambda: gym.wrappers.FlattenObservation(gym.make("Course/Chain-v0")), "FlattenObservation"),
        (lambda: gym.wrappers.Autoreset(lake()), "Autoreset"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.make_vec("Course/Chain-v0"), "one Gymnasium env"),
        (lambda: gym.make("Course/TenArmedBandit-v0", drift=0.1), "changes during a run"),
        (Corridor, "no transition table that is known to describe it"),
    ],
)
def test_a_table_that_is_not_known_to_be_right_is_not_taken_on_trust(make, reason):
    with pytest.raises(NoModelError, match=reason):
        finite_world(make(), seconds=0)
    assert not can_be_simulated(make())


@pytest.mark.parametrize("row", [[(1, 99, 0, False)], [(1, 10, 0)], [("all", 10, 0, False)], None])
def test_a_malformed_row_is_named(row):
    table = Corridor().P
    table[11][0] = row
    with pytest.raises(NoModelError, match=r"P\[11\]\[0\]"):
        finite_world(table)


def test_the_tightest_time_limit_counts():
    assert finite_world(gym.wrappers.TimeLimit(lake(), 500)).time_limit == 100
    assert finite_world(gym.make("CliffWalking-v1")).time_limit is None

"""A table or a model that somebody else made is believed only as far as it can be shown to be the env's."""

import gymnasium as gym
import numpy as np
import pytest

from rl_agents import solve
from rl_envs import MDP, tabulate
from rl_envs.building.checking import ModelCheck
from rl_envs.building.inspection import NoModelError, finite_world


def table(up=0.3, pay=1.0):
    """A ring of ten. The reward is listed as its mean."""
    return {s: {0: [(up, (s + 1) % 10, pay * s, False), (1 - up, s, pay * s, False)]} for s in range(10)}


class Ring(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(10), gym.spaces.Discrete(1)

    def __init__(self, P=None, own_generator=False):
        self.rng = np.random.default_rng(0) if own_generator else None
        if P:
            self.P = P

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = int((self.rng or self.np_random).integers(3))
        return self.s, {}

    def step(self, action):
        rng = self.rng or self.np_random
        reward = 2 * self.s * (rng.random() < 0.5)
        self.s = (self.s + (rng.random() < 0.3)) % 10
        return self.s, reward, False, False, {}


def model(start=(0, 1, 2), **options):
    rows = table(**options)
    return MDP.from_function(lambda s, a: rows[s][a], dict.fromkeys(start, 1 / len(start)), [0])


TRUE_VALUES = pytest.approx(solve(model()).values)


def test_a_right_table_is_exact_wherever_it_is_kept():
    outside = gym.wrappers.TransformReward(Ring(), float)
    outside.P = table()
    for env in (Ring(table()), outside):
        mdp = finite_world(env).mdp
        assert mdp.exact and solve(mdp).values == TRUE_VALUES
        assert mdp.start[:4] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], abs=1e-15)


@pytest.mark.parametrize(
    ("options", "cause"), [({"up": 0.3001}, "not 0.6999"), ({"pay": 1.001}, "not 1.001")]
)
def test_a_wrong_table_gives_way_to_what_step_does(options, cause):
    with pytest.warns(UserWarning, match=f"P is ignored.*{cause}"):
        mdp = finite_world(Ring(table(**options))).mdp
    assert mdp.exact and solve(mdp).values == TRUE_VALUES


def test_a_table_that_leaves_out_the_fickle_passenger_is_refused():
    with pytest.raises(NoModelError, match="fickle_step"):
        finite_world(gym.make("Taxi-v4", fickle_passenger=True))


def test_a_wrong_declared_start_gives_way_too():
    env = Ring(table())
    env.initial_state_distrib = np.eye(10)[0]
    assert finite_world(env).mdp.start[2] == pytest.approx(1 / 3)


def test_where_branching_is_impossible_a_table_is_tested_and_marked():
    mdp = finite_world(Ring(table(), own_generator=True), seconds=2).mdp
    assert not mdp.exact and mdp.samples is None and "start was estimated" in mdp.caveat
    assert mdp.start[:3] == pytest.approx([1 / 3] * 3, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"), [({"up": 0.4}, "probabilit"), ({"up": 1}, "rules out"), ({"pay": 1.3}, "less than")]
)
def test_the_test_catches_a_wrong_table(options, cause):
    with pytest.raises(NoModelError, match=f"P does not describe Ring.*{cause}"):
        finite_world(Ring(table(**options), own_generator=True))


def test_a_users_model_is_checked():
    right = model()
    assert finite_world(Ring(), model=right).mdp is right
    assert not finite_world(Ring(own_generator=True), model=right, seconds=0.5).mdp.exact
    for wrong, cause in ((model(up=0.31), "not 0.69"), (model(start=[0]), "start"), (model(pay=2), "pays")):
        with pytest.raises(NoModelError, match=cause):
            finite_world(Ring(), model=wrong)
    with pytest.raises(NoModelError, match="does not describe FrozenLakeEnv"):
        finite_world(gym.make("FrozenLake-v1"), model=right)


def test_a_right_model_raises_no_false_alarm():
    env, mdp = Ring(), model()
    for seed in range(30):
        check = ModelCheck(mdp, env)
        check.start(env.reset(seed=seed)[0])
        for _ in range(10 * seed):
            check.step(0, *env.step(0)[:3])
        check.finish()
    with pytest.raises(NoModelError, match="rules out"):
        check.step(0, (env.s + 5) % 10, 0, False)


def test_a_model_from_samples_must_come_from_this_env():
    lake = tabulate(gym.make("FrozenLake-v1"), samples=50)
    assert finite_world(gym.make("FrozenLake-v1"), model=lake, seconds=1).mdp is lake
    for other in (
        gym.make("FrozenLake8x8-v1"),
        gym.make("FrozenLake-v1", is_slippery=False),
        gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: reward - 0.1),
    ):
        with pytest.raises(NoModelError, match="does not describe"):
            finite_world(other, model=lake, seconds=2)

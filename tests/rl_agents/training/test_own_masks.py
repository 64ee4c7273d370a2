"""A user's `action_masks()` binds the model and the training alike, whatever env it is put on."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.vec_env import DummyVecEnv

import rl_envs
from rl_agents import make, make_learner, off_policy_value, q_values, solve, state_values


def only_left(env):
    return np.arange(env.action_space.n) == 0


def patched(env):
    env.unwrapped.action_masks = lambda: only_left(env)
    return env


MASKINGS = [
    patched,
    lambda env: ActionMasker(env, only_left),
    lambda env: gym.wrappers.TransformReward(ActionMasker(env, only_left), float),
]


@pytest.mark.parametrize("masked", MASKINGS)
@pytest.mark.parametrize(("world", "value"), [("FrozenLake-v1", 0), ("chain", -1 / (1 - 0.9))])
def test_the_model_and_the_agent_take_only_what_it_allows(masked, world, value):
    def env():
        return masked(gym.wrappers.TimeLimit(rl_envs.make(world), 5))

    assert solve(env(), gamma=0.9).start_value == pytest.approx(value)
    for given in (env(), DummyVecEnv([env, env])):
        agent = make("q-learning", given, seed=0).learn(200)
        assert agent.rule.visits[:, 0].sum() == 200 and np.isneginf(q_values(agent)[0, 1:]).all()


class Drifting(gym.Env):
    """Its table is right, but its noise cannot be followed. Only the action that pays less is allowed."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def __init__(self):
        self.P = {s: {a: [(1.0, 1, float(a * (1 - s)), True)] for a in range(2)} for s in range(2)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.np_random.normal()
        return 1, float(action), True, False, {}

    action_masks = only_left


def test_a_table_that_can_only_be_tested_is_not_used_if_it_has_masked_actions():
    with pytest.raises(ValueError, match="masks"):
        solve(Drifting())


def test_a_model_based_agent_takes_a_better_action_once_it_is_allowed():
    agent = make_learner("model-based", Drifting())
    agent.observe(0, 1, 1, None, action_mask=[1, 1]).observe(0, 0, 0, None, action_mask=[1, 0])
    assert agent.predict(0, deterministic=True, action_masks=[1, 1])[0] == 1


class Corridor(gym.Env):
    """Two steps right, at a cost of 1 each. At the wall, only its info says that left is illegal."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {"action_mask": np.array([0, 1])}


@pytest.mark.parametrize("is_in_the_info", [False, True])
def test_a_log_does_not_leave_an_illegal_action_looking_best(is_in_the_info):
    env = Corridor() if is_in_the_info else ActionMasker(Corridor(), only_left)
    log = [[(0, 1, 1, -1), (1, 0, 0, -1), (0, 1, 1, -1), (1, 1, None, -1)]]
    agent = make_learner("q-learning", env, gamma=1, learning_rate=1).learn_from(log, passes=5)
    assert state_values(agent)[:2].tolist() == [-2, -1]
    assert off_policy_value(log, "uniform", env, gamma=1).value == pytest.approx(-4)
    with pytest.raises(ValueError, match="does not cover"):
        off_policy_value(log, {0: 0, 1: 1}, env, gamma=0.9)

import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.vec_env import DummyVecEnv

from rl_agents import EpsilonGreedy, make, q_values, state_values
from rl_agents.tasks.spaces import space_from_data, space_to_data, to_digits
from rl_agents.tasks.states import Enumerated

HUGE = spaces.MultiDiscrete([10**6] * 5)
FINITE = [
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3]], start=[[5, -1]]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(2, start=1), spaces.MultiBinary(2)]),
    spaces.Dict({"b": spaces.Discrete(3), "a": spaces.MultiBinary(1)}),
    HUGE,
    spaces.Box(-3, 11, (2,), np.int32),
    spaces.Box(0, 255, (3, 3), np.uint8),
]


class Parity(gym.Env):
    """Shows one of a few observations. Action 3 + the parity of its digits pays 1, and action 5 is masked."""

    action_space = spaces.Discrete(3, start=3)

    def __init__(self, space):
        self.observation_space = space
        space.seed(0)
        self.shown = [space.sample() for _ in range(6)]

    def answer(self, observation):
        return 3 + sum(to_digits(self.observation_space, observation)) % 2

    def action_masks(self):
        return np.array([True, True, False])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = self.shown[self.np_random.integers(6)]
        return self.observation, {}

    def step(self, action):
        assert action in (3, 4)
        return self.observation, float(action == self.answer(self.observation)), True, False, {}


@pytest.mark.parametrize("space", FINITE, ids=str)
@pytest.mark.parametrize("name", ["q-learning", "prioritized-sweeping"])
@pytest.mark.parametrize("vectorised", [False, True])
def test_any_finite_space(space, name, vectorised):
    env = Parity(space)
    training_env = DummyVecEnv([lambda: Parity(space)] * 2) if vectorised else env
    file = io.BytesIO()
    make(name, training_env, seed=0, exploration=EpsilonGreedy(1), learning_rate=1).learn(200).save(file)
    file.seek(0)
    agent = type(make(name)).load(file)
    assert [agent.predict(shown, deterministic=True)[0] for shown in env.shown] == list(
        map(env.answer, env.shown)
    )
    assert state_values(agent, env.shown).tolist() == [1] * 6
    if vectorised:
        assert agent.predict(training_env.reset(), deterministic=True)[0].tolist() == [
            env.answer(e.observation) for e in training_env.envs
        ]


def test_a_huge_space_stores_only_the_states_visited():
    agent = make("q-learning", Parity(HUGE), seed=0).learn(100)
    agent.predict(np.arange(5))
    assert len(agent.get_parameters()["policy"]["visited"]) == 6
    with pytest.raises(ValueError, match="cannot be listed"):
        q_values(agent)


def test_a_passive_agent_follows_a_function_on_a_huge_space():
    env = Parity(HUGE)
    assert state_values(
        make("td", env, target_policy=env.answer, seed=0).learn(100), env.shown
    ).tolist() == pytest.approx([1] * 6, abs=1e-3)


def test_a_sparse_model_stays_sparse():
    env = gym.make("Course/Chain-v0", length=20_000)
    learned = make("model-based", env, seed=0).learn(300).get_parameters()["policy"]
    assert len(learned["model.count"]) < 300
    assert sum(array.nbytes for array in learned.values()) < 100 * 20_000


leaves = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 3), start=st.integers(-3, 3)),
    st.builds(spaces.Box, st.integers(-1, 0), st.integers(1, 2), st.just((1,)), st.just(np.int8)),
    st.builds(spaces.MultiBinary, st.integers(1, 2)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 3), min_size=1, max_size=2)),
)
nested = st.recursive(
    leaves,
    lambda inner: (
        st.builds(spaces.Tuple, st.lists(inner, min_size=1, max_size=2))
        | st.builds(spaces.Dict, st.dictionaries(st.sampled_from("xyz"), inner, min_size=1, max_size=2))
    ),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(nested)
def test_rows_and_observations_correspond_one_to_one(space):
    states = Enumerated(space)
    assert space_from_data(space_to_data(space)) == space
    for row in range(states.count):
        assert states.observation(row) in space
        assert states.row(states.observation(row)) == row

import pickle

import gymnasium as gym
import numpy as np
import pytest

from rl_envs import MDP, MDPEnv

P = np.array([[[0.25, 0.75, 0], [0, 0, 1]], [[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 0, 0]]])
R = np.arange(18.0).reshape(3, 2, 3)


def small(**changes):
    outcomes = {"state": [0, 0, 1], "action": 0, "next_state": [0, 1, 1], "probability": [0.5, 0.5, 1]}
    return MDP(2, 2, **outcomes | changes)


def test_an_illegal_action_acts_as_the_first_legal_one():
    env = MDPEnv(MDP.from_arrays(P, R, start=1))
    assert env.reset()[1]["action_mask"].tolist() == [0, 1]
    assert env.action_masks().tolist() == [False, True]
    assert env.P[1][0] == env.P[1][1] == [(1, 0, 9, False)]
    assert env.step(0)[:3] == (0, 9, False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"probability": [1.5, -0.5, 1]}, "state '0', action '0', a probability is -0.5"),
        ({"probability": [0.5, 0.5, 0]}, "state '1', action '0', probabilities sum to 0,"),
        ({"reward": [0, 0, np.inf]}, "state '1', action '0', a reward is inf"),
        ({"reward": [1, 2]}, "reward has 2 entries, but there are 3"),
        ({"action": [0, 1]}, "action has 2 entries, but there are 3"),
        ({"next_state": [0, 1, 2]}, "next_state 2 is out of range"),
        ({"next_state": [0, 0.5, 1]}, "next_state must be whole numbers"),
        ({"gamma": 1.1}, "gamma"),
        ({"gamma": [0.9]}, "gamma"),
        ({"start": [0.5, 0.6]}, "start must be probabilities"),
        ({"start": None}, "one whole number, not None"),
        ({"start": "cold", "state_names": ["cool", "warm"]}, "Did you mean 'cool'"),
        ({"state_names": ["a"]}, "2 states but 1 state names"),
        ({"mask": [[0, 1], [1, 0]]}, "allow an action in every state"),
    ],
)
def test_a_wrong_mdp_is_refused_with_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        small(**changes)


def test_a_huge_mdp_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="past the limit"):
        MDP(10**9, 4, state=0, action=0, next_state=0)


def test_a_scalar_stands_for_every_outcome():
    mdp = MDP(2, 1, state=0, action=0, next_state=[0, 1], probability=0.5)
    assert mdp.outcomes(0, 0) == [(0.5, 0, 0, False), (0.5, 1, 0, True)]


def test_rounded_probabilities_are_rescaled_and_impossible_outcomes_dropped():
    mdp = small(state=[0, 1, 0], probability=[0, 1, 0.9999999])
    assert mdp.outcomes(0, 0) == [(1, 1, 0, False)]


def test_an_mdp_cannot_be_changed_even_through_its_inputs_or_a_pickle():
    reward = np.ones(3)
    mdp = small(reward=reward)
    reward[:] = 5
    for each in (mdp, pickle.loads(pickle.dumps(mdp))):
        assert each.reward.tolist() == [1, 1, 1]
        with pytest.raises(ValueError, match="read-only"):
            each.reward[0] = 2
        with pytest.raises(AttributeError, match="cannot be changed"):
            each.gamma = 0.5


def test_replace_gives_another_discount_or_start_and_leaves_the_first():
    mdp = small(states=["here", (1, 2)])
    other = mdp.replace(gamma=0.5, start=(1, 2))
    assert (other.gamma, other.start.tolist(), other.reachable.tolist()) == (0.5, [0, 1], [False, True])
    assert (mdp.gamma, mdp.start.tolist(), mdp.reachable.tolist()) == (0.99, [1, 0], [True, True])


def test_sampling_follows_the_probabilities_and_the_noise():
    env = MDPEnv(small(probability=[0.3, 0.7, 1], reward=[0, 5, 0], noise=[0, 2, 0]))
    env.reset(seed=0)
    draws = np.array([env.reset() and env.step(0)[:2] for _ in range(10_000)])
    noisy = draws[draws[:, 0] == 1, 1]
    assert len(noisy) / len(draws) == pytest.approx(0.7, abs=0.02)
    assert (noisy.mean(), noisy.std()) == pytest.approx((5, 2), abs=0.1)


@pytest.mark.parametrize("action", [np.array(1), np.int32(1), 1])
def test_step_takes_what_predict_gives_and_returns_plain_numbers(action):
    env = gym.make("Course/Chain-v0")
    env.reset(options={"state": "S3"})
    result = env.step(action)[:4]
    assert result == (3, -1, False, False)
    assert [*map(type, result)] == [int, float, bool, bool]


def test_misuse_of_an_env_names_the_cause():
    env = gym.make("Course/Chain-v0")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset()
    for action, cause in ((2, "out of range"), (-1, "out of range"), (0.5, "whole number")):
        with pytest.raises(ValueError, match=cause):
            env.step(action)
    for options, cause in (
        ({"stat": 0}, "Did you mean 'state'"),
        ({"state": 4}, "range"),
        ({"state": (0, 1)}, "one"),
    ):
        with pytest.raises(ValueError, match=cause):
            env.reset(options=options)


def test_an_env_follows_the_mdp_that_it_is_given_later():
    env = MDPEnv(MDP(2, 2, state=0, action=0, next_state=1, reward=5))
    assert (env.reset()[0], env.step(0)[1], env.P[0][0]) == (0, 5, [(1, 1, 5, True)])
    env.mdp = MDP(2, 2, state=1, action=1, next_state=0, reward=7, start=1)
    state, info = env.reset()
    assert (state, info["action_mask"].tolist(), env.step(1)[:2]) == (1, [0, 1], (0, 7))
    assert env.P[1][1] == [(1, 0, 7, True)]
    with pytest.raises(ValueError, match="does not fit"):
        env.mdp = MDP.from_arrays(P, R)

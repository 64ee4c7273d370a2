"""Settings and parameters that change along the way."""

import io
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
from rl_agents import EpsilonGreedy, make, q_values, state_values

CHAIN, GRID = "Course/Chain-v0", "Course/GridAE-v0"


def test_older_parameters_leave_nothing_behind_for_new_states():
    env = gym.wrappers.TransformObservation(
        gym.make(CHAIN), lambda s: np.array([s, 0]), gym.spaces.MultiDiscrete([2000] * 2)
    )
    agent = make("q-learning", env, seed=0, learning_rate=1, policy_kwargs={"initial_value": 2})
    blank = agent.get_parameters()
    agent.learn(200).set_parameters(blank)
    assert q_values(agent.observe([7, 0], 0, -3, None), [[7, 0]]).tolist() == [[-3, 2]]


def test_settings_take_effect_at_once_and_bad_ones_are_refused():
    agent = make("model-based", CHAIN, seed=0).learn(300)
    agent.gamma, agent.exploration = 0.5, EpsilonGreedy(0)
    assert state_values(agent) == approx([-0.5, 1, 4, 10])
    assert agent.predict(np.zeros(50, int))[0].all()
    for name, value in [("gamma", 2), ("planner", "policy-iteration"), ("target_policy", [0] * 4)]:
        with pytest.raises(ValueError, match=name):
            setattr(agent, name, value)
    assert agent.gamma == 0.5
    searcher = make("mcts", CHAIN, seed=0, depth=2).learn(100)
    searcher.depth = 50
    assert state_values(searcher) == approx([4.58, 6.2, 8, 10], abs=0.01)


def test_a_callback_may_change_settings_and_parameters(running, assert_same_learning):
    def meddle(local, _):
        agent = local["self"]
        if agent.num_timesteps == 50:
            agent.exploration.epsilon = 0.9
        if agent.num_timesteps == 100:
            agent.set_parameters(agent.get_parameters())
            agent.learning_rate = 0.3
        return True

    agents = []
    for how in ("compiled", "interpreted"):
        with running(how):
            agents.append(
                make("q-learning", GRID, seed=0, learning_rate=0.5, exploration=EpsilonGreedy(0.1)).learn(
                    200, meddle
                )
            )
    assert agents[0].num_timesteps == 200
    assert_same_learning(*agents)


def test_a_target_policy_given_to_load_replaces_the_saved_one():
    file = io.BytesIO()
    make("td", CHAIN, target_policy=[1, 1, 1, 0]).save(file)
    assert rl_agents.greedy_policy(rl_agents.load(io.BytesIO(file.getvalue()))).tolist() == [1, 1, 1, 0]
    assert (
        rl_agents.greedy_policy(rl_agents.load(io.BytesIO(file.getvalue()), target_policy=[0] * 4)).tolist()
        == [0] * 4
    )


def test_double_q_sets_and_shows_both_of_its_weights():
    agent = make("double-q", CHAIN, policy="LinearPolicy", policy_kwargs={"features": lambda s, a: {"b": 1}})
    agent.weights = {"b": 4}
    assert (agent.weights, q_values(agent)[0, 0]) == ({"b": 4}, 4)


@pytest.mark.parametrize("world", [CHAIN, "CartPole-v1", "Blackjack-v1", "GhostMaze"])
def test_a_linear_agent_survives_pickle(world, assert_same_learning):
    agent = make("linear-q", world, seed=0).learn(30)
    assert_same_learning(pickle.loads(pickle.dumps(agent)).learn(30), agent.learn(30))


def test_a_schedule_follows_the_variables_that_its_function_reads():
    now = {"alpha": 0.01, "epsilon": 1.0}
    settings = {
        "learning_rate": lambda _: now["alpha"],
        "exploration": EpsilonGreedy(lambda _: now["epsilon"]),
    }
    agent = make("q-learning", CHAIN, seed=0, **settings).learn(200)
    learned, now["alpha"], now["epsilon"] = q_values(agent), 0, 0
    assert (q_values(agent.learn(200)) == learned).all() and agent.exploration_rate == 0

    def freeze_after_one_step(*_):
        now["alpha"] = 0
        return True

    now["alpha"] = 0.5
    assert np.count_nonzero(q_values(agent.learn(200, callback=freeze_after_one_step)) != learned) == 1
    for teach in (
        lambda step: agent.observe(*step[:2], step[3], step[2]),
        lambda step: agent.learn_from([[step]]),
    ):
        for alpha in (0.5, 0):
            before, now["alpha"] = q_values(agent), alpha
            teach(("S3", "right", "S4", -50))
            assert (q_values(agent) != before).any() == bool(alpha)
    with pytest.raises(ValueError, match="another value each time"):
        agent.learning_rate = lambda _, calls=itertools.count(1): 1 / next(calls)  # noqa: B008
    now["alpha"] = 2
    with pytest.raises(ValueError, match="learning_rate"):
        agent.learn(1)

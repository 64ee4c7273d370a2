"""The methods that go beyond the lecture, against arithmetic by hand."""

import numpy as np
import pytest
from pytest import approx

import rl_envs
from rl_agents import EpsilonGreedy, VisitDecay, greedy_policy, make, q_values, state_values

RIGHT = [
    ("S1", "right", "S2", -1),
    ("S2", "right", "S3", -1),
    ("S3", "right", "S4", -1),
    ("S4", "exit", None, 10),
]


def test_n_step_td():
    agent = make("td", "chain", n_steps=3, learning_rate=0.5).learn_from([RIGHT])
    assert state_values(agent) == approx(0.5 * np.array([-2.71, -1.9 + 8.1, 8, 10]))
    with pytest.raises(ValueError, match="n_steps or trace_decay"):
        make("td", "chain", n_steps=3, trace_decay=0.5)


@pytest.mark.parametrize(("left", "passed_back"), [(0, 0.5 * 0.45 * -1), (5, 0)])
def test_watkins_cuts_the_traces_at_an_exploring_action(left, passed_back):
    agent = make("q-learning", "chain", learning_rate=0.5, trace_decay=0.5)
    agent.set_parameters({"policy": {"q.weights": [[0, 0], [left, 0], [0, 0], [0, 0]]}}, exact_match=False)
    assert q_values(agent.learn_from([RIGHT[:2]]))[0, 1] == approx(0.5 * (-1 + 0.9 * left) + passed_back)


def test_differential_sarsa():
    agent = make("differential-sarsa", "chain", learning_rate=0.5, gain_learning_rate=0.1)
    agent.observe("S2", "left", 4, "S1", next_action="right").observe(
        "S1", "right", 1, "S2", next_action="left"
    )
    error = 1 - 0.4 + 2 - 0
    assert (agent.gain, q_values(agent)[0, 1]) == approx((0.4 + 0.1 * error, 0.5 * error))


@pytest.mark.parametrize(("baseline", "expected"), [(True, 0.1 * (3 - 2) * 0.5), (False, 0.1 * 3 * 0.5)])
def test_the_gradient_bandit(baseline, expected):
    agent = make("gradient-bandit", "chain", learning_rate=0, baseline=baseline).observe(
        "S1", "left", 1, "S1"
    )
    agent.learning_rate = 0.1
    preferences = agent.observe("S1", "right", 3, "S2").get_parameters()["policy"]["q.weights"]
    assert preferences[0] == approx([-expected, expected])


@pytest.mark.parametrize("name", ["reinforce", "actor-critic", "gradient-bandit"])
def test_default_policy_gradients_ignore_the_scale_of_rewards(name, running):
    moves, rewards = np.full((2, 2, 2), 0.5), np.array([[0, 1.0], [2, -1]])
    learned = []
    for scale in (1 / 128, 128):  # powers of two, so that rounding is the same
        env = rl_envs.make(
            rl_envs.MDP.from_arrays(moves, scale * rewards, 0.5, layout="state-first"), max_episode_steps=9
        )
        with running("interpreted"):
            learned.append(make(name, env, seed=0).learn(600))
    assert learned[0].action_probabilities(0) == approx(learned[1].action_probabilities(0))
    assert greedy_policy(learned[0]).tolist() == [1, 0]


def test_exploring_starts_try_every_pair_with_no_other_exploring(running):
    with running("interpreted"):
        agent = make("monte-carlo", "chain", exploring_starts=True, exploration=EpsilonGreedy(0), seed=0)
        visits = agent.learn(episodes=200).get_parameters()["policy"]["visits"]
    assert visits[:3].min() > 10
    assert greedy_policy(agent).tolist() == [1, 1, 1, 0]
    assert agent.given_env.unwrapped.mdp.start[0] == 1


def test_dyna_q_plus_plans_with_a_bonus_and_reports_without_it():
    log = [[("a", "old", None, 1)], *[[("a", "new", None, 2)]] * 9]
    agent = make("dyna-q-plus", learning_rate=1, kappa=0.5, planning_steps=30, seed=0).learn_from(log)
    assert agent.get_parameters()["policy"]["q.weights"].tolist() == [[2, 1 + 0.5 * 3]]
    assert q_values(agent).tolist() == [[2, 1]]


def test_dyna_q_plus_follows_a_world_that_changes():
    log = [[("a", "go", None, 0)]] * 30 + [[("a", "go", None, 1)]] * 15
    assert q_values(make("dyna-q-plus", learning_rate=1, seed=0).learn_from(log))[0, 0] > 0.95


@pytest.mark.parametrize("gamma", [0.9, 0.97])
@pytest.mark.parametrize("name", ["direct-evaluation", "monte-carlo", "off-policy-monte-carlo"])
def test_a_mean_of_returns_does_not_keep_its_early_guesses_at_a_time_limit(name, gamma, running):
    """Two states in a ring. A plain mean would still be over 10% short."""
    ring = rl_envs.MDP(2, 1, state=[0, 1], action=0, next_state=[1, 0], reward=[1, 3], gamma=gamma)
    exact = np.array([1 + 3 * gamma, 3 + gamma]) / (1 - gamma**2)
    with running("interpreted"):
        agent = make(name, rl_envs.make(ring, max_episode_steps=5), learning_rate=VisitDecay(1)).learn(4000)
    assert state_values(agent) == approx(exact, rel=0.02)

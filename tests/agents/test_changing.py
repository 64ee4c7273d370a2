"""Agents whose env, settings or parameters change along the way."""

import io

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rl_agents
from rl_agents import EpsilonGreedy, make, q_values, state_values
from rl_agents.rules.model import Model
from rl_envs.maze.layout import Maze

CHAIN, GRID = "Course/Chain-v0", "Course/GridAE-v0"


def test_evaluating_on_the_training_envs_teaches_no_impossible_step():
    agent = make("model-based", make_vec_env(GRID, 2), seed=0)
    for _ in range(20):
        evaluate_policy(agent.learn(episodes=5, reset_num_timesteps=False), agent.get_env(), 2)
    mdp = gym.make(GRID).unwrapped.mdp
    for row in agent.model.estimates():
        state = mdp.state_index(row.state)
        outcomes = mdp.outcomes(state, agent.task.action_named(state, row.action))
        assert row.next_state in [None if ends else mdp.state_names[to] for _, to, _, ends in outcomes]


def test_an_env_with_no_time_limit_may_be_used_between_stretches():
    env = gym.make("Blackjack-v1")
    agent = make("model-based", env, seed=0)
    run = agent.start(200)
    while not run.finished:
        run.advance(steps=2)
        env.reset()
    dealer_cards = {
        tuple(name.split(",")[1] for name in (row.state, row.next_state or row.state))
        for row in agent.model.estimates()
    }
    assert all(before == after for before, after in dealer_cards)


def test_older_parameters_leave_nothing_behind_for_new_states():
    env = gym.wrappers.TransformObservation(
        gym.make(CHAIN), lambda s: np.array([s, 0]), gym.spaces.MultiDiscrete([2000] * 2)
    )
    agent = make("q-learning", env, seed=0, policy_kwargs={"initial_value": 2})
    blank = agent.get_parameters()
    agent.learn(200).set_parameters(blank)
    assert q_values(agent.observe([7, 0], 0, -3, None), [[7, 0]]).tolist() == [[-3, 2]]


def test_assigning_an_env_is_set_env_and_is_repeatable(assert_same_learning):
    one, other = (make("q-learning", GRID, seed=0).learn(20) for _ in range(2))
    one.env = make_vec_env(GRID, 8)
    other.set_env(make_vec_env(GRID, 8))
    assert_same_learning(one.learn(160), other.learn(160))


def test_features_follow_the_agent_into_another_maze():
    rows = Maze("small").text.strip().splitlines()
    turned = gym.make("Course/GhostMaze-v0", layout="\n".join(map("".join, zip(*rows, strict=True))))
    agent, native = make("linear-q", "GhostMaze", seed=0).learn(100), make("linear-q", turned)
    native.weights = agent.weights
    agent.set_env(turned)
    start = [turned.reset(seed=0)[0]]
    assert q_values(agent, start) == approx(q_values(native, start))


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


@pytest.mark.parametrize("planner", ["value-iteration", "policy-iteration"])
def test_an_undiscounted_plan_reaches_the_goal(planner):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = make("model-based", env, seed=0, gamma=1, planner=planner, planning_budget=0).learn(6000)
    assert state_values(agent)[0] == rl_agents.start_value(env, rl_agents.greedy_policy(agent), 1) == 1


def test_an_observed_step_from_elsewhere_begins_a_new_episode():
    agent = make("monte-carlo", CHAIN, seed=0).learn(2).observe("S4", "exit", 10, None)
    assert state_values(agent).tolist() == [0, 0, 0, 10]


def test_an_interrupt_within_a_step_leaves_a_whole_model(running, monkeypatch):
    entry = Model.entry

    def interrupted(model, *outcome):
        found = entry(model, *outcome)
        if model.used[0] == 6:
            monkeypatch.setattr(Model, "entry", entry)
            raise KeyboardInterrupt
        return found

    agent = make("dyna-q", GRID, seed=0)
    monkeypatch.setattr(Model, "entry", interrupted)
    with running("interpreted"), pytest.raises(KeyboardInterrupt):
        agent.learn(500)
    assert sum(row.count for row in agent.model.estimates()) == agent.num_timesteps
    assert agent.learn(20).model.to_mdp().n_states == 5


def test_double_q_sets_and_shows_both_of_its_weights():
    agent = make("double-q", CHAIN, policy="LinearPolicy", policy_kwargs={"features": lambda s, a: {"b": 1}})
    agent.weights = {"b": 4}
    assert (agent.weights, q_values(agent)[0, 0]) == ({"b": 4}, 4)


def test_an_observed_illegal_action_counts_as_the_one_that_it_acts_as():
    assert q_values(make("q-learning", CHAIN).observe("S4", "right", 10, None))[3, 0] == 10


def test_episodes_that_cannot_end_are_not_waited_for():
    with pytest.raises(ValueError, match="No episode of this world can end"):
        make("q-learning", gym.make("Course/RiverSwim-v0", max_episode_steps=-1)).learn(episodes=1)

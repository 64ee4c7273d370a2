"""Agents whose env, settings or parameters change along the way."""

import io
import pickle
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import rl_agents
import rl_envs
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
        if found == 5:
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


class Line(gym.Env):
    """Draws no random numbers, has no time limit, and keeps its state where nobody would look."""

    observation_space, action_space = gym.spaces.Discrete(6), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.game = SimpleNamespace(place=0)
        return 0, {}

    def step(self, action):
        self.game.place += 1
        return self.game.place, -1.0, self.game.place == 5, False, {}


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("vec", [None, DummyVecEnv, partial(SubprocVecEnv, start_method="fork")])
def test_a_bare_env_may_be_used_between_runs_and_otherwise_its_episode_goes_on(vec):
    env = vec([Line]) if vec else Line()
    agent = make("model-based", env, seed=0).learn(2).learn(1, reset_num_timesteps=False)
    evaluate_policy(agent, env, 1)
    agent.learn(2, reset_num_timesteps=False)
    env.close()
    seen = [(row.state, row.next_state, row.count) for row in agent.model.estimates()]
    assert seen == [("0", "1", 2), ("1", "2", 2), ("2", "3", 1)]


def test_drawing_or_adjusting_a_bare_env_between_stretches_leaves_its_episode_alone():
    env = Line()
    agent = make("q-learning", env)
    run = agent.start(20)
    while not run.finished:
        run.advance(steps=2)
        env.game.frames_drawn = env.difficulty = run.position
    assert agent.episodes == 4


def test_a_callback_may_teach_other_steps():
    class Tutor(BaseCallback):
        def _on_step(self):
            if self.n_calls == 2:
                self.model.observe(3, 0, -1, 4)
            return True

    agent = make("model-based", Line()).learn(4, Tutor())
    seen = [(row.state, row.next_state, row.count) for row in agent.model.estimates()]
    assert seen == [("0", "1", 2), ("1", "2", 1), ("3", "4", 1)]


def test_an_env_that_numbers_the_names_differently_is_refused(tmp_path):
    def job(actions):
        both = {"state": [0, 0], "action": [0, 1], "next_state": 0}
        return rl_envs.MDP(1, 2, **both, state_names=["desk"], action_names=actions)

    agent = make("q-learning").learn_from([[("desk", "work", "desk", 1), ("desk", "rest", "desk", 0)]])
    agent.save(tmp_path / "agent")
    with pytest.raises(ValueError, match="'rest' is number 0 to this agent, but number 1 in the env"):
        rl_agents.load(tmp_path / "agent", env=job(["work", "rest"]))
    swapped = rl_envs.make(job(["work", "rest"]))
    agent.set_env(gym.wrappers.TransformAction(swapped, lambda action: 1 - action, None))
    agent.set_env(job(["rest", "work"]))
    assert agent.predict(0, deterministic=True)[0] == 1


def test_tiles_cover_what_vec_normalize_shows():
    agent = make("linear-sarsa", VecNormalize(make_vec_env("MountainCar-v0")))
    agent.observe(np.array([0.0, 2.0]), 0, 1, None)
    assert q_values(agent, [[0, 2], [0, 1]]).any(axis=1).tolist() == [True, False]


def test_a_time_limit_in_a_vec_env_bootstraps_from_no_illegal_action():
    class OneWay(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return np.zeros(1, np.float32), -1.0, False, False, {}

        def action_masks(self):
            return [True, False]

    env = DummyVecEnv([lambda: gym.wrappers.TimeLimit(OneWay(), 5)])
    agent = make("linear-q", env, gamma=0.5, learning_rate=0.05).learn(300)
    assert q_values(agent, [[0]])[0, 0] == approx(-2)


@pytest.mark.parametrize("world", [CHAIN, "CartPole-v1", "Blackjack-v1", "GhostMaze"])
def test_a_linear_agent_survives_pickle(world, assert_same_learning):
    agent = make("linear-q", world, seed=0).learn(30)
    assert_same_learning(pickle.loads(pickle.dumps(agent)).learn(30), agent.learn(30))


def test_learning_nothing_for_want_of_a_whole_episode_is_not_silent():
    with pytest.warns(RuntimeWarning, match="none has ended in 40 steps"):
        make("monte-carlo", "river-swim").learn(40)

"""Episodes go on across pauses, unless someone else has used the env or the agent meanwhile."""

import copy
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import pytest
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import rl_agents
from rl_agents import make, state_values
from rl_agents.rules.model import Model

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


@pytest.mark.filterwarnings("ignore:MonteCarlo learns from whole episodes")
def test_an_observed_step_from_elsewhere_begins_a_new_episode():
    agent = make("monte-carlo", CHAIN, seed=0, learning_rate=1).learn(2).observe("S4", "exit", 10, None)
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


def test_two_agents_may_take_turns_in_one_env():
    env = Line()
    one, other = (rl_agents.make_learner("model-based", env) for _ in range(2))
    for _ in range(3):
        one.learn(2, reset_num_timesteps=False), other.learn(1, reset_num_timesteps=False)
    assert [(row.state, row.next_state, row.count) for row in one.model.estimates()] == [
        ("0", "1", 3),
        ("1", "2", 3),
    ]


def test_training_leaves_an_env_that_works_copies_and_keeps_its_own_methods():
    env, calls = Line(), []
    env.step = own_step = lambda action: calls.append(action) or Line.step(env, action)
    rl_agents.make_learner("q-learning", env).learn(2)
    assert env.step(0)[0] == len(calls) == 3
    assert env.step is own_step
    rl_agents.make_learner("q-learning", env := Line()).learn(2)
    twin = copy.deepcopy(env)
    assert (twin.step(0)[0], twin.step(0)[0], env.step(0)[0]) == (3, 4, 3)

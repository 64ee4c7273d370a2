"""Giving an agent an env, or another one."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

import rl_agents
import rl_envs
from rl_agents import make, q_values, state_values
from rl_envs.maze.layout import Maze

CHAIN, GRID = "Course/Chain-v0", "Course/GridAE-v0"


@pytest.mark.parametrize("seed", [9, 123_456_789])
def test_a_new_vec_env_keeps_the_seed_that_it_was_given(seed, tmp_path):
    agent = make("q-learning", GRID, seed=0).learn(20)
    agent.set_env(env := make_vec_env(GRID, seed=seed))
    assert agent.learn(1) and env.envs[0].unwrapped.np_random_seed == seed
    agent.save(tmp_path / "agent")
    rl_agents.load(tmp_path / "agent", env=env).learn(1)
    after_loading = env.envs[0].unwrapped.np_random_seed
    rl_agents.load(tmp_path / "agent", env=(env := make_vec_env(GRID, seed=seed))).learn(1)
    assert env.envs[0].unwrapped.np_random_seed == after_loading != seed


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


@pytest.mark.parametrize("planner", ["value-iteration", "policy-iteration"])
def test_an_undiscounted_plan_reaches_the_goal(planner):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = make("model-based", env, seed=0, gamma=1, planner=planner, planning_budget=0).learn(6000)
    assert state_values(agent)[0] == rl_agents.start_value(env, rl_agents.greedy_policy(agent), 1) == 1


def test_an_observed_illegal_action_counts_as_the_one_that_it_acts_as():
    assert q_values(make("q-learning", CHAIN).observe("S4", "right", 10, None))[3, 0] == 10


def test_episodes_that_cannot_end_are_not_waited_for():
    with pytest.raises(ValueError, match="No episode of this world can end"):
        make("q-learning", gym.make("Course/RiverSwim-v0", max_episode_steps=-1)).learn(episodes=1)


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


class Trapdoor(gym.Env):
    """From the start, action 0 leads to a state where only action 1 is legal. Every step costs 1."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place = 1
        return np.ones(1, np.float32), -1.0, False, False, {}

    def action_masks(self):
        return [self.place == 0, self.place == 1]


def one_step_only():
    return gym.wrappers.TimeLimit(Trapdoor(), 1)


@pytest.mark.parametrize("wrap", [lambda env: env, VecMonitor])
def test_a_time_limit_in_a_vec_env_bootstraps_from_the_last_states_own_mask(wrap):
    features = {"features": lambda state, action: {f"{state[0]:.0f}, {action}": 1}}
    env = DummyVecEnv([one_step_only] * 2)
    agent = make("linear-q", wrap(env), gamma=0.5, learning_rate=1, policy_kwargs=features)
    agent.weights = {"1, 0": 100, "1, 1": 4}
    assert agent.learn(2).weights["0, 0"] == -1 + 0.5 * 4
    assert type(env.envs[0]) is gym.wrappers.TimeLimit


def test_a_last_mask_that_is_out_of_reach_is_an_error_whose_advice_works():
    class Telling(gym.Wrapper):
        def step(self, action):
            *result, info = self.env.step(action)
            return *result, info | {"action_mask": self.unwrapped.action_masks()}

    with (
        closing(SubprocVecEnv([one_step_only], "fork")) as env,
        pytest.raises(ValueError, match="action_mask"),
    ):
        make("linear-q", env).learn(2)
    with closing(SubprocVecEnv([lambda: Telling(one_step_only())], "fork")) as env:
        assert make("linear-q", env).learn(2).episodes == 2


def test_learning_nothing_for_want_of_a_whole_episode_is_not_silent():
    with pytest.warns(RuntimeWarning, match="none has ended in 40 steps"):
        make("monte-carlo", "river-swim").learn(40)

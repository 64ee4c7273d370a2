"""Training on compiled dynamics gives just what stepping the real env gives."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv, acrobot
from stable_baselines3.common.env_util import make_vec_env

import rl_envs
from rl_agents.features import Fourier
from rl_agents.registry import make_learner
from rl_agents.training.drivers import Listener
from rl_agents.training.dynamics import RunningDynamics
from rl_envs.support import jit

MAZE = "Course/GhostMaze-v0"
LINEAR = {"policy": "LinearPolicy"}


def world(name, **options):
    return lambda: gym.make(name, **options)


CASES = [
    ("linear-sarsa", world("MountainCar-v0", max_episode_steps=70), {}, "compiled"),
    ("linear-q", world(MAZE), {}, "compiled"),
    ("q-learning", world(MAZE), {}, "compiled"),
    ("linear-q", world("Acrobot-v1", max_episode_steps=60), {}, "interpreted"),
    ("double-q", world("CartPole-v1"), LINEAR | {"policy_kwargs": {"features": Fourier(1)}}, "interpreted"),
    ("reinforce", world("CartPole-v1"), LINEAR, "interpreted"),
    ("sarsa", world(MAZE, layout="P.\n-G"), {}, "interpreted"),
    ("q-learning", lambda: rl_envs.discretize(gym.make("CartPole-v1")), {}, "compiled"),
    ("linear-q", lambda: rl_envs.discretize(gym.make("Acrobot-v1"), (1, 2, 3, 1, 9, 40)), {}, "interpreted"),
    ("dyna-q", world(MAZE), {"planning_steps": 2}, "interpreted"),
    ("n-step-sarsa", world("MountainCar-v0", max_episode_steps=-1), LINEAR | {"n_steps": 9}, "interpreted"),
]


@pytest.mark.parametrize(("name", "make_env", "settings", "how"), CASES)
def test_it_learns_what_stepping_learns(name, make_env, settings, how, monkeypatch, assert_same_learning):
    monkeypatch.setattr(jit, "PATIENCE", 0 if how == "compiled" else np.inf)
    monkeypatch.setattr("rl_agents.training.compiled_rows._BORROWED_AT_ONCE", 50)
    monkeypatch.setattr("rl_agents.training.compiled_rows._FEWEST_NEW_STATES", 8)
    steps, envs = 3000 if how == "compiled" else 200, (make_env(), gym.Wrapper(make_env()))
    agents = [make_learner(name, env, seed=1, **settings) for env in envs]
    fast, slow = (agent.start(steps) for agent in agents)
    assert (type(fast.driver), fast.driver.suits(agents[1].engine, envs[1])) == (RunningDynamics, False)
    for limit in ({"steps": 7}, {"steps": 80, "episodes": 1}, {}):
        fast.advance(**limit)
    monkeypatch.setattr(jit, "PATIENCE", np.inf)
    slow.advance()
    assert fast.driver.compiled == (how == "compiled")
    assert fast.engine.successes == slow.engine.successes
    assert_same_learning(*agents)
    # The episode under way goes on alike when both are stepped.
    for agent in agents:
        agent.start(30, reset_num_timesteps=False, listener=Listener()).advance()
    assert_same_learning(*agents)
    assert agents[0].episodes == agents[1].episodes
    np.testing.assert_equal(*(env.step(1) for env in envs))
    assert getattr(envs[0].unwrapped, "score", 0) == getattr(envs[1].unwrapped, "score", 0)


class Subclassed(CartPoleEnv):
    pass


def is_taken_over(env):
    return isinstance(make_learner("linear-q", env).start(1).driver, RunningDynamics)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("CartPole-v1", lambda env, patch: patch(env.unwrapped, "gravity", 1.6)),
        ("CartPole-v1", lambda env, patch: patch(env.unwrapped, "_sutton_barto_reward", True)),
        ("CartPole-v1", lambda env, patch: patch(env.unwrapped, "__class__", Subclassed)),
        ("CartPole-v1", lambda env, patch: patch(CartPoleEnv, "step", lambda self, action: None)),
        ("CartPole-v1", lambda env, patch: patch(env, "step", env.step)),
        ("MountainCar-v0", lambda env, patch: patch(env.unwrapped, "goal_velocity", 0.01)),
        ("Acrobot-v1", lambda env, patch: patch(acrobot.AcrobotEnv, "AVAIL_TORQUE", [-2, 0, 2])),
        ("Acrobot-v1", lambda env, patch: patch(env.unwrapped, "_terminal", lambda: False)),
        ("Acrobot-v1", lambda env, patch: patch(acrobot, "rk4", lambda *args: None)),
    ],
)
def test_an_env_that_is_not_the_stock_one_is_stepped(name, edit, monkeypatch):
    env = gym.make(name)
    assert is_taken_over(env)
    edit(env, monkeypatch.setattr)
    assert not is_taken_over(env)


def test_an_edit_in_the_middle_of_a_run_is_honoured(assert_same_learning):
    envs = rl_envs.make("CartPole-v1"), gym.Wrapper(rl_envs.make("CartPole-v1"))
    agents = [make_learner("linear-q", env, seed=0) for env in envs]
    for agent, env in zip(agents, envs, strict=True):
        run = agent.start(100)
        run.advance(50)
        env.unwrapped.force_mag = 30.0
        run.advance()
    assert_same_learning(*agents)


@pytest.mark.parametrize(
    ("name", "world", "n_envs", "wrap"),
    [
        ("linear-q", MAZE, 1, lambda env: env),
        ("linear-sarsa", MAZE, 3, lambda env: env),
        ("sarsa", MAZE, 3, lambda env: env),
        ("n-step-sarsa", "CartPole-v1", 2, rl_envs.discretize),
    ],
)
def test_a_vec_env_learns_what_stepping_it_learns(
    name, world, n_envs, wrap, monkeypatch, assert_same_learning
):
    monkeypatch.setattr(jit, "PATIENCE", np.inf)
    monkeypatch.setattr("rl_agents.training.compiled_rows._BORROWED_AT_ONCE", 10)
    envs = [
        make_vec_env(world, n_envs, wrapper_class=each) for each in (wrap, lambda env: gym.Wrapper(wrap(env)))
    ]
    agents = [make_learner(name, env, seed=0) for env in envs]
    runs = [agent.start(400) for agent in agents]
    assert [isinstance(run.driver, RunningDynamics) for run in runs] == [True, False]
    for run in runs:
        run.advance()
    assert_same_learning(*agents)
    assert runs[0].engine.successes == runs[1].engine.successes
    ours, theirs = (sum(env.get_attr("episode_returns"), []) for env in envs)  # noqa: RUF017
    assert ours == pytest.approx(theirs, rel=1e-12) != []

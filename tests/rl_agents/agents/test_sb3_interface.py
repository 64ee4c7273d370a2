import tempfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from stable_baselines3.common import callbacks, logger
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor, load_results
from stable_baselines3.common.vec_env import SubprocVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rl_agents
from rl_agents import EpsilonGreedy, QLearning, make, q_values
from rl_agents.training.simulating import Simulating

CHAIN, SPIDER = "Course/Chain-v0", "Course/IcySpider-v0"
CONSTANT = {"learning_rate": 0.5, "exploration": EpsilonGreedy(0.1), "seed": 0}


def test_evaluate_policy_gives_the_optimal_return():
    agent = QLearning("TablePolicy", gym.make(CHAIN), **CONSTANT).learn(1000)
    assert evaluate_policy(agent, agent.get_env(), 3) == (7, 0)
    assert evaluate_policy(agent.policy, Monitor(gym.make(CHAIN)), 3) == (7, 0)


def test_callbacks_stop_training(tmp_path):
    good_enough = callbacks.EvalCallback(
        Monitor(gym.make(CHAIN)),
        callbacks.StopTrainingOnRewardThreshold(7),
        eval_freq=50,
        best_model_save_path=tmp_path,
        verbose=0,
    )
    agent = make("q-learning", CHAIN, **CONSTANT).learn(100_000, good_enough)
    assert agent.num_timesteps in range(50, 1000, 50)
    assert QLearning.load(tmp_path / "best_model").num_timesteps == agent.num_timesteps
    assert len(agent.learn(100_000, callbacks.StopTrainingOnMaxEpisodes(3)).ep_info_buffer) == 3
    assert agent.learn(100, lambda local, _: local["self"].num_timesteps < 7).num_timesteps == 7


def test_a_callback_sees_each_step_and_changes_nothing(assert_same_learning):
    seen = []
    agent = make("q-learning", SPIDER, seed=0).learn(500, lambda local, _: not seen.append(dict(local)))
    ends = [step["infos"][0]["episode"] for step in seen if step["dones"][0]]
    assert len(seen) == 500
    assert ends == list(agent.ep_info_buffer)
    assert_same_learning(agent, make("q-learning", SPIDER, seed=0).learn(500))


def test_monitor_records_the_episodes(tmp_path):
    env = Monitor(gym.make(CHAIN), str(tmp_path))
    agent = make("q-learning", env, seed=0).learn(episodes=12)
    assert load_results(tmp_path)["r"].tolist() == [episode["r"] for episode in agent.ep_info_buffer]
    assert env.get_total_steps() == agent.num_timesteps


def test_logger_tensorboard_and_progress_bar_keep_the_fast_path(
    tmp_path, capsys, monkeypatch, assert_same_learning
):
    monkeypatch.setattr("rl_envs.MDPEnv.step", None)  # any call would fail
    agent = make("q-learning", SPIDER, seed=0, verbose=1, tensorboard_log=tmp_path).learn(
        5000, progress_bar=True
    )
    printed = capsys.readouterr()
    assert "ep_rew_mean" in printed.out
    assert "100%" in printed.err
    scalars = EventAccumulator(str(tmp_path / "QLearning_1")).Reload().Scalars("rollout/exploration_rate")
    assert [(event.step, event.value) for event in scalars[24::25]] == [
        (2500, pytest.approx(0.55)),
        (5000, pytest.approx(0.1)),
    ]
    assert_same_learning(agent, make("q-learning", SPIDER, seed=0).learn(5000))


def test_log_interval_counts_episodes(tmp_path):
    agent = make("q-learning", CHAIN, seed=0)
    agent.set_logger(logger.configure(str(tmp_path), ["csv"]))
    agent.learn(episodes=13, log_interval=4)
    assert pd.read_csv(tmp_path / "progress.csv")["time/episodes"].tolist() == [4, 8, 12]


def test_learning_leaves_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    make("q-learning", CHAIN, verbose=1).learn(10)
    assert not list(tmp_path.iterdir())


def test_several_envs_in_subprocesses_or_not():
    workers = make_vec_env(CHAIN, 2, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})
    try:
        agent = make("q-learning", workers, **CONSTANT).learn(600)
    finally:
        workers.close()
    assert agent.gamma == 0.9
    assert rl_agents.state_values(agent) == pytest.approx([4.58, 6.2, 8, 10], abs=0.01)
    assert q_values(agent)[3, 1] == -np.inf
    assert rl_agents.greedy_policy(
        make("q-learning", make_vec_env(CHAIN, 2), **CONSTANT).learn(600)
    ).tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("name", ["sarsa", "model-based"])
def test_going_on_equals_one_longer_run(name, assert_same_learning):
    parts = make(name, SPIDER, **CONSTANT).learn(111)
    parts.learn(100, lambda *_: True, reset_num_timesteps=False).learn(89, reset_num_timesteps=False)
    assert parts.num_timesteps == 300
    assert_same_learning(parts, make(name, SPIDER, **CONSTANT).learn(300))
    assert parts.learn(10).num_timesteps == 10


def test_an_env_used_in_between_starts_a_new_episode(stepped):
    env = stepped(gym.make(CHAIN))
    agent = make("model-based", env, seed=0)
    for _ in range(20):
        agent.learn(3, reset_num_timesteps=False)
        env.reset(options={"state": "S3"})
    assert {(row.state, row.next_state) for row in agent.model.estimates()} <= {
        ("S1", "S1"), ("S1", "S2"), ("S2", "S1"), ("S2", "S3"), ("S3", "S2"), ("S3", "S4"),
    }  # fmt: skip


@pytest.mark.parametrize("world", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_gymnasiums_worlds_are_sampled_just_as_they_step(world, stepped, assert_same_learning):
    agent = make("q-learning", world, seed=0)
    run = agent.start(700)
    run.advance()
    assert isinstance(run.driver, Simulating)
    assert_same_learning(agent, make("q-learning", stepped(gym.make(world)), seed=0).learn(700))
    agent.get_env().envs[0].unwrapped.step(agent.predict(0)[0])  # FrozenLake needs an action that it can hash


def test_whatever_could_tell_is_stepped():
    class Subclass(gym.envs.toy_text.FrozenLakeEnv):
        pass

    doubled = gym.wrappers.TransformReward(gym.make(CHAIN), lambda reward: 2 * reward)
    for env in (Subclass(), doubled, gym.make("Taxi-v4", fickle_passenger=True)):
        assert not isinstance(make("q-learning", env).start(1).driver, Simulating)
    assert rl_agents.state_values(make("q-learning", doubled, **CONSTANT).learn(1000))[3] == pytest.approx(20)


@pytest.mark.parametrize("name", ["q-learning", "dyna-q"])
def test_compiled_stepping_equals_compiled_sampling(name, running, stepped, assert_same_learning):
    with running("compiled"):
        assert_same_learning(
            make(name, SPIDER, seed=0).learn(9000), make(name, stepped(gym.make(SPIDER)), seed=0).learn(9000)
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make("q-lerning", CHAIN), "Did you mean 'q-learning'"),
        (lambda: make("sarsa", CHAIN, trace_dekay=1), "Did you mean 'trace_decay'"),
        (lambda: make("sarsa", CHAIN, trace_decay=2), "trace_decay must be from 0 to 1"),
        (lambda: make("dyna-q", CHAIN, planning_steps=-1), "planning_steps must be a whole number"),
        (lambda: make("model-based", CHAIN, planner="policy-iteraton"), "Did you mean 'policy-iteration'"),
        (lambda: make("q-learning", CHAIN, gamma=1.1), "gamma must be"),
        (lambda: make("q-learning", CHAIN, learning_rate=float("nan")), "learning_rate must be"),
        (lambda: make("q-learning", CHAIN, exploration=0.1), "EpsilonGreedy"),
        (
            lambda: make("q-learning", CHAIN, policy_kwargs={"features": len}),
            "Unknown TablePolicy keyword 'features'",
        ),
        (lambda: make("td", CHAIN, exploration=EpsilonGreedy()), "takes no exploration"),
        (lambda: make("q-learning", "CartPole-v1"), "discretize.*linear-q"),
        (
            lambda: make("linear-q", "CartPole-v1", exploration=rl_agents.UCB()),
            "Counting visits needs a finite",
        ),
        (lambda: make("q-learning", "Pendulum-v1"), "Discrete action space"),
        (lambda: QLearning(gym.make(CHAIN)), "takes the policy 'TablePolicy'"),
        (lambda: make("q-learning").learn(5), "needs an env"),
        (lambda: make("q-learning").predict(0), "knows no world"),
        (lambda: make("q-learning", CHAIN).learn(), "steps or episodes"),
        (lambda: make("q-learning", CHAIN).learn(-1), "number of steps"),
        (lambda: make("q-learning", CHAIN).predict(4), "not in the observation space"),
        (lambda: make("q-learning", CHAIN).predict(-1), "not in the observation space"),
        (lambda: make("q-learning", CHAIN).predict(0, action_masks=[0, 0]), "at least one legal action"),
        (lambda: make("q-learning", CHAIN).set_env(gym.make(SPIDER)), "observation_space"),
        (lambda: q_values(make("reinforce", CHAIN)), "has no Q-values"),
        (
            lambda: make("q-learning", gym.wrappers.TransformReward(gym.make(CHAIN), lambda r: np.nan)).learn(
                1
            ),
            "reward of nan",
        ),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

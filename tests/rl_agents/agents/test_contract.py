"""What each of our agents promises. The tests walk the registry, so a new agent is tested by existing."""

import copy
import inspect
import io
import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import rl_agents
from rl_agents.registry import built_in_learners

SPIDER = "Course/IcySpider-v0"
OURS = list(built_in_learners())
LIGHTER = {
    "mcts": {"simulations": 3},
    "hill-climb": {"episodes_per_trial": 1},
    "sarsa": {"trace_decay": 0.8},
    "td": {"trace_decay": 0.8},
}
pytestmark = pytest.mark.parametrize("name", OURS)


def make(name, env=SPIDER, seed=0):
    return rl_agents.make(name, env, seed=seed, **LIGHTER.get(name, {}))


def test_its_options_are_in_its_signature_and_its_help(name):
    agent = make(name)
    kind = type(agent)
    assert getattr(rl_agents, kind.__name__, kind) is kind
    for option, declared in kind.options.items():
        assert inspect.signature(kind).parameters[option].default == declared.default
        assert f"{option}:" in kind.__doc__ or f"{option}," in kind.__doc__


def test_a_learner_learns_what_its_agent_does(name, assert_same_learning):
    learner = rl_agents.make_learner(name, SPIDER, seed=0, **LIGHTER.get(name, {}))
    assert not isinstance(learner, BaseAlgorithm)
    assert_same_learning(learner.learn(episodes=2), make(name).learn(episodes=2))


def test_compiled_sampling_equals_interpreted_stepping(name, running, stepped, assert_same_learning):
    with running("compiled"):
        fused = make(name)
        run = fused.start(400)
        run.advance()
    with running("interpreted"):
        plain = make(name, stepped(gym.make(SPIDER))).learn(400)
    assert run.driver.compiled == (name != "neural-q")
    assert [(e["r"], e["l"]) for e in fused.ep_info_buffer] == [
        (e["r"], e["l"]) for e in plain.ep_info_buffer
    ]
    assert_same_learning(fused, plain)


def test_a_seed_decides_the_run_and_global_generators_are_left_alone(name, assert_same_learning):
    def global_states():
        _, key, place, *_ = np.random.get_state()  # noqa: NPY002
        return random.getstate(), key.tobytes(), place, torch.get_rng_state().tolist()

    before = global_states()
    first, again, other = (make(name, seed=seed).learn(150) for seed in (1, 1, 2))
    first.predict(0)
    assert global_states() == before
    assert_same_learning(first, again)
    assert not np.array_equal(
        first.get_parameters()["policy"]["visits"], other.get_parameters()["policy"]["visits"]
    )


def test_pausing_and_asking_change_nothing(name, assert_same_learning):
    asked = make(name)
    run = asked.start(200)
    while not run.finished:
        run.advance(steps=67)
        asked.predict(3), rl_agents.greedy_policy(asked)
    assert_same_learning(asked, make(name).learn(200))


def test_a_loaded_agent_goes_on_where_it_stopped(name, tmp_path, assert_same_learning):
    agent = make(name).learn(episodes=4)
    agent.save(tmp_path / "agent")
    loaded = rl_agents.load(tmp_path / "agent")
    assert type(loaded) is type(agent)
    assert loaded.num_timesteps == agent.num_timesteps
    assert_same_learning(loaded, agent)
    states = np.arange(agent.observation_space.n)
    for deterministic in (True, False):
        assert (
            loaded.predict(states, deterministic=deterministic)[0].tolist()
            == agent.predict(states, deterministic=deterministic)[0].tolist()
        )
    for each in (agent, loaded):
        env = gym.make(SPIDER)
        each.set_env(env)
        each._env_seed = 5
        each.learn(100, reset_num_timesteps=False)
    assert loaded.num_timesteps == agent.num_timesteps
    assert_same_learning(loaded, agent)


def test_parameters_copy_between_agents(name, assert_same_learning):
    source, other = make(name).learn(150), make(name, seed=1)
    other.set_parameters(source.get_parameters())
    assert_same_learning(other, source)
    assert rl_agents.greedy_policy(other).tolist() == rl_agents.greedy_policy(source).tolist()
    assert other.num_timesteps == 0


def test_sb3_tools_on_several_envs(name, tmp_path, assert_same_learning):
    agent = make(name, make_vec_env("Course/Chain-v0", 3))
    evaluation = EvalCallback(make_vec_env("Course/Chain-v0"), eval_freq=20, n_eval_episodes=1, verbose=0)
    agent.learn(120, callback=[evaluation, CheckpointCallback(20, tmp_path)])
    assert isinstance(agent, BaseAlgorithm)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "rl_model_120_steps.zip",
        "rl_model_60_steps.zip",
    ]
    assert evaluation.last_mean_reward == (7 if rl_agents.greedy_policy(agent)[:3].all() else -100)
    assert_same_learning(agent, make(name, make_vec_env("Course/Chain-v0", 3)).learn(120))


def test_predict_follows_the_greedy_policy_and_the_masks(name):
    agent = make(name, "Course/GridAE-v0").learn(200)
    actions = [agent.predict(state, deterministic=True)[0] for state in range(5)]
    assert actions == rl_agents.greedy_policy(agent).tolist()
    assert {actions[0], actions[3]} == {0}  # the exits
    for deterministic in (True, False):
        assert agent.predict(2, deterministic=deterministic, action_masks=[0, 0, 1, 0])[0] == 2
    assert agent.action_probabilities("C").sum() == pytest.approx(1)
    _, lengths = evaluate_policy(agent, Monitor(gym.make("Course/GridAE-v0")), 2, return_episode_rewards=True)
    assert len(lengths) == 2


def test_a_tuple_space_is_learned_saved_and_loaded(name):
    agent = make(name, "Blackjack-v1").learn(60)
    file = io.BytesIO()
    agent.save(file)
    file.seek(0)
    loaded = type(agent).load(file, env=make_vec_env("Blackjack-v1", 2))
    assert (
        loaded.predict((20, 10, 0), deterministic=True)[0]
        == agent.predict((20, 10, 0), deterministic=True)[0]
    )
    assert loaded.learn(20, reset_num_timesteps=False).num_timesteps == 80


def test_a_deep_copy_learns_on_its_own(name, assert_same_learning):
    agent = make(name, Monitor(gym.make(SPIDER, max_episode_steps=20))).learn(50)
    twin = copy.deepcopy(agent)
    assert_same_learning(
        agent.learn(60, reset_num_timesteps=False), twin.learn(60, reset_num_timesteps=False)
    )

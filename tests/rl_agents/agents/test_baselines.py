import tempfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rl_agents
import rl_envs
from rl_agents.agents.baselines import a2c, dqn, ppo, sb3_q_values, sb3_state_values

CHAIN = "Course/Chain-v0"
STATES = np.arange(4)
FACTORIES = pytest.mark.parametrize("factory", [dqn, ppo, a2c])
SHORT = {
    dqn: {"learning_starts": 10},
    ppo: {"n_steps": 32, "batch_size": 32, "n_epochs": 1},
    a2c: {"n_steps": 16},
}


@pytest.fixture(autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("factory", "algorithm"), [(dqn, DQN), (ppo, PPO), (a2c, A2C)])
def test_each_is_sb3s_own_class_on_the_cpu(factory, algorithm):
    agent = factory(CHAIN)
    assert type(agent) is algorithm
    assert (agent.device.type, agent.gamma) == ("cpu", 0.9)


@pytest.mark.parametrize(
    ("make", "gamma"),
    [
        (lambda: "grid-ae", 1),
        (lambda: gym.Wrapper(gym.make("Course/IcySpider-v0")), 0.95),
        (lambda: make_vec_env(CHAIN, 2), 0.9),
        (lambda: "Course/GhostMaze-v0", 0.9),
        (lambda: make_vec_env("Course/GhostMaze-v0", 2), 0.9),
        (lambda: "FrozenLake-v1", 0.99),
        (lambda: gym.wrappers.NormalizeReward(gym.make("CartPole-v1"), gamma=0.5), 0.99),
    ],
)
def test_gamma_is_the_worlds(make, gamma):
    assert dqn(make(), gamma=None).gamma == gamma


def test_settings_follow_the_world_and_yield_to_the_user():
    assert dqn(make_vec_env("CartPole-v1")).gradient_steps == 128
    agent = dqn("CartPole-v1", gamma=0.5, buffer_size=1e3, policy_kwargs={"net_arch": [8]}, device="meta")
    assert (agent.gamma, agent.buffer_size, agent.policy.net_arch) == (0.5, 1000, [8])
    assert agent.device.type == "meta"
    assert dqn("CartPole-v1").policy.net_arch == [256, 256]


@FACTORIES
@pytest.mark.parametrize("world", ["Course/GhostMaze-v0", "Blackjack-v1", "CartPole-v1"])
def test_other_observations_work(factory, world):
    agent = factory(world, seed=0, **SHORT[factory]).learn(32)
    env = gym.make(world)
    observation = env.reset(seed=0)[0]
    assert env.action_space.contains(agent.predict(observation)[0].item())
    assert sb3_state_values(agent, [observation] * 3).shape == (3,)


@FACTORIES
def test_a_seed_repeats_and_leaves_no_folder(factory, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    one, same, other = (
        sb3_state_values(factory(CHAIN, seed, **SHORT[factory]).learn(64), STATES).tolist()
        for seed in (1, 1, 2)
    )
    assert one == same != other
    assert not list(tmp_path.glob("SB3*"))


@pytest.mark.parametrize("n_steps", [1, 2])
def test_dqn_reports_in_the_worlds_units(tmp_path, n_steps):
    # The gamble's mean is 0.75 × 100 − 0.25 × 100 = 50. Unscaled, the Huber loss would settle near 100.
    mdp = rl_envs.MDP(
        1, 2, state=[0] * 3, action=[0, 0, 1], next_state=[0] * 3,
        probability=[0.75, 0.25, 1], reward=[100, -100, 70], terminated=True,
    )  # fmt: skip
    agent = dqn(rl_envs.make(mdp), seed=0, n_steps=n_steps, learning_starts=2000, gradient_steps=30).learn(
        2200
    )
    q_values = sb3_q_values(agent, [0])
    assert q_values == pytest.approx(np.array([[50, 70]]), abs=14)
    assert {episode["r"] for episode in agent.ep_info_buffer} == {100, -100, 70}

    agent.save(tmp_path / "dqn")
    loaded = DQN.load(tmp_path / "dqn")
    assert sb3_q_values(loaded, [0]).tolist() == q_values.tolist()
    assert sb3_state_values(loaded, [0]).tolist() == [q_values.max()]


def test_values_of_models_that_users_built():
    with torch.no_grad():
        own_dqn = DQN("MlpPolicy", CHAIN, buffer_size=10)
        assert sb3_q_values(own_dqn, STATES) == pytest.approx(own_dqn.q_net(torch.arange(4)).numpy())
        own_ppo = PPO("MlpPolicy", CHAIN)
        critic = own_ppo.policy.predict_values(torch.arange(4)).numpy().ravel()
    assert sb3_state_values(own_ppo, STATES) == pytest.approx(critic)
    assert sb3_q_values(own_ppo, STATES) is None


def test_vec_normalize_is_undone():
    env = VecNormalize(make_vec_env("CartPole-v1"))
    env.obs_rms.mean[:], env.obs_rms.var[:], env.ret_rms.var = 1, 4, 9
    model = PPO("MlpPolicy", env)
    critic = model.policy.predict_values(torch.full((1, 4), 0.5)).item()
    assert sb3_state_values(model, [[2, 2, 2, 2]]) == pytest.approx([3 * critic], rel=1e-5)


def test_values_of_sb3_contribs_models():
    contrib = pytest.importorskip("sb3_contrib")
    quantile = contrib.QRDQN("MlpPolicy", CHAIN, buffer_size=10)
    greedy = quantile.predict(STATES, deterministic=True)[0]
    assert sb3_q_values(quantile, STATES).argmax(axis=1).tolist() == greedy.tolist()
    assert sb3_state_values(contrib.MaskablePPO("MlpPolicy", CHAIN), STATES).shape == (4,)
    assert sb3_state_values(contrib.RecurrentPPO("MlpLstmPolicy", CHAIN), STATES) is None
    assert sb3_state_values(contrib.ARS("LinearPolicy", CHAIN), STATES) is None


def renumbered(space):
    return gym.wrappers.TransformObservation(gym.make(CHAIN), lambda state: state + space.start, space)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: dqn(CHAIN, learning_rat=0.1),
            "Unknown DQN option 'learning_rat'. Did you mean 'learning_rate'",
        ),
        (lambda: ppo(CHAIN, reward_scale=0.1), "Unknown PPO option"),
        (lambda: a2c(CHAIN, gamma=1.5), "gamma must be"),
        (lambda: dqn(CHAIN, batch_size=0), "batch_size must be"),
        (lambda: dqn(CHAIN, learning_rate=float("nan")), "learning_rate must be"),
        (lambda: dqn(CHAIN, policy_kwargs={"layers": 2}), "layers"),
        (lambda: dqn(CHAIN, reward_scale=0), "reward_scale must be"),
        (lambda: dqn(CHAIN, reward_scale=0.1, replay_buffer_class=ReplayBuffer), "reward_scale does not go"),
        (lambda: dqn("Pendulum-v1"), "needs Discrete actions"),
        (lambda: ppo(make_vec_env("Blackjack-v1")), "FlattenObservation"),
        (lambda: dqn(renumbered(gym.spaces.Discrete(4, start=1))), "numbered from 0"),
        (lambda: dqn(renumbered(gym.spaces.Discrete(10**6))), "past the limit"),
    ],
)
def test_bad_input_names_the_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_maskable_ppo_takes_only_legal_actions_in_our_worlds():
    contrib = pytest.importorskip("sb3_contrib")
    for world in ("Course/GridAE-v0", "Course/GhostMaze-v0"):
        model = contrib.MaskablePPO("MlpPolicy", world, n_steps=64, n_epochs=1, seed=0).learn(64)
        masks, actions = model.rollout_buffer.action_masks, model.rollout_buffer.actions.astype(int)
        assert not masks.all()
        assert np.take_along_axis(masks, actions, axis=1).all()


def test_the_advice_on_observations_that_do_not_start_at_zero_works():
    shift = gym.wrappers.TransformObservation
    env = shift(gym.make("Course/Chain-v0"), lambda state: state + 1, gym.spaces.Discrete(4, start=1))
    with pytest.raises(ValueError, match="TransformObservation"):
        rl_agents.make("dqn", env)
    shifted = shift(env, lambda state: state - 1, gym.spaces.Discrete(4))
    assert rl_agents.make("dqn", shifted).learn(32).num_timesteps == 32

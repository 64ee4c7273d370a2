import gymnasium as gym
import numpy as np
import torch
from pytest import approx

import rl_agents
from rl_agents import EpisodeDecay, EpsilonGreedy, QLearning, make, q_values

CHAIN = "Course/Chain-v0"


def test_the_network_takes_the_steps_that_autograd_and_adam_take(stepped):
    env = stepped(gym.make("CartPole-v1", max_episode_steps=18))
    agent = QLearning("MlpPolicy", env, seed=0)
    assert (agent.learning_rate, agent.gamma) == (1e-3, 0.99)
    assert agent.exploration == EpsilonGreedy(EpisodeDecay(1, 0.995, 0.01))
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(linear(4, 128), relu(), linear(128, 128), relu(), linear(128, 2))
    start = torch.tensor(agent.get_parameters()["policy"]["q.parameters"])
    torch.nn.utils.vector_to_parameters(start, network.parameters())
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    agent.learn(100)
    for s, a, t, r, terminated, _ in env.steps:
        target = r + 0.99 * (not terminated) * network(torch.tensor(t)).max().detach()
        optimiser.zero_grad()
        ((target - network(torch.tensor(s))[a]) ** 2).backward()
        optimiser.step()
    assert {step[4:] for step in env.steps} >= {(True, False), (False, True)}
    probes = [step[0] for step in env.steps]
    assert q_values(agent, probes) == approx(
        network(torch.tensor(np.array(probes))).detach().numpy(), abs=1e-3
    )


def test_neural_q_solves_the_chain():
    for seed in range(3):
        agent = make(
            "neural-q",
            CHAIN,
            seed=seed,
            policy_kwargs={"net_arch": [32]},
            learning_rate=rl_agents.LinearDecay(0.02, 0),
        ).learn(1200)
        assert rl_agents.state_values(agent) == approx([4.58, 6.2, 8, 10], abs=0.2)


def test_the_device_is_honoured():
    assert make("neural-q", CHAIN).rule.q.parameters.device.type == "cpu"
    assert make("neural-q", CHAIN, device="meta").rule.q.parameters.device.type == "meta"

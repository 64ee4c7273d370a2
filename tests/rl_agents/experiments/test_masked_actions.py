"""An agent that ignores a user's masks goes where the env's model says nothing."""

import gymnasium as gym
import numpy as np
import pytest

import rl_agents
from rl_agents.experiments.scoring import score_agent


class Toll(gym.Env):
    """One step. Action 0 pays 1, action 1 pays 5, and action 2 is masked but costs 9 if it is taken."""

    observation_space = gym.spaces.Dict(place=gym.spaces.Discrete(2))
    action_space = gym.spaces.Discrete(3)

    def action_masks(self):
        return np.array([True, True, False])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return {"place": 0}, {}

    def step(self, action):
        return {"place": 1}, (1.0, 5.0, -9.0)[action], True, False, {}


def always(action, env, seed=0):
    """A DQN that does not learn, and prefers this action."""
    agent = rl_agents.make("dqn", env, seed, learning_starts=10**6, policy_kwargs={"net_arch": []})
    agent.q_net.q_net[-1].bias.data[action] = 100
    return agent


def test_a_masked_action_is_never_valued_as_another():
    agent = always(2, Toll()).learn(8)
    score = score_agent(agent, Toll(), episodes=3)
    assert (score.value, score.exact) == (-9, False) and "masks" in score.notes[0]
    for question in (rl_agents.diagnose, lambda agent: rl_agents.start_value(Toll(), agent)):
        with pytest.raises(ValueError, match="actions that the env masks"):
            question(agent)


def test_an_agent_that_keeps_to_the_mask_is_valued_and_diagnosed():
    agent = always(0, Toll()).learn(8)
    found = rl_agents.diagnose(agent)
    assert (rl_agents.start_value(Toll(), agent), found.value, found.optimum) == (1, 1, 5)


def test_a_mean_is_of_all_the_seeds_or_of_none():
    results = rl_agents.compare(
        lambda env, seed: always(2 * seed, env, seed), Toll, seeds=2, steps=40, eval_episodes=3
    )
    [row] = results.summary.itertuples()
    assert results.runs.value.tolist() == [1, -9] and row.value == -4 and np.isnan(row.eval_return)
    assert (row.value_low, row.value_high) == (-9, 5)  # what the world can pay, and not just what these got
    assert any("in 1 of 2 seeds value" in note for note in results.notes)
    assert any("masks" in note and "no regret" in note for note in results.notes)

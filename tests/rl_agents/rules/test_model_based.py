"""A learned model's answers are exact, or there is an error."""

import numpy as np
import pytest
from pytest import approx

import rl_agents
from rl_agents import CountBonus, greedy_policy, make, q_values, state_values
from rl_agents.planning import UnboundedValuesError

KINDS = [
    ("model-based", {}),
    ("model-based", {"planner": "policy-iteration"}),
    ("model-based", {"passive": True}),
    ("psrl", {}),
]


def loop(reward):
    return [[("a", "go", "b", reward), ("b", "go", "a", reward)]]


@pytest.mark.parametrize(("name", "settings"), KINDS)
def test_a_long_horizon_is_solved_exactly(name, settings):
    assert state_values(make(name, gamma=0.9999, **settings).learn_from(loop(1))) == approx([10_000] * 2)


@pytest.mark.parametrize("reward", [1, -1])
@pytest.mark.parametrize(("name", "settings"), KINDS)
def test_unbounded_values_are_an_error_but_the_agent_still_acts(name, settings, reward):
    agent = make(name, gamma=1, **settings).learn_from(loop(reward))
    with pytest.raises(UnboundedValuesError, match="learned model"):
        state_values(agent)
    assert greedy_policy(agent).tolist() == [0, 0]


def test_a_state_with_no_way_out_yet_is_unexplored_and_not_unbounded():
    agent = make("model-based", "grid-ae").learn_from([[("B", "west", "B", -1)]])
    assert q_values(agent)[1, 3] == -1


def test_a_free_loop_does_not_beat_the_way_out():
    agent = make("model-based", gamma=1).learn_from([[("a", "bump", "a", 0), ("a", "leave", None, 1)]])
    assert (q_values(agent).tolist(), greedy_policy(agent).tolist()) == ([[1, 1]], [1])


def test_a_bonus_is_solved_exactly_too():
    """V = Q + k/2 and Q = 1 + γ V, so Q = (1 + γ k/2) / (1 − γ)."""
    agent = make("model-based", gamma=0.999, exploration=CountBonus(4)).learn_from([[("a", "go", "a", 1)]])
    assert q_values(agent)[0, 0] == approx((1 + 0.999 * 2) / 0.001)


def test_the_answers_are_those_of_the_model_as_an_mdp(random_world):
    for seed in range(5):
        agent = make("model-based", random_world(seed), seed=seed, gamma=0.9995).learn(60)
        solution = rl_agents.solve(agent.model.to_mdp())
        known = ~solution.mdp.terminal
        np.testing.assert_allclose(q_values(agent)[known], solution.q_values[known], atol=1e-6)


def test_posterior_sampling_reaches_the_bottom_of_the_deep_sea():
    for seed in range(5):
        agent = make("psrl", "deep-sea", seed=seed).learn(episodes=5000)
        assert rl_agents.start_value("deep-sea", greedy_policy(agent)) == approx(0.99)


@pytest.mark.parametrize(
    ("world", "gamma", "expected"), [("gambler", 1, True), ("gambler", 0.99, False), ("cliff", 1, False)]
)
def test_posterior_sampling_ends_by_testing_its_estimate_only_where_wandering_is_free(world, gamma, expected):
    agent = make("psrl", world, gamma=gamma, seed=0).learn(20)
    assert agent.rule.is_time_to_test_estimate() == expected


def test_prioritized_sweeping_passes_back_rewards_of_any_size():
    path = [("a", "go", "b", 0), ("b", "go", "c", 0), ("c", "go", None, 1e-9)]
    agent = make("prioritized-sweeping", gamma=0.5).learn_from([path])
    assert 1e9 * q_values(agent)[:3, 0] == approx([0.25, 0.5, 1])


def test_the_bonus_before_the_first_reward_cannot_drown_out_a_small_reward():
    wandering = [("a", "stay", "a", 0)] * 200
    agent = make("dyna-q-plus", gamma=0.5, seed=0).learn_from([[*wandering, ("a", "go", None, 1e-6)]])
    stay, go = map(list(agent.task.action_names).index, ["stay", "go"])
    assert agent.rule.q.get(0, stay) < agent.rule.q.get(0, go)  # the hopeful values, by which it acts

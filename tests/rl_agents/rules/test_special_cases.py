"""A general method reduces exactly to its special cases."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from rl_agents import (
    EpsilonGreedy,
    OneHot,
    greedy_policy,
    make,
    q_values,
    state_values,
)
from rl_agents.registry import agent_named

SPIDER = "Course/IcySpider-v0"


def _taken_by(name, settings):
    known = {"learning_rate", "exploration", *agent_named(name).options}
    return {key: value for key, value in settings.items() if key in known}


@pytest.mark.parametrize(
    ("general", "settings", "special"),
    [
        ("sarsa", {"trace_decay": 1e-300}, "sarsa"),
        ("td", {"trace_decay": 1e-300}, "td"),
        ("n-step-sarsa", {"n_steps": 1}, "sarsa"),
        ("dyna-q", {"planning_steps": 0}, "q-learning"),
        ("linear-q", {"policy_kwargs": {"features": OneHot()}}, "q-learning"),
        ("linear-sarsa", {"policy_kwargs": {"features": OneHot()}}, "sarsa"),
        ("linear-q", {"policy_kwargs": {"features": lambda s, a: {f"{s} {a}": 1}}}, "q-learning"),
        ("actor-critic", {"policy": "LinearPolicy", "policy_kwargs": {"features": OneHot()}}, "actor-critic"),
    ],
)
def test_a_general_method_reduces_exactly_to_its_special_case(general, settings, special, running):
    other = make(special, SPIDER, seed=3)
    same = {name: other.settings()[name] for name in ("learning_rate", "exploration", *other.options)}
    with running("interpreted"):
        one = make(general, SPIDER, seed=3, **{**_taken_by(general, same), **settings}).learn(1500)
        other.learn(1500)
    assert state_values(one).any()
    np.testing.assert_array_equal(state_values(one), state_values(other))
    np.testing.assert_array_equal(greedy_policy(one), greedy_policy(other))


def test_greedy_expected_sarsa_is_q_learning():
    one, other = (
        make(name, "Course/Chain-v0", seed=0, learning_rate=0.5, exploration=EpsilonGreedy(0)).learn(300)
        for name in ("expected-sarsa", "q-learning")
    )
    assert q_values(one) == approx(q_values(other))


def test_the_next_action_in_sarsas_target_is_the_one_then_taken(stepped):
    env = stepped(gym.make(SPIDER, max_episode_steps=-1))
    agent = make("sarsa", env, seed=0, learning_rate=0.5, exploration=EpsilonGreedy(0.5)).learn(episodes=30)
    q = np.zeros(q_values(agent).shape)
    for (s, a, t, r, terminated, _), following in zip(env.steps, [*env.steps[1:], None], strict=True):
        q[s, a] += 0.5 * (r + (0 if terminated else 0.95 * q[t, following[1]]) - q[s, a])
    assert np.nan_to_num(q_values(agent), neginf=0) == approx(q)

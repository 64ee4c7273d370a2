"""Runs that are spoiled in known ways. Every setting is a LinearDecay, so that they share compiled code."""

import re

import gymnasium as gym
import numpy as np
import pytest

import rl_envs
from rl_agents import EpsilonGreedy, LinearDecay, make, make_learner
from rl_agents.diagnosis import RunFacts, diagnose
from rl_agents.training.settings_text import parse_settings


class FirstOfTheBest:
    """Q-learning as it is often first written: argmax gives the first of several best actions."""

    def __init__(self, n_states, n_actions, gamma, rng):
        self.q, self.gamma, self.rng, self.epsilon = np.zeros((n_states, n_actions)), gamma, rng, 0.1

    def act(self, state, actions):
        explores = self.rng.random() < self.epsilon
        return actions[self.rng.integers(len(actions))] if explores else self.q[state].argmax()

    def update(self, step):
        future = 0 if step.terminated else self.q[step.next_state].max()
        self.q[step.state, step.action] = step.reward + self.gamma * future

    def q_value(self, state, action):
        return self.q[state, action]


def settings(alpha=(0.5, 0), epsilon=(1, 0)):
    return {"learning_rate": LinearDecay(*alpha), "exploration": EpsilonGreedy(LinearDecay(*epsilon))}


def run(agent, world, steps, keywords, seed, **options):
    return diagnose(make_learner(agent, rl_envs.make(world, **options), seed, **keywords).learn(steps))


LURE = {"map": "+1 S . . . . . . +10"}
ONE_FEATURE = {"policy_kwargs": {"features": lambda state: [1.0]}}
SPOILED = {
    "no-reward-seen": ("q-learning", "dyna-maze", 30, settings(), {}),
    "optimal-path-neglected": ("q-learning", "dyna-maze", 50_000, settings(epsilon=(0.02, 0.02)), LURE),
    "ties-go-one-way": (FirstOfTheBest, "dyna-maze", 2000, {}, {}),
    "too-little-exploration": ("q-learning", "icy-spider", 200_000, settings(epsilon=(0, 0)), {}),
    "exploration-stopped-early": ("q-learning", "icy-spider", 200_000, settings(epsilon=(1, 0, 0.002)), {}),
    "exploration-never-fell": ("sarsa", "icy-spider", 500_000, settings((0.1, 0), (0.8, 0.8)), {}),
    "step-size-too-large": ("q-learning", "FrozenLake-v1", 200_000, settings(alpha=(1, 1)), {}),
    "step-size-too-small": ("q-learning", "windy", 100_000, settings(alpha=(0.001, 0.001)), {}),
    "values-still-moving": ("q-learning", "windy", 4000, settings(alpha=(0.3, 0.3)), {}),
    "time-limit-hides-goal": ("q-learning", "dyna-maze", 50_000, settings(), {"max_episode_steps": 10}),
    "features-too-coarse": ("linear-q", "dyna-maze", 2000, ONE_FEATURE, {}),
    "right-for-an-explorer": ("sarsa", "cliff", 200_000, settings(epsilon=(0.1, 0.1)), {}),
}
OWN_KERNELS = ("no-reward-seen", "ties-go-one-way", "features-too-coarse")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cause", SPOILED)
def test_the_cause_is_named_and_following_the_advice_helps(cause, seed):
    agent, world, steps, keywords, options = SPOILED[cause]
    before = run(agent, world, steps, keywords, seed, **options)
    assert cause in [finding.name for finding in before.findings]
    if cause in OWN_KERNELS:
        return  # their advice is followed in benchmarks/diagnoses.py
    quoted = re.findall("`(.*?)`", before.findings[0].advice)
    agent = next((text for text in quoted if "=" not in text), agent)
    changes = parse_settings([text for text in quoted if "=" in text])
    if "max_episode_steps" in changes:
        options = {"max_episode_steps": changes.pop("max_episode_steps")}
    steps = changes.pop("steps", steps)
    assert run(agent, world, steps, keywords | changes, seed, **options).value > before.value


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("world", ["icy-spider", "windy", "cliff", "dyna-maze", "book", "FrozenLake-v1"])
def test_a_good_run_has_no_findings(world, seed):
    found = run("q-learning", world, 500_000, settings(alpha=(0.2, 0)), seed)
    assert (found.falls_short, found.findings, found.losses) == (False, (), ())


def test_the_losses_add_up_to_the_shortfall():
    # S1 goes right and S2 goes back, for ever: −10, against V* = 4.58. S2's left is worth −1 + 0.9 · 4.58.
    found = diagnose(RunFacts(rl_envs.make("chain").unwrapped.mdp, 0.9, np.array([1, 0, 1, 0])))
    assert (found.value, found.optimum) == pytest.approx((-10, 4.58))
    assert found.losses == (("S2", "left", "right", pytest.approx(6.2 - 3.122), pytest.approx(14.58)),)
    assert "14.6 in S2, by left in place of right" in str(found)


def test_dqn_is_diagnosed_from_its_replay_buffer():
    agent = make("dqn", "dyna-maze", seed=0).learn(12)  # the goal is 14 steps away
    assert "no-reward-seen" in [finding.name for finding in diagnose(agent).findings]


def test_an_env_with_no_model_is_refused_with_the_cause():
    with pytest.raises(ValueError, match="continuous"):
        diagnose(make_learner("linear-q", gym.make("CartPole-v1")))


def test_a_passive_agent_has_nothing_to_fall_short_of():
    with pytest.raises(ValueError, match="fixed policy"):
        diagnose(make_learner("td", "chain"))


def test_a_discount_below_the_worlds_is_named_only_where_it_costs():
    """One action ends at once for 1. The other waits a step for 4, which at γ = 0.1 is worth 0.4."""

    def transitions(state, action):
        yield (1, "later", 0) if (state, action) == ("now", "wait") else (1, None, 1 if state == "now" else 4)

    mdp = rl_envs.MDP.from_function(transitions, start="now", actions=["take", "wait"], gamma=0.9)
    hasty, patient = (diagnose(make_learner("q-learning", mdp, 0, gamma=g).learn(200)) for g in (0.1, 0.5))
    assert (hasty.value, hasty.optimum) == pytest.approx((1, 3.6))
    assert [finding.name for finding in hasty.findings] == ["discount-too-low"] and not patient.findings

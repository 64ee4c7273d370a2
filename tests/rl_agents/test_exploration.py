import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import rl_envs
from rl_agents import (
    UCB,
    CountBonus,
    EpisodeDecay,
    EpsilonGreedy,
    LinearDecay,
    Optimistic,
    Softmax,
    VisitDecay,
    make,
    q_values,
)

ARMS = rl_envs.MDP(
    1, 4, state=[0] * 3, action=[0, 1, 3], next_state=0, reward=1, terminated=True
)  # arm 2 is illegal
STRATEGIES = [EpsilonGreedy(0.3), Softmax(0.7), CountBonus(2), Optimistic(3, 2), UCB(1)]


def bandit(exploration, q, visits=(0, 0, 0, 0), **settings):
    agent = make("q-learning", ARMS, exploration=exploration, seed=0, **settings)
    agent.set_parameters(
        {"policy": {"q.weights": [q], "visits": [visits], "legal": ARMS.legal}}, exact_match=False
    )
    return agent


@pytest.mark.parametrize(
    ("exploration", "q", "visits", "expected"),
    [
        (EpsilonGreedy(0.3), [1, 2, 9, 0], [0] * 4, [0.1, 0.8, 0, 0.1]),
        (EpsilonGreedy(0.3), [2, 2, 9, 0], [0] * 4, [0.45, 0.45, 0, 0.1]),
        (EpsilonGreedy(VisitDecay(1)), [1, 0, 0, 0], [1, 1, 0, 0], [7 / 9, 1 / 9, 0, 1 / 9]),
        (Softmax(2), [0, 2 * math.log(3), 9, 0], [0] * 4, [0.2, 0.6, 0, 0.2]),
        (Softmax(0), [1, 0, 9, 1], [0] * 4, [0.5, 0, 0, 0.5]),
        (Softmax(1e-300), [1e300, -1e300, 0, 0], [0] * 4, [1, 0, 0, 0]),
        (Softmax(1e308), [1, 2, 0, 3], [0] * 4, [1 / 3, 1 / 3, 0, 1 / 3]),
        (CountBonus(6), [3, 0, 0, 1], [5, 0, 0, 1], [0, 1, 0, 0]),  # 4, 6 and 4
        (Optimistic(5, 2), [4, 9, 0, 0], [2, 1, 0, 0], [0, 0.5, 0, 0.5]),
        (UCB(1), [9, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 1]),
        (UCB(2), [1, 0, 0, 0], [16, 2, 0, 4], [0, 1, 0, 0]),  # 1.88, 2.49 and 1.76
    ],
)
def test_action_probabilities(exploration, q, visits, expected):
    assert bandit(exploration, q, visits).action_probabilities(0) == approx(expected)


@pytest.mark.parametrize("exploration", STRATEGIES)
def test_choices_follow_the_probabilities(exploration):
    agent = bandit(exploration, [1, 0.5, 9, 1], [1, 3, 0, 1])
    rule = agent.rule
    shares = np.bincount([rule.choose(0, 0) for _ in range(4000)], minlength=4) / 4000
    assert shares == approx(agent.action_probabilities(0), abs=0.03)
    assert shares[2] == 0


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(STRATEGIES) | st.builds(Softmax, st.floats(0, 1e300)),
    st.lists(st.floats(-1e100, 1e100), min_size=4, max_size=4),
    st.lists(st.integers(0, 2**40), min_size=4, max_size=4),
)
def test_probabilities_always_sum_to_one_over_legal_actions(exploration, q, visits):
    chances = bandit(exploration, q, visits).action_probabilities(0)
    assert chances.sum() == approx(1)
    assert chances.min() == chances[2] == 0


@pytest.mark.parametrize("exploration", STRATEGIES)
@pytest.mark.parametrize(
    "name",
    [
        "sarsa",
        "expected-sarsa",
        "double-q",
        "monte-carlo",
        "model-based",
        "dyna-q",
        "prioritized-sweeping",
        "mcts",
        "linear-q",
    ],
)
def test_every_strategy_serves_every_value_based_agent(name, exploration, running):
    arms = rl_envs.MDP(
        1, 3, state=[0] * 3, action=range(3), next_state=0, reward=[-0.5, -0.2, 1], terminated=True
    )
    with running("interpreted"):
        agent = make(name, arms, exploration=exploration, seed=0).learn(150)
        assert agent.predict(0, deterministic=True)[0] == 2


@pytest.mark.parametrize(
    ("schedule", "step_sizes"),
    [
        (0.5, [0.5] * 4),
        (LinearDecay(0.8, 0.4), [0.8, 0.7, 0.6, 0.5]),
        (LinearDecay(0.8, 0.4, 0.5), [0.8, 0.6, 0.4, 0.4]),
        (EpisodeDecay(0.8, 0.5, 0.15), [0.8, 0.4, 0.2, 0.15]),
        (VisitDecay(0.5, 0.9), 0.9 / np.sqrt([1, 2, 3, 4])),
        (VisitDecay(1, slowdown=2), [1, 2 / 3, 1 / 2, 2 / 5]),
        (lambda remaining: 0.8 * remaining**2, [0.8, 0.45, 0.2, 0.05]),
    ],
)
@pytest.mark.parametrize("length", [{"total_timesteps": 4}, {"episodes": 4}])
def test_schedules(schedule, step_sizes, length):
    arm = rl_envs.MDP(1, 1, state=[0], action=[0], next_state=0, reward=1, terminated=True)
    agent = make("q-learning", arm, learning_rate=schedule).learn(**length)
    assert q_values(agent)[0, 0] == approx(1 - np.prod(1 - np.array(step_sizes)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: EpsilonGreedy(1.5), "epsilon must be from 0 to 1"),
        (lambda: EpsilonGreedy(LinearDecay(2, 0)), "epsilon"),
        (lambda: EpsilonGreedy(lambda remaining: math.nan), "epsilon"),
        (lambda: Softmax(-1), "temperature"),
        (lambda: CountBonus(math.inf), "k must"),
        (lambda: Optimistic(1, 2.5), "tries"),
    ],
)
def test_bad_strategies_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()

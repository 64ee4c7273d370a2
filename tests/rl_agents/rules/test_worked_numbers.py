"""Each rule against arithmetic done by hand. The chain and A–E numbers are the lecture's."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
from rl_agents import CountBonus, EpsilonGreedy, Optimistic, make, q_values, state_values

CHAIN, GRID = "Course/Chain-v0", "Course/GridAE-v0"
LECTURE_POLICY = {"B": "east", "C": "east", "E": "north"}
TO_THE_EXIT = [
    ("S1", "right", "S2", -1),
    ("S2", "right", "S3", -1),
    ("S3", "right", "S4", -1),
    ("S4", "exit", None, 10),
]


def with_q(name, q, **settings):
    agent = make(name, CHAIN, learning_rate=0.5, **settings)
    agent.set_parameters({"policy": {"q.weights": np.array(q, float)}}, exact_match=False)
    return agent


def test_q_learning_on_the_chain():
    agent = make("q-learning", CHAIN, learning_rate=0.5)
    assert q_values(agent.observe("S3", "right", -1, "S4"))[2, 1] == -0.5
    assert q_values(agent.observe("S2", "right", -1, "S3"))[1, 1] == -0.5


def test_td_on_the_grid():
    agent = make("td", GRID, learning_rate=0.5).learn_from([[("B", "east", "C", -2), ("C", "east", "D", -2)]])
    assert state_values(agent).tolist() == [0, -1, -1, 0, 0]


@pytest.mark.parametrize("env", [GRID, None])
def test_direct_evaluation_of_the_lectures_episodes(env, lecture):
    assert state_values(make("direct-evaluation", env, gamma=1).learn_from(lecture)) == approx(
        [-10, 8, 4, 10, -2]
    )


@pytest.mark.parametrize("env", [GRID, None])
@pytest.mark.parametrize(
    "settings", [{}, {"planner": "policy-iteration"}, {"passive": True}, {"target_policy": LECTURE_POLICY}]
)
def test_the_model_of_the_lectures_episodes(env, settings, lecture):
    agent = make("model-based", env, gamma=1, **settings).learn_from(lecture)
    model = agent.model
    assert [
        model.probability(*step) for step in [("B", "east", "C"), ("C", "east", "D"), ("C", "east", "A")]
    ] == [1, 0.75, 0.25]
    assert (model.count("C", "east"), model.count("C", "east", "D"), model.reward("C", "east", "A")) == (
        4,
        3,
        -1,
    )
    assert model.estimates()[0] == ("A", "exit", None, 1, 1, -10)
    assert state_values(agent) == approx([-10, 3, 4, 10, 3])
    solution = rl_agents.solve(model.to_mdp())
    assert solution.values == approx([-10, 3, 4, 10, 3])
    assert solution.mdp.start.tolist() == [0, 0.5, 0, 0, 0.5]


@pytest.mark.parametrize(
    ("name", "future"),
    [("q-learning", 4), ("sarsa", 2), ("expected-sarsa", 0.1 * 2 + 0.9 * 4)],
)
def test_the_targets_differ_in_the_future_that_they_count(name, future):
    agent = with_q(name, [[0, 1], [2, 4], [0, 0], [0, 0]], exploration=EpsilonGreedy(0.2))
    agent.observe("S1", "right", -1, "S2", next_action="left")
    assert q_values(agent)[0, 1] == approx(1 + 0.5 * (-1 + 0.9 * future - 1))


def test_double_q_lets_one_table_choose_and_the_other_judge():
    outcomes = set()
    for seed in range(12):
        agent = make("double-q", CHAIN, learning_rate=1, seed=seed)
        tables = {
            "q.weights": [[0, 0], [5, 1], [0, 0], [0, 0]],
            "other_q.weights": [[0, 0], [2, 3], [0, 0], [0, 0]],
        }
        agent.set_parameters({"policy": tables}, exact_match=False)
        learned = agent.observe("S1", "right", 0, "S2").get_parameters()["policy"]
        outcomes.add((learned["q.weights"][0, 1], learned["other_q.weights"][0, 1]))
    assert outcomes == {(0.9 * 2, 0), (0, 0.9 * 1)}


def test_a_max_skips_illegal_actions():
    agent = make("q-learning", GRID, learning_rate=1).learn_from(
        [[("C", "north", "A", -1), ("A", "exit", None, -10)]], passes=2
    )
    assert q_values(agent)[2, 0] == -11
    assert q_values(agent)[0].tolist() == [-10, -np.inf, -np.inf, -np.inf]


@pytest.mark.parametrize(("name", "values"), [("sarsa", q_values), ("td", state_values)])
def test_traces_pass_each_error_back(name, values):
    learned = values(make(name, CHAIN, learning_rate=0.5, trace_decay=0.5).learn_from([TO_THE_EXIT]))
    errors = np.array([-1, -1, -1, 10])
    expected = [0.5 * errors[t:] @ 0.45 ** np.arange(4 - t) for t in range(4)]
    assert (learned if name == "td" else learned[[0, 1, 2, 3], [1, 1, 1, 0]]) == approx(expected)


@pytest.mark.parametrize(("replacing", "expected"), [(False, 0.5 * 2), (True, 0.5)])
def test_a_second_visit_adds_to_a_trace_or_replaces_it(replacing, expected):
    agent = make("td", None, gamma=1, learning_rate=0.5, trace_decay=1, replacing_traces=replacing)
    assert state_values(agent.learn_from([[("A", "go", "A", 0), ("A", "go", None, 1)]])) == approx([expected])


@pytest.mark.parametrize(("first_visit", "expected"), [(False, (3 + 2) / 2), (True, 3)])
@pytest.mark.parametrize("name", ["direct-evaluation", "monte-carlo"])
def test_every_visit_and_first_visit(name, first_visit, expected):
    agent = make(name, None, gamma=1, learning_rate=rl_agents.VisitDecay(1), first_visit=first_visit)
    assert state_values(agent.learn_from([[("A", "go", "A", 1), ("A", "go", None, 2)]])) == approx([expected])


def test_n_step_sarsa():
    agent = with_q("n-step-sarsa", [[0, 0], [0, 0], [0, 4], [6, 0]], n_steps=2).learn_from([TO_THE_EXIT])
    expected = [0.5 * (-1.9 + 0.81 * 4), 0.5 * (-1.9 + 0.81 * 6), 4 + 0.5 * (-1 + 9 - 4), 6 + 0.5 * (10 - 6)]
    assert q_values(agent)[[0, 1, 2, 3], [1, 1, 1, 0]] == approx(expected)


@pytest.mark.parametrize(("exploration", "future"), [(CountBonus(6), 2 + 6 / 1), (Optimistic(7, 1), 7)])
def test_an_exploration_function_stands_inside_the_target(exploration, future):
    agent = with_q("q-learning", [[0, 0], [2, 1], [0, 0], [0, 0]], exploration=exploration)
    assert q_values(agent.observe("S1", "right", -1, "S2"))[0, 1] == approx(0.5 * (-1 + 0.9 * future))


def test_planning_ignores_untried_actions_unless_they_have_a_value():
    log = [[("S1", "right", "S2", -1), ("S2", "right", None, -5)]]
    plain = make("model-based", CHAIN).learn_from(log)
    assert state_values(plain)[:2] == approx([-1 - 0.9 * 5, -5])
    assert plain.predict(1, deterministic=True)[0] == 1
    hopeful = make("model-based", CHAIN, exploration=Optimistic(20, 1)).learn_from(log)
    assert q_values(hopeful)[0, 1] == approx(-1 + 0.9 * 20)


def test_approximate_q_learning():
    def features(state, action):
        return {"bias": 1, "towards": (2 * action - 1) * (state + 1) / 4}

    agent = make("linear-q", CHAIN, learning_rate=0.1, policy_kwargs={"features": features})
    agent.weights = {"bias": 1, "towards": 2}
    error = -1 + 0.9 * (1 + 2 * 0.5) - (1 + 2 * 0.25)
    assert agent.observe("S1", "right", -1, "S2").weights == approx(
        {"bias": 1 + 0.1 * error, "towards": 2 + 0.1 * error * 0.25}
    )


def test_actor_critic():
    agent = make("actor-critic", CHAIN, learning_rate=0.2, critic_learning_rate=0.5).learn_from(
        [TO_THE_EXIT[:2]]
    )
    assert state_values(agent)[:2] == approx([-0.5, -0.5])
    assert agent.get_parameters()["policy"]["q.weights"][:2] == approx(np.array([[0.1, -0.1], [0.09, -0.09]]))


def test_you_are_the_predictor():
    """Sutton and Barto, example 6.4."""
    log = [[("A", "go", "B", 0), ("B", "go", None, 0)], *[[("B", "go", None, 1)]] * 6, [("B", "go", None, 0)]]
    assert state_values(make("direct-evaluation", gamma=1).learn_from(log)) == approx([0, 0.75])
    assert state_values(make("model-based", gamma=1).learn_from(log)) == approx([0.75, 0.75])
    assert state_values(make("td", gamma=1, learning_rate=0.01).learn_from(log, passes=1000)) == approx(
        [0.75, 0.75], abs=0.01
    )


def test_both_flags_on_one_step_end_the_episode():
    env = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=6)
    agent = make(
        "q-learning", env, learning_rate=1, exploration=EpsilonGreedy(0), policy_kwargs={"initial_value": 5}
    )
    route = np.zeros((16, 4))
    route[[0, 4, 8, 9, 13, 14], [1, 1, 2, 1, 2, 2]] = route[15] = 7
    agent.set_parameters({"policy": {"q.weights": route}}, exact_match=False)
    assert q_values(agent.learn(6))[14, 2] == 1

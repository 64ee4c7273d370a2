from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import rl_agents
import rl_envs
from rl_agents import Episodes, EpsilonGreedy, make, q_values, read_episodes, record_episodes, state_values

GRID, SPIDER = "Course/GridAE-v0", "Course/IcySpider-v0"
DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize(
    "name",
    [
        "q-learning",
        "sarsa",
        "expected-sarsa",
        "monte-carlo",
        "n-step-sarsa",
        "td",
        "model-based",
        "reinforce",
        "linear-q",
    ],
)
def test_learning_from_a_log_equals_having_lived_it(name, stepped, tmp_path):
    env = stepped(gym.make(SPIDER, max_episode_steps=8))
    settings = {"learning_rate": 0.1} | (
        {} if name in ("td", "reinforce") else {"exploration": EpsilonGreedy(0.8)}
    )
    live = make(name, env, seed=0, **settings).learn(episodes=40)
    task, episodes = live.task, [[]]
    for s, a, t, r, terminated, truncated in env.steps:
        episodes[-1].append(
            (task.state_name(s), task.action_name(s, a), None if terminated else task.state_name(t), r)
        )
        episodes += [[]] if terminated or truncated else []
    Episodes.from_steps(episodes[:-1]).write(tmp_path / "log.csv")
    assert state_values(
        make(name, SPIDER, **settings).learn_from(read_episodes(tmp_path / "log.csv"))
    ) == approx(state_values(live))


def test_a_compiled_replay_equals_an_interpreted_one(running, lecture, assert_same_learning):
    with running("compiled"):
        compiled = make("q-learning", GRID).learn_from(lecture, passes=20)
    with running("interpreted"):
        assert_same_learning(compiled, make("q-learning", GRID).learn_from(lecture, passes=20))


@pytest.mark.parametrize("env", [GRID, None])
def test_the_spreadsheets_log_gives_the_clean_result(env):
    log = DATA / "lecture_episodes_from_a_spreadsheet.csv"
    assert state_values(make("direct-evaluation", env, gamma=1).learn_from(log)) == approx(
        [-10, 8, 4, 10, -2]
    )


def test_with_no_env_the_legal_actions_are_those_seen(lecture):
    agent = make("q-learning", gamma=1).learn_from(lecture)
    assert agent.task.action_names == ("east", "exit", "north")
    assert np.isfinite(q_values(agent)).nonzero()[1].tolist() == [1, 0, 0, 1, 2]
    assert np.isfinite(q_values(agent.learn_from([[("B", "north", None, 0)]]))[1]).tolist() == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("name", "world"),
    [("dqn", GRID), ("sarsa", "Blackjack-v1"), ("linear-q", "MountainCar-v0"), ("linear-q", "GhostMaze")],
)
def test_any_agent_is_recorded_and_its_log_learned_from(name, world, tmp_path):
    log = record_episodes(make(name, world, seed=0), world, 2, seed=0)
    log.write(tmp_path / "log.csv")
    learner = make("q-learning" if name == "dqn" else name, world).learn_from(
        read_episodes(tmp_path / "log.csv")
    )
    assert learner.num_timesteps == log.n_steps
    assert [episode["r"] for episode in learner.ep_info_buffer] == approx(log.returns().tolist())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,B,east,C,-1\n1,C,east,DD,-1", r"row 3 .*Unknown state 'DD'.*'D'"),
        ("1,B,east,C,-1\n1,C,eest,D,-1", r"row 3 .*Unknown action 'eest'.*'east'"),
    ],
)
def test_a_misspelt_name_gets_its_row_and_nothing_is_learned(rows, message, tmp_path):
    (tmp_path / "log.csv").write_text(f"episode,state,action,next_state,reward\n{rows}\n")
    agent = make("q-learning", GRID)
    with pytest.raises(ValueError, match=message):
        agent.learn_from(read_episodes(tmp_path / "log.csv"))
    assert agent.num_timesteps == 0


def test_logs_that_would_mislead_are_refused(lecture):
    with pytest.raises(ValueError, match=r"does not cover .* 'west' in state 'B'"):
        make("td", GRID, target_policy={"B": "west", "C": "east", "E": "north"}).learn_from(lecture)
    with pytest.raises(ValueError, match="cannot learn from a log"):
        make("hill-climb", GRID).learn_from(lecture)


def test_a_policy_can_be_given_in_many_forms():
    env = gym.make(GRID)
    forms = [
        {"B": "east", "c": "East", "E": {"north": 1.0}},
        [0, 1, 1, 0, 0],
        ["exit", "east", "east", "exit", "north"],
        np.eye(4)[[3, 1, 1, 2, 0]],  # illegal at the exits, where it acts as exit
        lambda state: 1 if state in (1, 2) else 0,
        rl_agents.solve(env),
        make("model-based", env, seed=0).learn(3000),
    ]
    learned = [
        state_values(make("direct-evaluation", env, target_policy=form, seed=0).learn(1500)).tolist()
        for form in forms
    ]
    assert learned == [learned[0]] * len(forms)
    assert learned[0] == approx([-10, 3, 4, 10, 3], abs=1.5)
    assert state_values(rl_agents.DirectEvaluation(forms[0], env, seed=0).learn(1500)).tolist() == learned[0]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"B": "east", "E": "north"}, "no action in state 'C'"),
        ({"Z": "east"}, "Unknown state 'Z'"),
        ({"B": {"east": 0.5}}, "sum to 1"),
        ([0, 1], r"shape \(2,\)"),
        ([0, 1, 7, 0, 0], "from 0 to 3"),
    ],
)
def test_a_faulty_policy_is_named(policy, message):
    with pytest.raises(ValueError, match=message):
        make("td", GRID, target_policy=policy).learn(10)


def test_actions_named_by_numerals_are_not_mistaken_for_numbers():
    mdp = rl_envs.MDP(
        1, 2, state=[0, 0], action=[0, 1], next_state=0, terminated=True, action_names=["1", "2"]
    )
    for policy, expected in [(lambda state: 1, 1), ({"0": "1"}, 0)]:
        assert rl_agents.greedy_policy(make("td", mdp, target_policy=policy)).tolist() == [expected]


@pytest.mark.parametrize(
    ("world", "step", "target"),
    [
        ("racing-car", ("warm", "fast", "overheated", -10), -10),
        ("racing-car", ("warm", "slow", "cool", 1), 1 + 0.5 * 4),
        ("FrozenLake-v1", ("1", "down", "5", 0), 0),
    ],
)
def test_nothing_follows_a_step_that_the_world_knows_to_be_an_end(world, step, target):
    state, action, following, reward = step
    settings = {"gamma": 0.5, "learning_rate": 1, "policy_kwargs": {"initial_value": 4}}
    logged = make("q-learning", world, **settings).learn_from([[step]])
    here = logged.task.observation_named(state)
    pair = here, logged.task.action_named(here, action)
    assert q_values(logged)[pair] == target
    if world == "racing-car":
        observed = make("q-learning", world, **settings).observe(state, action, reward, following)
        assert q_values(observed)[pair] == target


def test_one_step_methods_learn_from_separate_transitions_and_the_others_say_why_not(saved):
    log = read_episodes(saved("s,a,r,next_state\nB,east,-1,C\nC,east,5,\nE,north,-2,C\n"))
    for name in ("q-learning", "td", "model-based", "dyna-q"):
        agent = make(name, gamma=1, learning_rate=1).learn_from(log, passes=2)
        assert state_values(agent).tolist() == [4, 5, 3]
    needy = [("direct-evaluation", {}), ("reinforce", {}), ("sarsa", {}), ("td", {"trace_decay": 0.5})]
    for name, settings in needy:
        with pytest.raises(ValueError, match=r"needs whole episodes.*no episode column"):
            make(name, **settings).learn_from(log)


def test_a_policy_speaks_of_the_authors_own_states_and_actions():
    for policy in ({50: 50}, lambda capital: min(capital, 100 - capital), rl_agents.solve("gambler")):
        agent = make("model-based", "gambler", target_policy=policy, seed=0).learn(50)
        assert agent.model.count(50, 50) == 50


def test_with_no_env_another_agents_policy_is_matched_by_name(lecture):
    for policy in (rl_agents.solve(GRID), make("model-based", GRID).learn_from(lecture)):
        agent = make("model-based", gamma=1, target_policy=policy).learn_from(lecture)
        assert state_values(agent) == approx([-10, 3, 4, 10, 3])

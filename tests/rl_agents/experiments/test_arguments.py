"""The ways of saying what to compare, and the errors for the others."""

from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import A2C

import rl_agents
import rl_envs
from rl_agents import compare
from rl_agents.experiments.budget import Budget
from rl_agents.experiments.lengths import default_steps
from rl_agents.registry import make_learner


def test_every_way_of_naming_an_agent_or_a_world_gives_the_same_run(tmp_path):
    rl_envs.save(env := gym.make("Course/Chain-v0", length=5), file := tmp_path / "five.toml")
    agents = {
        "pair": ("sarsa", {"learning_rate": 0.5}),
        "text": "sarsa(learning_rate=0.5)",
        "sarsa": {"learning_rate": 0.5},
        "table": {"agent": rl_agents.Sarsa, "learning_rate": 0.5},
        "partial": partial(rl_agents.Sarsa, learning_rate=0.5),
        "factory": lambda env, seed: rl_agents.Sarsa("TablePolicy", env, 0.5, seed=seed),
        "no seed": lambda env: rl_agents.Sarsa("TablePolicy", env, 0.5),
    }
    worlds = ["chain(length=5)", env, file, env.unwrapped.mdp, {"made": lambda: gym.make(env.spec)}]
    runs = compare(agents, worlds, seeds=[7], steps=60, evaluations=1).runs
    assert len(runs) == 35 and runs.regret.nunique() == 1 and runs.regret[0] > 0
    assert env.unwrapped.s is None


def test_grids_multiply_and_become_columns():
    agents = ["sarsa", ("q-learning", {"learning_rate": 0.9})]
    grids = {"grid": {"learning_rate": np.array([0.1, 0.5])}, "env_grid": {"length": [2, 3]}}
    summary = compare(agents, "chain", seeds=1, steps=20, **grids).summary
    assert summary.agent.tolist()[:3] == [
        "sarsa, learning_rate=0.1",
        "sarsa, learning_rate=0.5",
        "q-learning(learning_rate=0.9)",
    ]
    assert summary.length.tolist() == [2, 2, 2, 3, 3, 3]
    assert summary.optimum.tolist() == pytest.approx([8] * 3 + [6.2] * 3)


def test_a_failing_agent_is_reported_and_the_others_go_on():
    def unlucky(env, seed):
        return rl_agents.make("sarsa", env, seed, learning_rate=0.5 / (seed != 0))

    with pytest.warns(RuntimeWarning) as caught:
        results = compare([unlucky, "dqn(no_such=1)", "td"], "chain", seeds=3, steps=10, workers=1)
    assert "1 of 3 seeds: ZeroDivisionError" in str(caught[0].message)
    assert results.summary[["seeds", "failed"]].values.tolist() == [[2, 1], [3, 0]]
    assert results.failures.seed.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"agents": "q-lerning"}, "Did you mean 'q-learning'"),
        ({"agents": []}, "at least one agent"),
        ({"agents": ["td", "td"]}, "Two agents"),
        ({"agents": 3}, "a name, a class or a function"),
        ({"agents": "td(0.5)"}, "KEY=VALUE"),
        ({"agents": lambda env, seed: None}, "must return an agent"),
        ({"params": {"learning_rate": 7}}, "learning_rate must be"),
        ({"params": {"seed": 7}}, "seeds="),
        ({"envs": "chian"}, "Unknown world"),
        ({"seeds": [1, 1]}, "given twice"),
        ({"seeds": 0}, "seeds must be"),
        ({"steps": 0}, "steps must be"),
        ({"episodes": 5}, "not both"),
        ({"grid": {"learning_rate": 0.5}}, "list of values"),
        ({"seeds": 10**6, "steps": 10**6, "points": 10**4}, "past the limit"),
        ({"envs": "river-swim(max_episode_steps=-1)", "steps": None, "episodes": 1}, "never ends"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        compare(**{"agents": "td", "envs": "chain", "seeds": 1, "steps": 5} | change)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 10**12), st.integers(1, 500), st.integers(1, 500))
def test_marks_rise_strictly_to_the_end(length, points, evaluations):
    budget = Budget("steps", length, points, evaluations, 1)
    for marks in (budget.marks, budget.marks[budget.evaluated]):
        assert (np.diff(marks, prepend=0) > 0).all() and marks[-1] == length


def test_a_given_gamma_reaches_a_functions_agent_or_is_refused():
    made = []

    def ours(env, seed):
        made.append(make_learner("sarsa", env, seed))
        return made[-1]

    compare(ours, "chain", seeds=1, steps=5, gamma=0.3)
    assert made[-1].gamma == 0.3
    with pytest.raises(ValueError, match="pass gamma on"):
        compare(lambda env, seed: A2C("MlpPolicy", env, seed=seed), "chain", seeds=1, steps=5, gamma=0.3)


def test_a_function_that_returns_one_env_gives_the_runs_of_fresh_ones():
    one, options = gym.make("CartPole-v1"), {"seeds": 2, "steps": 60, "evaluations": 3, "eval_episodes": 1}
    same, fresh = (
        compare("linear-q", {"w": make}, **options) for make in (lambda: one, lambda: gym.make(one.spec))
    )
    pd.testing.assert_frame_equal(same.curves, fresh.curves)


def test_the_default_length_suits_the_slowest_agent_and_world(always, inventory):
    cliff, bandit = rl_envs.make("cliff"), rl_envs.make("ten-armed-bandit")
    assert default_steps(["sarsa", make_learner("td", cliff)], [cliff]) == 1_000_000
    assert default_steps(["sarsa"], [cliff, inventory()]) == 200_000
    assert {default_steps(["sarsa", slow], [cliff]) for slow in ("ppo", "neural-q", "mcts", always(0))} == {
        50_000
    }
    assert default_steps(["sarsa"], [bandit]) == 50_000

"""What compare reports, against hand arithmetic and against training done without it."""

import random
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import A2C

import rl_agents
import rl_envs
from rl_agents import compare
from rl_agents.experiments.design import Budget
from rl_agents.experiments.group import band
from rl_agents.experiments.scoring import score_by_playing
from rl_envs.support import jit

SMALL_DQN = {"learning_starts": 50, "batch_size": 16, "train_freq": 20, "policy_kwargs": {"net_arch": [8]}}


class Recorder(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.pairs = []

    def step(self, action):
        self.pairs.append((self.unwrapped.s, int(action)))
        return self.env.step(action)


def test_value_and_regret_by_hand(always):
    results = compare({"left": always(0), "right": always(1)}, "chain", seeds=2, steps=200)
    left, right = results.runs.iloc[0], results.runs.iloc[2]
    # Left stays in S1 for ever: −1 / (1 − 0.9), and each step gives up 4.58 − (−1 + 0.9 × 4.58).
    assert (left.value, left.regret, left.episodes) == pytest.approx((-10, 200 * 1.458, 2))
    assert (right.value, right.regret, right.optimum) == pytest.approx((4.58, 0, 4.58))
    assert (right.episodes, right.episode_return, right.steps) == (50, 7, 200)
    assert list(results.runs.columns[:5]) == ["agent", "env", "seed", "value", "regret"]
    np.testing.assert_allclose(results.values("regret", "left")[0], np.arange(2, 201, 2) * 1.458)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("sarsa", {}),
        ("model-based", {}),
        ("dqn", SMALL_DQN),
        ("ppo", {"n_steps": 100, "batch_size": 50, "n_epochs": 2}),
    ],
)
def test_measuring_changes_nothing_and_regret_is_the_sum_of_gaps(name, params):
    env = rl_envs.make("icy-spider")
    results = compare((name, params), "icy-spider", seeds=[3], steps=300, workers=1)
    alone = rl_agents.make(name, recorder := Recorder(rl_envs.make("icy-spider")), seed=3, **params).learn(
        300
    )
    best = rl_agents.solve(env)
    regret = sum(best.values[s] - best.q_values[s, a] for s, a in recorder.pairs)
    policy = [int(alone.predict(s, deterministic=True)[0]) for s in range(len(best.values))]
    assert results.runs.regret[0] == pytest.approx(regret)
    assert results.runs.value[0] == pytest.approx(rl_agents.start_value(env, policy))
    np.testing.assert_allclose(
        results.groups[0].records["values"][0], rl_agents.state_values(alone), atol=1e-6
    )


def test_order_does_not_matter_and_global_generators_are_left_alone():
    class Dice:
        def act(self, state, actions):
            return actions[(random.randrange(9) + np.random.randint(9)) % len(actions)]  # noqa: NPY002

        def update(self, step):
            pass

    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    agents, before = {"dice": Dice, "a2c": A2C}, generators()
    one = compare(agents, "chain", seeds=[1, 2], steps=40, workers=1).runs
    assert generators() == before
    other = compare(
        dict(reversed(agents.items())), "chain", seeds=[2], steps=40, evaluations=1, workers=1
    ).runs
    columns = ["agent", "value", "regret"]
    assert one[one.seed == 2][columns].values.tolist() == other[columns].values.tolist()[::-1]
    assert one.regret[0] != one.regret[1]


def test_gamma_one_is_scored_over_the_time_limit(always):
    results = compare(always(3), "cliff", seeds=1, steps=10, env_options={"max_episode_steps": 50})
    assert (results.runs.value[0], results.runs.optimum[0], results.runs.regret[0]) == (-50, -13, 10)
    assert "time limit of 50" in repr(results)


def test_gamma_one_with_no_limit_reports_the_share_that_loops(always):
    agents = {"left": always(0), "right": always(1)}
    results = compare(agents, ("chain", {"max_episode_steps": -1}), seeds=2, steps=10, gamma=1)
    assert results.summary.loops.tolist() == [1, 0]
    assert np.isnan(results.summary.value[0]) and results.summary.value[1] == 7
    assert "2 of 2 seeds" in repr(results)


def test_unbounded_values_give_no_regret(always):
    results = compare(always(0), "racing-car", seeds=1, steps=10, gamma=1)
    assert results.runs.value[0] == 100 and results.runs.regret.isna().all()
    assert "not finite" in repr(results)


def test_value_error_counts_only_states_that_can_be_acted_in():
    # After one step from C that pays nothing, V is 0 against 1/6 … 5/6. The two ends are left out.
    runs = compare("td", "random-walk", seeds=1, steps=1).runs
    assert runs.value_error[0] == pytest.approx(np.sqrt(55 / 36 / 5))


def test_each_run_of_a_random_world_gets_its_own():
    optima = compare("random", "ten-armed-bandit", seeds=[4, 5], steps=5).runs.optimum
    assert optima.tolist() == [
        rl_envs.make("ten-armed-bandit", world_seed=s).unwrapped.mdp.reward.max() for s in (4, 5)
    ]
    fixed = compare("random", ("ten-armed-bandit", {"world_seed": 4}), seeds=2, steps=5).runs.optimum
    assert fixed.tolist() == [optima[0]] * 2


def test_a_world_with_no_model_is_scored_by_episodes(always):
    results = compare(
        always(1), ("MountainCar-v0", {"max_episode_steps": 10}), seeds=1, steps=20, evaluations=2
    )
    run = results.runs.iloc[0]
    assert (run.value, run.eval_return) == pytest.approx((-(1 - 0.99**10) / 0.01, -10))
    assert not run.exact and np.isnan(run.regret)
    assert "evaluation episodes" in repr(results)


def test_wrapped_worlds_keep_their_discount_and_get_labels_of_their_own(always):
    envs = [gym.wrappers.TransformReward(gym.make("Course/Chain-v0"), lambda r, k=k: k * r) for k in (2, 3)]
    runs = compare(always(1), envs, seeds=1, steps=4).runs
    assert runs.value.tolist() == pytest.approx([2 * 4.58, 3 * 4.58]) and not runs.exact.any()
    assert runs.env.tolist() == ["Course/Chain-v0", "Course/Chain-v0 #2"]


def test_sb3_counts_episodes_and_takes_tuple_observations():
    results = compare(
        ["q-learning", ("dqn", SMALL_DQN)], "Blackjack-v1", seeds=1, episodes=60, evaluations=2, workers=1
    )
    assert results.runs.episodes.tolist() == [60, 60]
    assert results.runs.value.between(-1, 1).all()


def test_rewards_that_a_factory_reshapes_are_reported_in_the_worlds_units(always):
    def shaped(env, seed):
        return rl_agents.make(always(1), gym.wrappers.TransformReward(env, lambda reward: 100 * reward), seed)

    assert compare(shaped, "chain", seeds=1, episodes=3).runs.episode_return[0] == 7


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


def test_the_interval_is_students():
    # The mean of 1, 2, 3 has standard error 1/√3, and tables give t = 4.3027 for two degrees of freedom.
    mean, low, high = band(np.array([[1.0, 5, 5], [2, 5, np.nan], [3, 5, np.nan]]))
    assert (mean[0], high[0] - 2, 2 - low[0]) == pytest.approx(
        (2, 4.3027 / 3**0.5, 4.3027 / 3**0.5), rel=1e-4
    )
    assert (low[1], high[1], mean[2]) == (5, 5, 5) and np.isnan(low[2])


def test_curves_are_tidy_and_end_at_the_final_numbers():
    results = compare("sarsa", "chain", seeds=2, steps=100, points=10, evaluations=5)
    last = results.curves.groupby("seed").last()
    pd.testing.assert_frame_equal(
        last[["value", "regret"]], results.runs.set_index("seed")[["value", "regret"]]
    )
    assert results.curves.value.notna().tolist() == [False, True] * 10


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(1, 10**12), st.integers(1, 500), st.integers(1, 500))
def test_marks_rise_strictly_to_the_end(length, points, evaluations):
    budget = Budget("steps", length, points, evaluations, 1)
    for marks in (budget.marks, budget.marks[budget.evaluated]):
        assert (np.diff(marks, prepend=0) > 0).all() and marks[-1] == length


class Treadmill(gym.Env):
    """Each step pays 1, and action 1 ends the episode. There is no table and no time limit."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 1.0, bool(action == 1), False, {}


@pytest.mark.parametrize(
    ("gamma", "steps", "cut"), [(0.5, 20, 1000), (0.99, 20, 1375), (0.5, 1200, 1200), (1, 20, 10_000)]
)
def test_endless_evaluations_are_cut_in_proportion_and_noted(always, tmp_path, gamma, steps, cut):
    agents = {"stays": always(0), "leaves": always(1)}
    options = {"seeds": 1, "evaluations": 1, "eval_episodes": 1, "workers": 1}
    compare(agents, Treadmill, gamma=gamma, steps=steps, **options).save(tmp_path)
    results = rl_agents.load_results(tmp_path)
    assert results.runs.value.tolist() == pytest.approx([1 / (1 - gamma) if gamma < 1 else cut, 1], rel=1e-6)
    assert results.runs.eval_return.tolist() == [cut, 1]
    [note] = [note for note in results.notes if "cut short" in note]
    assert note.startswith("stays") and f"{cut:,} steps" in note and "time limit" in note


def test_scoring_asks_for_each_greedy_action_once(monkeypatch):
    agent, asked = rl_agents.make("q-learning", Treadmill(), seed=0), []
    predict = agent.predict
    monkeypatch.setattr(agent, "predict", lambda *args, **more: asked.append(args) or predict(*args, **more))
    score = score_by_playing(agent, gym.wrappers.TimeLimit(Treadmill(), 50), 1, 3, 0, 50)
    assert (score.value, score.cut_at, len(asked)) == (50, 0, 1)


@pytest.mark.parametrize("name", ["monte-carlo", "model-based"])
def test_pauses_in_a_compiled_run_whose_arrays_grow_change_nothing(name, monkeypatch):
    monkeypatch.setattr(jit, "PATIENCE", 0)
    results = rl_agents.compare(name, "icy-spider", seeds=1, steps=3000, evaluations=100, workers=1)
    alone = rl_agents.make(name, "icy-spider", seed=0).learn(3000)
    np.testing.assert_array_equal(results.groups[0].records["values"][0], rl_agents.state_values(alone))

"""What compare reports in a world with a model, against hand arithmetic and training done without it."""

import random

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3 import A2C

import rl_agents
import rl_envs
from rl_agents import compare
from rl_agents.registry import make_learner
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
    regret = sum(best.gaps[s, a] for s, a in recorder.pairs)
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
    results = compare(always(0), ("racing-car", {"max_episode_steps": -1}), seeds=1, steps=10, gamma=1)
    assert results.runs[["value", "optimum", "regret"]].isna().all(axis=None)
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


def test_rewards_that_a_factory_reshapes_are_reported_in_the_worlds_units(always):
    def shaped(env, seed):
        return rl_agents.make(always(1), gym.wrappers.TransformReward(env, lambda reward: 100 * reward), seed)

    assert compare(shaped, "chain", seeds=1, episodes=3).runs.episode_return[0] == 7


def test_curves_are_tidy_and_end_at_the_final_numbers():
    results = compare("sarsa", "chain", seeds=2, steps=100, points=10, evaluations=5)
    last = results.curves.groupby("seed").last()
    pd.testing.assert_frame_equal(
        last[["value", "regret"]], results.runs.set_index("seed")[["value", "regret"]]
    )
    assert results.curves.value.notna().tolist() == [False, True] * 10


def test_pauses_in_a_compiled_run_whose_arrays_grow_change_nothing(monkeypatch):
    name = "model-based"
    monkeypatch.setattr(jit, "PATIENCE", 0)
    results = rl_agents.compare(name, "icy-spider", seeds=1, steps=3000, evaluations=100, workers=1)
    alone = rl_agents.make(name, "icy-spider", seed=0).learn(3000)
    np.testing.assert_array_equal(results.groups[0].records["values"][0], rl_agents.state_values(alone))


def test_regret_over_a_time_limit_is_what_the_episodes_lose(always):
    # With two steps, the exit three cells away is out of reach: every action is as good as any other.
    short = compare(always(0), ("chain", {"max_episode_steps": 2}), seeds=1, steps=20, gamma=1).runs
    assert (short.optimum[0], short.regret[0], short.optimal_share[0]) == (-2, 0, 1)
    # With five, the best is 7 and going left gets -5. The first step left costs 1, and the second the rest.
    longer = compare(always(0), ("chain", {"max_episode_steps": 5}), seeds=1, steps=20, gamma=1)
    assert longer.values("regret")[0, :5].tolist() == [1, 12, 12, 12, 12]
    assert longer.runs.regret[0] == 4 * (7 - -5) and longer.runs.optimal_share[0] == 3 / 5


def test_training_returns_are_also_discounted(always):
    runs = compare([always(1), always(0)], "chain", seeds=1, episodes=2).runs
    assert runs.discounted_return.tolist() == pytest.approx([4.58, -10 * (1 - 0.9**100)])
    assert runs.optimal_share.tolist() == [1, 0]


def test_the_random_agent_is_scored_as_uniform_play():
    runs = compare("random", "Taxi-v4", seeds=2, steps=10, evaluations=1).runs
    assert runs.value.tolist() == pytest.approx([-384.8] * 2, abs=0.05) and runs.exact.all()


def test_a_prediction_is_measured_against_its_own_policy():
    results = compare(
        ("td", {"target_policy": [0, 0, 0, 0]}), "chain", seeds=1, steps=1, params={"learning_rate": 0}
    )
    # The estimates are all 0. Going left is worth -10 in three states, and the exit pays 10 in the last.
    assert (results.runs.value[0], results.runs.value_error[0]) == pytest.approx((-10, 10))
    assert "RMS error" in repr(results) and "regret" not in repr(results)


def test_the_gain_is_the_score_of_the_average_criterion(always):
    results = compare([always(0), always(1)], "river-swim", seeds=1, steps=50, criterion="average")
    # Staying by the bank pays 5 a step.
    assert results.runs.value.tolist() == pytest.approx([5, 668.807], abs=1e-3)
    stays, swims = (results.values("regret", label)[0] for label in results.summary.agent)
    assert np.diff(stays)[5:] == pytest.approx(668.807 - 5, abs=1e-3) and swims[-1] == 0
    assert "final gain" in repr(results)
    assert (
        compare("differential-sarsa", "river-swim", seeds=1, steps=5).runs.optimum[0]
        == results.runs.optimum[0]
    )


def test_a_world_that_changes_is_scored_as_it_stands(always):
    world = ("ten-armed-bandit", {"drift": 0.5, "world_seed": 1})
    results = compare(always(2), world, seeds=[3], steps=40, evaluations=2)
    env = rl_envs.make(world[0], **world[1])
    make_learner(always(2), env, seed=3).learn(40)
    assert results.runs.value[0] == pytest.approx(env.unwrapped.present().reward[2])
    assert results.runs.value[0] != pytest.approx(env.unwrapped.mdp.reward[2])
    assert results.runs[["optimum", "regret"]].isna().all(axis=None) and "no single V*" in repr(results)

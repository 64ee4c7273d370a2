"""Statistics across seeds, against tables and hand arithmetic."""

import math

import numpy as np
import pytest

import rl_envs
from rl_agents import compare, load_results
from rl_agents.experiments import statistics
from rl_agents.registry import make_learner


def test_the_interval_is_students():
    # The mean of 1, 2, 3 has standard error 1/√3, and tables give t = 4.3027 for two degrees of freedom.
    mean, low, high = statistics.mean_interval(np.array([[1.0, 5, 5], [2, 5, np.nan], [3, 5, np.nan]]))
    assert (mean[0], high[0] - 2, 2 - low[0]) == pytest.approx(
        (2, 4.3027 / 3**0.5, 4.3027 / 3**0.5), rel=1e-4
    )
    assert (low[1], high[1], mean[2]) == (5, 5, 5) and np.isnan(low[2])


def by_seed(actions):
    """An agent that takes the action `actions[seed]` wherever it may."""

    def make(env, seed, shift=0):
        class Always:
            def act(self, state, legal):
                return min(actions[(seed + shift) % len(actions)], legal[-1])

            def update(self, step):
                pass

        return make_learner(Always, env, seed)

    return make


@pytest.fixture(scope="module")
def on_the_chain():
    """Right is worth 4.58, and left -10."""
    agents = {"mostly": by_seed([1, 1, 1, 0]), "never_$1|x": by_seed([0])}
    return compare(agents, "chain", seeds=4, steps=20, evaluations=2)


def test_intervals_hold_only_possible_values(on_the_chain):
    row = on_the_chain.summary.iloc[0]
    assert (row.value_high, row.regret_low, row.optimal_share_high) == pytest.approx((4.58, 0, 1))
    assert row.value_low == pytest.approx(-10)  # Student's interval would reach down to -10.67
    bands = compare("q-learning", "FrozenLake-v1", seeds=3, steps=1500).bands
    of_returns = bands[bands.measure.isin(["value", "episode_return", "discounted_return", "reward"])]
    assert of_returns.low.min() == 0 and of_returns.high.max() <= 1


def test_success_the_middle_mean_and_steps_to_reach(on_the_chain):
    mostly, never = on_the_chain.statistics().itertuples()
    assert (mostly.mean, mostly.iqm, mostly.success, mostly.steps_to_reach) == pytest.approx(
        (0.935, 4.58, 0.75, 10)
    )
    # Wilson's interval for 3 of 4.
    assert (mostly.success_low, mostly.success_high) == pytest.approx((0.3006, 0.9544), abs=1e-4)
    assert (never.success, never.steps_to_reach) == (0, math.inf)


def test_differences_are_paired_by_seed(on_the_chain):
    [row] = on_the_chain.differences().itertuples()
    # The differences are 14.58 three times and 0 once, so t = 3 with three degrees of freedom.
    assert (row.agent, row.difference, row.p_value) == (
        "mostly",
        pytest.approx(10.935),
        pytest.approx(0.05767, abs=1e-5),
    )
    assert (row.low, row.high) == pytest.approx((10.935 - 3.1824 * 3.645, 14.58), abs=1e-3)
    assert on_the_chain.differences("regret", baseline="mostly").difference[0] == pytest.approx(
        0.75 * 20 * 1.458
    )


def test_tables_for_papers_keep_labels_as_text(on_the_chain):
    markdown, latex = on_the_chain.table(), on_the_chain.table("latex")
    assert "[-10.00, 4.58] | 4.580 |" in markdown and "| 3 of 4 | 10 |" in markdown
    assert r"never\_\$1\|x" in markdown and r"never\_\$1" in latex and r"90\%" in latex


def test_the_best_setting_is_reported_on_fresh_seeds(tmp_path):
    # With no shift it is right on the seeds 0 and 1, and wrong on 2 and 3.
    lucky = by_seed([1, 1, 0, 0])
    results = compare(lucky, "chain", seeds=2, steps=5, grid={"shift": [1, 0, 2]}, out=tmp_path)
    assert results.summary.value.max() == pytest.approx(4.58) and len(results.runs) == 6
    for each in (results, load_results(tmp_path)):
        assert each.best[["shift", "value"]].values.tolist() == [pytest.approx([0, -10])]
        assert "fresh seeds" in repr(each)
    assert compare(lucky, "chain", seeds=2, steps=5, grid={"shift": [0, 1]}, best_by=None).best.empty


def test_a_mean_never_leaves_out_the_seeds_that_loop():
    results = compare(by_seed([1, 0]), ("chain", {"max_episode_steps": -1}), seeds=2, steps=5, gamma=1)
    assert np.isnan(results.summary.value[0]) and results.statistics().success[0] == 0.5


def test_returns_that_a_time_limit_cuts_short_may_be_above_the_optimum():
    costs = rl_envs.MDP.from_function(lambda state, cost: [(1, 0, -cost)], 0, [1, 2], gamma=0.9)
    results = compare("random", rl_envs.make(costs, max_episode_steps=5), seeds=4, steps=200)
    [row], returns = results.summary.itertuples(), results.runs.discounted_return
    assert row.discounted_return_high == pytest.approx(returns.mean() + 3.182446 * returns.sem())

"""Worked examples, closed forms, and the faults that other planners have had."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from rl_agents.planning import (
    METHODS,
    UnboundedValuesError,
    extract_policy,
    policy_evaluation,
    policy_values,
    solve,
    start_value,
    sweeps,
)
from rl_envs import MDP

END = -1


def table(*rows, **details):
    """Rows of (state, action, next state or END, probability, reward). States are named A, B, …"""
    state, action, target, chance, reward = map(np.array, zip(*rows, strict=True))
    n = max(state.max(), target.max()) + 1
    outcomes = {"next_state": np.maximum(target, 0), "probability": chance, "terminated": target == END}
    return MDP(
        n,
        action.max() + 1,
        state=state,
        action=action,
        reward=reward,
        state_names="ABCDE"[:n],
        **outcomes,
        **details,
    )


CAR = table(
    (0, 0, 0, 1, 1), (0, 1, 0, 0.5, 2), (0, 1, 1, 0.5, 2),
    (1, 0, 0, 0.5, 1), (1, 0, 1, 0.5, 1), (1, 1, 2, 1, -10),
)  # fmt: skip


@pytest.mark.parametrize(
    ("name", "gamma", "expected"),
    [
        ("FrozenLake-v1", 0.99, 0.542026),
        ("FrozenLake8x8-v1", 0.99, 0.414640),
        ("FrozenLake-v1", 1, 14 / 17),
        ("FrozenLake8x8-v1", 1, 1),
        ("CliffWalking-v1", 0.9, -7.458134),
        ("CliffWalking-v1", 1, -13),
        ("Taxi-v4", 1, 7.93),
    ],
)
def test_gymnasium_worlds(name, gamma, expected):
    mdp = MDP.from_env(gym.make(name))
    for method in METHODS:
        solution = solve(mdp, gamma, method=method)
        assert solution.start_value == pytest.approx(expected, abs=5e-7)
        for policy in (solution.policy, extract_policy(mdp, solution.values, gamma)):
            assert start_value(mdp, policy, gamma) == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param([(0, 0, END, 1, -1), (0, 1, 0, 1, 0)], [0], id="a free loop beats a costly end"),
        pytest.param([(0, 0, 0, 1, 0), (0, 1, END, 1, 1)], [1], id="a tie with a loop"),
        pytest.param([(0, 0, 1, 1, 3), (1, 0, 1, 1, 0)], [3, 0], id="no end at all"),
        pytest.param([(0, 0, 0, 1, 0), (0, 1, 1, 1, 1), (1, 0, END, 1, -2)], [0, -2], id="a later bill"),
        pytest.param([(0, 0, 1, 1, 1), (1, 0, 0, 1, -2), (1, 1, END, 1, -5)], [-4, -5], id="a losing cycle"),
        pytest.param([(0, 0, 1, 1, 1), (1, 0, 0, 1, -1), (1, 1, END, 1, 5)], [6, 5], id="a balanced cycle"),
        pytest.param([(0, 0, 1, 1, 1), (1, 0, 0, 1, -1), (0, 1, END, 1, 0)], [0, -1], id="and a free exit"),
        pytest.param([(0, 0, 0, 0.1, 9), (0, 0, 0, 0.3, -1), (0, 0, 0, 0.6, -1)], [0], id="a fair bet"),
    ],
)  # fmt: skip
def test_loops_without_discounting(rows, expected, method):
    mdp = table(*rows)
    solution = solve(mdp, 1, method=method)
    assert solution.values == pytest.approx(expected)
    assert policy_values(mdp, solution.policy, 1) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "mdp",
    [
        CAR,
        table((0, 0, 0, 1, -1)),
        table((0, 0, 1, 1, 1 + 1e-9), (1, 0, 0, 1, -1), (1, 1, END, 1, 5)),
        table((0, 0, 1, 1, 1), (1, 0, 0, 1, -1), (1, 1, END, 1, -10)),
    ],
)
def test_unbounded_values_name_a_state(mdp, method):
    with pytest.raises(UnboundedValuesError, match="state 'A'"):
        solve(mdp, 1, method=method)


def test_a_loop_matters_to_the_start_only_if_it_can_be_reached():
    mdp = table((0, 0, END, 1, 2), (0, 1, 1, 1, 0), (1, 0, 1, 1, -1))
    assert start_value(mdp, [0, 0], 1) == 2
    assert start_value(mdp, [1, 0], 1, 5000) == -4999
    with pytest.raises(UnboundedValuesError, match="'B'"):
        policy_values(mdp, [0, 0], 1)
    with pytest.raises(UnboundedValuesError, match="'A'"):
        start_value(mdp, [[0.99, 0.01], [1, 0]], 1)


@pytest.mark.parametrize("method", ["value-iteration", "q-value-iteration"])
def test_sweeps_are_synchronous(method):
    first, second = islice(sweeps(CAR, method, 0.5), 2)
    assert first.values.tolist() == [2, 1, 0]
    assert second.values.tolist() == [2.75, 1.75, 0]
    assert second.q_values.tolist() == [[2, 2.75], [1.75, -10], [0, -np.inf]]
    start = first.values if method == "value-iteration" else first.q_values
    assert next(sweeps(CAR, method, 0.5, start)).values.tolist() == [2.75, 1.75, 0]


def test_sweeps_from_a_policy():
    slow, fast = sweeps(CAR, "policy-iteration", 0.5, policy=[0, 0, 0])
    assert slow.values == pytest.approx([2, 2, 0])
    assert slow.policy.tolist() == fast.policy.tolist() == [1, 0, 0]
    assert fast.values == pytest.approx([3.5, 2.5, 0])
    evaluated = islice(sweeps(CAR, "policy-evaluation", 0.5, policy=[0, 0, 0]), 3)
    assert [sweep.values[0] for sweep in evaluated] == [1, 1.5, 1.75]


def forest(ages):
    def transitions(age, action):
        if action == "cut":
            return [(1, 0, 2 if age == ages - 1 else min(age, 1))]
        reward = 4 * (age == ages - 1)
        return [(0.1, 0, reward), (0.9, min(age + 1, ages - 1), reward)]

    return MDP.from_function(transitions, start=0, actions=["wait", "cut"], gamma=0.96)


def test_policy_iteration_takes_the_rounds_of_the_textbook():
    mdp = forest(60)
    P, R = np.zeros((60, 2, 60)), np.zeros((60, 2))
    for s, a in np.ndindex(R.shape):
        for chance, there, reward, _ in mdp.outcomes(s, a):
            P[s, a, there], R[s, a] = chance, reward
    states, policy, switched = np.arange(60), R.argmax(axis=1), []
    while not switched or switched[-1]:
        values = np.linalg.solve(np.eye(60) - 0.96 * P[states, policy], R[states, policy])
        improved = (R + 0.96 * P @ values).argmax(axis=1)
        switched.append((improved != policy).sum())
        policy = improved
    assert len(switched) > 10
    assert solve(mdp, method="policy-iteration").history.switched.tolist() == switched
    for initial in (None, np.zeros(60)):
        assert len(list(sweeps(mdp, "policy-iteration", initial=initial))) == len(switched)


def test_policy_iteration_on_the_small_grid_starts_from_the_random_policy():
    random, optimal = sweeps("small-grid", "policy-iteration")
    assert random.values[:4] == pytest.approx([0, -14, -20, -22])  # Sutton and Barto's figure 4.1
    assert optimal.values[:4] == pytest.approx([0, -1, -2, -3])
    assert solve("small-grid", method="policy-iteration").sweeps == 2


def test_the_history_has_each_sweep_of_value_iteration():
    history = solve("chain", method="value-iteration").history
    # The exit's 10 moves one state a sweep, and beats what that state had by 9, 8.1 and 7.29.
    assert history.change == pytest.approx([10, 9, 8.1, 7.29, 0])
    assert history.switched.tolist() == [0, 1, 1, 1, 0]
    assert (np.diff(history.seconds, prepend=0) > 0).all()


def lock(length):
    """Take 0.9 now, or try for 1, which needs `length` heads in a row. Trying is free, so V* is 1."""

    def transitions(heads, action):
        if action == "take":
            return [(1, None, 1 if heads == length else 0.9)]
        return [(0.5, heads + 1, 0), (0.5, 0, 0)]

    return MDP.from_function(transitions, 0, lambda heads: ["take", "try"][: 1 + (heads < length)], gamma=1)


@pytest.mark.parametrize("method", ["auto", "policy-iteration"])
@pytest.mark.parametrize("length", [5, 18, 30, 45, 80])
def test_the_bound_holds_where_a_better_policy_lasts_far_longer(length, method):
    solution = solve(lock(length), method=method)
    assert abs(solution.start_value - 1) <= solution.error_bound < (1e-6 if length < 20 else 0.11)


def test_tied_policies_that_last_for_ages_leave_the_bound_tight():
    def transitions(cell, step):
        return [(p, None, 1) if there == 100 else (p, max(there, 0), 0) for p, there in
                [(0.9, cell + step), (0.1, cell - step)]]  # fmt: skip

    solution = solve(MDP.from_function(transitions, start=0, actions=[-1, 1], gamma=1))
    assert abs(solution.start_value - 1) <= solution.error_bound < 1e-9


def test_an_illegal_action_has_no_value_and_costs_what_it_does():
    mdp = table((0, 1, END, 1, -3), (0, 2, END, 1, -5))
    solution = solve(mdp)
    assert solution.q_values.tolist() == [[-np.inf, -3, -5]]
    assert solution.gaps.tolist() == [[0, 0, 2]]
    assert solution.policy.tolist() == [1]
    assert policy_values(mdp, [0]) == -3
    assert policy_evaluation(mdp, [[0.5, 0, 0.5]]).values == -4


def test_zero_rewards_give_zero_values():
    mdp = table((0, 0, 1, 1, 0), (1, 0, 0, 0.5, 0), (1, 0, 1, 0.5, 0))
    assert all(not solve(mdp, gamma, method=method).values.any() for gamma in (0.9, 1) for method in METHODS)


def test_the_best_action_depends_on_the_steps_left():
    mdp = table((0, 0, END, 1, 1), (0, 1, 1, 1, 0), (1, 0, END, 1, 5))
    solution = solve(mdp, 1, horizon=3)
    assert [solution.policy_at(step)[0] for step in range(3)] == [1, 1, 0]
    assert solution.start_value == 5
    assert solve(CAR, 1, horizon=2).values.tolist() == [3.5, 2.5, 0]


def test_the_error_bound_is_honest_where_floating_point_runs_out():
    gamma = 1 - 2.0**-20
    mdp = table((0, 0, 0, 0.25, 2.0**30), (0, 0, 1, 0.75, 2.0**30), (1, 0, 0, 1, 2.0**30))
    solution = solve(mdp, gamma)
    assert abs(solution.values - 2.0**50).max() <= solution.error_bound < 2.0**50 * 1e-8
    with pytest.raises(ValueError, match="finer than floating point"):
        solve(mdp, gamma, tolerance=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solve(CAR, 1.5), "gamma"),
        (lambda: solve(CAR, method="value-iteraton"), "Did you mean 'value-iteration'"),
        (lambda: solve(CAR, tolerance=0), "tolerance"),
        (lambda: solve(CAR, horizon=2.5), "horizon"),
        (lambda: solve(CAR, horizon=2, method="policy-iteration"), "value iteration"),
        (lambda: solve(gym.make("CartPole-v1")), "no exact model"),
        (lambda: solve(table((0, 0, 0, 1, 1e308))), "too large"),
        (lambda: policy_values(CAR, [0, 2, 0]), "action 2 in state 'B'"),
        (lambda: policy_values(CAR, [0, 0]), "3 whole-number actions"),
        (lambda: policy_values(CAR, [[1, 0], [np.nan, 1], [1, 0]]), "state 'B'"),
        (lambda: sweeps(CAR, "policy-evaluation"), "needs a policy"),
        (lambda: sweeps(CAR, "value-iteration", initial=[0, np.inf, 0]), "finite"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_textbook_sizes_load_no_heavy_library():
    code = """
import sys, gymnasium as gym
from rl_agents.planning import solve
solve(gym.make("Taxi-v4"), 1), solve(gym.make("Taxi-v4", is_rainy=True)), solve("chain")
print(*{"numba", "scipy", "torch", "pygame"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_world_may_be_a_name_an_id_or_a_file():
    for world in ("chain", "Course/Chain-v0"):
        assert solve(world).values == pytest.approx([4.58, 6.2, 8, 10])
        assert next(sweeps(world, "value-iteration")).values == pytest.approx([-1, -1, -1, 10])
    car = Path(__file__).parents[2] / "data" / "racing_car.csv"
    assert solve(car, 0.5).values == pytest.approx([3.5, 2.5, 0])
    with pytest.raises(ValueError, match="Course/Chain-v0"):
        solve("chian")


def test_a_policy_may_be_a_dict_by_names():
    policy = {"S1": "left", 1: 1, "S3": {"left": 0.5, "right": 0.5}}
    third = 3.05 / 0.595  # V3 = −1 + 0.45 (−1 + 0.9 V3) + 0.45 × 10
    expected = [-10, -1 + 0.9 * third, third, 10]
    assert policy_values("chain", policy) == pytest.approx(expected)
    assert policy_evaluation("chain", policy | {"S4": "exit"}).values == pytest.approx(expected)
    assert start_value("chain", policy | {"S3": [0.5, 0.5]}) == pytest.approx(-10)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({}, "no action for state 'S3'"),
        ({"S9": "left"}, "state 'S9'"),
        ({"S3": "rihgt"}, "right"),
        ({"S3": 2}, "action in state 'S3'"),
        ({"S3": {"left": 0.5}}, "'S3'.*sum to 1"),
        ({"S3": {"left": "half"}}, "not a number"),
        ({0: "left"}, "'S1' twice"),
    ],
)
def test_a_faulty_dict_policy_is_explained(more, message):
    with pytest.raises(ValueError, match=message):
        policy_values("chain", {"S1": "left", "S2": "left"} | more)

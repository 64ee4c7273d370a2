"""Random MDPs, against a linear program, brute force and dense algebra."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from rl_agents.planning import METHODS, UnboundedValuesError, model, policy_values, running, solve
from rl_envs import MDP
from rl_envs.support import jit

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32)


def random_mdp(rng, n, n_actions, branching, ending, rewards, reach=None):
    state, action, _ = np.indices((n, n_actions, branching)).reshape(3, -1)
    legal = rng.random((n, n_actions)) < 0.8
    legal[np.arange(n), rng.integers(n_actions, size=n)] = True
    moved = rng.integers(-(reach or n), (reach or n) + 1, state.size)
    columns = {
        "state": state,
        "action": action,
        "next_state": (state + moved) % n,
        "probability": rng.dirichlet(np.full(branching, 4), n * n_actions).ravel(),
        "reward": rng.choice(rewards, n * n_actions).repeat(branching),
        "terminated": rng.random(state.size) < ending,
    }
    return MDP(n, n_actions, **{name: column[legal[state, action]] for name, column in columns.items()})


def dense(mdp):
    P, R = np.zeros((*mdp.legal.shape, mdp.n_states)), np.zeros(mdp.legal.shape)
    for s, a in np.ndindex(R.shape):
        for chance, target, reward, ended in mdp.outcomes(s, a):
            P[s, a, target] += chance * (not ended)
            R[s, a] += chance * reward
    return P, R


def linear_program(mdp, gamma):
    """The least V with V ≥ R + γPV, or None if there is none."""
    P, R = dense(mdp)
    n = mdp.n_states
    return linprog(
        np.ones(n), (gamma * P - np.eye(n)[:, None]).reshape(-1, n), -R.ravel(), bounds=(None, None)
    ).x


def assert_solved(mdp, gamma, expected, methods=METHODS, tolerance=1e-6):
    P, R = dense(mdp)
    for method in methods:
        solution = solve(mdp, gamma, method=method, tolerance=tolerance)
        assert abs(solution.values - expected).max() <= solution.error_bound + 1e-8
        q = np.where(mdp.legal, R + gamma * P @ expected, -np.inf)
        assert solution.q_values == pytest.approx(q, abs=solution.error_bound + 1e-8)
        assert mdp.legal[np.arange(mdp.n_states), solution.policy].all()
        assert policy_values(mdp, solution.policy, gamma) == pytest.approx(expected, abs=2 * tolerance)


@quick
@given(seeds, st.sampled_from([0, 0.5, 0.95]), st.sampled_from([0, 0.2]), st.sampled_from([1e-2, 1e-7]))
def test_discounted_methods_meet_their_tolerance(seed, gamma, ending, tolerance):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, rng.integers(1, 15), 3, rng.integers(1, 4), ending, rng.normal(size=9))
    assert_solved(mdp, gamma, linear_program(mdp, gamma), tolerance=tolerance)


@quick
@given(seeds)
def test_undiscounted_methods_agree_with_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, 8, 3, rng.integers(1, 3), 0.15, rng.normal(-0.7, 1, 50))
    if (expected := linear_program(mdp, 1)) is None:
        with pytest.raises(UnboundedValuesError):
            solve(mdp, 1)
    else:
        assert_solved(mdp, 1, expected)


@settings(quick, max_examples=80)
@given(seeds)
def test_free_loops_agree_with_trying_every_policy(seed):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, 5, 2, rng.integers(1, 3), 0.15, [0, 0, 0, 0, -1, -np.pi, 2**0.5])
    P, R = dense(mdp)
    states, policies = np.arange(5), np.array(list(product(range(2), repeat=5)))
    moves, totals = P[states, policies], R[states, policies][..., None]
    for _ in range(26):  # the sum of the first 2²⁶ steps
        totals, moves = totals + moves @ totals, moves @ moves
    expected = totals[..., 0].max(axis=0)
    if abs(expected).max() > 1e4:
        with pytest.raises(UnboundedValuesError):
            solve(mdp, 1)
    else:
        assert_solved(mdp, 1, expected, METHODS)


@quick
@given(seeds, st.sampled_from([1, 2]), st.integers(1, 300), st.booleans(), st.sampled_from([5, 90, 250]))
def test_policy_values_match_dense_algebra(seed, branching, horizon, mixed, n):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, n, 3, branching, 0.1, rng.normal(size=9))
    policy = rng.dirichlet(np.ones(3), n) if mixed else rng.integers(3, size=n)
    shares = policy if mixed else np.eye(3)[policy]
    P, R = dense(mdp)
    P, R = np.einsum("sa,sat->st", shares, P), (shares * R).sum(axis=1)
    assert policy_values(mdp, policy, 0.99) == pytest.approx(np.linalg.solve(np.eye(n) - 0.99 * P, R))
    total = np.zeros(n)
    for _ in range(horizon):
        total = R + P @ total
    assert policy_values(mdp, policy, 1, horizon=horizon) == pytest.approx(total)


@pytest.mark.parametrize("reach", [None, 2], ids=["scattered", "local"])
@pytest.mark.parametrize(("gamma", "ending"), [(0.9, 0), (0.9, 0.1), (0.999, 0), (0.999, 0.01), (1, 0.02)])
def test_the_routes_for_large_models(reach, gamma, ending, monkeypatch):
    monkeypatch.setattr(model, "_MOST_SMALL_STATES", 0)
    rng = np.random.default_rng(0)
    mdp = random_mdp(rng, 120, 3, 3, ending, -rng.random(99), reach)
    assert_solved(mdp, gamma, linear_program(mdp, gamma), METHODS)


def test_a_large_model_with_many_actions():
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.full(100, 0.3), (100, 70)), rng.normal(size=(100, 70)).cumsum(axis=1) / 9
    mdp = MDP.from_arrays(sparse.csr_array(P.reshape(-1, 100)), R, 0.5, layout="state-first")
    solution, values = solve(mdp), np.zeros(100)
    for _ in range(50):
        values = (R + 0.5 * P @ values).max(axis=1)
    assert abs(solution.values - values).max() <= solution.error_bound <= 1e-9


@pytest.mark.parametrize("can_end", [False, True])
@pytest.mark.parametrize("shares_rows", [False, True])
def test_a_model_that_is_held_as_a_matrix(shares_rows, can_end):
    rng, n = np.random.default_rng(0), 80
    P, R = rng.dirichlet(np.full(n, 0.2), (n, 20)), rng.normal(size=(n, 20))
    P = P[:, 0][rng.integers(n, size=R.shape)] if shares_rows else P
    R[:, 1:][rng.random((n, 19)) < 0.1] = -np.inf
    if can_end:
        P[3], R[3] = np.eye(n)[3], 0
    mdp, states = MDP.from_arrays(P, R, layout="state-first"), np.arange(n)
    assert isinstance(model.model_of(mdp), model.DenseModel)
    values = np.zeros(n)
    for steps in range(1, 401):
        values = (R + 0.9 * P @ values).max(axis=1)
        if steps == 9:
            assert solve(mdp, 0.9, horizon=9).values == pytest.approx(values, abs=1e-12)
    for method in METHODS:
        solution = solve(mdp, 0.9, method=method)
        assert abs(solution.values - values).max() <= solution.error_bound <= 1e-9
        assert abs(solution.q_values[mdp.legal] - (R + 0.9 * P @ values)[mdp.legal]).max() <= 1e-9
    shares = mdp.legal / mdp.legal.sum(axis=1, keepdims=True)
    chain, pays = np.einsum("sa,sat->st", shares, P), (shares * np.where(mdp.legal, R, 0)).sum(axis=1)
    assert policy_values(mdp, shares, 0.9) == pytest.approx(np.linalg.solve(np.eye(n) - 0.9 * chain, pays))
    # With no discount, the optimality equation is g + h = max [R + Ph], where g = 0 if episodes end.
    solution = solve(mdp, 1) if can_end else solve(mdp, criterion="average")
    expected = pytest.approx(solution.values + (0 if can_end else solution.gain))
    assert (R + P @ solution.values).max(axis=1) == expected
    assert (R + P @ solution.values)[states, solution.policy] == expected


@pytest.mark.parametrize("reset", [0, -1], ids=["first", "last"])
def test_a_banded_model_that_can_jump_to_one_end(reset):
    rng, n = np.random.default_rng(0), 40
    P = rng.random((n, 2, n)) * (abs(np.subtract.outer(range(n), range(n))) <= 2)[:, None]
    P[:, 1] = np.eye(n)[reset]
    R = np.column_stack([-abs(np.arange(n) - reset % n), np.full(n, -60)])
    mdp = MDP.from_arrays(P / P.sum(axis=2, keepdims=True), R, layout="state-first")
    solution = solve(mdp, 0.999)
    assert solution.values == pytest.approx(linear_program(mdp, 0.999), rel=1e-9)
    assert solution.sweeps < 50


def mdp_with_afterstates(rng, n=60, n_actions=10, width=14):
    """Pairs share a few lists of outcomes. Two lists differ only in two chances, and two only in a state."""
    rows = np.zeros((20, n))
    for row in rows:
        row[rng.choice(n - 1, width, replace=False)] = rng.dirichlet(np.ones(width))
    rows[1] = rows[2] = rows[0]
    there = np.flatnonzero(rows[0])
    rows[1, there[[1, 2]]] = rows[0, there[[2, 1]]]
    rows[2, [there[-1], -1]] = 0, rows[0, there[-1]]
    R = rng.normal(size=(n, n_actions))
    R[:, 1:][rng.random((n, n_actions - 1)) < 0.2] = -np.inf
    return MDP.from_arrays(sparse.csr_array(rows[rng.integers(20, size=R.size)]), R, layout="state-first")


@pytest.mark.parametrize("is_compiled", [True, False])
def test_pairs_with_the_same_outcomes_are_backed_up_once(is_compiled, monkeypatch):
    monkeypatch.setattr(model, "_MOST_SMALL_OUTCOMES", 0)
    if not is_compiled:  # as with COURSE_RL_COMPILE_AFTER=inf, where a large model must be right too
        monkeypatch.setattr(running, "_bindings", defaultdict(running._Binding))
        monkeypatch.setattr(jit.Kernel, "bind", lambda kernel, *args, **_: kernel.interpreted(*args))
    mdp = mdp_with_afterstates(np.random.default_rng(0))
    assert model.model_of(mdp).afterstates
    assert not model.model_of(mdp).expected(np.ones(60))[~mdp.legal].any()
    assert_solved(mdp, 0.8, linear_program(mdp, 0.8))
    (P, R), values = dense(mdp), np.zeros(60)
    for _ in range(7):
        values = (R + P @ values).max(axis=1)
    assert solve(mdp, 1, horizon=7).values == pytest.approx(values, abs=1e-12)


def test_threads_do_not_change_the_result(monkeypatch):
    mdp = random_mdp(np.random.default_rng(0), 30_000, 4, 4, 0, [0, 1, 2.5])
    results = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(solve(mdp, 0.9).q_values)
    np.testing.assert_array_equal(*results)


def test_a_large_model_with_unbounded_values_is_refused():
    mdp = random_mdp(np.random.default_rng(0), 2000, 3, 3, 0.001, [-1, 1], reach=2)
    with pytest.raises(UnboundedValuesError, match="for ever"):
        solve(mdp, 1)


def small_dense_mdp(rng, ending):
    """Its rows are bands, so that it mixes slowly."""
    P = rng.random((45, 12, 45)) * (abs(np.subtract.outer(range(45), range(45))) < 6)[:, None]
    R = np.where(rng.random((45, 12)) < 0.2, -np.inf, rng.normal(size=(45, 12)))
    if ending:
        P[0], R[0] = np.eye(45)[0], 0
    return MDP.from_arrays(P / P.sum(axis=2, keepdims=True), R)


@pytest.mark.parametrize(
    ("seed", "n", "n_actions"), [(0, 40, 3), (1, 140, 3), (2, 20, 12), (3, 20, 12), (4, 0, 0)]
)
@pytest.mark.parametrize("ending", [0, 0.1])
def test_numpy_and_compiled_code_agree_bit_for_bit(seed, n, n_actions, ending, monkeypatch):
    def answers():
        rng, rewards = np.random.default_rng(seed), [0, 0, 0.1, -1 / 3]
        mdp = (
            random_mdp(rng, n, n_actions, 3, ending, rewards, seed % 2 * 2)
            if n
            else small_dense_mdp(rng, ending)
        )
        solutions = [solve(mdp, 0.95, method=method) for method in METHODS] + [solve(mdp, 1, horizon=30)]
        return [(s.values, s.q_values, s.policy, s.policy_at(20), s.history.change) for s in solutions]

    monkeypatch.setattr(jit, "PATIENCE", 0)
    monkeypatch.setattr(running, "_bindings", defaultdict(running._Binding))
    compiled = answers()
    running._bindings.clear()
    monkeypatch.setattr(jit.Kernel, "bind", lambda kernel, *args, **_: kernel.interpreted(*args))
    np.testing.assert_equal(answers(), compiled)


@quick
@given(seeds, st.integers(1, 40), st.sampled_from([0.5, 1]))
def test_each_step_of_a_horizon_takes_a_best_action(seed, horizon, gamma):
    rng = np.random.default_rng(seed)
    mdp = random_mdp(rng, 9, 3, 2, 0.2, rng.normal(size=9))
    (P, R), solution, values = dense(mdp), solve(mdp, gamma, horizon=horizon), np.zeros(9)
    for step in reversed(range(horizon)):
        q = R + gamma * P @ values
        values = q.max(axis=1)
        assert q[np.arange(9), solution.policy_at(step)] == pytest.approx(values)
        assert solution.gaps_by_step()[step] == pytest.approx(values[:, None] - q, abs=1e-12)
    assert solution.values == pytest.approx(values)

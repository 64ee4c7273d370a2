"""Average reward, against published gains, hand arithmetic and a linear program."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from rl_agents.planning import average, policy_gain, solve
from rl_envs import MDP


def deterministic(moves, start):
    """From {state: {action: (next state, reward)}}."""
    return MDP.from_function(lambda s, a: [(1, *moves[s][a])], start, lambda s: list(moves[s]))


@pytest.mark.parametrize(
    ("world", "gain", "digits"), [("river-swim", 668.807, 3), ("access-control", 2.747642, 6)]
)
def test_published_gains(world, gain, digits):
    solution = solve(world, criterion="average")
    assert round(solution.gain, digits) == gain == round(policy_gain(world, solution.policy), digits)
    assert solution.error_bound < 1e-9


def test_a_periodic_chain_has_the_bias_of_the_book():
    # Sutton and Barto's exercise 10.7: a ring of three that pays 1 on arriving in A.
    ring = deterministic({"A": {0: ("B", 0)}, "B": {0: ("C", 0)}, "C": {0: ("A", 1)}}, "A")
    solution = solve(ring, criterion="average")
    assert solution.gain == pytest.approx(1 / 3)
    assert solution.values == pytest.approx([-1 / 3, 0, 1 / 3])


def test_gains_that_differ_by_state_are_right_and_shown():
    moves = {"fork": {"up": ("rich", -1e9), "down": ("poor", 1e9)}, "poor": {"up": ("poor", 1)}}
    mdp = deterministic(moves | {"rich": {"up": ("rich", 2)}}, "fork")
    solution = solve(mdp, criterion="average")
    assert solution.gains == pytest.approx([2, 1, 2])
    assert solution.values == pytest.approx([-1e9 - 2, 0, 0])
    assert solution.gaps[0, mdp.action_index("down")] == np.inf
    assert "differs by state, from 1.000000 to 2.000000" in repr(solution)
    assert policy_gain(mdp, {"fork": {"up": 0.25, "down": 0.75}}) == pytest.approx(1.25)


def test_an_episode_that_ends_gains_nothing():
    solution = solve("chain", criterion="average")
    assert solution.gain == 0
    assert solution.values == pytest.approx([7, 8, 9, 10])


def gains_by_linear_program(P, R):
    """The least g with g ≥ Pg and g + h ≥ R + Ph (Puterman, section 9.3)."""
    n = len(P)
    own = np.eye(n).repeat(P.shape[1], axis=0)
    step = P.reshape(-1, n) - own
    constraints = np.block([[step, 0 * step], [-own, step]])
    limits = np.append(np.zeros(R.size), -R.ravel())
    return linprog(np.repeat([1, 0], n), constraints, limits, bounds=(None, None)).x[:n]


def random_arrays(rng, n, branching, reach):
    P = np.zeros((n, 3, n))
    for s, a in np.ndindex(n, 3):
        there = np.clip(s + rng.integers(reach[0], reach[1] + 1, branching), 0, n - 1)
        np.add.at(P[s, a], there, rng.dirichlet(np.full(branching, 4)))
    return P, rng.integers(-3, 4, (n, 3)).astype(float)


def assert_matches(P, R):
    mdp, gains = MDP.from_arrays(P, R, layout="state-first"), gains_by_linear_program(P, R)
    solution = solve(mdp, criterion="average")
    assert solution.gains == pytest.approx(gains, abs=1e-7)
    assert solution.error_bound < 1e-8
    assert policy_gain(mdp, solution.policy) == pytest.approx(mdp.start @ gains, abs=1e-7)
    states = np.arange(len(P))
    moves, bias = P[states, solution.policy], solution.values
    assert gains + bias == pytest.approx(R[states, solution.policy] + moves @ bias, abs=1e-6)
    in_the_long_run = np.linalg.matrix_power((moves + np.eye(len(P))) / 2, 2**22)
    assert in_the_long_run @ bias == pytest.approx(0, abs=1e-6)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(1, 3), st.sampled_from([(0, 2), (-1, 1), (-1, 3), (-9, 9)]))
def test_random_models_agree_with_the_linear_program(seed, branching, reach):
    assert_matches(*random_arrays(np.random.default_rng(seed), 10, branching, reach))


def test_the_sweeps_of_large_models_agree_with_it_too(monkeypatch):
    monkeypatch.setattr(average, "_MOST_STATES_FACTORISED_OUTRIGHT", 0)
    assert_matches(*random_arrays(np.random.default_rng(0), 40, 3, (-30, 30)))


@pytest.mark.parametrize("options", [{"gamma": 0.9}, {"horizon": 5}, {"method": "value-iteration"}])
def test_options_that_do_not_apply_are_refused(options):
    with pytest.raises(ValueError, match="Average reward"):
        solve("river-swim", criterion="average", **options)

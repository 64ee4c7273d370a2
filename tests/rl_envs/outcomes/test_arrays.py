"""Arrays as other libraries and their users lay them out."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from rl_agents import solve
from rl_envs import MDP

P = np.array([[[0.25, 0.75, 0], [0, 0, 1]], [[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [0, 0, 0]]])
R = np.arange(18.0).reshape(3, 2, 3)


def rows(mdp):
    return [[mdp.outcomes(s, a) for a in np.flatnonzero(legal)] for s, legal in enumerate(mdp.legal)]


def values(*arguments, **options):
    return solve(MDP.from_arrays(*arguments, **options)).values


def test_rewards_by_outcome_by_pair_and_by_state():
    by_outcome = MDP.from_arrays(P, R, gamma=0.9)
    assert by_outcome.outcomes(0, 0) == [(0.25, 0, 0, False), (0.75, 1, 1, False)]
    assert by_outcome.outcomes(0, 1) == [(1, 2, 5, True)]  # state 2 has no outcomes, so it is terminal
    assert MDP.from_arrays(P, R[:, :, 0]).outcomes(0, 1) == [(1, 2, 3, True)]
    assert MDP.from_arrays(P.tolist(), [7, 8, 9]).outcomes(1, 1) == [(1, 0, 8, False)]


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 2**32))
@settings(max_examples=25, derandomize=True, deadline=None)
def test_every_layout_gives_the_same_mdp(n_states, n_actions, seed):
    rng = np.random.default_rng(seed)
    P = rng.random((n_states, n_actions, n_states)) * (rng.random((n_states, n_actions, n_states)) < 0.6)
    P[0, -1, 0] = 1
    P /= np.maximum(P.sum(axis=2, keepdims=True), 1e-300)
    R = rng.normal(size=P.shape)
    state, action, next_state = np.nonzero(P)
    listed = {"state": state, "action": action, "next_state": next_state, "probability": P[P > 0]}
    Pa, Ra, flat = P.swapaxes(0, 1), R.swapaxes(0, 1), (-1, n_states)
    pairs = tuple(rng.permutation(np.argwhere(P.any(axis=2))).T)
    state_first, action_first = {"layout": "state-first"}, {"layout": "action-first"}
    for transitions, rewards, options in [
        (P, R, state_first),
        (sparse.coo_matrix(P.reshape(flat)), sparse.csr_array(R.reshape(flat)), state_first),
        (Pa, Ra, action_first),
        (list(Pa), list(Ra), action_first),
        (sparse.csc_array(Pa.reshape(flat)), Ra.reshape(flat), action_first),
        ([*map(sparse.csr_matrix, Pa)], [*map(sparse.csr_matrix, Ra)], {}),
        (P[pairs], R[pairs], {"pairs": pairs}),
    ]:
        expected = MDP(n_states, n_actions, **listed, reward=R[P > 0])
        assert rows(MDP.from_arrays(transitions, rewards, **options)) == rows(expected)
        by_pair = R[pairs][:, 0] if "pairs" in options else R[:, :, 0]
        expected = MDP(n_states, n_actions, **listed, reward=R[state, action, 0])
        assert rows(MDP.from_arrays(transitions, by_pair, **options)) == rows(expected)


def test_a_shape_that_reads_both_ways_needs_its_layout():
    transitions, rewards = np.array([np.eye(2), [[1, 0], [1, 0]]]), [[0, 0], [1, 0]]
    for form in (transitions, sparse.csr_array(transitions.reshape(4, 2))):
        with pytest.raises(ValueError, match="two ways, so give its layout"):
            MDP.from_arrays(form, rewards, 0.9)
        assert values(form, rewards, 0.9, layout="action-first") == pytest.approx([0, 10])
    assert MDP.from_arrays(np.full((2, 2, 2), 0.5), rewards).n_states == 2  # both readings agree


def test_the_forest_of_pymdptoolbox():
    """Its documentation gives these values for three ages."""
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    matrices = np.array([sparse.csr_matrix(wait), sparse.csr_matrix(cut)])
    for transitions in (np.array([wait, cut]), matrices):
        assert values(transitions, [[0, 0], [0, 1], [4, 2]], 0.9) == pytest.approx([26.244, 29.484, 33.484])


def test_putermans_two_states_as_quantecon_writes_them():
    """V(1) = −1 / 0.05, and V(0) = 5 + 0.95 (V(0) + V(1)) / 2."""
    expected = pytest.approx([-4.5 / 0.525, -20])
    transitions = [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]
    assert values(transitions, [[5, 10], [-1, -np.inf]], 0.95, layout="state-first") == expected
    assert values([(0.5, 0.5), (0, 1), (0, 1)], [5, 10, -1], 0.95, pairs=([0, 0, 1], [0, 1, 0])) == expected


def test_legal_pairs_that_happen_to_fill_a_rectangle():
    transitions, rewards = [(0.5, 0.5), (0, 1), (1, 0), (0, 1)], [5, 10, 1, -1]
    with pytest.raises(ValueError, match="pairs="):
        MDP.from_arrays(transitions, rewards, 0.95)
    assert values(transitions, rewards, 0.95, pairs=([0, 0, 0, 1], [0, 1, 2, 0])) == pytest.approx([20, -20])


def test_an_infeasible_action_may_have_any_row():
    transitions = np.array([[[1, 0], [7, np.nan], [0, 1]], [[0, 1]] * 3])
    mdp = MDP.from_arrays(transitions, [[1, -np.inf, 0], [1, 1, -np.inf]])
    assert mdp.legal.tolist() == [[True, False, True], [True, True, False]]


def test_rounding_dust_is_dropped():
    mdp = MDP.from_arrays([[[0.8, 0.2, 1 - 0.8 - 0.2]]] * 3, [1, 1, 1])
    assert mdp.outcomes(0, 0) == [(0.8, 0, 1, False), (0.2, 1, 1, False)]


def test_a_free_self_loop_is_an_end_and_one_that_pays_is_not():
    right, left = np.eye(8)[[1, 2, 3, 4, 5, 6, 7, 7]], np.eye(8)[[0, 0, 1, 2, 3, 4, 5, 7]]
    corridor = MDP.from_arrays([left, right], [-1] * 7 + [0], gamma=1)
    assert corridor.terminal.tolist() == [False] * 7 + [True]
    assert solve(corridor).values[0] == -7
    assert not MDP.from_arrays([left, right], [-1] * 7 + [1]).terminal.any()


def test_the_inputs_are_neither_changed_nor_kept():
    transitions, rewards = sparse.csr_array([[0.9999999, 0], [0, 1]]), np.ones(2)
    mdp = MDP.from_arrays(transitions, rewards)
    assert transitions.data[0] == 0.9999999
    transitions.data[:], rewards[:] = 5, 5
    assert mdp.outcomes(0, 0) == [(1, 0, 1, False)]


@pytest.mark.parametrize(
    ("transitions", "rewards", "options", "cause"),
    [
        (P, R, {"layout": "action-first"}, r"shape \(3, 2, 3\) does not fit action-first"),
        (P, R, {"layout": "state_first"}, "Did you mean 'state-first'"),
        (np.ones((4, 3)), R, {}, "does not fit any layout"),
        (np.ones(3), R, {}, "cannot have the shape"),
        (P, R[:2], {}, "R must have shape"),
        ([[1], [1, 2]], R, {}, "P must be a rectangular array"),
        (P * 0.9, R, {}, "sum to 0.9, not 1"),
        (P * np.nan, R, {}, "a probability is nan"),
        (P, [0, np.inf, 0], {}, "state '1', action '1', a reward is inf"),
        (P, [0, -np.inf, 0], {}, "Every action in state 1 pays −∞"),
        (np.eye(2), [0, 0], {"pairs": ([0, 0], [1, 1])}, r"\(0, 1\) is listed twice"),
        (np.eye(2), [0, 0], {"pairs": ([0], [1])}, "for each row"),
    ],
)
def test_wrong_arrays(transitions, rewards, options, cause):
    with pytest.raises(ValueError, match=cause):
        MDP.from_arrays(transitions, rewards, **options)


def test_memory_follows_the_outcomes():
    n = 10**6
    ring = sparse.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))
    tracemalloc.start()
    try:
        mdp = MDP.from_arrays(ring, np.zeros((n, 1)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert mdp.outcomes(n - 1, 0) == [(1, 0, 0, False)]
    assert peak < 250 * n


def test_a_masked_reward_makes_its_action_illegal():
    P, R = np.full((3, 2, 3), 1 / 3), np.ma.masked_greater([[0, 9], [1, 2], [9, 3]], 5)
    assert MDP.from_arrays(P, R).legal.tolist() == [[True, False], [True, True], [False, True]]


def large_dense_arrays():
    """Rows that repeat, one that nearly does, a row of zeros, a rounded row, and a state that is an end."""
    rng, n = np.random.default_rng(0), 100
    P = (rng.random((n, n)) * (rng.random((n, n)) < 0.6))[rng.integers(n, size=(n, 11))]
    P /= P.sum(axis=2, keepdims=True)
    P[0, 1], P[1, 0], P[5] = P[0, 0], 0, np.eye(n)[5]
    P[0, 1, [1, 2, 3]] = P[0, 0, [2, 3, 1]]
    P[2, 2] *= 1 + 1e-8
    R = rng.normal(size=P.shape)
    R[5] = 0
    return P, R


@pytest.mark.parametrize("by_outcome", [False, True])
def test_a_dense_matrix_is_kept_as_one_and_gives_the_same_mdp(by_outcome):
    P, R = large_dense_arrays()
    R = R if by_outcome else np.where(R[:, :, 0] < -2, -np.inf, R[:, :, 0])
    listed = MDP.from_arrays(sparse.csr_array(P.reshape(-1, 100)), R, layout="state-first")
    dense = MDP.from_arrays(P.swapaxes(0, 1), R.swapaxes(0, 1))
    assert listed.matrix is None
    assert len(dense.matrix) < 110
    P[:], R[:] = 5, 5  # which must reach neither
    assert solve(dense).values == pytest.approx(solve(listed).values, abs=1e-8)
    dense = pickle.loads(pickle.dumps(dense))
    for name in ("legal", "terminal", "offsets", "next_state", "probability", "reward", "terminated"):
        np.testing.assert_allclose(getattr(dense, name), getattr(listed, name), rtol=1e-14)


@pytest.mark.parametrize(
    ("place", "wrong", "cause"),
    [
        (1, -0.5, "is -0.5"),
        (0, np.nan, "is nan"),
        (1, np.nan, "is nan"),
        (0, np.inf, "inf"),
        (1, 2, "sum to"),
    ],
)
def test_a_fault_in_a_dense_matrix_is_named(place, wrong, cause):
    P, R = large_dense_arrays()
    P[7, 3, place] = wrong
    with pytest.raises(ValueError, match=f"state '7', action '3', .*{cause}"):
        MDP.from_arrays(P, R[:, :, 0])

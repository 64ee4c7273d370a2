"""The policy is optimal even where floating point cannot tell the values apart."""

import numpy as np
import pytest

import rl_envs
from rl_agents.planning import METHODS, policy_values, solve
from rl_envs import MDP


def corridor(length, gamma, left=None, right=10.0, step=lambda cell: -1.0, slip=0.0):
    """Cells 0 to length − 1. Walking off an end pays `left` or `right`, unless that is None: a wall."""

    def transitions(cell, move):
        for chance, there in [(1 - slip, cell + move), (slip, cell - move)][: 1 + (slip > 0)]:
            prize = left if there < 0 else right if there == length else None
            yield (
                (chance, min(max(there, 0), length - 1), step(cell))
                if prize is None
                else (chance, None, prize)
            )

    return MDP.from_function(transitions, start=0, actions=[-1, 1], gamma=gamma)


@pytest.mark.parametrize("method", METHODS)
def test_a_long_chain_is_walked_to_its_exit(method):
    assert solve(rl_envs.make("chain", length=350), method=method).policy[:-1].all()


@pytest.mark.parametrize(
    "mdp",
    [
        pytest.param(lambda: corridor(20, 0.01), id="short sight"),
        pytest.param(lambda: corridor(500, 0.1, step=lambda cell: 0), id="values that underflow"),
        pytest.param(lambda: corridor(3000, 0.5, step=lambda cell: -0.04, slip=0.1), id="large and slippery"),
        pytest.param(lambda: corridor(100, 0.5, step=lambda cell: -2 + cell % 2), id="costs that vary"),
        pytest.param(
            lambda: corridor(700, 0.99, right=1e-14, step=lambda cell: 0, slip=0.1), id="a tiny prize"
        ),
        pytest.param(lambda: corridor(100, 0.5, -50, None, slip=0.1), id="a pit to keep away from"),
        pytest.param(lambda: corridor(100, 0.5, None, None, lambda cell: 1 + (cell == 99)), id="no end"),
    ],
)
@pytest.mark.parametrize("tolerance", [None, 1e-6])
def test_every_cell_heads_right(mdp, tolerance):
    assert solve(mdp(), tolerance=tolerance).policy.all()


def test_the_choice_between_two_far_exits_is_exact():
    # Cell c is worth −2 + 12 × 0.5^c going left, and −2 + 1000 × 0.5^(199 − c) going right.
    policy = solve(corridor(200, 0.5, left=10, right=998)).policy
    assert policy.tolist() == [1000 * 2**c > 12 * 2 ** (199 - c) for c in range(200)]


def test_a_long_horizon_heads_for_the_exit_too():
    assert solve(corridor(100, 0.5), horizon=150).policy.all()


def test_a_faint_chance_beats_none_without_discounting():
    def transitions(cell, action):
        if action == "quit" or cell == 40:
            return [(1, None, float(cell == 40))]
        return [(0.1, cell + 1, 0), (0.9, None, 0)]

    mdp = MDP.from_function(transitions, start=0, actions=["quit", "try"], gamma=1)
    assert all(solve(mdp, method=method).policy[:40].all() for method in METHODS)


def test_a_large_grid_takes_a_shortest_path_from_every_cell():
    cells = np.full((40, 40), ".", object)
    cells[-1, -1] = "1"
    policy = solve(rl_envs.Grid(cells.tolist(), step_reward=-1), gamma=0.3).policy.reshape(40, 40)
    east, south = policy == 1, policy == 2
    assert east[-1, :-1].all() and south[:-1, -1].all() and (east | south)[:-1, :-1].all()


def test_a_loose_tolerance_does_not_make_a_worse_action_pass_for_a_tie():
    """Two states in a ring pay 2 and 0. "risk" costs 0.5 a step, which is 50 in all, and hardly ever ends."""

    def transitions(state, action):
        ending, reward = (1e-6, 1.5 - 2 * state) if action == "risk" else (0, 2 - 2 * state)
        return [(1 - ending, 1 - state, reward), (ending, None, reward)]

    mdp = MDP.from_function(transitions, start=0, actions=["risk", "safe"], gamma=0.99)
    solution = solve(mdp, tolerance=5, method="value-iteration")
    assert [solution.action(0), solution.action(1)] == ["safe", "safe"]
    assert abs(policy_values(mdp, solution.policy) - solution.values).max() <= solution.policy_error

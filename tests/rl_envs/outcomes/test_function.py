import itertools
import pickle

import numpy as np
import pytest

from rl_agents import solve
from rl_envs import MDP
from rl_envs.outcomes import function


def bet(money, stake):
    yield 0.4, money + stake, float(money + stake == 100)
    yield 0.6, money - stake, 0.0


def test_the_gambler_bets_boldly():
    mdp = MDP.from_function(bet, 50, lambda money: range(1, min(money, 100 - money) + 1), gamma=1)
    assert (mdp.states, mdp.actions) == (tuple(range(101)), tuple(range(1, 51)))
    assert solve(mdp).values[[25, 50, 75]] == pytest.approx([0.4 * 0.4, 0.4, 0.4 + 0.6 * 0.4])


def test_states_keep_their_values_and_a_number_is_a_value():
    mdp = MDP.from_function(lambda s, a: [(1, max(s - 10, 10), -1)], 30, ["down"])
    assert (mdp.states, mdp.state_names) == ((10, 20, 30), ("10", "20", "30"))
    assert [mdp.state_index(state) for state in (20, np.int64(20), "20")] == [1, 1, 1]
    with pytest.raises(ValueError, match="Unknown state 1"):
        mdp.state_index(1)
    assert pickle.loads(pickle.dumps(mdp)).states == mdp.states


def test_states_that_cannot_be_sorted_keep_the_order_in_which_they_were_found():
    following = {"in": (np.int64(1), 2), (1, 2): 1, 1: "1", "1": None}
    mdp = MDP.from_function(lambda s, a: [(1, following[s], 1)], "in", [None], gamma=1)
    assert mdp.state_names == ("'in'", "(1, 2)", "1", "'1'")
    assert mdp.state_index(np.array([1, 2])) == 1
    assert solve(mdp).values.tolist() == [4, 3, 2, 1]


def test_only_what_can_happen_is_searched():
    def step(state, action):
        assert state < 2
        if action == "go":
            yield from [(0, 50, 0), (1 - 0.8 - 0.2, 60, 0), (1, state + 1, 1, state == 1)]

    mdp = MDP.from_function(step, {0: 0.5, 1: 0.5, 70: 0}, ["never", "go"])
    assert (mdp.states, mdp.start.tolist()) == ((0, 1, 2), [0.5, 0.5, 0])
    assert (mdp.legal[0].tolist(), mdp.terminal.tolist()) == ([False, True], [False, False, True])


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        ([(0.5, 0, 0)], "state '0', action 'go', probabilities sum to 0.5"),
        ([(0, 0, 0)], "sum to 0, not 1"),
        ([(1.5, 0, 0), (-0.5, 0, 0)], "a probability is -0.5"),
        ([(np.nan, 0, 0)], "a probability is nan"),
        ([(1, 0, np.inf)], "a reward is inf"),
        ([(1, [0], 0)], "hashable"),
        ([(1, 0, None)], r"gave \(1, 0, None\)"),
        ([(1, 0)], "must yield"),
        ((1, 0, 0), "must yield"),
        (None, "gave None"),
        (itertools.repeat((0.5, 0, 0)), "past the limit"),
    ],
)
def test_wrong_outcomes_are_named(outcomes, cause, monkeypatch):
    monkeypatch.setattr(function, "MAX_PER_STATE", 100)
    with pytest.raises(ValueError, match=cause):
        MDP.from_function(lambda state, action: outcomes, 0, ["go"])


@pytest.mark.parametrize(
    ("start", "actions", "cause"),
    [
        ([0, 1], [1], "start must be a hashable"),
        ({50: 0.5}, lambda money: [1] * (money == 50), "sum to 0.5"),
        (50, 3, "such as range"),
        (50, lambda money: None, "in state 50"),
        (50, [], "No start state has an action"),
    ],
)
def test_a_wrong_start_or_wrong_actions_are_named(start, actions, cause):
    with pytest.raises(ValueError, match=cause):
        MDP.from_function(bet, start, actions)


def test_states_that_never_end_meet_the_limit():
    with pytest.raises(ValueError, match="More than 1,000 states"):
        MDP.from_function(bet, 50, [1], max_states=1000)


def test_endless_states_with_many_actions_are_refused_without_trying_them_all(monkeypatch):
    monkeypatch.setattr(function, "DIVE_AFTER", 1000)
    calls = itertools.count()

    def order(stock, amount):
        next(calls)
        return [(0.5, stock + amount, 0), (0.5, max(stock + amount - 1, 0), 0)]

    with pytest.raises(ValueError, match="More than 10,000 states"):
        MDP.from_function(order, 0, range(100), max_states=10_000)
    assert next(calls) < 10_000
    assert MDP.from_function(order, 0, lambda stock: range(60 - stock)).n_states == 60


def test_states_that_hold_their_history_are_refused_before_they_fill_the_memory(monkeypatch):
    monkeypatch.setattr(function, "BYTES_PER_STATE", 1)
    with pytest.raises(ValueError, match="grown as large as"):
        MDP.from_function(lambda path, action: [(1, (*path, action), 0)], (), [0])


def test_an_error_in_the_function_itself_is_not_disguised():
    def step(state, action):
        yield 1, state + "1", 0

    with pytest.raises(TypeError):
        MDP.from_function(step, 0, [0])


@pytest.mark.parametrize(("start", "grow"), [((), lambda s: (s, 0)), (1, lambda s: s << 20)])
def test_states_that_nest_or_double_for_ever_are_refused(start, grow):
    with pytest.raises(ValueError, match="Put a bound on whatever grows"):
        MDP.from_function(lambda s, a: [(1, grow(s), 0)], start=start, actions=[0])


@pytest.mark.parametrize("chance", [0.5, 0.02])
def test_a_function_that_draws_its_outcome_is_refused(chance):
    rng = np.random.default_rng(0)

    def day(wear, action):
        yield 1, 0 if action or rng.random() < chance else min(wear + 1, 3), -action

    with pytest.raises(ValueError, match="other outcomes each time"):
        MDP.from_function(day, 0, [0, 1])

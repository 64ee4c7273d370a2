import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rl_agents
from rl_envs.files.transition_table import read_transition_table

HEADER = "state,action,next_state,probability,reward\n"


@pytest.fixture(scope="module")
def car(samples):
    return (samples / "racing_car.csv").read_text()


def described(mdp):
    outcomes = [mdp.outcomes(s, a) for s in range(mdp.n_states) for a in range(mdp.n_actions)]
    return mdp.state_names, mdp.action_names, outcomes, mdp.start.tolist()


def test_the_racing_car(samples):
    mdp = read_transition_table(samples / "racing_car.csv")
    assert (mdp.state_names, mdp.action_names) == (("cool", "warm", "overheated"), ("slow", "fast"))
    assert mdp.outcomes(0, 1) == [(0.5, 0, 2, False), (0.5, 1, 2, False)]
    assert mdp.outcomes(1, 1) == [(1, 2, -10, True)]
    assert mdp.terminal.tolist() == [False, False, True]
    assert (mdp.gamma, mdp.start.tolist()) == (0.99, [1, 0, 0])


@pytest.mark.parametrize("start", ["warm", "WARM", 1, [0, 1, 0], {"warm": 1}])
def test_gamma_and_start_can_be_given(samples, start):
    mdp = read_transition_table(samples / "racing_car.csv", gamma=0.5, start=start)
    assert (mdp.gamma, mdp.start.tolist()) == (0.5, [0, 1, 0])


def test_the_default_start_is_not_a_terminal_state(saved):
    assert read_transition_table(saved(HEADER + "end\nA,go,end,1,0\n")).start.tolist() == [0, 1]


def test_a_start_that_could_be_either_of_two_states_is_refused(saved):
    path = saved(HEADER + "'xO,go,'Xo,1,0\n'Xo,go,,1,1\n")
    assert read_transition_table(path, start="Xo").start.tolist() == [0, 1]
    with pytest.raises(ValueError, match="Unknown start state 'xo'"):
        read_transition_table(path, start="xo")


def test_an_unknown_start_gets_the_nearest_state(samples):
    with pytest.raises(ValueError, match="Did you mean 'warm'"):
        read_transition_table(samples / "racing_car.csv", start="wram")


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "Homework 3\n\n" + text.replace(",", ";").replace(".", ","),
        lambda text: text.replace("0.5", "1/2").replace("overheated,,,,", "overheated"),
        lambda text: text.replace("warm,fast,overheated", "Warm,FAST,Overheated"),
        lambda text: text.replace("cool,slow", "cool.,slow"),
    ],
)
def test_other_ways_of_typing_the_same_table(saved, car, edit):
    clean = described(read_transition_table(saved(car)))
    assert described(read_transition_table(saved(edit(car)))) == clean


def test_legal_actions_endings_and_noise(saved):
    rows = "B,go,A,1/3,0,\nB,go,B,2/3,0,\nA,stop,,1,5,0.5\n"
    mdp = read_transition_table(saved(HEADER.strip() + ",noise\n" + rows))
    assert mdp.state_names == ("B", "A")
    assert mdp.legal.tolist() == [[True, False], [False, True]]
    assert mdp.outcomes(1, 1) == [(1, 1, 5, True)]
    assert mdp.noise.tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("heading", ["terminated", "done"])
def test_a_column_of_flags_ends_episodes(saved, heading):
    mdp = read_transition_table(saved(f"{HEADER.strip()},{heading}\nA,go,A,0.5,0,False\nA,go,A,0.5,1,True\n"))
    assert mdp.outcomes(0, 0) == [(0.5, 0, 0, False), (0.5, 0, 1, True)]


@pytest.mark.parametrize(
    "rows", ["a,go,A,1,0\nA,go,a,1,1\n", "a,go,A,1,0\nA\n", "'a,go,'A,1,0\n'A,stop,,1,1\n"]
)
def test_states_that_can_only_be_told_apart_by_case(saved, rows):
    mdp = read_transition_table(saved(HEADER + rows))
    assert mdp.state_names == ("a", "A")
    assert mdp.outcomes(0, 0)[0][1] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "cool,fast,warm,0.5",
            "cool,fast,warm,0.4",
            r"row 3 .* 'cool', action 'fast' sum to 0.9, not 1 \(rows 3, 4",
        ),
        ("0.5", "0.499", "write fractions such as 1/3"),
        ("cool,fast,warm,0.5", "cool,fast,warm,-0.5", "row 4 .* probability -0.5 is not from 0 to 1"),
        ("cool,fast,warm", "cool,fast,wram", "row 4 .* Did you mean 'warm'"),
        ("overheated,,,,", "", "row 7 .* row with only its name"),
        ("overheated,,,,", "overheated\nwarm", "row 9 .* declared terminal, but it has an action in row 5"),
        ("warm,fast", "wram,fast", "row 7 .* 'wram'. Did you mean 'warm'"),
        ("warm,fast", "warmm,fast", "row 7 .* 'warmm'. Did you mean 'warm'"),
        ("cool,slow", "col,slow", "row 2 .* 'col'. Did you mean 'cool'"),
        ("warm,fast", "warm,", "row 7 .* action is empty"),
        ("warm,fast", ",fast", "row 7 .* state is empty"),
        (",-10", "", "row 7 .* reward is empty"),
        ("overheated,,,,", "overheated,,,,5", "row 8 .* action is empty"),
    ],
)
def test_faults_name_their_row_and_cause(saved, car, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_transition_table(saved(car.replace(old, new)))


def test_case_that_could_go_either_way_is_refused(saved):
    with pytest.raises(ValueError, match=r"row 2 .* 'a' could be the state 'A' or another"):
        read_transition_table(saved(HEADER + "a,go,A,1,0\nA,stop,,1,1\n"))


def test_an_apostrophe_vouches_for_a_name_that_looks_misspelt(saved, car):
    assert "wram" in read_transition_table(saved(car.replace("warm,fast", "'wram,fast"))).state_names


def test_too_many_pairs_are_refused(saved):
    rows = "".join(f"s{i},a{i},,1,0\n" for i in range(7100))
    with pytest.raises(ValueError, match=r"table\.csv is too large: 7,100 states × 7,100 actions"):
        read_transition_table(saved(HEADER + rows))


OUTCOMES = st.lists(
    st.tuples(st.integers(1, 9), st.integers(0, 2), st.integers(-5, 5)), min_size=1, max_size=3
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(OUTCOMES, min_size=6, max_size=6), st.sampled_from(",;\t"))
def test_any_table_reads_as_it_was_written(saved, pairs, separator):
    text, expected = HEADER, []
    for pair, outcomes in enumerate(pairs):
        total = sum(weight for weight, _, _ in outcomes)
        text += "".join(f"s{pair // 2},a{pair % 2},s{to},{w}/{total},{r}\n" for w, to, r in outcomes)
        expected.append([(w / total, to, r, False) for w, to, r in outcomes])
    assert described(read_transition_table(saved(text.replace(",", separator))))[2] == expected


@pytest.mark.parametrize(
    ("heading", "cells", "value"),
    [
        ("End", ("TRUE", "true"), 1),
        ("ends", ("yes", "1"), 1),
        ("end", ("see notes", "1"), 100),
        ("ends", ("at noon", ""), 100),
        ("send", ("1", "1"), 100),
        ("gamma", ("0.5", ""), 2),
        ("Discount", ("1/2", "0.5"), 2),
    ],
)
def test_a_column_that_changes_the_answer_is_not_passed_over(tmp_path, heading, cells, value):
    rows = "".join(f"A,{action},A,1,1,{cell}\n" for action, cell in zip("xy", cells, strict=True))
    (tmp_path / "loop.csv").write_text(f"state,action,next_state,probability,reward,{heading}\n{rows}")
    assert rl_agents.solve(tmp_path / "loop.csv").start_value == pytest.approx(value)


def test_two_gammas_are_refused(tmp_path):
    (tmp_path / "loop.csv").write_text("s,a,s',p,r,gamma\nA,x,A,1,1,0.5\nA,y,A,1,1,0.9\n")
    with pytest.raises(ValueError, match=r"row 3 .*gamma differs"):
        rl_agents.solve(tmp_path / "loop.csv")

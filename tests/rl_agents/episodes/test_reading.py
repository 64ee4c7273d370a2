import csv
import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rl_agents.episodes import Episodes, read_episodes

HEADER = "episode,state,action,next_state,reward\n"
TO_D = [("C", "east", "D", -1), ("D", "exit", None, 10)]
LECTURE = [
    [("B", "east", "C", -1), *TO_D],
    [("B", "east", "C", -1), *TO_D],
    [("E", "north", "C", -1), *TO_D],
    [("E", "north", "C", -1), ("C", "east", "A", -1), ("A", "exit", None, -10)],
]


@pytest.fixture(scope="module")
def lecture(samples):
    return (samples / "lecture_episodes.csv").read_text()


@pytest.mark.parametrize("name", ["lecture_episodes.csv", "lecture_episodes_from_a_spreadsheet.csv"])
def test_the_lectures_episodes(samples, name):
    episodes = read_episodes(samples / name)
    assert list(episodes) == LECTURE
    assert episodes == Episodes.from_steps(LECTURE)
    assert (episodes.state_names, episodes.action_names) == (tuple("ABCDE"), ("east", "exit", "north"))
    assert (len(episodes), episodes.n_steps) == (4, 12)
    assert episodes.next_state[:3].tolist() == [2, 3, -1]
    assert episodes.last.tolist() == [False, False, True] * 4
    assert episodes.returns().tolist() == [8, 8, 8, -12]
    assert episodes.returns(0.5).tolist() == [1, 1, 1, -4]
    assert episodes.returns(0).tolist() == [-1] * 4


def test_where_a_step_came_from(samples):
    name = "lecture_episodes_from_a_spreadsheet.csv"
    assert read_episodes(samples / name).where(3) == f"row 8 of {name}"
    assert Episodes.from_steps(LECTURE).where(4) == "step 2 of episode 2"


def test_names_are_text_in_natural_order():
    episodes = Episodes.from_steps([[("S10", 10, "S2", 0), ("S2", 9, "s3", 0)]])
    assert (episodes.state_names, episodes.action_names) == (("S2", "s3", "S10"), ("9", "10"))
    assert repr(episodes) == "Episodes(1 episode (1 cut short), 2 steps, 3 states, 2 actions)"


def test_episodes_cannot_be_changed():
    episodes = pickle.loads(pickle.dumps(Episodes.from_steps(LECTURE)))
    with pytest.raises(AttributeError):
        episodes.reward = np.zeros(12)
    with pytest.raises(ValueError, match="read-only"):
        episodes.reward[0] = 0


def test_no_episodes():
    episodes = Episodes.from_steps([])
    assert (len(episodes), list(episodes), episodes.returns().tolist()) == (0, [], [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1,C,east,D", "1,c,EAST,d"),
        ("2,B,east", "2,b,east."),
        ("2,C,east,D,-1\n2,D", ",C,east,D,-1\n,D"),
        ("2,C", "2.0,C"),
    ],
)
def test_other_ways_of_typing_the_same_log(saved, lecture, old, new):
    assert list(read_episodes(saved(lecture.replace(old, new)))) == LECTURE


def test_a_log_as_pandas_writes_it(saved):
    text = ",episode,state,action,next_state,reward\n0,first,0,1,4.0,0.0\n1,first,4,1,,1.0\n"
    assert list(read_episodes(saved(text))) == [[("0", "1", "4", 0), ("4", "1", None, 1)]]


def test_a_terminated_column_is_honoured_and_a_done_column_is_not_guessed(saved):
    text = HEADER.strip() + ",terminated\n1,A,go,B,1,True\n2,A,go,B,1,False\n"
    assert list(read_episodes(saved(text))) == [[("A", "go", None, 1)], [("A", "go", "B", 1)]]
    with pytest.raises(ValueError, match=r"row 2 .* ended or was cut short"):
        read_episodes(saved(text.replace("terminated", "done")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("next_state,", "", "row 1 .* 'next_state' is missing"),
        ("4,A,exit,,-10", "4,A,exit,,ten", "row 13 .* reward 'ten' is not a number"),
        ("4,A,exit,,-10", "4,A,exit,-10", "row 13 .* reward is empty"),
        ("2,C,east,D,-1\n", "", "row 6 .* chain of states is broken: the state is 'D', but row 5 .* 'C'.$"),
        ("2,C,east", "2,CC,east", "row 6 .* Unknown state 'CC'. Did you mean 'C'"),
        ("2,C,east,D", "2,C,east,DD", "row 7 .* Unknown state 'DD'. Did you mean 'D'"),
        ("\n2,", "\n1,", "row 5 .* goes on although row 4 of table.csv ended it"),
        ("\n3,", "\n1,", "row 8 .* episode 1 began in row 2 and comes back"),
        ("2,C", "n/a,C", "row 6 .* episode 'n/a' is not a number"),
        ("2,B,east,C,-1\n2,C", "2,B,east,c,-1\n2,c", "row 6 .* 'c' could be the state 'C' or another"),
    ],
)
def test_faults_name_their_row_and_cause(saved, lecture, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_episodes(saved(lecture.replace(old, new)))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([[]], "Episode 1 has no steps"),
        (TO_D, "Step 1 of episode 1 is 'C', not"),
        ([[("A", "go", None)]], "Step 1 of episode 1"),
        ([[("A", "go", None, float("nan"))]], "step 1 of episode 1, the reward nan"),
        ([TO_D, [("A", "go", "B", 0), ("C", "go", None, 0)]], "step 2 of episode 2, the chain"),
    ],
)
def test_faults_in_python_lists(steps, message):
    with pytest.raises(ValueError, match=message):
        Episodes.from_steps(steps)


def test_a_written_log_is_the_plain_format(tmp_path, lecture):
    Episodes.from_steps(LECTURE).write(tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == lecture


def test_a_formula_stays_text(tmp_path):
    Episodes.from_steps([[("=1+1", "@x", "-A1", -1)]]).write(tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(newline="") as file:
        assert list(csv.reader(file))[1] == ["1", "'=1+1", "'@x", "'-A1", "-1"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "log.csv").write_text("old")
    with pytest.raises(ValueError, match="encode"):
        Episodes.from_steps([[("\ud800", "go", None, 0)]]).write(tmp_path / "log.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


AWKWARD = [
    "a",
    "A",
    "East",
    "east.",
    "",
    " ",
    "'",
    "'a",
    "=1+1",
    "1",
    "1.0",
    "007",
    "NA",
    "é",
    "e\u0301",
    "x\ry",
]
NAMES = st.sampled_from(AWKWARD) | st.text(" ,;\t\n\"'#aA1.\0\ufeff", max_size=3)
MOVES = st.lists(
    st.tuples(NAMES, NAMES, st.floats(allow_nan=False, allow_infinity=False)), min_size=1, max_size=4
)


@st.composite
def episode(draw):
    moves = draw(MOVES)
    following = [state for state, _, _ in moves[1:]] + [draw(st.none() | NAMES)]
    return [(state, action, to, reward) for (state, action, reward), to in zip(moves, following, strict=True)]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(episode(), min_size=1, max_size=3))
@example([[("a", "East", "A", 1.125), ("A", "N", "a", 0.1 + 0.2), ("a", "n", "A", 1e-300)]])
def test_names_rewards_and_truncation_survive_the_round_trip(saved, steps):
    path = saved("")
    Episodes.from_steps(steps).write(path)
    assert list(read_episodes(path)) == steps


def test_with_no_episode_column_rows_are_separate_transitions(saved, tmp_path):
    episodes = read_episodes(saved("s,a,r,sp\nB,east,-1,C\nE,north,-1,C\nC,east,5,\n"))
    assert list(episodes) == [[("B", "east", "C", -1)], [("E", "north", "C", -1)], [("C", "east", None, 5)]]
    assert repr(episodes) == "Episodes(3 separate transitions, 3 states, 2 actions)"
    episodes.write(tmp_path / "copy.csv")
    assert read_episodes(tmp_path / "copy.csv") == episodes


def test_the_probability_of_each_action_is_read_and_written(saved, tmp_path):
    text = HEADER.strip() + ",probability\n1,A,go,B,1,1/3\n1,B,go,,1,25%\n"
    episodes = read_episodes(saved(text))
    assert episodes == Episodes.from_steps([[("A", "go", "B", 1, 1 / 3), ("B", "go", None, 1, 0.25)]])
    episodes.write(tmp_path / "copy.csv")
    assert read_episodes(tmp_path / "copy.csv") == episodes
    for wrong, message in [("0", "above 0"), ("25", "at most 1"), ("", "is empty")]:
        with pytest.raises(ValueError, match=f"row 3 .* probability .*{message}"):
            read_episodes(saved(text.replace("25%", wrong)))


def test_the_spaces_in_a_tuple_do_not_make_another_state(tmp_path):
    rows = ['1,"(0,0)",go,"(0,1)",0', '1,"(0,1)",go,,1', '2,"(0, 0)",go,"(0, 1)",0', '2,"(0, 1)",go,,1']
    (path := tmp_path / "log.csv").write_text("\n".join(["episode,state,action,next_state,reward", *rows]))
    assert len(read_episodes(path).state_names) == 2

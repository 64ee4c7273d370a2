import pytest

from rl_envs.files import tables
from rl_envs.files.tables import read_table

HEADINGS = ("state", "next_state", "reward")


@pytest.fixture
def rewards(saved):
    def read(separator, *cells):
        lines = [separator.join(HEADINGS), *(f'A{separator}B{separator}"{cell}"' for cell in cells)]
        return read_table(saved("\n".join(lines)), HEADINGS).numbers("reward")[0].tolist()

    return read


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("state,next_state,reward\nNA,007,-1.5\n007,NA,2\n", [2, 3]),
        ("\ufeffstate;next_state;reward\r\nNA;007;-1,5\r\n007;NA;2", [2, 3]),
        ("state\tnext_state\treward\rNA\t007\t−1,5\r007\tNA\t2\r", [2, 3]),
        ("Reward , Next State , STATE\n -3/2 , 007 , NA\n 2e0, NA,\u00a0007\n", [2, 3]),
        ("idstatefrom,idstateto,reward\nNA,007,-1.5\n007,NA,2\n", [2, 3]),
        ("s,s′,r\nNA,007,-1.5\n007,NA,2\n", [2, 3]),
        (
            '"Week 9;\nstate, reward"\n\nstate;nextState;reward;;\nNA;007;-1,5;;\n;;;;\n007;NA;2;;see p. 4\n',
            [4, 6],
        ),
        ("sep=,\n,state,next-state,note,reward\n0,NA,007,x,-1.5\n  \n1,007,NA,,2\n,,,only a note,\n", [3, 5]),
        ("```csv\nstate,next_state,reward\nNA,007,-1.5\n# a comment, short\n007,NA,2\n```\n", [3, 5]),
        ('"state";"next_state";"reward"\n"NA";"007";"-1.5"\n"007";"NA";"2"\n', [2, 3]),
    ],
)
def test_a_table_as_people_save_it(saved, text, rows):
    table = read_table(saved(text), HEADINGS)
    names, (state, next_state) = table.names("state", "next_state")
    assert (names, state.tolist(), next_state.tolist()) == (["NA", "007"], [0, 1], [1, 0])
    assert table.numbers("reward")[0].tolist() == [-1.5, 2]
    assert table.rows.tolist() == rows


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1/3", "−1 / 4", "80%", "+2", ".5", "１２", "½"], [1 / 3, -0.25, 0.8, 2, 0.5, 12, 0.5]),
        (",", ["1.250", "1,000,000", "1,234.5", "10 000"], [1.25, 1e6, 1234.5, 1e4]),
        (";", ["0,125", "1,250", "1.234,5", "1,5E-03"], [0.125, 1.25, 1234.5, 0.0015]),
        (";", ["0.5", "1.250"], [0.5, 1.25]),
        (";", ["0.5", "0,25"], [0.5, 0.25]),
    ],
)
def test_numbers(rewards, separator, cells, expected):
    assert rewards(separator, *cells) == expected


@pytest.mark.parametrize(
    ("separator", "cells"),
    [(",", ["0.5", "10,000"]), (";", ["0,5", "10.000"]), (";", ["1", "10.000"]), (";", ["1", "10,000"])],
)
def test_thousands_are_not_guessed(rewards, separator, cells):
    with pytest.raises(ValueError, match=r"row 3 of table\.csv.*thousands or a decimal\. Write 10000 or"):
        rewards(separator, *cells)


@pytest.mark.parametrize(
    "cell", ["nan", "inf", "1e999", "1/0", "3-Jan", "1/3/2026", "1_0", "10²", "1½", "1 1/2"]
)
def test_what_is_not_a_number(rewards, cell):
    with pytest.raises(ValueError, match=r"row 3 of table\.csv, the reward .* is not a"):
        rewards(",", "1", cell)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("A,B,1\n", "row 1 .* no column names"),
        ("state,next_state,reward\n,,\n", "no rows below"),
        ("Title\nstate,reward\nA,1\n", "row 2 .* 'next_state' is missing"),
        ("old_state,new_state,s',reward\nA,B,B,1\n", "'state' is missing. The columns needed"),
        ("state,next_state,rewrad\nA,B,1\n", "Is 'rewrad' meant"),
        ("state,next_state,reward,nosie\nA,B,1,1\n", "'noise' is missing. Is 'nosie' meant"),
        ("state,next_state,reward,Reward\nA,B,1,2\n", "two 'reward' columns"),
        ("state,next_state,reward\nA,B,1\nA,B,0,5\n", "row 3 .* more cells than column names"),
        ("state,next_state,reward,,\nA,B,0,5,\n", "row 2 .* more cells than column names"),
        ('state,next_state,reward,note\nA,B,1,\nA,B,1,"oops\nA,B,1,\n', "row 3 .* quotation mark"),
        ("state,next_state,reward\nA,B,1\nÄ,B,1\n".encode("cp1252"), "Line 3 .* not UTF-8"),
        ("state,next_state,reward\nA,B,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_name_their_row_and_cause(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(text), HEADINGS, optional=["noise"])


def test_row_numbers_hold_in_a_long_file(saved):
    text = "state,next_state,reward\n" + "A,B,1\n\n" * 1000 + "A,B,x\n"
    with pytest.raises(ValueError, match="row 2002 "):
        read_table(saved(text), HEADINGS).numbers("reward")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS"])
def test_size_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 50)
    with pytest.raises(ValueError, match="past the limit"):
        read_table(saved("state,next_state,reward\n" + "A,B,1\n" * 51), HEADINGS)

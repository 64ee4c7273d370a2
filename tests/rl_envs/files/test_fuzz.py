"""A damaged file gives a result or a ValueError that names the file, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_agents.episodes import read_episodes
from rl_envs.files.transition_table import read_transition_table

PIECES = [
    *",;\t\n\r\"'/%.-0 #\0",
    "",
    "1e999",
    "1e308",
    "nan",
    "COOL",
    "c",
    "−",
    "²",
    "state",
    ",done",
    ",noise",
]
INSERTS = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=3)
EDITS = st.lists(st.tuples(st.integers(0, 300), st.integers(0, 8), INSERTS), min_size=1, max_size=4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("reader", "name"),
    [
        (read_episodes, "lecture_episodes.csv"),
        (read_episodes, "lecture_episodes_from_a_spreadsheet.csv"),
        (read_transition_table, "racing_car.csv"),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(edits=EDITS)
def test_damaged_files(samples, saved, reader, name, edits):
    data = (samples / name).read_bytes()
    for place, removed, inserted in edits:
        at = place % (len(data) + 1)
        data = data[:at] + inserted + data[at + removed :]
    try:
        result = reader(saved(data))
    except ValueError as fault:
        assert type(fault) is ValueError
        assert "table.csv" in str(fault)
    else:
        assert result.state_names
        assert result.action_names

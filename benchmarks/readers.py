"""Reading and writing CSV files, checks included."""

import csv
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Comparison, best_seconds
from rl_agents.episodes import Episodes, read_episodes
from rl_envs.files.transition_table import read_transition_table

ROWS = 1_000_000
_PARSING_ALONE = "`pandas.read_csv`, unchecked"
RACING_CAR = Path(__file__).parents[1] / "tests" / "data" / "racing_car.csv"


def random_log(n_states: int, noisy: bool) -> Episodes:
    rng = np.random.default_rng(0)
    path = rng.integers(n_states, size=ROWS + 1)
    last = np.arange(ROWS) % 50 == 49
    reward = rng.normal(size=ROWS) if noisy else np.where(last, 10, -0.1)
    names = [f"S{state}" for state in range(n_states)]
    action = rng.integers(4, size=ROWS)
    return Episodes(names, list("NESW"), path[:-1], action, np.where(last, -1, path[1:]), reward, last)


def write_random_table(path: Path) -> None:
    n_states = ROWS // 8
    targets = np.random.default_rng(0).integers(n_states, size=ROWS).tolist()
    rows = (f"S{row // 8},{'NESW'[row // 2 % 4]},S{to},1/2,-1\n" for row, to in enumerate(targets))
    path.write_text("state,action,next_state,probability,reward\n" + "".join(rows))


def measure() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind, log in (
            ("100 states", random_log(100, noisy=False)),
            ("100,000 states, every reward different", random_log(100_000, noisy=True)),
        ):
            jobs = partial(log.write, path), partial(read_episodes, path), partial(pd.read_csv, path)
            write, read, parse = best_seconds(*jobs, rounds=1)
            yield Comparison(f"Write a log of a million steps ({kind})", write)
            yield Comparison("Read it back", read, _PARSING_ALONE, parse)
        [splitting] = best_seconds(lambda: deque(csv.reader(path.read_text().splitlines()), 0), rounds=1)
        yield Comparison("Just splitting that file into cells, by Python's `csv`", splitting)
        write_random_table(path)
        read, parse = best_seconds(partial(read_transition_table, path), partial(pd.read_csv, path), rounds=1)
        yield Comparison(
            "Read a transition table of a million rows (125,000 states)", read, _PARSING_ALONE, parse
        )

    program = f"from rl_envs.files.transition_table import read_transition_table as r; r({str(RACING_CAR)!r})"
    (seconds,) = best_seconds(partial(subprocess.run, [sys.executable, "-c", program], check=True))
    yield Comparison("Start Python and read the racing car's table", seconds)

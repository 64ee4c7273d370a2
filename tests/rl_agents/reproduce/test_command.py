"""`course-rl reproduce`"""

import json
from pathlib import Path

import numpy as np

from rl_agents import reproduce
from rl_agents.reproduce import checks


def test_the_exact_results_are_reproduced(command):
    status, out, _ = command(
        "reproduce", "lecture", "berkeley", "four-by-three", "small-grid", "toy-text", "--json"
    )
    reports = json.loads(out)
    assert status == 0 and sum(check["passed"] for report in reports for check in report["checks"]) == 23
    assert all(Path(report["figure"]).exists() for report in reports)
    assert "small-grid-2.png" in command("reproduce", "small-grid")[1]


def test_a_miss_gives_status_1(command, monkeypatch):
    monkeypatch.setattr("rl_agents.reproduce.toy_text.START_VALUES", {"FrozenLake8x8-v1": "0.414642"})
    status, out, _ = command("reproduce", "toy-text")
    assert status == 1 and "FAIL" in out


def test_every_experiment_is_listed(command):
    assert list(json.loads(command("reproduce", "--list", "--json")[1])) == list(reproduce.NAMES)
    assert "Did you mean 'cliff'" in command("reproduce", "clif")[2]


def test_tolerances_follow_the_spread_and_the_number_of_runs():
    # Four standard errors of a difference, 4 × 2 × √(1/8 + 1/8) = 4, and half of the last digit.
    assert checks.mean_is("", np.full(8, 14.04), "10.0", spread=2).passed
    assert not checks.mean_is("", np.full(8, 14.06), "10.0", spread=2).passed
    assert not checks.less("", [0, 2], [1, 3]).passed and checks.less("", [0, 2], [10, 12]).passed
    assert not checks.exactly("", [np.nan], "1").passed

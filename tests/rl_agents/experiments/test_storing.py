"""Runs are kept as they finish, and found again only where that is sure to be right."""

import json
import shutil
import sqlite3
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

from rl_agents import EpsilonGreedy, compare, load_results
from rl_agents.experiments import store

DATA = Path(__file__).parents[2] / "data"


def test_nothing_is_written_without_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compare("sarsa", "chain", seeds=1, steps=10)
    assert not list(tmp_path.iterdir())


def test_runs_are_reused_and_other_experiments_get_their_own_folder(tmp_path):
    first, again = (compare("sarsa", "chain", seeds=2, steps=50, out=tmp_path) for _ in range(2))
    more = compare({"renamed": "sarsa", "td": "td"}, "chain", seeds=3, steps=50, out=tmp_path)
    other = compare("sarsa(learning_rate=0.3)", "chain", seeds=2, steps=50, out=tmp_path)
    assert [results.reused for results in (first, again, more, other)] == [0, 2, 2, 0]
    assert first.folder == again.folder and len({first.folder, more.folder, other.folder}) == 3
    pd.testing.assert_frame_equal(load_results(first.folder).curves, first.curves)
    with pytest.raises(ValueError, match="several results"):
        load_results(tmp_path)
    with pytest.raises(FileExistsError):
        other.save(first.folder)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), sqlite3.OperationalError("database or disk is full")])
def test_an_experiment_goes_on_after_it_was_stopped(tmp_path, monkeypatch, fault):
    add, stored = store.Store.add, []

    def failing(self, cell, records):
        with self._naming_the_file():
            if len(stored) >= 2:
                raise fault
        add(self, cell, records)
        stored.extend(records)

    experiment = {"agents": ["sarsa", "td"], "envs": "chain", "seeds": 3, "steps": 50}
    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, OSError)):
        patch.setattr(store.Store, "add", failing)
        compare(**experiment, out=tmp_path)
    resumed = compare(**experiment, out=tmp_path)
    assert resumed.reused == 2
    pd.testing.assert_frame_equal(resumed.curves, compare(**experiment).curves)


def test_stored_runs_are_not_mixed_with_those_of_a_patched_library(tmp_path, monkeypatch):
    def run(seeds):
        return compare("sarsa", "chain", seeds=seeds, steps=50, out=tmp_path)

    plain = run(2)
    with monkeypatch.context() as patch:
        patch.setattr(EpsilonGreedy, "choose", lambda self, rule, state: 0)
        patch.setattr(EpsilonGreedy, "compilable", False)
        patched = run([1, 2])
    again = run(3)
    assert patched.reused == again.reused == 0 and patched.runs.regret[0] != plain.runs.regret[1]
    assert again.runs.regret[:2].tolist() == plain.runs.regret.tolist()


def test_a_world_file_is_known_by_its_contents(tmp_path):
    def reused(name):
        return compare("td", tmp_path / name, seeds=1, steps=10, out=tmp_path / "out").reused

    for name in ("a.toml", "b.toml"):
        shutil.copy(DATA / "book.toml", tmp_path / name)
    assert [reused("a.toml"), reused("b.toml")] == [0, 1]
    (tmp_path / "a.toml").write_text((DATA / "book.toml").read_text().replace("0.9", "0.8"))
    assert reused("a.toml") == 0


def test_labels_stay_text(tmp_path):
    results = compare({"=1+1": "td", r"<b>$\bad$": "sarsa"}, "chain", seeds=2, steps=10, out=tmp_path)
    assert pd.read_csv(results.folder / "runs.csv").agent[0] == "'=1+1"
    assert json.loads((results.folder / "results.json").read_text("utf-8"))["runs"][0]["agent"] == "=1+1"
    page = results._repr_html_()
    assert "<b>" not in page and "data:image/png" in page


def test_a_users_code_is_run_afresh_unless_they_resume(tmp_path, monkeypatch):
    source = "class A:\n    def act(self, state, actions):\n        from knobs import SIDE\n"
    (tmp_path / "mine.py").write_text(
        source + "        return actions[SIDE]\n    def update(self, step): pass"
    )

    def run(side, **more):
        monkeypatch.setitem(sys.modules, "knobs", type(sys)("knobs"))
        sys.modules["knobs"].SIDE = side
        results = compare(
            [tmp_path / "mine.py", "td"], "chain", seeds=1, steps=8, out=tmp_path / "out", **more
        )
        return results.reused, round(results.runs.value[0], 2)

    assert [run(0), run(-1), run(-1, resume=True)] == [(0, -10), (1, 4.58), (2, 4.58)]
    assert len(list((tmp_path / "out").glob("*/results.zip"))) == 2


@pytest.mark.parametrize(
    ("agent", "world", "reused"),
    [
        ("linear-q", "CartPole-v1", 1),
        (("linear-q", {"policy_kwargs": {"features": lambda state: [1, state]}}), "chain", 0),
        (("sarsa", {"learning_rate": lambda left: 0.1}), "chain", 0),
        ("sarsa", lambda: gym.make("Course/Chain-v0"), 0),
        ("sarsa", gym.wrappers.TransformReward(gym.make("Course/Chain-v0"), abs), 0),
    ],
)
def test_only_runs_with_none_of_a_users_code_are_reused_unasked(tmp_path, agent, world, reused):
    run = partial(compare, agent, [world], 1, 10, evaluations=1, eval_episodes=1, out=tmp_path)
    assert [run().reused, run().reused, run(resume=True).reused] == [0, reused, 1]

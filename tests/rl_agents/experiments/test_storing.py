"""Runs are kept as they finish, found again only by what decides them, and read back safely."""

import io
import json
import shutil
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rl_agents import compare, load_results
from rl_agents.experiments import store
from rl_agents.experiments.fingerprint import fingerprint

DATA = Path(__file__).parents[2] / "data"
FIXTURE = DATA / "results_v1.zip"
FUZZ = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def defined(source, name="f"):
    namespace = {"__name__": "__main__", "np": np}
    exec(source, namespace)
    return namespace[name]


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


def test_a_world_file_is_known_by_its_contents(tmp_path):
    def reused(name):
        return compare("td", tmp_path / name, seeds=1, steps=10, out=tmp_path / "out").reused

    for name in ("a.toml", "b.toml"):
        shutil.copy(DATA / "book.toml", tmp_path / name)
    assert [reused("a.toml"), reused("b.toml")] == [0, 1]
    (tmp_path / "a.toml").write_text((DATA / "book.toml").read_text().replace("0.9", "0.8"))
    assert reused("a.toml") == 0


def test_an_agent_in_a_file_is_known_by_its_code(tmp_path):
    def run(action):
        source = f"class A:\n    def act(self, state, actions): return actions[{action}]\n"
        source += "    def update(self, step): pass"
        (tmp_path / "mine.py").write_text(source)
        results = compare(tmp_path / "mine.py", "chain", seeds=1, steps=8, out=tmp_path / "out")
        return results.reused, round(results.runs.value[0], 2)

    assert [run(0), run(-1), run(0)] == [(0, -10), (0, 4.58), (1, -10)]


@pytest.mark.parametrize(
    "template",
    [
        "f = lambda s: [s * {}]",
        "K = {}\ndef f(s): return [K]",
        "def g(): return {}\ndef f(s): return [g() for _ in s]",
        "def make(k): return lambda s: k\nf = make({})",
        "def f(s, k={}): return k",
        "T = np.full(5000, 0); T[2500] = {}\ndef f(s): return T[s]",
        "class B:\n    def k(self): return {}\nclass f(B): pass",
        "class f:\n    @staticmethod\n    def k(): return {}",
        "class f:\n    @property\n    def k(self): return {}",
        "import functools\n@functools.cache\ndef f(s): return f(s - 1) + {}",
        "import functools\nf = functools.partial(max, {})",
        "class C:\n    def __call__(self, s): return self.k\nf = C(); f.k = {}",
        "import dataclasses\n@dataclasses.dataclass\nclass f:\n    k: int = {}",
        "import types\nm = types.ModuleType('m'); m.k = {}\ndef f(s): return m.k",
    ],
)
def test_a_users_code_is_known_by_all_that_it_reaches(template):
    one, same, other = (fingerprint(defined(template.format(k))) for k in (1, 1, 2))
    assert one == same != other


def test_runs_are_found_again_for_feature_functions_and_worlds_with_no_model(tmp_path):
    agent = ("linear-q", {"policy_kwargs": {"features": defined("def f(s): return np.append(s, 1)")}})
    reused = [compare(agent, "CartPole-v1", 1, 10, evaluations=1, out=tmp_path).reused for _ in range(2)]
    assert reused == [0, 1]


def test_labels_stay_text(tmp_path):
    results = compare({"=1+1": "td", r"<b>$\bad$": "sarsa"}, "chain", seeds=2, steps=10, out=tmp_path)
    assert pd.read_csv(results.folder / "runs.csv").agent[0] == "'=1+1"
    assert json.loads((results.folder / "results.json").read_text("utf-8"))["runs"][0]["agent"] == "=1+1"
    page = results._repr_html_()
    assert "<b>" not in page and "data:image/png" in page


def test_results_of_format_1_still_open():
    results = load_results(FIXTURE)
    # The fixture's agents always go left, or always right, on the chain for 20 steps.
    assert results.summary.value.tolist() == pytest.approx([-10, 4.58])
    assert results.summary.regret.tolist() == pytest.approx([20 * 1.458, 0])
    assert results.settings["seeds"] == [0, 1] and "numpy" in results.versions


def repacked(change):
    file = io.BytesIO()
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


def use(path, data):
    path.write_bytes(data)
    try:
        results = load_results(path)
    except ValueError as error:
        assert path.name in str(error)
    else:
        assert repr(results) and len(results.runs) and json.dumps(results.to_dict())


def test_a_newer_format_is_refused(tmp_path):
    (path := tmp_path / "r.zip").write_bytes(
        repacked(lambda _, data: data.replace(b'"version": 1', b'"version": 99'))
    )
    with pytest.raises(ValueError, match="newer course-rl"):
        load_results(path)


@settings(FUZZ, max_examples=150)
@given(st.integers(0, FIXTURE.stat().st_size), st.integers(0, 9), st.binary(max_size=9))
def test_damaged_bytes_give_results_or_a_clear_error(tmp_path, place, removed, added):
    data = FIXTURE.read_bytes()
    use(tmp_path / "r.zip", data[:place] + added + data[place + removed :])


@settings(FUZZ, max_examples=120)
@given(
    st.data(), st.sampled_from([None, -1, 0, 10**6, 10**30, 1e308, "", "seed", [], [1], {}, {"1": [2]}, True])
)
def test_any_manifest_gives_results_or_a_clear_error(tmp_path, data, value):
    def change(name, content):
        if name != "results.json":
            return content
        manifest = json.loads(content)
        group = manifest["groups"][0]
        table = data.draw(st.sampled_from([manifest, manifest["budget"], group, group["setup"]]))
        table[data.draw(st.sampled_from(sorted(table)))] = value
        return json.dumps(manifest)

    use(tmp_path / "r.zip", repacked(change))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(FUZZ, max_examples=20)
@given(st.floats())
def test_any_numbers_give_results_or_a_clear_error(tmp_path, number):
    def change(name, content):
        return content if name == "results.json" else np.full(len(content) // 8, number).tobytes()

    use(tmp_path / "r.zip", repacked(change))

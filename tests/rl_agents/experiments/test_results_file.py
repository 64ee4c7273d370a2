"""Results files of each format open, and a damaged one gives a clear error."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rl_agents import load_results

DATA = Path(__file__).parents[2] / "data"
FIXTURE = DATA / "results_v1.zip"
FUZZ = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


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


@pytest.mark.parametrize("cut", [0, 30, 0.5, -5])
def test_a_cut_file_of_format_2_gives_a_clear_error(tmp_path, cut):
    load_results(FIXTURE).save(tmp_path)
    data = (path := tmp_path / "results.zip").read_bytes()
    path.write_bytes(data[: int(cut * len(data)) if 0 < cut < 1 else cut])
    with pytest.raises(ValueError, match=r"results\.zip is not a results file"):
        load_results(path)


def test_format_2_holds_all_that_format_1_did(tmp_path):
    (old := load_results(FIXTURE)).save(tmp_path)
    new = load_results(tmp_path)
    pd.testing.assert_frame_equal(new.curves, old.curves)
    assert new.to_dict() == old.to_dict()

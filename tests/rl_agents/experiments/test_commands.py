"""`course-rl compare` and `reproduce`, and the pictures that they draw."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rl_agents
from rl_agents import compare, load_results, reproduce
from rl_agents.cli import main
from rl_agents.plots import style
from rl_agents.reproduce import checks

DATA = Path(__file__).parents[2] / "data"
QUICK = ["--steps", "20", "--seeds", "2", "--workers", "1"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs in an empty folder. Figures are built but not laid out: that is tested below."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(style.Picture, "savefig", lambda self, file, **options: file.write(b"picture"))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments)])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_bare_command_compares_four_agents_and_can_be_run_twice(command):
    status, out, _ = command("compare", *QUICK)
    assert status == 0 and all(
        word in out for word in ("q-learning", "model-based", "linear-q", "dqn", "5.178")
    )
    assert "8 of 8 runs were found" in command("compare", *QUICK)[1]
    [folder] = Path("results").glob("*/")
    assert {"comparison.png", "maps.png", "runs.csv", "results.zip"} <= {
        path.name for path in folder.iterdir()
    }
    assert command("compare", "--load", "results", "--format", "svg")[1].startswith(
        out[: out.index("Tables")]
    )


def test_agents_worlds_and_grids_from_arguments(command):
    arguments = ["sarsa", "chain", "-a", "bonus=q-learning(exploration=CountBonus(2))", "-o", "length=3"]
    status, out, _ = command(
        "compare", *arguments, "-g", "learning_rate=0.1,0.5", *QUICK, "--seeds", "3,7", "--json"
    )
    report = json.loads(out)
    assert status == 0 and report["settings"]["seeds"] == [3, 7] and len(report["runs"]) == 8
    assert report["summary"][0]["agent"] == "bonus, learning_rate=0.1"
    assert report["summary"][0]["optimum"] == pytest.approx(6.2)
    assert any("sweep-learning_rate" in plot for plot in report["plots"])


def test_an_experiment_file_finds_its_worlds_beside_it(command, tmp_path):
    (folder := tmp_path / "study").mkdir()
    shutil.copy(DATA / "book.toml", folder)
    (folder / "study.toml").write_text(
        'envs = ["book.toml"]\nepisodes = 3\nseeds = 1\n'
        '[agents.soft]\nagent = "sarsa"\nexploration = "Softmax(0.5)"\n[agents.td]\n',
        "utf-8-sig",
    )
    runs = json.loads(command("compare", "study/study.toml", "--json")[1])["runs"]
    assert [(run["agent"], run["env"], run["episodes"]) for run in runs] == [
        ("soft", "book.toml", 3),
        ("td", "book.toml", 3),
    ]
    (folder / "study.toml").write_text('agents = ["td"]\nenvs = ["chain"]\nstep = 5')
    assert "study.toml: Unknown key 'step'. Did you mean 'steps'" in command("compare", "study/study.toml")[2]


def test_a_failure_gives_status_1_after_the_table(command):
    status, out, _ = command("compare", "chain", "-a", "td", "-a", "sarsa(learning_rate=9)", *QUICK)
    assert status == 1 and "4.58" in out and "learning_rate must be" in out


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_loaded_results_are_plotted_in_each_format(tmp_path, suffix, start):
    figure = load_results(DATA / "results_v1.zip").plot("regret", path := tmp_path / f"regret.{suffix}")
    assert path.read_bytes().startswith(start)
    at, regret = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(regret, 1.458 * at)


def test_a_sweep_of_a_worlds_option_follows_its_optimum():
    results = compare("td", "chain", seeds=2, steps=5, env_grid={"length": [4, 2, 3]})
    [optimum] = [line for line in results.plot("sweep").axes[0].lines if "V*" in line.get_label()]
    np.testing.assert_allclose(optimum.get_data(), [[2, 3, 4], [8, 6.2, 4.58]])
    with pytest.raises(ValueError, match="one world"):
        results.plot("maps")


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


@pytest.mark.parametrize(
    "grid",
    [
        {"exploration": [rl_agents.EpsilonGreedy(rl_agents.LinearDecay(1, n / 20)) for n in range(count)]}
        for count in (2, 6, 14)
    ]
    + [{"learning_rate": [0.1, 0.101, 0.102, 0.9]}],
)
def test_a_sweeps_labels_stay_apart_and_on_the_page(grid):
    figure = rl_agents.compare("q-learning", "chain", seeds=1, steps=5, grid=grid, workers=1).plot("sweep")
    figure.draw_without_rendering()
    for axes in figure.axes:
        low, high = axes.get_xlim()
        ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
        boxes = [tick.get_window_extent() for tick in ticks]
        assert len(boxes) > 1 and all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert axes.bbox.height > 2 * figure.dpi


def test_long_agent_labels_stay_apart_on_maps():
    label = "a long label that someone typed, exploration=EpsilonGreedy(LinearDecay(start=1, end=0.1))"
    agents = {f"{label} {number}": "q-learning" for number in range(4)}
    figure = rl_agents.compare(agents, "chain", seeds=1, steps=5, workers=1).plot("maps")
    figure.draw_without_rendering()
    titled = [axes for axes in figure.axes if "label" in axes.get_title()]
    boxes = [axes.title.get_window_extent() for axes in titled]
    assert len(titled) == 4 and all("LinearDecay" in axes.get_title() for axes in titled)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())

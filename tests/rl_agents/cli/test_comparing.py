"""`course-rl compare`"""

import json
import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "data"
QUICK = ["--steps", "20", "--seeds", "2", "--workers", "1"]


def test_the_bare_command_compares_five_agents_and_can_be_run_twice(command):
    status, out, _ = command("compare", *QUICK)
    assert status == 0 and all(
        word in out for word in ("exploration function", "model-based", "linear-q", "dqn", "5.178")
    )
    assert "10 of 10 runs were found" in command("compare", *QUICK)[1]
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


def test_an_option_takes_the_place_of_the_files_grid(command, tmp_path):
    (tmp_path / "study.toml").write_text('agents = ["td"]\nenvs = ["chain"]\n[env_grid]\nlength = [3, 5]')
    runs = json.loads(command("compare", "study.toml", "-o", "length=4", "--json", *QUICK)[1])["runs"]
    assert [run["optimum"] for run in runs] == pytest.approx([4.58] * len(runs))


def test_a_failure_gives_status_1_after_the_table(command):
    status, out, _ = command("compare", "chain", "-a", "td", "-a", "sarsa(learning_rate=9)", *QUICK)
    assert status == 1 and "4.58" in out and "learning_rate must be" in out


def test_an_env_in_a_file_gets_an_optimum_regret_and_a_picture_of_the_policy(command):
    status, out, _ = command(
        "compare",
        "q-learning",
        f"{DATA.parents[1] / 'examples' / 'inventory.py'}:Inventory",
        "--gamma",
        0.95,
        *QUICK,
    )
    assert status == 0 and "119.3" in out and "regret" in out and "maps.png" in out, out


def test_a_table_for_a_paper_is_all_that_is_printed(command):
    out = command("compare", "sarsa", "chain", *QUICK, "--table", "latex")[1]
    assert out.startswith(r"\begin{table}") and out.endswith("\\end{table}\n")


def test_a_file_that_is_open_elsewhere_costs_neither_the_table_nor_the_other_files(command, monkeypatch):
    replace = Path.replace

    def locked(draft, target):
        if Path(target).name == "summary.csv":
            raise PermissionError(13, "Access is denied", str(draft))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", locked)
    status, out, error = command("compare", "sarsa", "chain", *QUICK)
    assert (
        status == 1 and "4.580" in out and "summary.csv could not be written" in error and ".tmp" not in error
    )
    assert {"results.json", "curves.csv", "comparison.png"} <= {
        path.name for path in Path().glob("results/*/*")
    }

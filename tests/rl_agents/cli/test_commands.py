import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import rl_agents
from rl_agents.training.settings_text import parse_settings

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture
def command(run):
    """Runs a command that must end with `status`, and gives its errors, its output or its JSON."""

    def checked(*arguments, status=0):
        code, out, err = run(*arguments)
        assert code == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return checked


def test_list(command):
    listed = command("list", "--json")
    assert {"id": "Course/Chain-v0", "time_limit": 100} in listed["worlds"]
    documented = {
        name: kind.__doc__.partition("\n")[0] for name, kind in rl_agents.available_agents().items()
    }
    assert {agent["name"]: agent["description"] for agent in listed["agents"]} == documented
    assert "q-learning" in command("list")


def test_solve(command):
    solved = command("solve", "chain", "--json")
    assert solved["values"] == approx([4.58, 6.2, 8, 10])
    assert solved["policy"] == ["right", "right", "right", "exit"]
    assert "4.825601" in command("solve", "Course/IcySpider-v0", "-o", "slip=0.3")
    assert command("solve", DATA / "racing_car.csv", "--gamma", 0.5, "--horizon", 2, "--json")[
        "values"
    ] == approx([2.75, 1.75, 0])


def test_names_are_printed_as_text(command, tmp_path):
    (tmp_path / "world.csv").write_text("state,action,next_state,probability,reward\n[/bold]x,:smile:,,1,1\n")
    assert {"[/bold]x", ":smile:"} <= {*command("solve", tmp_path / "world.csv").split()}


def test_train_and_save(command, tmp_path):
    arguments = (
        "train",
        "chain",
        "--steps",
        2000,
        "-s",
        "exploration=UCB(5)",
        "-s",
        "learning_rate=0.5",
        "--save",
        tmp_path / "agent",
    )
    report = command(*arguments, "--json")
    assert report["value"] == report["optimum"] == approx(4.58)
    assert report["q_values"][3] == [approx(10), None]
    assert rl_agents.load(tmp_path / "agent").exploration == rl_agents.UCB(5)
    assert "exists already" in command(*arguments, status=1)


@pytest.mark.parametrize("world", [[], ["Course/GridAE-v0"]])
def test_train_from_a_log(command, world):
    log = DATA / "lecture_episodes_from_a_spreadsheet.csv"
    report = command(
        "train", *world, "--episodes", log, "--agent", "direct-evaluation", "--gamma", 1, "--json"
    )
    assert dict(zip(report["states"], report["values"], strict=True)) == approx(
        {"A": -10, "B": 8, "C": 4, "D": 10, "E": -2}
    )


def test_train_says_when_values_are_unbounded(command):
    printed = command("train", "racing-car", "--gamma", 1, "--steps", 100)
    assert "time limit of 100 steps" in printed
    assert "unbounded" in printed


def test_train_without_a_model_or_with_sb3(command):
    assert "mean return" in command("train", "CartPole-v1", "--agent", "linear-q", "--episodes", 2)
    assert command("train", "chain", "--agent", "dqn", "--steps", 32, "--json")["optimum"] == approx(4.58)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "icy-spidr"], "Course/IcySpider-v0"),
        (["solve", "absent.toml"], "absent.toml: No such file"),
        (["solve", "CartPole-v1"], "no exact model"),
        (["solve", DATA / "racing_car.csv", "--gamma", 1], "unbounded"),
        (["solve", "chain", "-o", "slip"], "KEY=VALUE"),
        (["solve", "chain", "-o", "lenght=3"], "length"),
        (["train", "--agent", "sarza"], "'sarsa'"),
        (["train", "-s", "exploration=Epsilon(1)"], "EpsilonGreedy"),
        (["train", "--steps", 5, "--episodes", 5], "not both"),
        (["train", "--passes", 5], "--passes is for a log"),
    ],
)
def test_errors_are_one_line(command, arguments, message):
    printed = command(*arguments, status=1)
    assert message in printed
    assert printed.count("\n") == 1


def test_settings_are_parsed_and_never_run():
    parsed = parse_settings(
        [
            "a=1e-3",
            "b=true",
            "planner=policy-iteration",
            "trace-decay=0.5",
            "c=os.remove('x')",
            "d={B: east}",
            "e=EpsilonGreedy(LinearDecay(1, end=0.1))",
        ]
    )
    assert parsed == {
        "a": 0.001, "b": True, "planner": "policy-iteration", "trace_decay": 0.5,
        "c": "os.remove('x')", "d": {"B": "east"},
        "e": rl_agents.EpsilonGreedy(rl_agents.LinearDecay(1, 0.1)),
    }  # fmt: skip


def test_numbers_are_typed_as_in_files(command):
    assert "4.825601" in command("solve", "icy-spider", "-o", "slip=0,3", "--gamma", "19/20")
    assert parse_settings(["a=-1/4", "b=4,2", "c=x/y"]) == {"a": -0.25, "b": (4, 2), "c": "x/y"}


def test_a_grids_states_are_listed_with_their_cells(command):
    rows = [line.split() for line in command("solve", "grid-ae").splitlines()]
    assert ["D", "1,", "2", "10", "exit"] in rows


def test_a_passive_agent_is_measured_against_the_policy_that_it_follows(command):
    """At random on two cells with γ = 0.5, V = −1 + 0.5·(V + 10)/2."""
    arguments = "train", "chain", "-o", "length=2", "--gamma", 0.5, "-a", "td", "--steps", 100
    assert command(*arguments, "--json")["followed_value"] == approx(2)
    assert "the policy that it follows is 2.000000" in command(*arguments)


def test_output_is_utf8_wherever_it_goes():
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "rl_agents", "solve"], env=environment, capture_output=True)
    assert "γ = 0.95" in done.stdout.decode()


def test_train_says_why_it_fell_short_and_only_then(command):
    assert "no-reward-seen" in command("train", "dyna-maze", "--steps", 10)
    assert "fell short" not in command("train", "chain", "--steps", 1000)


@pytest.mark.parametrize("name", ["solve", "train"])
def test_a_name_cannot_steer_the_terminal(command, tmp_path, name):
    world = tmp_path / "world.csv"
    world.write_text("state,action,next_state,probability,reward\nred\x1b[31m,go\x1b[2J,,1,1\n")
    printed = command(name, world)
    assert "red" in printed
    assert "\x1b" not in printed

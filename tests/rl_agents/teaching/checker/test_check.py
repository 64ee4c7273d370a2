import json
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import rl_agents
from rl_agents.cli import main
from rl_agents.custom.loading import run_file
from rl_agents.registry import agent_named
from rl_agents.teaching.checker import checking
from rl_agents.teaching.checker.examiner import inferred_method, results_of
from rl_agents.teaching.checker.verdicts import MISCONCEPTIONS, Report, Untestable

SOLUTIONS = Path(__file__).with_name("solutions.py")
STARTERS = Path(__file__).parents[4] / "examples" / "student"
solutions = run_file(SOLUTIONS)
TARGET = """future = 0 if step.terminated else max(self.q[step.next_state][a] for a in step.next_actions)
        old = self.q[step.state][step.action]
        self.q[step.state][step.action] += self.learning_rate * (step.reward + self.gamma * future - old)"""


def examined(kind, method):
    """In this process, which is quicker."""
    return Report(kind.__name__, method, list(results_of(kind, {}, method)))


def homework(folder, body=TARGET, before=""):
    starter = (STARTERS / "q_learning.py").read_text("utf-8")
    path = folder / "my agent.py"
    path.write_text(before + starter[: starter.index("raise NotImpl")] + body + "\n", "utf-8")
    return path


@pytest.mark.parametrize("name", solutions.RIGHT)
def test_right_solutions_pass_everything(name):
    report = examined(*solutions.RIGHT[name][:2])
    assert {result.status for result in report.results} == {"passed"}, report


@pytest.mark.parametrize("name", solutions.PARTLY_TESTABLE)
def test_what_cannot_be_tested_is_not_failed(name):
    report = examined(*solutions.PARTLY_TESTABLE[name][:2])
    assert {result.status for result in report.results} - {"passed"} == {"untested"}, report
    assert report.gradescope()["score"] == (100 if report else 0)


@pytest.mark.parametrize("name", solutions.WRONG)
def test_each_mistake_gets_its_own_diagnosis_and_no_other(name):
    kind, method, misconception = solutions.WRONG[name]
    report = examined(kind, method)
    assert not report
    assert report.misconceptions == [misconception], report


def test_every_misconception_has_a_wrong_solution():
    assert {entry[2] for entry in solutions.WRONG.values()} >= MISCONCEPTIONS.keys()


def test_a_failure_shows_the_case_and_both_numbers():
    text = str(examined(*solutions.WRONG["QNeverEnds"][:2]))
    assert "Q(A, 0) = 2, Q(B, 0) = 10. Action 0 from A to B pays 3, with terminated true." in text
    assert "Q(A, 0) ← 2 + 0.25·(3 − 2) = 2.25" in text
    assert "Q(A, 0) = 4.25" in text  # 2 + 0.25·(3 + 0.8·10 − 2)


@pytest.mark.parametrize(
    ("kind", "file", "method"),
    [
        (solutions.Arrays, "hw.py", "q-learning"),
        (solutions.OneUpdateLate, "hw.py", "sarsa"),
        (solutions.Arrays, "my_sarsa.py", "sarsa"),
        (solutions.WRONG["SarsaIsQ"][0], "q_learning.py", "sarsa"),
        (solutions.TD, "hw.py", "td"),
        (solutions.Sweeper, "hw.py", "value-iteration"),
    ],
)
def test_the_method_is_inferred(kind, file, method):
    assert inferred_method(kind, file, {}) == method


def test_another_method_is_not_taken_for_one_of_ours():
    with pytest.raises(Untestable, match="cannot be checked"):
        inferred_method(solutions.Arrays, "expected_sarsa.py", {})


def test_a_noisy_file_gives_gradescopes_format_without_torch(tmp_path, capfd):
    body = f"print('{{'); assert 'torch' not in sys.modules\n        {TARGET}".replace(
        "step.terminated", "step.terminated or step.truncated"
    )
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "check",
                str(homework(tmp_path, body, "import sys\nprint('hello')\n")),
                "--json",
                "--points",
                "16",
            ]
        )
    results = json.loads(capfd.readouterr().out)
    assert results["score"] == 14 == sum(test["score"] for test in results["tests"])
    (failed,) = [test for test in results["tests"] if test["status"] == "failed"]
    assert (failed["max_score"], failed["extra_data"]) == (2, {"misconception": "time-limit-as-terminal"})


def test_a_class_can_be_checked_with_options():
    class Picky(solutions.Arrays):
        def __init__(self, gamma, rng, size):
            super().__init__(size, 2, gamma, rng)

    assert rl_agents.check(Picky, size=4)


@pytest.mark.parametrize(
    ("body", "misconception", "shown"),
    [
        ("while step.truncated: pass\n        " + TARGET, "too-slow", "while step.truncated: pass"),
        ("import os; os._exit(3)", "crash", "status 3"),
        ("raise SystemExit(input())", "crash", "EOFError"),
        ("if:", "crash", "SyntaxError"),
    ],
)
def test_code_that_loops_or_dies_gets_a_report(tmp_path, body, misconception, shown):
    report = rl_agents.check(homework(tmp_path, body), time_limit=1.5 if misconception == "too-slow" else 60)
    assert not report
    assert report.misconceptions == [misconception]
    assert shown in str(report)


def test_a_child_that_cannot_stop_itself_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "_GRACE_SECONDS", -59.7)
    path = homework(tmp_path, before="import time; time.sleep(100)\n")
    assert rl_agents.check(path, time_limit=60).misconceptions == ["too-slow"]


def test_bad_input_is_named(tmp_path):
    with pytest.raises(FileNotFoundError):
        rl_agents.check(tmp_path / "absent.py")
    with pytest.raises(ValueError, match=r"ends in \.py"):
        rl_agents.check("my_agent")
    with pytest.raises(ValueError, match="Did you mean 'sarsa'"):
        rl_agents.check(SOLUTIONS, "sarse")
    with pytest.raises(ValueError, match=r"several agents.*solutions\.py:Dicts"):
        agent_named(str(SOLUTIONS))
    with pytest.raises(ValueError, match="Did you mean 'Dicts'"):
        agent_named(f"{SOLUTIONS}:Dict")
    with pytest.raises(ValueError, match="is broken: SyntaxError"):
        agent_named(str(homework(tmp_path, "if:")))


@pytest.mark.parametrize("starter", sorted(STARTERS.glob("*.py")), ids=lambda path: path.name)
def test_a_starter_asks_to_be_filled_in(starter):
    kind = agent_named(str(starter))
    assert "NotImplementedError" in str(examined(kind, inferred_method(kind, starter.name, {})))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("which", ["learner", "planner"])
def test_the_same_file_trains_saves_and_loads(tmp_path, which, seed):
    source = str(homework(tmp_path)) if which == "learner" else f"{SOLUTIONS}:Sweeper"
    agent = rl_agents.make(source, "chain", seed=seed).learn(1500)
    assert rl_agents.state_values(agent) == pytest.approx([4.58, 6.2, 8, 10], abs=0.01)
    agent.save(tmp_path / "saved.zip")
    for named in (source, None):
        loaded = rl_agents.load(tmp_path / "saved.zip", agent=named)
        np.testing.assert_equal(rl_agents.q_values(loaded), rl_agents.q_values(agent))


def test_a_files_class_reaches_a_process_that_never_ran_the_file(tmp_path):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(3, 2, 0.9, None).q_value(2, 1))"
    sent = cloudpickle.dumps(agent_named(str(homework(tmp_path))))
    assert (
        subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True).stdout.strip() == b"0.0"
    )


def test_an_edited_file_is_read_again(tmp_path):
    path = str(homework(tmp_path))
    first = agent_named(path)
    assert agent_named(path) is first
    homework(tmp_path, "pass")
    assert agent_named(path) is not first

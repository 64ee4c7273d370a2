"""`check` and `grade`, with their child processes, and the command."""

import csv
import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import rl_agents
from rl_agents.teaching.checker.grading import grade

TIME_LIMIT_AS_END = "step.terminated |= step.truncated\n        UPDATE"


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_a_noisy_file_gives_gradescopes_format_without_torch(homework, run):
    body = f"print('{{'); assert not {{'torch', 'numba'}} & set(sys.modules)\n        {TIME_LIMIT_AS_END}"
    status, output, _ = run("check", homework(body, "import sys\nprint('hello')\n"), "--json", "--points", 20)
    results = json.loads(output)
    assert status == 0
    assert results["score"] == 18 == sum(test["score"] for test in results["tests"])
    (failed,) = [test for test in results["tests"] if test["status"] == "failed"]
    assert (failed["max_score"], failed["extra_data"]) == (2, {"misconception": "time-limit-as-terminal"})


def test_a_function_can_be_checked_with_options():
    def value_iteration(P, gamma, how_often):
        V = [0.0] * len(P)
        for _ in range(how_often):
            V = [max(sum(p * (r + gamma * V[n]) for p, n, r, _ in P[s][a]) for a in P[s]) for s in P]
        return V

    assert rl_agents.check(value_iteration, how_often=50).score() == 100


def test_bad_input_is_named(tmp_path, homework):
    with pytest.raises(FileNotFoundError):
        rl_agents.check(tmp_path / "absent.py")
    with pytest.raises(ValueError, match=r"ends in \.py"):
        rl_agents.check("my_agent")
    with pytest.raises(ValueError, match=r"no \.py files"):
        grade(tmp_path)
    with pytest.raises(ValueError, match="Did you mean 'sarsa'"):
        rl_agents.check(homework(), "sarse")
    with pytest.raises(ValueError, match="Did you mean 'in-place-sweep'"):
        rl_agents.check(homework(), forbid=["in-place"])


@pytest.mark.skipif(sys.platform != "linux", reason="The limit on memory holds on Linux only.")
def test_each_hostile_file_costs_only_its_own_marks(tmp_path, homework):
    bodies = {
        "loops": ("while True: pass", "too-slow", "while True: pass"),
        "prints": ("while True: print('x' * 1000)", "too-slow", "print('x'"),
        "sleeps": ("import time; time.sleep(100)", "too-slow", "sleep(100)"),
        "holds the lock": ("9 ** 9 ** 9", "too-slow", "had not finished"),
        "waits": ("import threading; threading.Event().wait()", "too-slow", "wait()"),
        "dies": ("import os; os._exit(3)", "crash", "status 3"),
        "exits": ("raise SystemExit(0)", "crash", "SystemExit"),
        "asks": ("input()", "crash", "EOFError"),
        "recurses": ("self.update(step)", "crash", "RecursionError"),
        "unfinished": ("if:", "crash", "SyntaxError"),
        "escapes": ("raise ValueError('\\x1b[2J')", "crash", "ValueError: \\x1b[2J"),
        "eats": ("self.all = bytearray(2**32)", "too-much-memory", "MemoryError"),
    }
    for name, (body, _, _) in bodies.items():
        homework(body, name=f"{name}.py")
    homework(before="raise OSError('at the top')\n", name="top.py")
    reports = grade(tmp_path, time_limit=0.4, workers=3).reports
    for name, (_, misconception, shown) in bodies.items():
        report = reports[f"{name}.py"]
        assert (report.score(), report.misconceptions) == (0, [misconception]), report
        assert shown in str(report)
    assert "at the top" in str(reports["top.py"])


def test_a_class_is_graded_into_a_folder(tmp_path, homework, run):
    names = ["=1+1.py", 'Zoë, "Z".py', "a?.py", "A_.py", "random.py"] if sys.platform == "linux" else ["a.py"]
    for name in names:
        homework("open('litter', 'w').close()\n        UPDATE", name=f"class/{name}")
    homework(TIME_LIMIT_AS_END, name="class/ben/code/agent.py")
    homework("import os; os._exit(1)", name="class/cy.py")
    homework(name="class/.ipynb_checkpoints/old.py")
    (tmp_path / "class" / "di.py").write_text("x = 1")
    (tmp_path / "class" / "ed.zip").write_text("")
    status, output, _ = run("check", tmp_path / "class", "--method", "q-learning", "--points", 10)
    assert status == 0
    assert "ed.zip" in output

    out = tmp_path / "class-grades"
    rows = {row["submission"]: row for row in rows_of(out / "scores.csv")}
    expected = {name.replace("=", "'="): 10 for name in names} | {"ben": 9, "cy.py": 0, "di.py": 0}
    assert {name: float(row["score"]) for name, row in rows.items()} == expected
    assert [name for name, row in rows.items() if row["needs_reader"] == "yes"] == ["di.py"]
    assert len({row["report"].casefold() for row in rows.values()}) == len(rows)
    assert "A time limit is treated as the end" in (out / rows["ben"]["report"]).read_text("utf-8")
    counts = {row["misconception"]: row["students"] for row in rows_of(out / "misconceptions.csv")}
    assert counts == {"time-limit-as-terminal": "1", "crash": "1"}
    assert not list(tmp_path.rglob("litter"))
    assert "exists already" in run("check", tmp_path / "class")[2]


def test_the_installed_command_shows_a_failure_and_none_of_the_codes_prints(homework):
    command = Path(sysconfig.get_path("scripts"), "course-rl")
    path = homework(f"print('noise')\n        {TIME_LIMIT_AS_END}")
    finished = subprocess.run([command, "check", path], capture_output=True, encoding="utf-8")
    assert finished.returncode == 1
    assert "noise" not in finished.stdout + finished.stderr
    assert "FAILED    A time limit is not the end" in finished.stdout

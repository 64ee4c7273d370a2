import warnings
from pathlib import Path

import pytest

from rl_agents.teaching.checker.examiner import Examiner
from rl_agents.teaching.checker.jobs import Job
from rl_agents.teaching.checker.learning import result_test, training_test
from rl_agents.teaching.checker.report import Report

UPDATE = """future = 0 if step.terminated else max(self.q[step.next_state][a] for a in step.next_actions)
        old = self.q[step.state][step.action]
        self.q[step.state][step.action] += self.learning_rate * (step.reward + self.gamma * future - old)"""


@pytest.fixture
def examine(tmp_path):
    """Checks source text or a class in this process, which is quicker than `check`."""

    def examined(code, *methods, name="homework.py", **settings):
        if isinstance(code, str):
            (tmp_path / name).write_text(code, "utf-8")
            code = str(tmp_path / name)
        with warnings.catch_warnings(action="ignore"):
            report = Report(name, Examiner(Job(code, methods, **settings)).examine())
        print(report)  # which pytest shows whole if the test fails
        return report

    return examined


@pytest.fixture
def homework(tmp_path):
    """Writes the starter file for Q-learning with a body for `update`, which is right by default."""

    def written(body=UPDATE, before="", name="my agent.py"):
        starter = (Path(__file__).parents[4] / "examples" / "student" / "q_learning.py").read_text("utf-8")
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        body = body.replace("UPDATE", UPDATE)
        path.write_text(before + starter[: starter.index("raise NotImpl")] + body + "\n", "utf-8")
        return path

    return written


@pytest.fixture
def no_training(monkeypatch):
    """Leaves out the last two tests, which are the slowest, so that a slip has to be caught by the others."""
    monkeypatch.setattr(training_test, "learns_the_small_grid", lambda *arguments: None)
    monkeypatch.setattr(result_test, "returns_what_it_learned", lambda *arguments: None)

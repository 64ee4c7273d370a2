"""The files that students write are agents too: they train, save and load."""

import re
import subprocess
import sys
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

import rl_agents
from rl_agents.registry import agent_named, load_learner, make_learner

SOLUTIONS = Path(__file__).with_name("solutions.py")
STUDENTS_PAGE = Path(__file__).parents[4] / "docs" / "students.md"


def test_the_learner_in_the_docs_learns_the_large_lake(tmp_path):
    code = re.search(r'title="my_agent.py"\n(.*?)```', STUDENTS_PAGE.read_text("utf-8"), re.DOTALL)[1]
    (path := tmp_path / "my_agent.py").write_text(code, "utf-8")
    agent = make_learner(str(path), "FrozenLake8x8-v1", seed=0, gamma=0.99).learn(200_000)
    moves, rewards = np.zeros((64, 64)), np.zeros(64)
    for state, row in gym.make("FrozenLake8x8-v1").unwrapped.P.items():
        for p, next_state, reward, terminated in row[np.argmax(agent.plain.q[state])]:
            moves[state, next_state] += p * (not terminated)
            rewards[state] += p * reward
    assert (
        np.linalg.solve(np.eye(64) - 0.99 * moves, rewards)[0] > 0.25
    )  # the optimum is 0.41, and chance 0.001


def test_a_file_with_no_single_agent_is_named(homework):
    with pytest.raises(ValueError, match=r"several agents.*solutions\.py:Dicts"):
        agent_named(str(SOLUTIONS))
    with pytest.raises(ValueError, match="Did you mean 'Dicts'"):
        agent_named(f"{SOLUTIONS}:Dict")
    with pytest.raises(ValueError, match="is broken: SyntaxError"):
        agent_named(str(homework("if:")))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("which", ["learner", "planner"])
def test_the_same_file_trains_saves_and_loads(tmp_path, homework, which, seed):
    source = str(homework()) if which == "learner" else f"{SOLUTIONS}:Sweeper"
    agent = make_learner(source, "chain", seed=seed).learn(1500)
    assert rl_agents.state_values(agent) == pytest.approx([4.58, 6.2, 8, 10], abs=0.01)
    agent.save(tmp_path / "saved.zip")
    for named in (source, None):
        loaded = load_learner(tmp_path / "saved.zip", agent=named)
        np.testing.assert_equal(rl_agents.q_values(loaded), rl_agents.q_values(agent))


def test_a_files_class_reaches_a_process_that_never_ran_the_file(homework):
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(3, 2, 0.9, None).q_value(2, 1))"
    sent = cloudpickle.dumps(agent_named(str(homework())))
    assert (
        subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True).stdout.strip() == b"0.0"
    )


def test_an_edited_file_is_read_again(homework):
    path = str(homework())
    first = agent_named(path)
    assert agent_named(path) is first
    homework("pass")
    assert agent_named(path) is not first

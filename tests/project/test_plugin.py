"""The example plugin, really installed, beside a broken one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
PROGRAM = """
import json, gymnasium as gym, rl_agents
from rl_agents.cli import main

env = gym.make("Lily/Pond-v0")
agent = rl_agents.make("optimist", env, seed=0).learn(2000)
agent.save("optimist")
values = [rl_agents.state_values(each)[0] for each in (agent, rl_agents.load("optimist"))]
regrets = rl_agents.compare(["optimist"], ["Lily/Pond-v0"], seeds=2, steps=200).runs["regret"].tolist()
print(json.dumps({"values": values, "regrets": regrets, "agents": [*rl_agents.available_agents()]}))
"""


def test_the_example_plugin_installs_and_runs(tmp_path):
    site = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        site,
    ]
    subprocess.run([*install, EXAMPLE], check=True, capture_output=True)
    broken = site / "broken-1.0.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (broken / "entry_points.txt").write_text("[rl_agents.agents]\nwonky = no_such_module:Agent\n")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["values"] == pytest.approx([-1 - 0.9 - 0.81 + 0.729 * 10] * 2, abs=1e-3)
    assert min(report["regrets"]) > 0
    assert {"optimist", "q-learning"} <= {*report["agents"]} - {"wonky"}
    assert done.stderr.count("The agent plugin 'wonky'") == 1

"""The commands work where torch cannot be imported, unless they are asked for a network."""

import subprocess
import sys

PROGRAM = """
import shlex, sys
from rl_agents.cli import main

class NoTorch:
    def find_spec(self, name, path=None, target=None):
        assert name not in ("torch", "stable_baselines3"), f"{name} was imported"

sys.meta_path.insert(0, NoTorch())
for line in sys.argv[1:]:
    try:
        main(shlex.split(line))
    except SystemExit as stop:
        assert stop.code == 0, line
"""
COMMANDS = [
    "list",
    "solve chain",
    "train chain --steps 20 --save agent.zip",
    "view chain --load agent.zip --save replay.png --size 200 200",
    "view chain --agent sarsa --steps 20 --save learning.png --size 200 200",
    "compare q-learning model-based chain --steps 20 --seeds 2",
    "explain q-learning --world chain",
    "exercise sarsa --seed 1",
    "reproduce lecture",
]


def test_commands_run(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *COMMANDS], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "1 of 1 reproduced" in done.stdout

"""Whole commands, from the shell: with an empty Numba cache, and again with a full one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rl_agents
from benchmarks.harness import Comparison

STUDENT = Path(__file__).parents[1] / "examples" / "plugin" / "lily_pond" / "optimist.py"
COMMANDS = [
    "list",
    "solve icy-spider",
    "solve grid.toml",
    "train chain --steps 1000",
    "train icy-spider --steps 10000000",
    "train --episodes million.csv",
    "explain value-iteration --world chain",
    "explain q-learning --world chain",
    "exercise sarsa --seed 1",
    "check student.py",
    "view icy-spider --save picture.png --overwrite",
    "compare",
]


def seconds_of(arguments, folder, cache):
    began = time.perf_counter()
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def measure():
    with tempfile.TemporaryDirectory() as folder:
        rows = ["S" + " ." * 299, *["." + " ." * 299] * 298, ". " * 299 + "+1"]
        Path(folder, "grid.toml").write_text('slip = 0.2\nmap = """\n' + "\n".join(rows) + '\n"""\n')
        Path(folder, "student.py").write_text(STUDENT.read_text("utf-8"), "utf-8")
        walks = list(
            rl_agents.record_episodes(
                rl_agents.make("random", "icy-spider", seed=0), "icy-spider", 1000, seed=0
            )
        )
        rl_agents.Episodes.from_steps(walks * (1 + 10**6 // sum(map(len, walks)))).write(
            Path(folder, "million.csv")
        )
        yield Comparison(
            "Starting Python and importing SB3",
            seconds_of(["-c", "import stable_baselines3"], folder, folder),
        )
        for command in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                for state in ("cold", "warm"):
                    fresh_results = ["--out", state] if command == "compare" else []
                    seconds = seconds_of(["-m", "rl_agents", *command.split(), *fresh_results], folder, cache)
                    yield Comparison(f"`{command}`, {state}", seconds)

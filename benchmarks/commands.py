"""Whole commands, from the shell, against starting Python and against a student's own script."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Comparison, best_seconds

ROOT = Path(__file__).parents[1]
SMALL = [
    "solve icy-spider",
    "explain value-iteration --world chain",
    "explain q-learning --world chain",
    "exercise sarsa --seed 1",
]
OTHERS = ["list", "solve inventory.py:Inventory", "solve grid.toml", "train icy-spider", "compare"]
TRAIN = "train FrozenLake-v1 --steps 50000"
NUMPY_SCRIPT = """
import gymnasium as gym
from plain_loops import q_learning
q_learning(gym.make("FrozenLake-v1"), 50_000)
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("examples/inventory.py", "benchmarks/plain_loops.py"):
            Path(folder, Path(name).name).write_bytes((ROOT / name).read_bytes())
        rows = ["S" + " ." * 299, *["." + " ." * 299] * 298, ". " * 299 + "+1"]
        Path(folder, "grid.toml").write_text('slip = 0.2\nmap = """\n' + "\n".join(rows) + '\n"""\n')

        def python(*arguments, cache=folder):
            began, environment = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
            subprocess.run(
                [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True
            )
            return time.perf_counter() - began

        def command(line, cache=folder):
            return python("-m", "rl_agents", *line.split(), cache=cache)

        def cold(line):
            with tempfile.TemporaryDirectory() as cache:
                return command(line, cache)

        for line in SMALL:
            ours, peer = best_seconds(
                lambda line=line: command(line), lambda: python("-c", "import gymnasium")
            )
            yield Comparison(f"`{line}`", ours, "`import gymnasium`", peer, 1 / 4)
        command(TRAIN)
        second = command(TRAIN)  # a short job is compiled when it is met again
        *ours, peer = best_seconds(
            lambda: cold(TRAIN), lambda: command(TRAIN), lambda: python("-c", NUMPY_SCRIPT)
        )
        yield Comparison(f"`{TRAIN}`, cold", ours[0], "a NumPy script", peer, 1 / 3)
        yield Comparison(f"`{TRAIN}`, the second run, which compiles", second, "a NumPy script", peer)
        yield Comparison(f"`{TRAIN}`, warm", ours[1], "a NumPy script", peer, 1 / 1.5)
        for line in OTHERS:
            yield Comparison(f"`{line}`, the first time", cold(line))

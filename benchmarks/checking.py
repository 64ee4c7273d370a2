"""`course-rl check` as a whole process: one file, and a class of 300 with the usual mistakes."""

import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Comparison, best_seconds

COMMAND = Path(sysconfig.get_path("scripts"), "course-rl")
SOLUTION = """
import numpy as np

def q_learning(env, episodes, alpha, gamma, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        (s, _), terminated, truncated = env.reset(), False, False
        while not (terminated or truncated):
            a = env.action_space.sample() if np.random.random() < epsilon else Q[s].argmax()
            n, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[n].max() * (not terminated) - Q[s, a])
            s = n
    return Q
"""
# Half of the class is right. Of the mistakes, some have a name, and some also stop it from learning.
MISTAKES = [
    *[("", "")] * 6,
    ("gamma * ", ""),
    (".max()", ".min()"),
    ("argmax", "argmin"),
    ("(not terminated)", "(not (terminated or truncated))"),
    ("- Q[s, a])", "- Q[n, a])"),
    ("s = n", "s = m"),
]
HANGS = ("s = n", "while True: pass")


def run(*command):
    subprocess.run(command, capture_output=True, check=True)


def measure():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "class")).mkdir()
        for student in range(300):
            mistake = HANGS if student in (100, 200) else MISTAKES[student % len(MISTAKES)]
            (folder / f"{student}.py").write_text(SOLUTION.replace(*mistake), "utf-8")
        ours, bare = best_seconds(
            lambda: run(COMMAND, "check", folder / "0.py"),
            lambda: run(sys.executable, "-c", "import gymnasium"),
        )
        yield Comparison("`check` on one file", ours, "`import gymnasium`", bare, target=0.25)
        began = time.perf_counter()
        run(COMMAND, "check", folder, "--method", "q-learning", "--workers", "2")
        yield Comparison("`check` on 300 files, two of which hang, on two cores", time.perf_counter() - began)

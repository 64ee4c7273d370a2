import os
import subprocess
import sys
from bisect import bisect_right

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_envs.support import jit

RULE = """
from dataclasses import dataclass
import numpy as np
from rl_envs.support.jit import Part
from helper import bonus

@dataclass
class Rule(Part):
    values: np.ndarray

    def target(self, reward):
        return reward + bonus() + {method}
"""
HELPER = "SCALE = {constant}\n\ndef bonus():\n    return SCALE * {function}\n"
LOOP = """
import numpy as np
from rl_envs.support import jit
from rule import Rule

def loop(rule):
    return rule.target(1.0)

kernel = jit.Kernel(loop)
result = kernel(Rule(np.zeros(1)))
[build] = kernel._builds.values()
print(result, len(build.dispatcher.stats.cache_hits))
"""


def start(folder, **edits):
    numbers = {"method": 0, "function": 1, "constant": 10} | edits
    for name, text in {
        "rule.py": RULE.format(**numbers),
        "helper.py": HELPER.format(**numbers),
        "loop.py": LOOP,
    }.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)
    environment = {**os.environ, "COURSE_RL_COMPILE_AFTER": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(
        [sys.executable, "loop.py"], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )


def test_cold_starts_agree_and_an_edit_anywhere_never_runs_stale_code(tmp_path):
    together = [start(tmp_path) for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in together] == ["11.0"] * 3
    assert start(tmp_path).communicate()[0] == "11.0 1\n"
    for edit, expected in [({"method": 5}, 16), ({"function": 2}, 21), ({"constant": 30}, 31)]:
        assert start(tmp_path, **edit).communicate()[0] == f"{expected}.0 0\n"


def scale():
    return 1.0


def scaled(x):
    return scale() * x


def test_an_edit_in_the_same_process_never_runs_stale_code(monkeypatch):
    kernel = jit.Kernel(lambda x: scaled(x) + 1)
    assert kernel.bind(3.0, seconds=1e9)() == 4
    monkeypatch.setitem(globals(), "scale", lambda: 2.0)
    assert kernel.bind(3.0, seconds=1e9)() == 7


def draw(rng, out):
    out[0], out[1], out[2] = rng.random(), rng.standard_normal(), rng.standard_gamma(2.5)


def search(values, x, low, high):
    return bisect_right(values, x, low, high)


DRAW, SEARCH = jit.Kernel(draw), jit.Kernel(search)


def test_compiled_code_draws_what_numpy_draws_and_leaks_no_reference():
    rng, twin, ours, theirs = np.random.default_rng(0), np.random.default_rng(0), np.zeros(3), np.zeros(3)
    compiled = DRAW.bind(rng, ours, seconds=1e9)
    references = sys.getrefcount(rng), sys.getrefcount(ours)
    for _ in range(2000):
        compiled(), draw(twin, theirs)
        assert ours.tolist() == theirs.tolist()
    assert (sys.getrefcount(rng), sys.getrefcount(ours)) == references


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=40), st.integers(-1, 21), st.data())
def test_compiled_bisection_is_the_standard_librarys(values, x, data):
    high = data.draw(st.integers(0, len(values)))
    arguments = np.sort(values).astype(float), float(x), data.draw(st.integers(0, high)), high
    assert SEARCH.bind(*arguments, seconds=1e9)() == search(*arguments)


def test_a_kernel_is_interpreted_until_compiling_pays(monkeypatch):
    monkeypatch.setattr(jit, "PATIENCE", 1.0)
    kernel = jit.Kernel(lambda x: x + 1)
    assert not jit.is_compiled(kernel.bind(1, seconds=0.01))
    assert jit.is_compiled(kernel.bind(1, seconds=10))
    assert kernel(1) == 2

import os
import subprocess
import sys

import numba
import pytest

from rl_envs.support import jit
from rl_envs.support.jit import primitives

SCRIPT = """
import sys
from rl_envs.support import jit
bound = jit.Kernel(jit.where).bind(False, 1.0, 2.0, seconds=0.2)
print(bound(), jit.is_compiled(bound), "numba" in sys.modules)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "PATIENCE", 1.0)
    return tmp_path


def ours(seconds):
    """A new kernel of our own, for a job that is worth compiling for (1e9) or only loading for (0.2)."""
    bound = jit.Kernel(primitives.where).bind(False, 1.0, 2.0, seconds=seconds)
    return bound(), jit.is_compiled(bound)


def test_another_process_loads_our_code_and_imports_numba_only_if_it_is_there(folder):
    def run():
        settings = os.environ | {"COURSE_RL_COMPILE_AFTER": "1"}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=settings, text=True).split()

    assert run() == ["2.0", "False", "False"]
    ours(1e9)
    assert run() == ["2.0", "True", "True"]


def test_a_users_code_is_never_stored(folder, monkeypatch):
    assert jit.Kernel(lambda x: x + 1).bind(1, seconds=1e9)() == 2
    monkeypatch.setattr(primitives, "int", lambda number: 7, raising=False)
    assert jit.Kernel(primitives.as_index).bind(1, seconds=1e9)() == 7
    assert not list(folder.iterdir())


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:900] + bytes(99) + b[999:]])
def test_a_damaged_file_is_passed_over_and_replaced(folder, damage):
    ours(1e9)
    [file] = folder.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [ours(0.2), ours(1e9), ours(0.2)] == [(2, False), (2, True), (2, True)]


def test_a_folder_that_cannot_be_written_stops_nothing(folder):
    (folder / "course-rl").write_text("a file, where the folder would be")
    assert ours(1e9) == (2, True)


def test_numba_can_be_switched_off(folder, monkeypatch):
    ours(1e9)
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    assert ours(1e9) == (2, False)


def test_a_job_too_short_to_compile_for_is_compiled_when_it_comes_again(folder):
    assert [ours(0.5), ours(0.5)] == [(2, False), (2, True)]

"""The bare `gym.make`, in fresh interpreters, after each kind of install."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BARE_MAKE = "import gymnasium as gym; print(gym.make('Course/Chain-v0').reset()[0])"
LIGHT_PLUGIN = """
import gymnasium as gym

def register():
    gym.register("Other/Lake-v0", entry_point="gymnasium.envs.toy_text:FrozenLakeEnv")
"""


def run(code, folder, python=sys.executable, flags=(), check=True):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [python, *flags, "-c", code]
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=120)
    assert not check or result.returncode == 0, result.stderr
    return result


def build(kind, source, into):
    code = f"import hatchling.build as b; print(b.build_{kind}({str(into)!r}))"
    return into / run(code, source).stdout.split()[-1]


def install(wheel, folder):
    """A new environment that borrows our libraries, but runs none of our .pth files."""
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(paths["purelib"])
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return shutil.which("python", path=paths["scripts"])


def add_plugin(folder, name, source):
    (folder / f"{name}.py").write_text(source)
    (folder / f"{name}-1.0.dist-info").mkdir()
    entries = f"[console_scripts]\nx = a:b\n\n[rl_envs.environments]\n{name} = {name}:register\n"
    (folder / f"{name}-1.0.dist-info" / "entry_points.txt").write_text(entries)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    for name in ("rl_envs", "rl_agents", "startup"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_a_wheel_built_from_the_sdist(checkout, tmp_path):
    shutil.unpack_archive(build("sdist", checkout, tmp_path), tmp_path / "unpacked")
    [source] = (tmp_path / "unpacked").iterdir()
    python = install(build("wheel", source, tmp_path), tmp_path / "venv")
    from_a_file = "; import rl_envs; print(rl_envs.__file__, gym.make('Course/IcySpider-v0'))"
    result = run(BARE_MAKE + from_a_file, tmp_path, python)
    assert result.stdout.startswith(f"0\n{tmp_path / 'venv'}") and not result.stderr


def test_an_editable_install_and_what_happens_when_its_checkout_moves(checkout, tmp_path):
    python = install(build("editable", checkout, tmp_path), tmp_path / "venv")
    assert run(BARE_MAKE, tmp_path, python).stdout == "0\n"
    checkout.rename(tmp_path / "moved")
    assert run("print(1)", tmp_path, python).stderr == ""
    assert run("import gymnasium; print(1)", tmp_path, python, ["-W", "error"]).stdout == "1\n"


@pytest.mark.parametrize(
    "first",
    ["import rl_envs", "import importlib.util as u; u.find_spec('gymnasium')", "import gymnasium.spaces"],
)
def test_any_order_of_imports(first, tmp_path):
    assert run(f"{first}; {BARE_MAKE}", tmp_path, flags=["-W", "error"]).stdout == "0\n"


def test_nothing_heavy_is_loaded(tmp_path):
    code = f"import sys; assert 'rl_envs' not in sys.modules; {BARE_MAKE}; print(*sys.modules)"
    heavy = {"torch", "numba", "pygame", "matplotlib", "scipy", "pandas", "pydantic", "rl_agents"}
    assert not heavy & set(run(code, tmp_path).stdout.split())


def test_a_spawned_worker_knows_the_ids(tmp_path):
    code = """
import gymnasium as gym, multiprocessing
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(gym.spec, ["Course/Chain-v0"]).max_episode_steps)
"""
    assert run(code, tmp_path).stdout == "100\n"


def test_sb3s_subprocess_workers_know_the_ids(tmp_path):
    code = """
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
env = make_vec_env("Course/Chain-v0", 2, vec_env_cls=SubprocVecEnv)
env.reset()
print(env.step([0, 1])[0])
env.close()
"""
    assert run(code, tmp_path).stdout == "[0 1]\n"


@pytest.mark.parametrize("flags", [(), ("-W", "error")])
def test_a_broken_plugin_gets_one_warning_and_the_rest_still_work(tmp_path, flags):
    add_plugin(tmp_path, "broken_worlds", "raise RuntimeError('out of order')")
    add_plugin(tmp_path, "light_worlds", LIGHT_PLUGIN)
    result = run(f"{BARE_MAKE}; import rl_envs; gym.make('Other/Lake-v0')", tmp_path, flags=flags)
    assert result.stderr.count("Skipped") == 1
    assert "'broken_worlds'" in result.stderr and "out of order" in result.stderr


def test_a_plugin_that_is_imported_before_gymnasium(tmp_path):
    add_plugin(tmp_path, "light_worlds", LIGHT_PLUGIN)
    assert run("import light_worlds, gymnasium; gymnasium.make('Other/Lake-v0')", tmp_path).stderr == ""

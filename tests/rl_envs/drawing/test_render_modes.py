import copy
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image

from rl_envs import Grid, MDPEnv, Tile
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.drawing import paint
from rl_envs.drawing.scene import Scene


def made(name, mode, **options):
    env = gym.make(f"Course/{name}-v0", render_mode=mode, **options)
    env.reset(seed=0)
    return env


def run_python(*arguments, **variables):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    environment = {name: value for name, value in os.environ.items() if name not in unset} | variables
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )


def test_text_of_a_grid():
    env = made("Chain", "ansi")
    env.step(1)
    assert env.render() == " S1 [S2] S3  S4\nS1, right → S2 · reward −1\n"
    env.reset(options={"state": "S4"})
    env.step(1)
    assert env.render().endswith("S4, exit → end · reward +10\n")


def test_text_of_a_graph():
    assert made("RacingCar", "ansi").render().splitlines() == [
        "[cool]",
        "  slow → cool (1, +1)",
        "  fast → cool (0.5, +2), warm (0.5, +2)",
        "in cool",
    ]


def test_text_of_a_maze():
    env = made("GhostMaze", "ansi", layout="P..#G\n##---")
    env.step(1)
    assert env.render() == "  P . #\n# #     G\neast, reward +0.95 · score +0.95 · 1 dot left\n"


def test_text_of_a_large_world_is_short():
    assert len(made("Chain", "ansi", length=5000).render()) < 500
    assert len(made("TenArmedBandit", "ansi", arms=5000).render()) < 1000


@pytest.mark.parametrize("slip", [0.6, 1.0])
@pytest.mark.parametrize("slip_to", ["both", "left", "right"])
def test_a_slip_is_told_from_the_intended_move(slip, slip_to):
    grid = Grid(["...", ".S.", "..."], {"S": Tile(start=True, slip=slip, slip_to=slip_to)})
    env, seen = MDPEnv(grid_mdp(grid), grid), set()
    for seed in range(30):
        env.reset(seed=seed)
        seen.add((env.step(1)[0], Scene.of(env).moment().slip))
    assert seen <= {(5, None), (1, "left"), (7, "right")}
    assert len(seen) == (slip < 1) + 1 + (slip_to == "both")


@pytest.mark.parametrize("slip", [0, 1])
def test_a_slip_shows_on_the_map_even_if_it_goes_nowhere(slip):
    env = made("Chain", "rgb_array", slip=slip)
    env.step(0)
    assert (env.render()[:-40] == paint.SLIP).all(axis=2).any() == slip


@pytest.mark.parametrize("name", ["IcySpider", "RiverSwim", "TenArmedBandit", "GhostMaze"])
def test_frames_follow_the_env_and_are_not_shared(name):
    env = made(name, "rgb_array")
    first = env.render()
    kept = first.copy()
    env.step(1)
    assert not np.array_equal(env.render()[:-50], first[:-50])
    env.reset(seed=0)
    assert np.array_equal(first, kept)
    assert np.array_equal(env.render(), kept)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert np.array_equal(twin.render(), kept)


def test_drawing_outlives_any_close():
    env, other = made("Chain", "rgb_array"), made("Chain", "rgb_array")
    expected = env.render()
    other.render()
    other.close()
    pygame.quit()  # as Gymnasium's own envs do when they close
    pygame.font.init()
    paint._fitted.cache_clear()
    assert np.array_equal(env.render(), expected)
    assert np.array_equal(other.render(), expected)


def test_rendering_without_a_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert made("Chain", None).render() is None


def test_record_video(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(
        gym.make("Course/Chain-v0", render_mode="rgb_array"), str(tmp_path / "clips")
    )
    env.reset()
    for _ in range(4):
        env.step(1)
    env.close()
    with moviepy.VideoFileClip(next((tmp_path / "clips").glob("*.mp4"))) as clip:
        assert clip.n_frames == 5


def test_a_missing_display_is_quiet_and_text_needs_no_pygame():
    done = run_python(
        "-c",
        "import sys, gymnasium as gym, rl_envs\n"
        "for mode in ('ansi', 'human'):\n"
        "    assert 'pygame' not in sys.modules\n"
        "    for name in ('Course/Chain-v0', 'Course/GhostMaze-v0'):\n"
        "        env = gym.make(name, render_mode=mode); env.reset(); env.step(1); env.render()\n"
        "assert 'matplotlib' not in sys.modules",
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_wrapped_env_draws_itself_in_a_notebook(tmp_path):
    pytest.importorskip("IPython")
    done = run_python(
        "-c",
        "import IPython, gymnasium as gym, rl_envs\n"
        "show = IPython.InteractiveShell.instance().display_formatter.format\n"
        "for name in ('Course/IcySpider-v0', 'Course/GhostMaze-v0', 'CartPole-v1'):\n"
        "    print('image/png' in show(gym.make(name))[0])",
        IPYTHONDIR=str(tmp_path),
    )
    assert done.stdout.split() == ["True", "True", "False"], done.stderr


@pytest.mark.skipif(
    not all(map(shutil.which, ("Xvfb", "openbox", "xdotool", "import"))), reason="needs X tools"
)
def test_real_windows(tmp_path):
    quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "1280x800x24"], **quiet
    ) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            script = Path(__file__).with_name("window_session.py")
            done = run_python(script, tmp_path / "shot.png", DISPLAY=display, XDG_CACHE_HOME=str(tmp_path))
        finally:
            server.terminate()
    assert done.returncode == 0, done.stderr
    shown = np.array(Image.open(tmp_path / "shot.png").convert("RGB"), int)
    assert abs(shown - made("Chain", "rgb_array").render()).max() <= 4  # blending rounds by pixel format

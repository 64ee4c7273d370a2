import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pygame
import pytest
from PIL import Image

import rl_agents
import rl_envs
from rl_agents.workbench.window import SIZE, SMALLEST, Window
from rl_envs.drawing import paint


@pytest.mark.parametrize("size", [SMALLEST, SIZE, (900, 1100), (2200, 900)])
@pytest.mark.parametrize("world", ["icy-spider", "chain", "racing-car", "ghost-maze"])
def test_no_text_around_the_world_overlaps_or_is_lost(bench_for, monkeypatch, world, size):
    window = Window(bench_for(world, "linear-q" if world == "ghost-maze" else "q-learning"))
    surface, written, write = pygame.Surface(size, 0, 32), [], paint.write

    def noting(target, text, *arguments, **keywords):
        box = write(target, text, *arguments, **keywords)
        if target is surface and text:
            written.append((text, box))
        return box

    monkeypatch.setattr(paint, "write", noting)
    window.bench.activity.learn_quickly(200, 1000)
    for commands in ([("step",), ("compare",)], [("sweep", "policy-iteration")]):
        written.clear()
        window.snapshot = window.work(commands, 0, 0)
        window.draw(surface)
        assert written
        assert [text for text, box in written if not (box and surface.get_rect().contains(box))] == []
        pairs = itertools.combinations(written, 2)
        assert [(a, b) for (a, one), (b, other) in pairs if one.colliderect(other)] == []


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@pytest.fixture
def display():
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "1600x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
        server.terminate()


def test_real_keys_and_clicks(display):
    def xdotool(*arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=display, capture_output=True, text=True).stdout.strip()

    def press_until_saved(key, name):
        wait_until(lambda: Path(name).exists() or xdotool("key", key, "sleep", 0.3))

    script = "import rl_agents; rl_agents.view('chain', learning_rate=0.5).save('agent.zip')"
    with subprocess.Popen([sys.executable, "-c", script], env=display) as process:
        try:
            window = wait_until(lambda: xdotool("search", "--onlyvisible", "--pid", process.pid))
            xdotool("mousemove", "--window", window, 5, 5, "windowfocus", window)
            press_until_saved("c", "Chain.png")
            xdotool("key", "Right")
            xdotool("mousemove", "--window", window, 830, 300, "click", 4)  # the wheel, over the exit
            xdotool("mousemove", "--window", window, 1069, 458, "click", 1)  # the left end of γ's slider
            press_until_saved("t", "Chain-edited.toml")
            xdotool("key", "Escape")
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert rl_agents.q_values(rl_agents.load("agent.zip"))[0].tolist() == [0, -0.5]
    assert rl_agents.solve(rl_envs.load("Chain-edited.toml")).values.tolist() == [-1, -1, -1, 11]
    with Image.open("Chain.png") as picture:
        assert picture.size == (960, 800)

"""A user's session with two windows, run by test_real_windows on a display of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import pygame


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True).stdout.strip()


def windows():
    found = xdotool("search", "--onlyvisible", "--pid", str(os.getpid())).split()
    return {xdotool("getwindowname", window): window for window in found}


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def render_until_open(titles, *envs):
    wait_until(lambda: [env.render() for env in envs] and set(windows()) == titles)


def session():
    chain, maze = (gym.make(f"Course/{name}-v0", render_mode="human") for name in ("Chain", "GhostMaze"))
    for env in (maze, chain):
        env.unwrapped.metadata = {**env.metadata, "render_fps": 100}
        env.reset()
    render_until_open({"Chain", "Ghost maze"}, chain, maze)

    xdotool("windowactivate", "--sync", windows()["Chain"], "key", "x")
    wait_until(lambda: chain.render() or any(event.type == pygame.KEYDOWN for event in pygame.event.get()))
    subprocess.run(["import", "-window", windows()["Chain"], sys.argv[1]], check=True)

    xdotool("key", "alt+F4")  # the same message as the close button's
    render_until_open({"Ghost maze"}, chain, maze)
    assert chain.step(1)[0] == 1

    chain.close()
    render_until_open({"Chain", "Ghost maze"}, chain, maze)
    maze.close()
    render_until_open({"Chain"}, chain)
    for quit_by_someone_else in (pygame.quit, pygame.display.quit):
        quit_by_someone_else()
        render_until_open({"Chain"}, chain)
    chain.close()
    wait_until(lambda: not windows())


if __name__ == "__main__":
    # Openbox can overlook a window that opens while it is starting, and SDL would then wait for ever.
    ready = Path(sys.argv[1]).with_suffix(".ready")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["openbox", "--startup", f"touch '{ready}'"], **quiet) as manager:
        try:
            wait_until(ready.exists)
            ready.unlink()
            session()
        finally:
            manager.kill()

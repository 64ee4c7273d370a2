"""Frames against FrozenLake's at the same size, large overlays, the maze's step, and the workbench."""

import os
import time
from collections.abc import Callable, Iterator

import gymnasium as gym
import numpy as np
import pygame

import rl_agents
import rl_envs
from benchmarks.harness import Comparison, best_seconds
from rl_agents.workbench.bench import Bench
from rl_agents.workbench.window import SIZE, Window
from rl_agents.workbench.world import World
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.drawing import Overlay, greedy, view_for
from rl_envs.drawing.screen import has_display

FRAMES = 100
STEPS = 30_000
DRAWN = ("IcySpider", "Chain", "RiverSwim", "TenArmedBandit", "GhostMaze")


def playing(env: gym.Env, steps: int) -> Callable[[], None]:
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    renders = env.render_mode is not None

    def play() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if renders:
                env.render()
            if terminated or truncated:
                env.reset()

    return play


def frozen_lake(height: int, width: int) -> gym.Env:
    env = gym.make("FrozenLake-v1", render_mode="rgb_array")
    env.unwrapped.window_size, env.unwrapped.cell_size = (width, height), (width // 4, height // 4)
    env.reset()
    assert env.render().shape == (height, width, 3)
    return env


def redrawing(side: int) -> Callable[[], None]:
    """A new overlay in a 1280 × 800 window, as when an agent is learning."""
    grid = rl_envs.Grid([["."] * side] * side)
    view, window = view_for(rl_envs.MDPEnv(grid_mdp(grid), grid)), pygame.Surface((1280, 800), 0, 32)
    rng = np.random.default_rng(0)

    def redraw() -> None:
        q = rng.standard_normal((side * side, 4))
        view.draw(window, None, Overlay(q_values=q, policy=greedy(q)))

    return redraw


class TimedWindow(Window):
    """Trains at full speed. The last FRAMES frames are timed, and those before leave time to compile."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self.commands = [("set", "speed", 1e7), ("run",)]
        self.frames: list[tuple[float, float]] = []  # when, and the steps taken by then

    def draw(self, surface: pygame.Surface, busy: str = "") -> None:
        super().draw(surface, busy)
        self.frames.append((time.perf_counter(), self.snapshot.history[-1, 0]))
        self.is_open = len(self.frames) < 3 * FRAMES


def training(name: str, world: object, agent: str) -> Comparison:
    """In a real window if there is a display."""
    if not has_display():
        os.environ["SDL_VIDEODRIVER"] = "dummy"
        pygame.display.init()
    bench = Bench(World(rl_envs.make(world)), lambda place: rl_agents.make(agent, place.env, seed=0), 50_000)
    bench.show("q" if agent != "ppo" and bench.world.scene else "values")
    window = TimedWindow(bench)
    window.run(SIZE)
    bench.trainer.release()
    seconds, steps = np.subtract(window.frames[-1], window.frames[-1 - FRAMES])
    job = f"a workbench frame while {agent} takes {steps / seconds:,.0f} steps a second on {name}"
    return Comparison(job, seconds / FRAMES, "30 frames a second", 1 / 30, 1)


def measure() -> Iterator[Comparison]:
    for name in DRAWN:
        env = gym.make(f"Course/{name}-v0", render_mode="rgb_array")
        env.reset()
        height, width, _ = env.render().shape
        ours, peer = best_seconds(playing(env, FRAMES), playing(frozen_lake(height, width), FRAMES))
        yield Comparison(f"{FRAMES} frames of {name}, {width} × {height}", ours, "FrozenLake", peer, 2)
    for side in (10, 100, 1000):
        yield Comparison(f"a new Q overlay on a {side} × {side} grid", *best_seconds(redrawing(side)))
    for layout in ("small", "medium"):
        maze, lake = gym.make("Course/GhostMaze-v0", layout=layout), gym.make("FrozenLake-v1")
        ours, peer = best_seconds(playing(maze, STEPS), playing(lake, STEPS))
        yield Comparison(f"{STEPS:,} steps of the {layout} maze", ours, "FrozenLake", peer, 0.25)
    for agent in ("q-learning", "dqn", "ppo"):
        yield training("IcySpider", "IcySpider", agent)
    yield training("the maze", "GhostMaze", "linear-q")
    cells = [["S", *"." * 99], *[["."] * 100] * 98, [*"." * 99, "+1"]]
    yield training("a 100 × 100 grid", rl_envs.Grid(cells), "q-learning")

"""Pictures and GIFs, with no window."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pygame
from PIL import Image

from rl_agents.training.statistics import NEVER
from rl_agents.workbench.activities import Replaying
from rl_agents.workbench.bench import Bench
from rl_agents.workbench.dashboard import Dashboard
from rl_agents.workbench.snapshot import Snapshot
from rl_envs.support.atomic import replacing

SIZES = {".png": (1280, 800), ".gif": (880, 560)}
MOST_FRAMES = 500
_LEARNING_FRAMES = 30
_LAST_FRAME_MS = 2000
_COLOURS = 128


def record(
    bench: Bench, mode: str, steps: int, path: Path, size: tuple[int, int] | None, seed: int | None
) -> None:
    """A GIF of the mode, or a PNG of its last frame. An agent trains for `steps`, before a replay too."""
    size = size or SIZES[path.suffix.lower()]
    dashboard = Dashboard(notes=False, curves=mode == "learn" and steps > 0)
    snapshots = _snapshots(bench, mode, steps, seed)
    with replacing(path) as file:
        if path.suffix.lower() == ".png":
            file.write(_png(dashboard, deque(snapshots, 1).pop(), size))
        else:
            pace = 200 if mode == "learn" else 1000 / bench.playback.speed if mode == "replay" else 500
            _write_gif(file, [_png(dashboard, snapshot, size) for snapshot in snapshots], pace)


def _snapshots(bench: Bench, mode: str, steps: int, seed: int | None) -> Iterator[Snapshot]:
    if mode == "learn":
        # Most changes come early, so the frames start close together.
        for done in np.unique(np.linspace(0, 1, _LEARNING_FRAMES) ** 2 * steps // 1).tolist():
            bench.switch("learn").learn_quickly(int(done - bench.trainer.totals.steps), NEVER)
            yield bench.snapshot()
        return
    if mode == "replay":
        bench.switch("learn").learn_quickly(steps, NEVER)
        bench.activity = Replaying(bench.trainer, seed)
    activity = bench.switch(mode)
    for _ in range(MOST_FRAMES):
        yield bench.snapshot()
        if activity.finished or bench.world.ending is not None:
            break
        activity.step()


def _png(dashboard: Dashboard, snapshot: Snapshot, size: tuple[int, int]) -> bytes:
    surface, file = pygame.Surface(size, 0, 32), io.BytesIO()
    dashboard.draw(surface, surface.get_rect(), snapshot)
    Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB")).save(file, "PNG", compress_level=3)
    return file.getvalue()


def _write_gif(file: BinaryIO, pngs: list[bytes], milliseconds: float) -> None:
    """All frames share a palette, so each stores only what has changed."""
    samples = [Image.open(io.BytesIO(pngs[index])) for index in (0, len(pngs) // 8, len(pngs) // 2, -1)]
    stacked = Image.fromarray(np.vstack([*map(np.asarray, samples)]))
    palette = stacked.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.open(io.BytesIO(png)).quantize(palette=palette, dither=Image.Dither.NONE) for png in pngs
    )
    durations = [milliseconds] * len(rest) + [_LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)

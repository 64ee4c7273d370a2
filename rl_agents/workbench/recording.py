"""Pictures and GIFs, with no window."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pygame
from PIL import Image

from rl_agents.training.ledger import NEVER
from rl_agents.workbench.activities import Replaying
from rl_agents.workbench.bench import Bench, Snapshot
from rl_agents.workbench.dashboard import Dashboard
from rl_envs.atomic import replacing

SIZE = (880, 560)
MOST_FRAMES = 500
_LEARNING_FRAMES = 48
_LAST_FRAME_MS = 2000


def record(bench: Bench, mode: str, steps: int, path: Path, size: tuple[int, int], seed: int | None) -> None:
    """A GIF of the mode, or a PNG of its last frame. An agent trains for `steps`, before a replay too."""
    is_gif = path.suffix.lower() == ".gif"
    dashboard = Dashboard(notes=False, curves=mode == "learn" and steps > 0)
    shots = _shots(bench, mode, steps, seed)
    frames = [_frame(dashboard, shot, size) for shot in (shots if is_gif else list(shots)[-1:])]
    with replacing(path) as file:
        if not is_gif:
            return frames[0].save(file, "PNG")
        # One palette for all frames, so that each stores only what has changed.
        samples = [np.asarray(frames[index]) for index in (0, len(frames) // 8, len(frames) // 2, -1)]
        palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
        pace = 150 if mode == "learn" else 1000 / bench.speed if mode == "replay" else 500
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=[pace] * len(rest) + [_LAST_FRAME_MS],
            loop=0,
        )


def _shots(bench: Bench, mode: str, steps: int, seed: int | None) -> Iterator[Snapshot]:
    if mode == "learn":
        # Most changes come early, so the frames start close together.
        for done in np.unique(np.linspace(0, 1, _LEARNING_FRAMES) ** 2 * steps // 1).tolist():
            bench.switch("learn").rush(int(done - bench.trainer.totals.steps), NEVER)
            yield bench.snapshot()
        return
    if mode == "replay":
        bench.switch("learn").rush(steps, NEVER)
        bench.activity = Replaying(bench.trainer, seed)
    activity = bench.switch(mode)
    for _ in range(MOST_FRAMES):
        yield bench.snapshot()
        if activity.finished or bench.world.ending is not None:
            break
        activity.step()


def _frame(dashboard: Dashboard, shot: Snapshot, size: tuple[int, int]) -> Image.Image:
    surface = pygame.Surface(size, 0, 32)
    dashboard.draw(surface, surface.get_rect(), shot)
    return Image.frombytes("RGB", size, pygame.image.tobytes(surface, "RGB"))

"""The one renderer: any world as a picture, with values and policies laid over it.

pygame is loaded by the first picture, so text rendering and `Overlay` work without it.
"""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rl_envs.drawing.overlay import Overlay, greedy
from rl_envs.drawing.scene import Moment

if TYPE_CHECKING:
    from rl_envs.drawing.view import View

__all__ = ["Moment", "Overlay", "greedy", "picture", "png", "view_for"]

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its banner would land in a command's output


def view_for(world: Any) -> View:
    """What draws an env, wrapped or not, an MDP or a `FiniteWorld`. It follows an env as it moves."""
    from rl_envs.drawing.choice import choose_view

    return choose_view(world)


def picture(
    world: Any, overlay: Overlay | None = None, size: tuple[int, int] | None = None
) -> NDArray[np.uint8]:
    """[y, x, RGB], of `size` = (width, height) or else of a size that suits the world."""
    return view_for(world).picture(overlay, size)


def png(world: Any, overlay: Overlay | None = None, size: tuple[int, int] | None = None) -> bytes:
    """`picture` as the contents of a PNG file."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(picture(world, overlay, size)).save(file, "PNG")
    return file.getvalue()

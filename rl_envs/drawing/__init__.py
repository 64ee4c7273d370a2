"""The one renderer: any world as a picture, with values and policies laid over it.

pygame is loaded by the first picture, so text rendering and `Overlay` work without it.
"""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from rl_envs.building.inspection import FiniteWorld
from rl_envs.drawing.overlay import Overlay, colour_range, greedy
from rl_envs.drawing.scene import Moment, Scene
from rl_envs.mdp import MDP

if TYPE_CHECKING:
    from rl_envs.drawing.view import View

__all__ = ["Moment", "Overlay", "colour_range", "greedy", "picture", "png", "view_for"]
Drawable = gym.Env | MDP | FiniteWorld | Scene

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its banner would land in a command's output


def view_for(world: Drawable) -> View:
    """What draws an env, wrapped or not, an MDP or a `FiniteWorld`. It follows an env as it moves."""
    from rl_envs.drawing.choice import choose_view

    return choose_view(world)


def picture(
    world: Drawable, overlay: Overlay | None = None, size: tuple[int, int] | None = None
) -> NDArray[np.uint8]:
    """Draw a world, and give the picture as an array [y, x, RGB].

    Args:
        world: An env, wrapped or not, or an MDP.
        overlay: Values, a policy or visits to lay over it.
        size: The width and height, in pixels. By default, what suits the world.
    """
    return view_for(world).picture(overlay, size)


def png(world: Drawable, overlay: Overlay | None = None, size: tuple[int, int] | None = None) -> bytes:
    """`picture` as the contents of a PNG file."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(picture(world, overlay, size)).save(file, "PNG")
    return file.getvalue()

"""The figure of an exact result."""

from typing import Any

from rl_agents.plots.style import image_panels
from rl_envs.drawing import Overlay, picture


def side_by_side(worlds: dict[str, tuple[Any, Any, Any]], columns: int | None = None) -> Any:
    """Each (env, values, policy) as a map under its title."""
    pictures = [
        picture(env, Overlay(values, policy=policy, title=title))
        for title, (env, values, policy) in worlds.items()
    ]
    tallest = max(image.shape[0] / image.shape[1] for image in pictures)
    return image_panels(pictures, columns or len(worlds), (4.6, 4.6 * tallest))[0]

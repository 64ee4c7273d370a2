"""Lets a wrapped env draw itself in Jupyter. Gymnasium's wrappers do not pass `_repr_png_` on."""

import sys
from typing import Any

import gymnasium as gym


def draw_through_wrappers() -> None:
    """Tell IPython, if it is running, to ask the env inside a wrapper for its picture."""
    if shell := sys.modules["IPython"].get_ipython():
        shell.display_formatter.formatters["image/png"].type_printers.setdefault(gym.Wrapper, _png)


def _png(wrapper: gym.Wrapper) -> Any:
    return wrapper.get_wrapper_attr("_repr_png_")() if wrapper.has_wrapper_attr("_repr_png_") else None

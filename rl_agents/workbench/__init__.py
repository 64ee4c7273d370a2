"""Watching an agent learn: in a window, in a file or in a notebook."""

from rl_agents.workbench.opening import picture, view

__all__ = ["picture", "view"]

"""Choosing a compiled loop to stand in for stepping an env, where one gives just what stepping would."""

from __future__ import annotations

from typing import Any

from rl_agents.training.drivers import Shortcut
from rl_agents.training.dynamics import RunningDynamics
from rl_agents.training.engine import Engine
from rl_agents.training.simulating import Simulating

SHORTCUTS: tuple[type[Shortcut], ...] = (Simulating, RunningDynamics)  # the first that suits is used


def choose_shortcut(engine: Engine, env: Any) -> Shortcut | None:
    """None if the env has to be stepped."""
    return next((kind(engine, env) for kind in SHORTCUTS if kind.suits(engine, env)), None)

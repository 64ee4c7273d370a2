"""Choosing a compiled loop to stand in for stepping an env, where one gives just what stepping would."""

from __future__ import annotations

from typing import Any

from rl_agents.tasks.envs import inner_envs
from rl_agents.training.drivers import Shortcut
from rl_agents.training.dynamics import RunningDynamics
from rl_agents.training.engine import Engine
from rl_agents.training.simulating import Simulating

SHORTCUTS: tuple[type[Shortcut], ...] = (Simulating, RunningDynamics)  # the first that suits is used


def choose_shortcut(engine: Engine, env: Any) -> Shortcut | None:
    """None if the env has to be stepped."""
    envs = inner_envs(env)
    for kind in SHORTCUTS:
        # Simulating takes a DummyVecEnv as it is. To the others, a DummyVecEnv of one env is that env.
        given = env if kind is Simulating else envs[0] if len(envs) == 1 else None
        if given is not None and kind.suits(engine, given):
            return kind(engine, given)
    return None

"""Choosing how to take steps in an env: in a compiled loop if that gives just what stepping would."""

from __future__ import annotations

from typing import Any

from rl_agents.tasks.envs import is_vec_env
from rl_agents.training.drivers import Driver, Listener, Simulating, Stepping, VecStepping
from rl_agents.training.dynamics import RunningDynamics
from rl_agents.training.engine import Engine

# Each has `suits(engine, env)`, and is made by `kind(engine, env)`. The first that suits is used.
COMPILED_DRIVERS = (Simulating, RunningDynamics)


def choose_driver(engine: Engine, env: Any, listener: Listener | None) -> Driver:
    """The fastest driver for this env. A listener has to see every step, so it rules out a compiled loop."""
    if is_vec_env(env):
        return VecStepping(engine, env, listener)
    for kind in COMPILED_DRIVERS if listener is None else ():
        if kind.suits(engine, env):
            return kind(engine, env)
    return Stepping(engine, env, listener)

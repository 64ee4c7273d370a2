"""Finite MDPs as data, and the Gymnasium environments that sample them.

This is imported along with Gymnasium in every program, so it only registers ids. The rest comes on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rl_envs.support.plugins import register_worlds

if TYPE_CHECKING:
    from rl_envs.env import MDPEnv
    from rl_envs.files.world_file import save
    from rl_envs.grid import Grid, Tile
    from rl_envs.making import grid_env, load, make
    from rl_envs.mdp import MDP

__all__ = ["MDP", "Grid", "MDPEnv", "Tile", "grid_env", "load", "make", "save"]

_MODULES = {
    "MDP": "mdp",
    "MDPEnv": "env",
    "Grid": "grid",
    "Tile": "grid",
    "grid_env": "making",
    "load": "making",
    "make": "making",
    "save": "files.world_file",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_worlds()
